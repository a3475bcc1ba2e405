//! Multiplies planes into 8 by 8 results. A row of results is one vector.

use std::ops::RangeInclusive;

use super::dot::{ABSENT, Datapath, Term, nearest_half};
use super::plane::Plane;
use super::{ROW_WORDS, SIDE};
use crate::lanes::{Bits, Row, Simd, truncate};

/// The bits of `f32` or `s32` results, by row and column.
pub(super) type Block = [[u32; SIDE]; SIDE];

/// Says which vector of B each element of A multiplies.
pub(super) trait Pairing: Copy {
    /// The plane of B and the term in it, for a term of one row in a plane of A.
    fn partner(self, plane: usize, row: usize, term: usize) -> (usize, usize);
}

#[derive(Clone, Copy)]
pub(super) struct Dense;

impl Pairing for Dense {
    #[inline(always)]
    fn partner(self, plane: usize, _: usize, term: usize) -> (usize, usize) {
        (plane, term)
    }
}

/// For each element of A, the place of its partner among all of B's terms.
impl Pairing for &[Row<u8>] {
    #[inline(always)]
    fn partner(self, plane: usize, row: usize, term: usize) -> (usize, usize) {
        let place = usize::from(self[plane][row * ROW_WORDS + term]);
        (place / ROW_WORDS, place % ROW_WORDS)
    }
}

/// The terms of one step.
#[derive(Clone, Copy)]
pub(super) struct Factors<'a, P> {
    pub a: &'a [Plane],
    pub b: &'a [Plane],
    pub pairing: P,
}

/// One element of A, and the eight of B that it multiplies.
struct Pair<'a> {
    a: u32,
    a_exponent: i32,
    b: &'a [u32; SIDE],
    b_exponents: &'a [i32; SIDE],
}

impl Pair<'_> {
    #[inline(always)]
    fn product(&self, column: usize) -> f32 {
        f32::from_bits(self.a) * f32::from_bits(self.b[column])
    }
}

/// The rows that are worked on together: as many as leave the host enough registers.
const BAND: usize = 4;

/// While the greatest exponent is in this range, an `f32` holds every product that counts, and the result, exactly.
const TAME: RangeInclusive<i32> = -100..=120;

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((127 + exponent) as u32) << 23)
}

