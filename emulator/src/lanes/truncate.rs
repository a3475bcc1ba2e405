//! Converts floats to integers faster than `as` does, which must saturate.

use super::Simd;

/// Cuts each value towards zero. One that doesn't fit gives any integer. `N` is a multiple of 8.
#[inline(always)]
pub(crate) fn truncate<S: Simd, const N: usize>(_: S, values: [f32; N]) -> [i32; N] {
    const { assert!(N.is_multiple_of(8)) };
    let mut integers = [0; N];
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a value of `S` proves AVX2, every x86-64 host has SSE2, and each vector lies inside its array.
    unsafe {
        use std::arch::x86_64::*;
        let (from, to) = (values.as_ptr(), integers.as_mut_ptr());
        if S::AVX2 {
            for nth in 0..N / 8 {
                _mm256_storeu_si256(
                    to.add(8 * nth).cast(),
                    _mm256_cvttps_epi32(_mm256_loadu_ps(from.add(8 * nth))),
                );
            }
        } else {
            for nth in 0..N / 4 {
                _mm_storeu_si128(to.add(4 * nth).cast(), _mm_cvttps_epi32(_mm_loadu_ps(from.add(4 * nth))));
            }
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    for (integer, value) in integers.iter_mut().zip(values) {
        *integer = value as i32;
    }
    integers
}
