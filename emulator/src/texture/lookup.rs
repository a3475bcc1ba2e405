//! Finds the texels that one thread's fetch reads, and makes its result of them.

use std::array::from_fn;

use smallvec::{SmallVec, smallvec};

use super::blend::{self, Quad, Tap, WHOLE};
use super::sampler::{Position, tame};
use super::{AddressMode, Detail, Filter, Image, Layout, Sampler, Texel, cube, detail};

#[derive(Debug)]
pub(crate) struct Texture {
    pub image: Image,
    /// With the settings that the image overrules already changed.
    sampler: Sampler,
    border: Texel,
}

/// An instruction's operands. Coordinates that it lacks are zero.
pub(crate) struct Lookup<T> {
    pub at: [T; 3],
    pub layer: u32,
    pub offsets: [i32; 3],
}

/// Reads the texel at an address.
pub(crate) trait Read<E>: Fn(u64) -> Result<Texel, E> {}

impl<E, F: Fn(u64) -> Result<Texel, E>> Read<E> for F {}

/// Where a filter stands in one level.
struct Footprint {
    level: usize,
    /// For a cube, with the face.
    layer: u32,
    /// Along each axis, the first texel and the weight of the next.
    axes: [(i64, u32); 3],
    is_seamless: bool,
}

impl Texture {
    pub(super) fn new(image: Image, mut sampler: Sampler) -> Self {
        sampler.normalized |= image.layout.is_cube();
        for mode in &mut sampler.address_modes {
            if !sampler.normalized && *mode != AddressMode::Border {
                *mode = AddressMode::Clamp;
            }
        }
        sampler.normalized |= image.level_count() > 1;
        let border = from_fn(|nth| image.channel.nth(nth, image.channels).border(sampler.border[nth]));
        Self { image, sampler, border }
    }

    /// The texel at integer coordinates, in which the sampler plays no part. Outside the image that is zeros, or the
    /// nearest texel if a level is named.
    pub(crate) fn fetch<E>(
        &self,
        lookup: &Lookup<i32>,
        level: Option<u32>,
        read: impl Read<E>,
    ) -> Result<Texel, E> {
        let mode = if level.is_some() { AddressMode::Clamp } else { AddressMode::Border };
        let (image, level) = (&self.image, level.unwrap_or(0) as usize);
        if level >= image.level_count() || image.size(0)[0] == 0 {
            return Ok([0; 4]);
        }
        let offsets = if image.layout == Layout::Buffer { [0; 3] } else { lookup.offsets };
        let mut at: [i64; 3] = from_fn(|axis| lookup.at[axis].wrapping_add(offsets[axis]).into());
        if !matches!(image.layout, Layout::Buffer | Layout::ThreeD) {
            at[2] = lookup.layer.into();
        }
        let size = image.size(level);
        match from_fn(|axis| mode.resolve(at[axis], size[axis])) {
            [Some(x), Some(y), Some(z)] => read(self.address(level, [x, y, z])).map(|it| self.unfiltered(it)),
            _ => Ok([0; 4]),
        }
    }

