//! Multiplies planes into 8 by 8 results. A row of results is one vector.

use super::dot::{ABSENT, Datapath, Term};
use super::plane::Plane;
use super::scaling::Scaling;
use super::{ROW_WORDS, SIDE};
use crate::lanes::{Bits, Eight, Row, Simd, WARP};

/// The bits of `f32` or `s32` results, row after row, in two bands.
pub(super) type Block = [Row<u32>; 2];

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
    a_exponent: u32,
    b: &'a [u32; SIDE],
    b_exponents: &'a [u32; SIDE],
}

impl Pair<'_> {
    #[inline(always)]
    fn products<S: Simd>(&self, simd: S) -> S::Eight {
        simd.splat(self.a).float_times(simd.eight(self.b))
    }

    #[inline(always)]
    fn exponents<S: Simd>(&self, simd: S) -> S::Eight {
        simd.splat(self.a_exponent).plus(simd.eight(self.b_exponents))
    }
}

/// The rows that are worked on together: as many as leave the host enough registers.
const BAND: usize = WARP / SIDE;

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

    /// Folds the terms of each result in a band into its `rows`. `step` gets a row's place in the band.
    #[inline(always)]
    fn fold<V: Eight>(
        &self,
        band: usize,
        mut rows: [V; BAND],
        step: impl Fn(V, usize, Pair<'a>) -> V,
    ) -> [V; BAND] {
        for plane in 0..self.a.len() {
            for term in 0..ROW_WORDS {
                for (row, so_far) in rows.iter_mut().enumerate() {
                    *so_far = step(*so_far, row, self.pair(plane, band % 2 * BAND + row, term));
                }
            }
        }
        rows
    }

    /// One step of [`Datapath::dot`] for each result.
    #[inline(always)]
    pub(super) fn add_floats(&self, simd: impl Simd, datapath: Datapath, block: &mut Block) {
        for (band, accumulators) in block.iter_mut().enumerate() {
            let greatest = self.fold(
                band,
                [simd.splat(ABSENT as u32); BAND],
                #[inline(always)]
                |greatest, _, pair| greatest.greatest(pair.exponents(simd)),
            );
            let mut scaling = Scaling::new(datapath, &Eight::row(greatest), accumulators);
            let scales = simd.eighths(&scaling.scales);
            let mut starts = simd.eighths(accumulators);
            for row in 0..BAND {
                starts[row] = starts[row].float_times(scales[row]).truncate();
            }
            let sums = self.fold(
                band,
                starts,
                #[inline(always)]
                |sum, row, pair| sum.plus(pair.products(simd).float_times(scales[row]).truncate()),
            );
            let mut results = scaling.finish(&Eight::row(sums));
            for at in Bits(simd.pack(&scaling.wild)) {
                results[at] =
                    self.one_float(datapath, (band * BAND + at / SIDE, at % SIDE), accumulators[at]);
            }
            *accumulators = results;
        }
    }

    #[inline(never)]
    fn one_float(&self, datapath: Datapath, (row, column): (usize, usize), accumulator: u32) -> u32 {
        let products = (0..self.a.len() * ROW_WORDS).map(|nth| {
            let pair = self.pair(nth / ROW_WORDS, row, nth % ROW_WORDS);
            let [a, b] = [pair.a, pair.b[column]].map(|bits| f64::from(f32::from_bits(bits)));
            Term { value: a * b, exponent: pair.a_exponent as i32 + pair.b_exponents[column] as i32 }
        });
        datapath.dot(products, f32::from_bits(accumulator)).to_bits()
    }

    /// No sum of products reaches 2^24, so `f32` arithmetic is exact.
    #[inline(always)]
    pub(super) fn add_integers(&self, simd: impl Simd, saturates: bool, block: &mut Block) {
        for (band, accumulators) in block.iter_mut().enumerate() {
            let [a, b, c, d] = self.fold(
                band,
                [simd.splat(0); BAND],
                #[inline(always)]
                |sum, _, pair| sum.float_plus(pair.products(simd)),
            );
            let sums = Eight::row([a.truncate(), b.truncate(), c.truncate(), d.truncate()]);
            for at in 0..WARP {
                let (old, sum) = (accumulators[at] as i32, sums[at] as i32);
                accumulators[at] =
                    if saturates { old.saturating_add(sum) } else { old.wrapping_add(sum) } as u32;
            }
        }
    }

    /// Counts the bits that differ between the factors, or else those that both have set.
    #[inline(always)]
    pub(super) fn add_bits(&self, simd: impl Simd, differing: bool, block: &mut Block) {
        for (band, accumulators) in block.iter_mut().enumerate() {
            let counts = self.fold(
                band,
                simd.eighths(accumulators),
                #[inline(always)]
                |count, _, Pair { a, b, .. }| {
                    count.plus(simd.eight(&b.map(|b| if differing { a ^ b } else { a & b }.count_ones())))
                },
            );
            *accumulators = Eight::row(counts);
        }
    }
}

