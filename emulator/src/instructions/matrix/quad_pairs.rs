//! `mma.m8n8k4` on `f16`, in which each pair of quads (lanes 0-3 and 16-19, and so on) has a product of its own.
//! Hopper's tensor cores lack it, so it is done in ordinary `f32` arithmetic.

use ptxemu_parser::ir::Type;

use super::mma::take_fragment;
use super::{SIDE, aligned};
use crate::execute::{Context, Operands, Operation, Stop};
use crate::lanes::{Class, Row, Simd, WARP};
use crate::lower::{Decoded, Decoder, Values, refuse};
use crate::numeric::{Format, single};

pub(super) struct QuadPairs {
    /// For A and B, whether a lane holds the four terms of one row or column, rather than one term of four.
    along_k: [bool; 2],
    half_accumulator: bool,
    half_result: bool,
}

/// The lane that has a row or column, in the same pair of quads as `lane`.
fn holder(lane: usize, line: usize) -> usize {
    (lane & 0b1100) + line / 4 * 16 + line % 4
}

fn half_element(registers: &[Row<u32>], lane: usize, nth: usize) -> f32 {
    Format::F16.widen(registers[nth / 2][lane] >> (nth % 2 * 16))
}

impl QuadPairs {
    /// Takes the sources, and gives the results.
    pub(super) fn decode(d: &mut Decoder<'_, '_>, types: [Type; 4], row_major: [bool; 2]) -> Decoded<Values> {
        use Type::{F16, F32};
        let ([F16 | F32, F16, F16, F16] | [F32, F16, F16, F32]) = types else {
            return refuse(
                "this shape multiplies `.f16`, and its result is no narrower than its accumulator",
            );
        };
        let registers = |ty: Type| SIDE * ty.bits() as usize / 32;
        let [a, b] = [take_fragment(d, F16, 2)?, take_fragment(d, F16, 2)?];
        let c = take_fragment(d, types[3], registers(types[3]))?;
        let operation = Self {
            along_k: [row_major[0], !row_major[1]],
            half_accumulator: types[3] == F16,
            half_result: types[0] == F16,
        };
        Ok(aligned::emit(d, operation, &vec![Class::Narrow; registers(types[0])], &[&a[..], &b, &c].concat()))
    }

    fn result(&self, rows: &[Row<u32>], lane: usize, nth: usize) -> f32 {
        let upper = lane / 16 * 4;
        let (row, column) = match self.half_result {
            true => (upper + lane % 4, nth),
            false => (upper + (lane & 1) + (nth & 2), (nth & 5) + (lane & 2)),
        };
        let factor = |operand: usize, line: usize, k: usize| match self.along_k[operand] {
            true => half_element(&rows[2 * operand..], holder(lane, line), k),
            false => half_element(&rows[2 * operand..], holder(lane, line / 4 * 4 + k), line % 4),
        };
        let c = match self.half_accumulator {
            true => half_element(&rows[4..], holder(lane, row), column),
            false => f32::from_bits(rows[4 + nth][lane]),
        };
        // The products are exact.
        let [p0, p1, p2, p3] = [0, 1, 2, 3].map(|k| factor(0, row, k) * factor(1, column, k));
        if self.half_result { c + (p0 + p1) + (p2 + p3) } else { 0.0 + p0 + p1 + p2 + p3 + c }
    }

    #[inline(never)]
    fn multiply(&self, rows: &mut [Row<u32>]) {
        let mut results = [Row::<u32>::default(); SIDE];
        for (lane, nth) in (0..WARP * SIDE).map(|at| (at / SIDE, at % SIDE)) {
            let result = single::canonical(self.result(rows, lane, nth));
            match self.half_result {
                true => results[nth / 2][lane] |= Format::F16.nearest(result) << (nth % 2 * 16),
                false => results[nth][lane] = result.to_bits(),
            }
        }
        rows[..SIDE].copy_from_slice(&results);
    }
}

impl Operation for QuadPairs {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        aligned::by_warp::<u32>(
            simd,
            &cx.lanes,
            (aligned::inputs(operands), operands.outputs()),
            |_, rows| {
                self.multiply(rows);
                Ok(())
            },
        )
    }
}
