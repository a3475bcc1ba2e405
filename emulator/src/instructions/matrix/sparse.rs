//! A sparse A holds two of every four units of a row, and its metadata has two bits for each to say which it is.
//! A unit is an element, or two 4-bit ones, or half of a `tf32`.

use ptxemu_parser::ir::Type;

use super::{ROW_WORDS, take_constant};
use crate::FaultKind;
use crate::execute::Stop;
use crate::lanes::{Row, WARP, Warp};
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

    /// The indices for the row that a lane has in a tile of A. The tile is in the upper or lower `half` of the rows,
    /// and the `deep`th along *k*.
    #[inline(always)]
    fn indices(self, metadata: &Row<u32>, (half, deep): (usize, usize), lane: usize) -> u32 {
        let (giver, skipped) = match self.element_bits {
            16.. => (self.first_giver + deep, 16 * half as u32),
            _ => (self.first_giver + 2 * deep + half, 0),
        };
        metadata[lane / ROW_WORDS * ROW_WORDS + giver % ROW_WORDS] >> skipped
    }

    /// The hardware takes any indices, in any order, unless they tear a `tf32` apart. Padding does that to zeros.
    pub(super) fn check(self, tiles: &[Row<u32>], metadata: &Row<u32>, warp: Warp) -> Result<(), Stop> {
        for (nth, tile) in tiles.iter().enumerate().filter(|_| self.element_bits == 32) {
            for (lane, element) in tile.iter().enumerate() {
                let pair = self.indices(metadata, (nth % 2, nth / 2), lane) >> (lane % ROW_WORDS * 4) & 0xf;
                if !matches!(pair, 0b0100 | 0b1110) && element << 1 != 0 {
                    let message =
                        format!("the metadata for a `.tf32` must be 0b0100 or 0b1110, and is {pair:#06b}");
                    return Err(Stop::new(
                        FaultKind::IllegalInstruction,
                        warp.index() * WARP + lane,
                        message,
                    ));
                }
            }
        }
        Ok(())
    }

    /// For the `nth` elements in the words of a tile of A, the places of the terms of B that they multiply.
    #[inline(always)]
    pub(super) fn partners(self, metadata: &Row<u32>, (half, deep): (usize, usize), nth: usize) -> Row<u8> {
        let (element_log, unit_log) = (self.element_bits.ilog2(), self.element_bits.clamp(8, 16).ilog2());
        let mut partners = [0; WARP];
        for (lane, partner) in partners.iter_mut().enumerate() {
            let stored_bit = (lane % ROW_WORDS * 32) as u32 + ((nth as u32) << element_log);
            let unit = stored_bit >> unit_log;
            let full_unit = unit / 2 * 4 + (self.indices(metadata, (half, deep), lane) >> (2 * unit) & 3);
            // Where it stands in the two tiles of B that this one meets.
            let bit = full_unit << unit_log | stored_bit & ((1 << unit_log) - 1);
            let (word, element) = (bit / 32, (bit % 32) >> element_log);
            let first_plane = 2 * (element * self.depth as u32 + deep as u32);
            *partner = (first_plane * ROW_WORDS as u32 + word) as u8;
        }
        partners
    }
}