#[cfg(test)]
mod tests {
    use ptxemu_parser::ir::Type;

    use super::super::plane::Elements;
    use super::*;
    use crate::lanes::Portable;
    use crate::numeric::Format;

    /// Rows of random words, each with the bits of `keep` left free and those of `set` set.
    fn random_row(state: &mut u64, [keep, set]: [u32; 2]) -> Row<u32> {
        std::array::from_fn(|_| {
            *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (*state >> 32) as u32 & keep | set
        })
    }

    /// Gives how many results were numbers other than zero.
    fn compare(simd: impl Simd, ty: Type, datapath: Datapath, [of_factors, of_sums]: [[u32; 2]; 2]) -> usize {
        let (elements, mut state, mut numbers) = (Elements::new(ty), 1, 0);
        for _ in 0..4 {
            let [a, b] = [(); 2].map(|()| {
                let tiles = [(); 2].map(|()| random_row(&mut state, of_factors));
                let planes =
                    (0..2 * elements.planes_per_tile).map(|nth| elements.plane(&tiles[nth % 2], nth / 2));
                planes.collect::<Vec<_>>()
            });
            let mut before = [(); 2].map(|()| random_row(&mut state, of_sums));
            if datapath.half {
                before = before.map(|row| row.map(|bits| Format::F16.widen(bits >> 16).to_bits()));
            }
            let (factors, mut after) = (Factors { a: &a, b: &b, pairing: Dense }, before);
            factors.add_floats(simd, datapath, &mut after);
            for (at, (&old, &new)) in before.as_flattened().iter().zip(after.as_flattened()).enumerate() {
                let wanted = factors.one_float(datapath, (at / SIDE, at % SIDE), old);
                assert_eq!(new, wanted, "{ty:?}, {datapath:?}, {of_factors:x?}, {of_sums:x?}");
                numbers += usize::from(f32::from_bits(new).is_normal());
            }
        }
        numbers
    }

    #[test]
    fn vectors_agree_with_the_model() {
        // Any; near 1; so near 2 that sums wrap; tiny; with few bits, so that there are ties; zero.
        let factors = [
            [!0, 0],
            [0x87ff_87ff, 0x3800_3800],
            [0x000f_000f, 0x3ff0_3ff0],
            [0x9fff_9fff, 0],
            [0x8e01_8e01, 0x2000_2000],
            [0x8000_8000, 0],
        ];
        let sums =
            [[!0, 0], [0x83ff_ffff, 0x3c00_0000], [0xffff, 0x3fff_0000], [0x80ff_ffff, 0], [0x8000_0000, 0]];
        let (usual, fp8) = (Datapath::USUAL_BITS, Datapath::FP8_BITS);
        let forms = [
            (Type::F16, usual, false),
            (Type::F16, usual, true),
            (Type::Bf16, usual, false),
            (Type::Tf32, usual, false),
            (Type::E4m3, fp8, false),
            (Type::E5m2, fp8, true),
        ];
        for (ty, kept_bits, half) in forms {
            let (datapath, mut numbers) = (Datapath { kept_bits, half }, 0);
            for masks in factors.iter().flat_map(|&factors| sums.map(|sums| [factors, sums])) {
                numbers += compare(Portable, ty, datapath, masks);
                #[cfg(target_arch = "x86_64")]
                if let Some(avx2) = crate::lanes::Avx2::detect() {
                    compare(avx2, ty, datapath, masks);
                }
            }
            assert!(numbers > 2000, "only {numbers} results of {ty:?} were numbers");
        }
    }
}
