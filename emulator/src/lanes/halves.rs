//! Converts a warp's pairs of `f16` at once, with the host's own instructions if it has them.

use super::{Row, Simd, WARP};
use crate::numeric::Format;

/// The low and then the high half of each lane's word.
pub(crate) type Halves = [f32; 2 * WARP];

/// A NaN may have any payload.
#[inline(always)]
pub(crate) fn widen_f16<S: Simd>(_: S, row: &Row<u32>) -> Halves {
    #[cfg(target_arch = "x86_64")]
    if S::AVX2 {
        use std::arch::x86_64::*;
        use std::mem::transmute;
        // SAFETY: a value of `S` proves the features, and any bits are a valid vector or valid floats.
        unsafe {
            let (packed, mut wide) = (transmute::<Row<u32>, [__m128i; 8]>(*row), [_mm256_setzero_ps(); 8]);
            for nth in 0..8 {
                wide[nth] = _mm256_cvtph_ps(packed[nth]);
            }
            return transmute::<[__m256; 8], Halves>(wide);
        }
    }
    let mut halves = [0.0; 2 * WARP];
    for lane in 0..WARP {
        (halves[2 * lane], halves[2 * lane + 1]) =
            (Format::F16.widen(row[lane]), Format::F16.widen(row[lane] >> 16));
    }
    halves
}

/// As [`Format::nearest`].
#[inline(always)]
pub(crate) fn narrow_f16<S: Simd>(_: S, halves: Halves) -> Row<u32> {
    #[cfg(target_arch = "x86_64")]
    if S::AVX2 {
        use std::arch::x86_64::*;
        use std::mem::transmute;
        let mut halves = halves;
        for half in &mut halves {
            *half = crate::numeric::single::canonical(*half);
        }
        // SAFETY: a value of `S` proves the features, and any bits are a valid vector or valid words.
        unsafe {
            let (wide, mut packed) = (transmute::<Halves, [__m256; 8]>(halves), [_mm_setzero_si128(); 8]);
            for nth in 0..8 {
                packed[nth] = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(wide[nth]);
            }
            return transmute::<[__m128i; 8], Row<u32>>(packed);
        }
    }
    let mut row = Row::default();
    for lane in 0..WARP {
        row[lane] = Format::F16.nearest(halves[2 * lane]) | Format::F16.nearest(halves[2 * lane + 1]) << 16;
    }
    row
}
