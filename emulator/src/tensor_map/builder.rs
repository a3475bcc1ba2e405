//! Makes a map on the host, with the driver's checks.

use ptxemu_parser::ir::Type;

use super::{Element, Field, MOST_RANK, TensorMap, demand, tensor};
use crate::Error;

/// What the two kinds of [`TensorMap`] have in common. Nothing is checked until a map is made from it.
#[derive(Clone, Debug)]
#[must_use]
pub struct TensorMapBuilder {
    element: Type,
    flushes: bool,
    address: u64,
    dims: Vec<u64>,
    strides: Vec<u64>,
    steps: Vec<u32>,
    interleave: u32,
    swizzle: u32,
    nan_fill: bool,
}

impl TensorMapBuilder {
    pub(super) fn new(element: Type, address: u64, dims: &[u64], strides: &[u64]) -> Self {
        Self {
            element,
            flushes: false,
            address,
            dims: dims.to_vec(),
            strides: strides.to_vec(),
            steps: vec![1; dims.len()],
            interleave: 0,
            swizzle: 0,
            nan_fill: false,
        }
    }

    /// Copies only every nth element in each dimension, for an n up to 8. The first counts only with an interleave.
    pub fn element_strides(self, steps: &[u32]) -> Self {
        Self { steps: steps.to_vec(), ..self }
    }

    /// Says that the channels lie in slices of 16 or 32 bytes, or 0 for none. The first dimension then counts
    /// slices, and the last but one says which slice of a pixel is meant.
    pub fn interleave(self, bytes: u32) -> Self {
        Self { interleave: bytes, ..self }
    }

    /// Shuffles shared memory within spans of 32, 64 or 128 bytes, or 0 for none.
    pub fn swizzle(self, bytes: u32) -> Self {
        Self { swizzle: bytes, ..self }
    }

    /// Whether elements outside the tensor are loaded as NaNs, and not as zeros.
    pub fn nan_fill(self, nan_fill: bool) -> Self {
        Self { nan_fill, ..self }
    }

    /// Whether a reduction of `f32` or `tf32` elements takes subnormals as zeros.
    pub fn flush_subnormals(self, flushes: bool) -> Self {
        Self { flushes, ..self }
    }

    /// A map that copies boxes of that size.
    ///
    /// # Errors
    /// Where `cuTensorMapEncodeTiled` fails on Hopper.
    pub fn tiled(&self, box_dims: &[u32]) -> Result<TensorMap, Error> {
        let (mut map, rank) = (self.common(if self.interleave == 0 { 1 } else { 3 })?, self.dims.len());
        demand!(box_dims.len() == rank, "the box must have {rank} sizes, not {}", box_dims.len());
        for (nth, &size) in box_dims.iter().enumerate() {
            demand!((1..=256).contains(&size), "a size of the box must be from 1 to 256, not {size}");
            map.set(Field::BOX.nth(nth), size.into());
        }
        let elements = box_dims.iter().zip(&self.steps).map(|(&size, &step)| u64::from(size / step));
        self.check_box(box_dims[0], elements.product())?;
        Ok(map)
    }