impl<'a, P: Pairing> Factors<'a, P> {
    #[inline(always)]
    fn pair(&self, plane: usize, row: usize, term: usize) -> Pair<'a> {
        let ((partner, partner_term), lane) =
            (self.pairing.partner(plane, row, term), row * ROW_WORDS + term);
        let (a, b) = (&self.a[plane], &self.b[partner]);
        Pair {
            a: a.values[lane],
            a_exponent: a.exponents[lane],
            b: &b.values.as_chunks().0[partner_term],
            b_exponents: &b.exponents.as_chunks().0[partner_term],
        }
    }

    /// Visits every term of the band of rows that starts at `first`, with its row's place in the band.
    #[inline(always)]
    fn for_each(&self, first: usize, mut visit: impl FnMut(usize, Pair<'a>)) {
        for plane in 0..self.a.len() {
            for term in 0..ROW_WORDS {
                for row in 0..BAND {
                    visit(row, self.pair(plane, first % SIDE / BAND * BAND + row, term));
                }
            }
        }
    }

    /// One step of [`Datapath::dot`] for each result.
    #[inline(always)]
    pub(super) fn add_floats(&self, simd: impl Simd, datapath: Datapath, block: &mut Block) {
        for first in [0, BAND] {
            let mut greatest = [[2 * ABSENT; SIDE]; BAND];
            self.for_each(
                first,
                #[inline(always)]
                |row, pair| {
                    for (column, greatest) in greatest[row].iter_mut().enumerate() {
                        *greatest = (pair.a_exponent + pair.b_exponents[column]).max(*greatest);
                    }
                },
            );
            let band = &mut block[first..first + BAND];
            let (greatest, old) = (greatest.as_flattened(), band.as_flattened_mut());
            let (mut scales, mut units, mut wild) =
                (Row::<f32>::default(), Row::<f32>::default(), Row::default());
            let mut scaled_old = Row::<f32>::default();
            for at in 0..BAND * SIDE {
                let exponent = greatest[at].max(datapath.accumulator_exponent(f32::from_bits(old[at])));
                let tamed = exponent.clamp(*TAME.start(), *TAME.end());
                wild[at] = u32::from((tamed != exponent) & (exponent > ABSENT / 2)).wrapping_neg();
                scales[at] = power_of_two(datapath.kept_bits - tamed);
                units[at] = power_of_two(tamed - datapath.kept_bits);
                scaled_old[at] = f32::from_bits(old[at]) * scales[at];
            }

            let mut sums = [[0i32; SIDE]; BAND];
            self.for_each(
                first,
                #[inline(always)]
                |row, pair| {
                    let mut scaled = [0.0; SIDE];
                    for column in 0..SIDE {
                        scaled[column] = pair.product(column) * scales[row * SIDE + column];
                    }
                    let terms = truncate(simd, scaled);
                    for column in 0..SIDE {
                        sums[row][column] = sums[row][column].wrapping_add(terms[column]);
                    }
                },
            );

            let (sums, last) = (sums.as_flattened(), truncate(simd, scaled_old));
            let (mut results, mut magnitudes, mut cuts) =
                (Row::<u32>::default(), Row::default(), Row::default());
            for at in 0..BAND * SIDE {
                // The products alone can't overflow.
                let total = sums[at].wrapping_add(last[at]);
                let magnitude = total.unsigned_abs();
                wild[at] |= ((total ^ sums[at]) & (total ^ last[at])) as u32 | magnitude;
                // With the first bit that doesn't fit cleared, rounding to nearest goes towards zero.
                let cut = (magnitude & !(magnitude >> 24)) as i32 as f32;
                results[at] = (cut * units[at]).to_bits() | total as u32 & 1 << 31;
                (magnitudes[at], cuts[at]) = (magnitude as i32, cut);
            }
            if datapath.half {
                // Rounding to odd first makes the second rounding harmless.
                let cuts = truncate(simd, cuts);
                for at in 0..BAND * SIDE {
                    let odd = results[at] | u32::from(cuts[at] != magnitudes[at]);
                    results[at] = nearest_half(f32::from_bits(odd)).to_bits();
                }
            } else {
                results.iter_mut().for_each(|result| *result &= datapath.result_mask());
            }
            for at in Bits(simd.pack(&wild)) {
                results[at] = self.one_float(datapath, (first + at / SIDE, at % SIDE), old[at]);
            }
            old.copy_from_slice(&results);
        }
    }

    #[inline(never)]
    fn one_float(&self, datapath: Datapath, (row, column): (usize, usize), accumulator: u32) -> u32 {
        let products = (0..self.a.len() * ROW_WORDS).map(|nth| {
            let pair = self.pair(nth / ROW_WORDS, row, nth % ROW_WORDS);
            let [a, b] = [pair.a, pair.b[column]].map(|bits| f64::from(f32::from_bits(bits)));
            Term { value: a * b, exponent: pair.a_exponent + pair.b_exponents[column] }
        });
        datapath.dot(products, f32::from_bits(accumulator)).to_bits()
    }

    /// No sum of products reaches 2^24, so `f32` arithmetic is exact.
    #[inline(always)]
    pub(super) fn add_integers(&self, simd: impl Simd, saturates: bool, block: &mut Block) {
        for first in [0, BAND] {
            let mut sums = Row::<f32>::default();
            self.for_each(
                first,
                #[inline(always)]
                |row, pair| {
                    for column in 0..SIDE {
                        sums[row * SIDE + column] += pair.product(column);
                    }
                },
            );
            for (result, sum) in
                block[first..first + BAND].as_flattened_mut().iter_mut().zip(truncate(simd, sums))
            {
                let old = *result as i32;
                *result = if saturates { old.saturating_add(sum) } else { old.wrapping_add(sum) } as u32;
            }
        }
    }

    /// Counts the bits that differ between the factors, or else those that both have set.
    #[inline(always)]
    pub(super) fn add_bits(&self, differing: bool, block: &mut Block) {
        for first in [0, BAND] {
            self.for_each(
                first,
                #[inline(always)]
                |row, pair| {
                    for (result, b) in block[first + row].iter_mut().zip(pair.b) {
                        let bits = if differing { pair.a ^ b } else { pair.a & b };
                        *result = result.wrapping_add(bits.count_ones());
                    }
                },
            );
        }
    }
}
