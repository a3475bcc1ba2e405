//! [`Datapath::dot`] in 32-bit arithmetic, for 32 results at once. Each term is scaled so that its last bit that
//! counts is worth 1, and converted to an integer; the sum is scaled back.

use super::dot::{ABSENT, Datapath, nearest_half};
use crate::lanes::{Row, WARP};

/// While the greatest exponent is between these, an `f32` holds every product that counts, and the result, exactly.
const TAME: [i32; 2] = [-100, 120];

/// Sixteen products are below 4 each and the accumulator below 2, where 64 is 2^31. So a sum that wraps looks like
/// one of more than 62.
const MAY_HAVE_WRAPPED: u32 = 62 << Datapath::USUAL_BITS;

pub(super) struct Scaling {
    datapath: Datapath,
    /// The bits of powers of two.
    pub scales: Row<u32>,
    /// The top bit is set for each result that can't be had this way.
    pub wild: Row<u32>,
}

impl Scaling {
    /// Takes the greatest exponent among each result's products.
    #[inline(always)]
    pub(super) fn new(datapath: Datapath, of_products: &Row<u32>, accumulators: &Row<u32>) -> Self {
        let (mut scales, mut wild) = ([0; WARP], [0; WARP]);
        for at in 0..WARP {
            let of_accumulator = datapath.accumulator_exponent(f32::from_bits(accumulators[at]));
            let greatest = of_accumulator.max(of_products[at] as i32);
            let aligned = greatest.max(datapath.floor());
            let (tamed, all_zero) = (aligned.clamp(TAME[0], TAME[1]), greatest < ABSENT / 2);
            wild[at] = u32::from((tamed != aligned) & !all_zero).wrapping_neg();
            scales[at] = ((127 + datapath.kept_bits - tamed) as u32) << 23;
        }
        Self { datapath, scales, wild }
    }

    /// The results, from the wrapping sums of the scaled terms.
    #[inline(always)]
    pub(super) fn finish(&mut self, sums: &Row<u32>) -> Row<u32> {
        let mut results = [0; WARP];
        if self.datapath.half {
            for at in 0..WARP {
                // Rounding a long sum to odd, with bits to spare, makes the second rounding harmless.
                let to_odd =
                    |sum: u32| if sum >> 24 == 0 { sum } else { (sum | ((sum & 0xff) + 0xff)) & !0xff };
                results[at] = nearest_half(self.unscale(at, sums[at], to_odd)).to_bits();
            }
        } else {
            let mask = self.datapath.result_mask();
            for at in 0..WARP {
                // With the first bit that doesn't fit cleared, rounding to nearest goes towards zero.
                results[at] = self.unscale(at, sums[at], |sum| sum & !(sum >> 24)).to_bits() & mask;
            }
        }
        results
    }

    /// `shorten` prepares the sum's magnitude for being rounded to an `f32`.
    #[inline(always)]
    fn unscale(&mut self, at: usize, sum: u32, shorten: impl Fn(u32) -> u32) -> f32 {
        let magnitude = (sum as i32).unsigned_abs();
        self.wild[at] |= magnitude.wrapping_add((1 << 31) - MAY_HAVE_WRAPPED);
        let unit = f32::from_bits(((254 << 23) - self.scales[at]) | sum & 1 << 31);
        shorten(magnitude) as i32 as f32 * unit
    }
}
