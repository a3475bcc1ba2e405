//! Products of `f64`: each result is a chain of `fma` from the accumulator, in order of *k*.

use ptxemu_parser::ir::Type;

use super::mma::take_fragment;
use super::{ROW_WORDS, SIDE, aligned};
use crate::execute::{Context, Operands, Operation, Stop};
use crate::instructions::float::direction;
use crate::lanes::{Class, Row, Simd};
use crate::lower::{Decoded, Decoder, Values};
use crate::numeric::Direction;
use crate::numeric::double::{Directed, propagate};

/// A register holds 8 rows of 4 terms, as a tile of 32-bit elements would.
pub(super) struct Doubles {
    halves: usize,
    depth: usize,
    direction: Direction,
}

impl Doubles {
    /// Takes the rounding and the sources, and gives the results.
    pub(super) fn decode(
        d: &mut Decoder<'_, '_>,
        types: [Type; 4],
        [m, _, k]: [usize; 3],
    ) -> Decoded<Values> {
        if let Some(&other) = types.iter().find(|&&ty| ty != Type::F64) {
            return d.refuse_type(other);
        }
        let (halves, depth) = (m / SIDE, k / ROW_WORDS);
        let direction = d.rounding().map_or(Ok(Direction::Nearest), direction)?;
        let (a, b) = (take_fragment(d, Type::F64, halves * depth)?, take_fragment(d, Type::F64, depth)?);
        let c = take_fragment(d, Type::F64, 2 * halves)?;
        let inputs = [&c[..], &a, &b].concat();
        Ok(aligned::emit(d, Self { halves, depth, direction }, &vec![Class::Wide; c.len()], &inputs))
    }

    /// The `nth` register of the results.
    #[inline(always)]
    fn chain(
        &self,
        nth: usize,
        (a, b, mut sums): (&[Row<u64>], &[Row<u64>], Row<u64>),
        fma: impl Fn(f64, f64, f64) -> f64,
    ) -> Row<u64> {
        for (deep, b) in b.iter().enumerate() {
            let a = &a[deep * self.halves + nth / 2];
            for term in 0..ROW_WORDS {
                for (lane, sum) in sums.iter_mut().enumerate() {
                    let (row, column) = (lane / ROW_WORDS, lane % ROW_WORDS * 2 + nth % 2);
                    let (a, b) = (a[row * ROW_WORDS + term], b[column * ROW_WORDS + term]);
                    *sum = fma(f64::from_bits(a), f64::from_bits(b), f64::from_bits(*sum)).to_bits();
                }
            }
        }
        sums
    }

    #[inline(never)]
    fn careful_chain(&self, nth: usize, operands: (&[Row<u64>], &[Row<u64>], Row<u64>)) -> Row<u64> {
        self.chain(nth, operands, |a, b, sum| propagate(Directed(self.direction).fma(a, b, sum), [b, sum, a]))
    }
}

impl Operation for Doubles {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        aligned::by_warp::<u64>(
            simd,
            &cx.lanes,
            (aligned::inputs(operands), operands.outputs()),
            #[inline(always)]
            |_, rows| {
                let (accumulator, factors) = rows.split_at_mut(2 * self.halves);
                let (a, b) = factors.split_at(self.halves * self.depth);
                for (nth, sums) in accumulator.iter_mut().enumerate() {
                    let quick = self.chain(nth, (a, b, *sums), f64::mul_add);
                    let any_nan = quick.iter().fold(false, |any, &bits| any | f64::from_bits(bits).is_nan());
                    let sound = self.direction == Direction::Nearest && !any_nan;
                    *sums = if sound { quick } else { self.careful_chain(nth, (a, b, *sums)) };
                }
                Ok(())
            },
        )
    }
}
