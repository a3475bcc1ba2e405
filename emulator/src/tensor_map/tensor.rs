//! A map's fields, read out.

use std::array::from_fn;

use super::{Element, Field, TensorMap};
use crate::limits;

pub(crate) const MOST_RANK: usize = 5;
pub(super) const MOST_BOX_BYTES: u64 = limits::SHARED_BYTES + limits::RESERVED_SHARED_BYTES as u64;

/// The bits that an im2col corner or offset has in each of the image's dimensions: they share 16.
pub(super) fn corner_bits(rank: usize) -> u32 {
    16 / (rank as u32 - 2)
}

#[derive(Debug)]
pub(crate) struct Tensor {
    pub element: Element,
    pub address: u64,
    pub nan_fill: bool,
    pub(super) rank: usize,
    pub(super) dims: [i64; MOST_RANK],
    /// In bytes. The first is an element's size, or an interleaved slice's.
    pub(super) strides: [u64; MOST_RANK],
    /// In im2col mode only the first counts, and is the number of channels.
    pub(super) box_dims: [i64; MOST_RANK],
    pub(super) steps: [i64; MOST_RANK],
    pub(super) interleaved: bool,
    /// The span within which chunks change places; one chunk's if they don't.
    pub(super) swizzle: usize,
    pub(super) im2col: Option<Im2col>,
}

#[derive(Debug)]
pub(super) struct Im2col {
    pub lower: [i64; 3],
    pub upper: [i64; 3],
    pub pixels: i64,
}

impl Tensor {
    /// The error ends a sentence about the map.
    pub(crate) fn of(map: &TensorMap) -> Result<Self, &'static str> {
        let (rank, interleave) = (map.get(Field::LAST_DIMENSION) as usize + 1, map.get(Field::INTERLEAVE));
        let element = Element::from_code(map.get(Field::ELEMENT))
            .filter(|_| rank <= MOST_RANK && interleave <= 2 && !map.has_stray_bytes())
            .ok_or("holds bytes that neither ptxemu's encoder nor `tensormap.replace` on zeros gives")?;
        let list = |field: Field| from_fn(|nth| map.get(field.nth(nth)) as i64);
        let corner = |field: Field| from_fn(|nth| (map.get(field.nth(nth)) as i16).into());
        let (lower, upper, pixels) =
            (corner(Field::LOWER), corner(Field::UPPER), map.get(Field::PIXELS) as i64);
        let unit = if interleave == 0 { element.ty.bytes().into() } else { 16 * interleave };
        let mut tensor = Self {
            element,
            address: map.get(Field::ADDRESS),
            nan_fill: map.get(Field::NAN_FILL) != 0,
            rank,
            dims: list(Field::DIM),
            strides: from_fn(|nth| nth.checked_sub(1).map_or(unit, |nth| map.get(Field::STRIDE.nth(nth)))),
            box_dims: list(Field::BOX),
            steps: list(Field::STEP),
            interleaved: interleave != 0,
            swizzle: 16 << map.get(Field::SWIZZLE),
            im2col: (map.get(Field::IM2COL) != 0).then_some(Im2col { lower, upper, pixels }),
        };
        if rank < 3 && (tensor.interleaved || tensor.im2col.is_some()) {
            return Err("has too few dimensions for its mode");
        } else if tensor.interleaved {
            // A copy takes one slice of the channels.
            tensor.box_dims[rank - 2] = 1;
        } else {
            tensor.steps[0] = 1;
        }
        Ok(tensor)
    }
}
