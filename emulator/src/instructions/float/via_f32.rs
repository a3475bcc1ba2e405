//! Functions on `f16` that go by way of `f32`, a warp at a time.

use super::each_half;
use crate::lanes::{Row, Simd, WARP, narrow_f16, widen_f16};
use crate::lower::RowFn;
use crate::numeric::Format;
use crate::numeric::single::canonical;

/// The low half as an `f32`.
#[derive(Clone, Copy)]
pub(super) struct Widen;

impl RowFn<1> for Widen {
    #[inline(always)]
    fn on_words(self, [bits]: [u32; 1]) -> u32 {
        canonical(Format::F16.widen(bits)).to_bits()
    }

    #[inline(always)]
    fn on_rows(self, simd: impl Simd, [pairs]: &[Row<u32>; 1]) -> Row<u32> {
        let (halves, mut row) = (widen_f16(simd, pairs), Row::default());
        for lane in 0..WARP {
            row[lane] = canonical(halves[2 * lane]).to_bits();
        }
        row
    }
}

/// The pair that is nearest to two `f32`s, the low one first.
#[derive(Clone, Copy)]
pub(super) struct Narrow;

impl RowFn<2> for Narrow {
    #[inline(always)]
    fn on_words(self, [low, high]: [u32; 2]) -> u32 {
        Format::F16.nearest(f32::from_bits(low)) | Format::F16.nearest(f32::from_bits(high)) << 16
    }

    #[inline(always)]
    fn on_rows(self, simd: impl Simd, [low, high]: &[Row<u32>; 2]) -> Row<u32> {
        let mut halves = [0.0; 2 * WARP];
        for lane in 0..WARP {
            (halves[2 * lane], halves[2 * lane + 1]) =
                (f32::from_bits(low[lane]), f32::from_bits(high[lane]));
        }
        narrow_f16(simd, halves)
    }
}

/// A function of `f32`s, on both halves and rounded to nearest. Leaving the high half out would save nothing.
#[derive(Clone, Copy)]
pub(super) struct OnF16<F>(pub F);

impl<F: Fn([f32; N]) -> f32 + Copy + Send + Sync + 'static, const N: usize> RowFn<N> for OnF16<F> {
    #[inline(always)]
    fn on_words(self, words: [u32; N]) -> u32 {
        each_half(words, |halves| Format::F16.nearest(self.0(halves.map(|bits| Format::F16.widen(bits)))))
    }

    #[inline(always)]
    fn on_rows(self, simd: impl Simd, rows: &[Row<u32>; N]) -> Row<u32> {
        let (mut operands, mut results) = ([[0.0; 2 * WARP]; N], [0.0; 2 * WARP]);
        for nth in 0..N {
            operands[nth] = widen_f16(simd, &rows[nth]);
        }
        for at in 0..2 * WARP {
            results[at] = self.0(std::array::from_fn(|nth| operands[nth][at]));
        }
        narrow_f16(simd, results)
    }
}
