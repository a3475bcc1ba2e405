//! How a texture is read, and how a coordinate becomes a place among texels.

use crate::numeric::single::flush;

/// What lies beyond an image's edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AddressMode {
    /// The image again. Except in a cube, it acts as `Clamp` without [`Sampler::normalized`].
    Wrap,
    /// The nearest texel.
    #[default]
    Clamp,
    /// The image again, turned over each time. It too needs [`Sampler::normalized`].
    Mirror,
    /// [`Sampler::border`].
    Border,
}

/// What is read between texels, or between levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest.
    #[default]
    Point,
    /// A blend of the neighbours, in steps of 1/256. A fetch that would blend integers is refused.
    Linear,
}

/// How `tex` and `tld4` read an image at floating-point coordinates.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sampler {
    /// For x, y and z.
    pub address_modes: [AddressMode; 3],
    /// Within a level.
    pub filter: Filter,
    /// Whether coordinates run from 0 to 1, rather than count texels. They always do in a cube, and if there are
    /// several levels.
    pub normalized: bool,
    /// The bits of each channel's border: an integer's for integer channels, and an `f32`'s for the others.
    pub border: [u32; 4],
    /// Between levels.
    pub level_filter: Filter,
    /// Added to the level that `.level` or `.grad` asks for.
    pub level_bias: f32,
    /// No level before this one is read.
    pub least_level: f32,
    /// Nor is any after this one. As in CUDA it starts as 0, so raise it to read more than the first level.
    pub greatest_level: f32,
    /// Whether a filter reaches across a cube's edges.
    pub seamless: bool,
    /// Whether it asks for anisotropic filtering. A fetch that this would change is refused.
    pub anisotropic: bool,
}

impl AddressMode {
    /// The texel that an index stands for, or `None` for the border.
    pub(super) fn resolve(self, index: i64, extent: u32) -> Option<u32> {
        let extent = i64::from(extent);
        Some(match self {
            _ if (0..extent).contains(&index) => index,
            Self::Wrap => index.rem_euclid(extent),
            Self::Clamp => index.clamp(0, extent - 1),
            Self::Mirror => index.rem_euclid(2 * extent).min((-1 - index).rem_euclid(2 * extent)),
            Self::Border => return None,
        } as u32)
    }
}

/// A coordinate as the texture unit takes it. Floats past the limit are all even, so wrapping can't tell them apart.
pub(super) fn tame(coordinate: f32) -> f64 {
    const LIMIT: f32 = (1 << 24) as f32;
    if coordinate.is_nan() { 0.0 } else { flush(coordinate).clamp(-LIMIT, LIMIT).into() }
}

/// A place along one axis, in 512ths of a texel.
#[derive(Clone, Copy)]
pub(super) struct Position(i64);

impl Position {
    pub(super) fn of_texels(coordinate: f64) -> Self {
        Self((coordinate * 512.0).floor() as i64)
    }

    /// Only `precision` bits of the coordinate's fraction count.
    pub(super) fn of_normalized(coordinate: f64, extent: u32, precision: u32) -> Self {
        let fixed = (coordinate * f64::from(1 << precision)).floor() as i64;
        Self(((i128::from(fixed) * i128::from(extent)) >> (precision - 9)) as i64)
    }

    pub(super) fn shifted(self, texels: i32) -> Self {
        Self(self.0 + i64::from(texels) * 512)
    }

    /// The first texel that the filter reads, and the weight of the next in 256ths.
    pub(super) fn split(self, filter: Filter) -> (i64, u32) {
        let from_centre = ((self.0 + 1) >> 1) - 128;
        match filter {
            Filter::Point => (self.0 >> 9, 0),
            Filter::Linear => (from_centre >> 8, from_centre as u32 % 256),
        }
    }
}