    /// A map that copies `channels` elements of each of `pixels` pixels. A filter's first tap visits the pixels from
    /// the image's first corner plus `lower` to its last plus `upper`.
    ///
    /// # Errors
    /// Where `cuTensorMapEncodeIm2col` fails on Hopper.
    pub fn im2col(
        &self,
        lower: &[i32],
        upper: &[i32],
        channels: u32,
        pixels: u32,
    ) -> Result<TensorMap, Error> {
        let mut map = self.common(3)?;
        let (count, image) = (self.dims.len() - 2, &self.dims[usize::from(self.interleave == 0)..]);
        let reach = 1 << (tensor::corner_bits(self.dims.len()) - 1);
        demand!(lower.len() == count && upper.len() == count, "each corner must have {count} offsets");
        for (nth, (&lower, &upper)) in lower.iter().zip(upper).enumerate() {
            for (field, offset) in [(Field::LOWER, lower), (Field::UPPER, upper)] {
                let most = reach - 1;
                demand!(
                    (-reach..reach).contains(&offset),
                    "a corner must be from -{reach} to {most}, not {offset}"
                );
                map.set(field.nth(nth), offset as u64);
            }
            // In 32 bits, as the driver works it out.
            let pixels_across = (image[nth] as i32).wrapping_add(upper - lower);
            demand!(pixels_across > 0, "the corners must have a pixel between them");
        }
        demand!((1..=256).contains(&channels), "a pixel must have 1 to 256 channels, not {channels}");
        demand!((1..=1024).contains(&pixels), "a column must have 1 to 1024 pixels, not {pixels}");
        self.check_box(channels, (channels * pixels).into())?;
        map.set(Field::IM2COL, 1);
        map.set(Field::BOX, channels.into());
        map.set(Field::PIXELS, pixels.into());
        Ok(map)
    }

    /// A map with all that both kinds have.
    fn common(&self, least_rank: usize) -> Result<TensorMap, Error> {
        let Self { element: ty, interleave, swizzle, .. } = *self;
        let (mut map, rank, align) = (TensorMap([0; _]), self.dims.len(), u64::from(interleave.max(16)));
        let element = Element::code(ty, self.flushes);
        demand!(element.is_some(), "the elements can't be `.{ty}{}`", if self.flushes { ".ftz" } else { "" });
        demand!(!self.nan_fill || ty.is_float(), "only floats can be filled with NaNs");
        demand!(matches!(interleave, 0 | 16 | 32), "the interleave must be 0, 16 or 32, not {interleave}");
        demand!(matches!(swizzle, 0 | 32 | 64 | 128), "the swizzle must be 0, 32, 64 or 128, not {swizzle}");
        demand!(
            (least_rank..=MOST_RANK).contains(&rank),
            "there must be {least_rank} to 5 dimensions, not {rank}"
        );
        demand!(self.strides.len() == rank - 1, "there must be a stride for each dimension but the first");
        demand!(self.steps.len() == rank, "there must be an element stride for each dimension");
        for (nth, (&size, &step)) in self.dims.iter().zip(&self.steps).enumerate() {
            demand!((1..=1 << 32).contains(&size), "a dimension must be from 1 to 2^32, not {size}");
            demand!((1..=8).contains(&step), "an element stride must be from 1 to 8, not {step}");
            map.set(Field::DIM.nth(nth), size);
            map.set(Field::STEP.nth(nth), step.into());
        }
        for (nth, &stride) in self.strides.iter().enumerate() {
            let fits = stride.is_multiple_of(align) && stride < 1 << 40;
            demand!(fits, "a stride must be a multiple of {align} below 2^40, not {stride}");
            map.set(Field::STRIDE.nth(nth), stride);
        }
        map.set(Field::LAST_DIMENSION, rank as u64 - 1);
        map.set(Field::ELEMENT, element.unwrap_or_default());
        map.set(Field::INTERLEAVE, (interleave / 16).into());
        map.set(Field::SWIZZLE, (swizzle.max(16) / 16).ilog2().into());
        map.set(Field::NAN_FILL, self.nan_fill.into());
        map.with_address(self.address)
    }

    fn check_box(&self, width: u32, elements: u64) -> Result<(), Error> {
        let (row, bytes) = (width * self.element.bytes(), elements * u64::from(self.element.bytes()));
        let (span, most) = (self.swizzle, tensor::MOST_BOX_BYTES);
        demand!(row.is_multiple_of(16), "a row of the box must be a multiple of 16 bytes, not {row}");
        let fits = span == 0 || self.interleave != 0 || row <= span;
        demand!(fits, "a row of the box must fit the swizzle's {span} bytes, and it has {row}");
        demand!(bytes <= most, "the box must fit shared memory's {most} bytes, and it has {bytes}");
        Ok(())
    }
}
