//! A sparse A holds two of every four units of a row, and its metadata has two bits for each to say which it is.
//! A unit is an element, or two 4-bit ones, or half of a `tf32`.

use ptxemu_parser::ir::Type;

use super::{ROW_BITS, ROW_WORDS, take_constant};
use crate::lanes::{Row, WARP};
use crate::lower::{Decoded, Decoder, Value};

#[derive(Clone, Copy, Debug)]
pub(super) struct Sparsity {
    element_bits: u32,
    /// A's tiles along *k*.
    depth: usize,
    /// The first of the lanes, in each group of four, that give metadata.
    first_giver: usize,
}

impl Sparsity {
    /// Takes the operands that give the metadata, and say which lanes have it.
    pub(super) fn take(d: &mut Decoder<'_, '_>, ty: Type, depth: usize) -> Decoded<(Self, Value)> {
        let (metadata, givers) = (d.source(Type::B32)?, if ty.bits() < 16 { 2 * depth } else { depth });
        let selector = take_constant(d, "the sparsity selector", &[0, 1, 2, 3][..ROW_WORDS / givers])?;
        Ok((Self { element_bits: ty.bits(), depth, first_giver: selector as usize * givers }, metadata))
    }

    /// For the `nth` elements in the words of a tile of A, the places of the terms of B that they multiply. The
    /// tile is the `deep`th along *k*, in the upper or lower `half` of the rows.
    #[inline(always)]
    pub(super) fn partners(self, metadata: &Row<u32>, (half, deep): (usize, usize), nth: usize) -> Row<u8> {
        let (giver, skipped) = match self.element_bits {
            16.. => (self.first_giver + deep, 16 * half as u32),
            _ => (self.first_giver + 2 * deep + half, 0),
        };
        let (element_log, unit_log) = (self.element_bits.ilog2(), self.element_bits.clamp(8, 16).ilog2());
        let mut partners = [0; WARP];
        for lane in 0..WARP {
            let indices = metadata[lane / ROW_WORDS * ROW_WORDS + giver % ROW_WORDS] >> skipped;
            let stored_bit = (lane % ROW_WORDS * 32) as u32 + ((nth as u32) << element_log);
            let unit = stored_bit >> unit_log;
            let full_unit = unit / 2 * 4 + (indices >> (2 * unit) & 3);
            let bit = full_unit << unit_log | stored_bit & ((1 << unit_log) - 1);
            let (tile, term, element) =
                (2 * deep as u32 + bit / ROW_BITS as u32, bit / 32 % 4, (bit % 32) >> element_log);
            partners[lane] = ((element * 2 * self.depth as u32 + tile) * ROW_WORDS as u32 + term) as u8;
        }
        partners
    }
}
