//! Cuts a copy into rows: runs of bytes that lie together both in the tensor and, but for the swizzle, in shared
//! memory.

use std::ops::Range;

use super::tensor::{Im2col, MOST_BOX_BYTES, corner_bits};
use super::{MOST_RANK, Tensor};

/// The copy engine moves this many bytes at a time.
const CHUNK: usize = 16;
/// The swizzle's pattern changes from one line of shared memory to the next.
const LINE: usize = 128;

type Point = [i64; MOST_RANK];

/// Where an instruction starts its box.
#[derive(Clone, Copy)]
pub(crate) struct Corner {
    pub rank: usize,
    pub at: Point,
    /// In im2col mode, the filter's tap.
    pub offsets: Option<[i64; 3]>,
    pub stores: bool,
}

/// The part of a row that is inside the tensor.
pub(crate) struct Row {
    pub address: u64,
    /// Where it lies in the box.
    pub bytes: Range<usize>,
}

/// The rows of one copy.
pub(crate) struct Rows<'a> {
    tensor: &'a Tensor,
    corner: Corner,
    count: usize,
    /// A row's elements, or its slices.
    width: i64,
    len: usize,
    /// From one row of the box to the next.
    pitch: usize,
}

impl<'a> Rows<'a> {
    /// Fails where the GPU does. The error ends a sentence about the map.
    pub(crate) fn new(tensor: &'a Tensor, corner: Corner) -> Result<Self, String> {
        let (rank, unit) = (tensor.rank, tensor.strides[0] as i64);
        let width = match tensor.im2col {
            _ if tensor.steps[0] != 1 => 1,
            Some(_) if tensor.interleaved => 1,
            _ => tensor.box_dims[0],
        };
        let count = match &tensor.im2col {
            Some(im2col) => im2col.pixels,
            None => {
                (0..rank).map(|nth| (tensor.box_dims[nth] - 1) / tensor.steps[nth] + 1).product::<i64>()
                    / width
            }
        };
        let len = (width * unit) as usize;
        let pitch = if tensor.interleaved { len } else { len.max(tensor.swizzle) };
        let rows = Self { tensor, corner, count: count as usize, width, len, pitch };
        rows.check().map(|()| rows)
    }

    fn check(&self) -> Result<(), String> {
        let Self { tensor, corner, len, .. } = self;
        let (rank, span, first_byte) = (tensor.rank, tensor.swizzle, corner.at[0] * tensor.strides[0] as i64);
        let mode = |im2col| if im2col { "im2col" } else { "tiled" };
        let (own, used) = (mode(tensor.im2col.is_some()), mode(corner.offsets.is_some()));
        Err(match () {
            () if own != used => format!("is for {own} copies, and this one is {used}"),
            () if rank != corner.rank => {
                format!("is {rank}-dimensional, and the copy {}-dimensional", corner.rank)
            }
            () if tensor.dims[..rank].iter().any(|&size| size > 1 << 31) => {
                "has a dimension of no elements, or of more than 2^31".into()
            }
            () if tensor.nan_fill && !tensor.element.ty.is_float() => "fills integers with NaNs".into(),
            () if len % CHUNK != 0 => {
                format!("has a box with rows of {len} bytes, which isn't a multiple of 16")
            }
            () if !tensor.interleaved && span != CHUNK && *len > span => {
                format!("has a box with rows of {len} bytes, and a swizzle of only {span}")
            }
            () if self.extent() as u64 > MOST_BOX_BYTES => {
                "has a box that is larger than shared memory".into()
            }
            () if first_byte % CHUNK as i64 != 0 => {
                format!("is used from byte {first_byte} of a row, which isn't a multiple of 16")
            }
            () if corner.stores && corner.at.iter().any(|&at| at < 0) => {
                "is written from a negative coordinate".into()
            }
            () => return tensor.im2col.as_ref().map_or(Ok(()), |im2col| self.check_im2col(im2col)),
        })
    }

    fn check_im2col(&self, im2col: &Im2col) -> Result<(), String> {
        for (nth, axis) in self.image_axes().enumerate() {
            let (lower, upper, at) = (im2col.lower[nth], im2col.upper[nth], self.corner.at[axis]);
            if self.corner.stores && (lower < 0 || upper > 0) {
                return Err("has corners outside the image, which only loads allow".into());
            } else if !(lower..self.tensor.dims[axis] + upper).contains(&at) {
                return Err(format!("is used from {at} in dimension {axis}, which is outside its corners"));
            }
        }
        Ok(())
    }

