//! The sizes that an array may have.

use ptxemu_emulator::texture::Layout::{self, *};

use crate::copies::Extent;
use crate::error::{Error, Result, require};

const LAYERED: u32 = 1;
const SURFACE: u32 = 2;
const CUBEMAP: u32 = 4;
const GATHER: u32 = 8;
/// Depth textures, sparse arrays, deferred mapping and video.
const UNSUPPORTED: u32 = 0x10 | 0x40 | 0x80 | 0x100;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// In texels, with 0 for a dimension that it lacks.
    pub extent: Extent,
    pub flags: u32,
    pub layout: Layout,
}

impl Shape {
    pub(super) fn new(extent: Extent, flags: u32, is_mipmapped: bool) -> Result<Self> {
        if flags & UNSUPPORTED != 0 {
            return Err(Error::unsupported("a sparse, deferred, depth or video array"));
        }
        let (Extent { width, height, depth }, has) = (extent, |flag| flags & flag != 0);
        let layout = match (has(CUBEMAP), has(LAYERED), height, depth) {
            (false, false, 0, 0) => OneD,
            (false, false, 1.., 0) => TwoD,
            (false, false, 1.., 1..) => ThreeD,
            (false, true, 0, 1..) => LayeredOneD,
            (false, true, 1.., 1..) => LayeredTwoD,
            (true, false, _, 6) if width == height => Cube,
            (true, true, _, 1..) if width == height && depth % 6 == 0 => LayeredCube,
            _ => return Err(Error::INVALID_VALUE),
        };
        let within = |across, down, deep| width <= across && height <= down && depth <= deep;
        let fits = match layout {
            ThreeD => within(16384, 16384, 16384) || !has(SURFACE) && within(8192, 8192, 32768),
            OneD if !is_mipmapped && !has(SURFACE) => within(131072, 0, 0),
            TwoD if !is_mipmapped && !has(GATHER) => within(131072, 65536, 0),
            _ => within(32768, 32768, 2048),
        };
        require(fits && width > 0 && flags < 2 * GATHER && (layout == TwoD || !has(GATHER)))?;
        Ok(Self { extent, flags, layout })
    }

    /// The levels that it takes to come down to one texel.
    pub(super) fn most_levels(self) -> u32 {
        let Extent { width, height, depth } = self.extent;
        width.max(height).max(if self.layout == ThreeD { depth } else { 0 }).ilog2() + 1
    }

    pub(super) fn level(self, level: u32) -> Self {
        let (Extent { width, height, depth }, shrink) =
            (self.extent, |size: u64| (size >> level).max(size.min(1)));
        let depth = if self.layout == ThreeD { shrink(depth) } else { depth };
        Self { extent: Extent { width: shrink(width), height: shrink(height), depth }, ..self }
    }

    /// With 1 for a dimension that it lacks.
    pub(super) fn size(self) -> [u64; 3] {
        [self.extent.width, self.extent.height, self.extent.depth].map(|size| size.max(1))
    }
}