    /// The level to read, and the weight of the one after it; or why that can't be said.
    pub(crate) fn levels(&self, at: [f32; 3], detail: Detail) -> Result<(usize, u32), &'static str> {
        const ANISOTROPY: &str = "anisotropic filtering isn't supported";
        const INTEGERS: &str = "linear filtering of integers isn't supported";
        let is_integer = self.image.channel.is_integer();
        let wanted = match detail {
            _ if is_integer && self.sampler.filter == Filter::Linear => return Err(INTEGERS),
            Detail::Gradients(_) if self.sampler.anisotropic => return Err(ANISOTROPY),
            _ if self.image.level_count() == 1 => return Ok((0, 0)),
            Detail::Base => None,
            Detail::Level(level) => Some(detail::of_level(level)),
            Detail::Gradients([across, down]) => {
                let gradients = [self.step(at, across)?, self.step(at, down)?];
                Some(detail::of_gradients(gradients, self.image.size(0)))
            }
        };
        match detail::choose(wanted, &self.sampler, self.image.level_count()) {
            (_, 1..) if self.sampler.anisotropic => Err(ANISOTROPY),
            (_, 1..) if is_integer => Err(INTEGERS),
            levels => Ok(levels),
        }
    }

    /// A gradient as the GPU sees it. With three coordinates it is the difference between two points.
    fn step(&self, at: [f32; 3], gradient: [f32; 3]) -> Result<[f32; 3], &'static str> {
        let next = from_fn(|axis| at[axis] + gradient[axis]);
        match self.image.layout {
            Layout::ThreeD if at.iter().any(|it| it.abs() > (1u64 << 41) as f32) => {
                Err("a gradient at a coordinate beyond 2^41 isn't supported")
            }
            Layout::ThreeD => Ok(from_fn(|axis| next[axis] - at[axis])),
            Layout::Cube | Layout::LayeredCube => match [at, next].map(cube::project) {
                [(face, from), (next_face, to)] if face == next_face => {
                    Ok([(to[0] - from[0]) / 2.0, (to[1] - from[1]) / 2.0, 0.0])
                }
                _ => Err("a gradient that reaches another face of the cube isn't supported"),
            },
            _ => Ok(gradient),
        }
    }

    pub(crate) fn sample<E>(
        &self,
        lookup: &Lookup<f32>,
        (level, next_weight): (usize, u32),
        read: impl Read<E>,
    ) -> Result<Texel, E> {
        let Sampler { filter, level_filter, .. } = self.sampler;
        let mut quads = SmallVec::<[Quad; 4]>::new();
        let levels = [(level, WHOLE - next_weight), (level + 1, next_weight)];
        for (level, weight) in levels.into_iter().filter(|level| level.1 > 0) {
            let footprint = self.footprint(lookup, level, filter);
            let slices = (0..).zip(blend::slice_weights(weight, footprint.axes[2].1));
            for (slice, weight) in slices.filter(|slice| slice.1 > 0) {
                quads.push(self.quad(&footprint, slice, weight, &read)?);
            }
        }
        Ok(match (filter, level_filter) {
            (Filter::Point, Filter::Point) => self.unfiltered(quads[0][0].texel),
            _ => from_fn(|nth| self.blend(&quads, nth)),
        })
    }

    /// One component of the four texels that a linear filter would read in the first level.
    pub(crate) fn gather<E>(&self, lookup: &Lookup<f32>, nth: usize, read: impl Read<E>) -> Result<Texel, E> {
        let footprint = self.footprint(lookup, 0, Filter::Linear);
        let mut taps = [None; 4];
        for (corner, tap) in taps.iter_mut().enumerate() {
            *tap = self.texel(&footprint, corner, 0, &read)?;
        }
        let alone = |corner| weigh(taps, from_fn(|other| (other == corner).then_some(WHOLE)));
        Ok([2, 3, 1, 0].map(|corner| self.blend(&[alone(corner)], nth)))
    }

    fn unfiltered(&self, texel: Texel) -> Texel {
        let Image { channel, channels, .. } = self.image;
        from_fn(|nth| if nth < channels { channel.nth(nth, channels).read(texel[nth]) } else { 0 })
    }

    fn blend(&self, quads: &[Quad], nth: usize) -> u32 {
        let Image { channel, channels, .. } = self.image;
        if nth < channels { blend::blend(channel.nth(nth, channels), quads, nth) } else { 0 }
    }

    fn address(&self, level: usize, [x, y, z]: [u32; 3]) -> u64 {
        self.image.row(level, y, z).wrapping_add(u64::from(x) * u64::from(self.image.texel_bytes()))
    }

    fn footprint(&self, lookup: &Lookup<f32>, level: usize, filter: Filter) -> Footprint {
        let (layout, size) = (self.image.layout, self.image.size(level));
        let (at, layer) = if layout.is_cube() {
            let (face, place) = cube::project(lookup.at);
            // It is cut first, so that the least step to the left of the centre still shows.
            let unit = f64::from(1 << 30);
            let [x, y] = place.map(|it| ((tame(it).clamp(-1.0, 1.0) * unit).floor() / unit + 1.0) / 2.0);
            ([x, y, 0.0], lookup.layer.min(size[2] / 6 - 1) * 6 + face)
        } else {
            (lookup.at.map(tame), lookup.layer.min(size[2] - 1))
        };
        // A plain row is a plane of height 1, whose border shows in a linear filter.
        let rank = if layout == Layout::OneD { 2 } else { layout.rank() };
        let precision = self.image.precision(level);
        let is_seamless = self.sampler.seamless && layout.is_cube() && filter == Filter::Linear;
        let axes = from_fn(|axis| {
            let position = match self.sampler.normalized {
                _ if axis >= rank => return (0, 0),
                true => Position::of_normalized(at[axis], size[axis], precision),
                false => Position::of_texels(at[axis]),
            };
            let (first, weight) = position.shifted(lookup.offsets[axis]).split(filter);
            let clamps = self.sampler.address_modes[axis] == AddressMode::Clamp && !is_seamless;
            (first, if clamps && !(0..i64::from(size[axis]) - 1).contains(&first) { 0 } else { weight })
        });
        Footprint { level, layer, axes, is_seamless }
    }

    fn quad<E>(&self, at: &Footprint, slice: i64, weight: u32, read: &impl Read<E>) -> Result<Quad, E> {
        let [(_, x), (_, y), _] = at.axes;
        let (shares, reached) = (blend::quad_weights(weight, x, y), [true, x > 0, y > 0, x > 0 && y > 0]);
        let mut texels = [None; 4];
        for corner in (0..4).filter(|&corner| reached[corner]) {
            texels[corner] = self.texel(at, corner, slice, read)?;
        }
        Ok(weigh(texels, from_fn(|corner| reached[corner].then_some(shares[corner]))))
    }

    /// One of a quad's texels, counted row by row. There is none beyond the corner of a seamless cube.
    fn texel<E>(
        &self,
        &Footprint { level, layer, axes, is_seamless }: &Footprint,
        corner: usize,
        slice: i64,
        read: &impl Read<E>,
    ) -> Result<Option<Texel>, E> {
        let (layout, size) = (self.image.layout, self.image.size(level));
        let index = [axes[0].0 + corner as i64 % 2, axes[1].0 + corner as i64 / 2, axes[2].0 + slice];
        let modes = if is_seamless { [AddressMode::Border; 3] } else { self.sampler.address_modes };
        let [x, y, z] = from_fn(|axis| modes[axis].resolve(index[axis], size[axis]));
        let place = match (x, y, if layout == Layout::ThreeD { z } else { Some(layer) }) {
            (Some(x), Some(y), Some(z)) => [x, y, z],
            (None, None, _) if is_seamless => return Ok(None),
            _ if is_seamless => {
                let (face, [x, y]) = cube::over_edge(layer % 6, [index[0], index[1]], size[0]);
                [x, y, layer / 6 * 6 + face]
            }
            _ => return Ok(Some(self.border)),
        };
        read(self.address(level, place)).map(Some)
    }
}

/// Pairs texels with weights. That of a texel that isn't there goes to the other three, and the one opposite gets what
/// is left over.
fn weigh(texels: [Option<Texel>; 4], mut weights: [Option<u32>; 4]) -> Quad {
    if let Some((missing, weight)) =
        (0..4).find_map(|at| Some((at, weights[at].filter(|_| texels[at].is_none())?)))
    {
        let third = (weight + 1) / 3;
        for (corner, share) in [(1, third), (2, third), (3, weight - 2 * third)] {
            *weights[missing ^ corner].get_or_insert(0) += share;
        }
    }
    let mut quad = smallvec![];
    quad.extend((0..4).filter_map(|at| Some(Tap { weight: weights[at]?, texel: texels[at]? })));
    quad
}
