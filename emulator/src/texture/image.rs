//! Where an image's texels lie.

use super::Channel;

/// How an image's texels are arranged, and so which coordinates name one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Plain memory, read by an integer index and never filtered.
    Buffer,
    /// A row.
    OneD,
    /// A plane.
    TwoD,
    /// A volume.
    ThreeD,
    /// A row in each layer.
    LayeredOneD,
    /// A plane in each layer.
    LayeredTwoD,
    /// Six square layers: the faces +x, -x, +y, -y, +z and -z.
    Cube,
    /// Six layers for each cube.
    LayeredCube,
}

impl Layout {
    /// The coordinates that name a texel within a layer.
    pub(crate) fn rank(self) -> usize {
        match self {
            Self::Buffer | Self::OneD | Self::LayeredOneD => 1,
            Self::ThreeD => 3,
            _ => 2,
        }
    }

    pub(crate) fn is_layered(self) -> bool {
        matches!(self, Self::LayeredOneD | Self::LayeredTwoD | Self::LayeredCube)
    }

    pub(crate) fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::LayeredCube)
    }
}

/// Texels in global memory. In each level the rows are a pitch apart, and each slice or layer follows the last row of
/// the one before.
#[derive(Clone, Debug)]
pub struct Image {
    pub(crate) layout: Layout,
    size: [u32; 3],
    pub(crate) channel: Channel,
    pub(crate) channels: usize,
    levels: Vec<Level>,
}

#[derive(Clone, Copy, Debug)]
struct Level {
    address: u64,
    pitch: u64,
}

impl Image {
    const MOST_LEVELS: usize = 18;
    const WIDEST_BUFFER: u32 = 1 << 30;
    const WIDEST: u32 = 1 << 17;

    /// An image that has no memory yet. `size` is its width, height, and depth or layers, with 1 for what it lacks.
    /// A texel has 1, 2 or 4 channels. Nothing is checked until a texture or a surface is made of it.
    pub fn new(layout: Layout, size: [u32; 3], channel: Channel, channels: usize) -> Self {
        Self { layout, size, channel, channels, levels: Vec::new() }
    }

    /// Adds the next mipmap level; an image needs at least one. Each is half the size of the last, rounded down,
    /// and has as many layers. The address and the pitch are multiples of a texel's bytes.
    #[must_use]
    pub fn level(mut self, address: u64, pitch: u64) -> Self {
        self.levels.push(Level { address, pitch });
        self
    }

    pub(crate) fn level_count(&self) -> usize {
        self.levels.len()
    }

    pub(crate) fn texel_bytes(&self) -> u32 {
        self.channel.bytes() * self.channels as u32
    }

    pub(crate) fn size(&self, level: usize) -> [u32; 3] {
        let mut size = self.size;
        size[..self.layout.rank()]
            .iter_mut()
            .for_each(|extent| *extent = (*extent >> level).max(1).min(*extent));
        size
    }

    /// The bits of a normalized coordinate's fraction that the GPU keeps.
    pub(super) fn precision(&self, level: usize) -> u32 {
        let [width, height, depth] = self.size(level);
        let (side, depth) = (width.max(height), if self.layout == Layout::ThreeD { depth } else { 1 });
        let is_plain = self.levels.len() == 1 && matches!(self.layout, Layout::OneD | Layout::TwoD);
        match () {
            () if side.max(depth) > if is_plain { 1 << 16 } else { 1 << 14 } => 23,
            () if side > 1 << 13 || depth > 2296 => 22,
            () => 21,
        }
    }

    /// The address of a row that is inside the level.
    pub(crate) fn row(&self, level: usize, y: u32, z: u32) -> u64 {
        let (Level { address, pitch }, height) = (self.levels[level], self.size(level)[1]);
        address.wrapping_add((u64::from(z) * u64::from(height) + u64::from(y)).wrapping_mul(pitch))
    }

    /// Says what is wrong with it. Its memory is checked at each access, since it may be freed at any time.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let [width, height, depth] = self.size;
        let extents = if self.layout == Layout::Buffer { 0..=Self::WIDEST_BUFFER } else { 1..=Self::WIDEST };
        let fits = match self.layout {
            Layout::Buffer | Layout::OneD => (height, depth) == (1, 1),
            Layout::TwoD => depth == 1,
            Layout::LayeredOneD => height == 1,
            Layout::ThreeD | Layout::LayeredTwoD => true,
            Layout::Cube => width == height && depth == 6,
            Layout::LayeredCube => width == height && depth % 6 == 0,
        };
        let is_aligned = |bytes: u64| bytes.is_multiple_of(self.texel_bytes().into());
        Err(match () {
            () if !matches!(self.channels, 1 | 2 | 4) => "a texel must have 1, 2 or 4 channels",
            () if !self.size.iter().all(|extent| extents.contains(extent)) => "its size is out of range",
            () if !fits => "its size doesn't fit its layout",
            () if !(1..=Self::MOST_LEVELS).contains(&self.levels.len()) => "it must have 1 to 18 levels",
            () if !self.levels.iter().all(|level| is_aligned(level.address | level.pitch)) => {
                "an address or a pitch isn't a multiple of a texel's bytes"
            }
            () => return Ok(()),
        })
    }
}