    fn image_axes(&self) -> Range<usize> {
        let first = usize::from(!self.tensor.interleaved);
        first..first + self.tensor.rank - 2
    }

    /// The bytes that the copy moves, those that it fills included.
    pub(crate) fn bytes(&self) -> u32 {
        (self.count * self.len) as u32
    }

    /// The shared memory over which the box is spread.
    pub(crate) fn extent(&self) -> usize {
        (self.count * self.pitch).next_multiple_of(self.tensor.swizzle)
    }

    /// The rows that meet the tensor.
    pub(crate) fn inside(&self) -> impl Iterator<Item = Row> {
        let (tensor, mut point, mut tap) = (self.tensor, self.corner.at, [0; MOST_RANK]);
        if let Some(offsets) = self.corner.offsets {
            let mask = (1 << corner_bits(tensor.rank)) - 1;
            self.image_axes().zip(offsets).for_each(|(axis, offset)| tap[axis] = offset & mask);
        }
        (0..self.count).filter_map(move |nth| {
            let start: Point = std::array::from_fn(|axis| point[axis] + tap[axis]);
            self.advance(&mut point);
            let (from, to) = (start[0].max(0), (start[0] + self.width).min(tensor.dims[0]));
            let address = (1..tensor.rank).try_fold(tensor.address, |address, axis| {
                let offset = (start[axis] as u64).wrapping_mul(tensor.strides[axis]);
                (0..tensor.dims[axis]).contains(&start[axis]).then_some(address.wrapping_add(offset))
            })?;
            let place = |at: i64| nth * self.pitch + (at - start[0]) as usize * tensor.strides[0] as usize;
            let address = address.wrapping_add(from as u64 * tensor.strides[0]);
            (from < to).then(|| Row { address, bytes: place(from)..place(to) })
        })
    }

    /// Moves on to the next row, as an odometer does.
    fn advance(&self, point: &mut Point) {
        let tensor = self.tensor;
        let mut turn = |axis: usize, range: Range<i64>| {
            let next = point[axis] + tensor.steps[axis];
            point[axis] = if next < range.end { next } else { range.start };
            next < range.end
        };
        if let Some(Im2col { lower, upper, .. }) = &tensor.im2col {
            let mut axes = self.image_axes().enumerate();
            if !axes.any(|(nth, axis)| turn(axis, lower[nth]..tensor.dims[axis] + upper[nth])) {
                turn(tensor.rank - 1, 0..i64::MAX);
            }
        } else {
            let (at, first) = (self.corner.at, usize::from(tensor.steps[0] == 1));
            (first..tensor.rank).any(|axis| turn(axis, at[axis]..at[axis] + tensor.box_dims[axis]));
        }
    }

    /// Where a chunk goes, in a box at that shared address.
    fn swizzled(&self, offset: usize, address: u64) -> usize {
        offset ^ ((address as usize).wrapping_add(offset) / LINE * CHUNK) & (self.tensor.swizzle - 1)
    }

    /// Turns a box's rows into what shared memory holds at that address, or back.
    pub(crate) fn swizzle(&self, image: &mut [u8], address: u64) {
        let chunks = image.as_chunks_mut::<CHUNK>().0;
        for nth in 0..chunks.len() {
            let other = self.swizzled(nth * CHUNK, address) / CHUNK;
            if other > nth {
                chunks.swap(nth, other);
            }
        }
    }

    /// The parts of the extent that the box takes up. Rows that are shorter than the swizzle leave gaps.
    pub(crate) fn footprint(&self, address: u64) -> Vec<Range<usize>> {
        if self.bytes() as usize == self.extent() {
            return std::iter::once(0..self.extent()).collect();
        }
        let mut parts: Vec<Range<usize>> = Vec::new();
        for offset in (0..self.extent()).step_by(CHUNK) {
            let plain = self.swizzled(offset, address);
            match parts.last_mut() {
                _ if plain % self.pitch >= self.len || plain / self.pitch >= self.count => {}
                Some(last) if last.end == offset => last.end += CHUNK,
                _ => parts.push(offset..offset + CHUNK),
            }
        }
        parts
    }
}
