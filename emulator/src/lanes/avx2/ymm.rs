//! [`Eight`] in one of AVX2's registers.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::Avx2;
use crate::lanes::Eight;

#[derive(Clone, Copy)]
pub(crate) struct Ymm(__m256i);

impl Ymm {
    #[inline(always)]
    pub(super) fn new(_: Avx2, words: &[u32; 8]) -> Self {
        // SAFETY: an `Avx2` proves the features, and the array has a vector's size.
        Self(unsafe { _mm256_loadu_si256(words.as_ptr().cast()) })
    }

    #[inline(always)]
    fn floats(self) -> __m256 {
        // SAFETY: a `Ymm` proves the features.
        unsafe { _mm256_castsi256_ps(self.0) }
    }
}

macro_rules! intrinsics {
    ($($method:ident: $intrinsic:ident),*) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            // SAFETY: a `Ymm` proves the features.
            Self(unsafe { $intrinsic(self.0, other.0) })
        }
    )*};
}

impl Eight for Ymm {
    #[inline(always)]
    fn words(self) -> [u32; 8] {
        // SAFETY: any bits are valid words.
        unsafe { transmute::<__m256i, [u32; 8]>(self.0) }
    }

    intrinsics!(plus: _mm256_add_epi32, minus: _mm256_sub_epi32, times: _mm256_mullo_epi32);
    intrinsics!(least: _mm256_min_epi32, greatest: _mm256_max_epi32);
    intrinsics!(and: _mm256_and_si256, or: _mm256_or_si256, shifted_left: _mm256_sllv_epi32);

    #[inline(always)]
    fn float_plus(self, other: Self) -> Self {
        // SAFETY: a `Ymm` proves the features.
        Self(unsafe { _mm256_castps_si256(_mm256_add_ps(self.floats(), other.floats())) })
    }

    #[inline(always)]
    fn float_times(self, other: Self) -> Self {
        // SAFETY: a `Ymm` proves the features.
        Self(unsafe { _mm256_castps_si256(_mm256_mul_ps(self.floats(), other.floats())) })
    }

    #[inline(always)]
    fn truncate(self) -> Self {
        // SAFETY: a `Ymm` proves the features.
        Self(unsafe { _mm256_cvttps_epi32(self.floats()) })
    }

    #[inline(always)]
    fn zip(self, other: Self) -> [Self; 2] {
        // SAFETY: a `Ymm` proves the features.
        unsafe {
            let (low, high) =
                (_mm256_unpacklo_epi32(self.0, other.0), _mm256_unpackhi_epi32(self.0, other.0));
            [
                Self(_mm256_permute2x128_si256::<0x20>(low, high)),
                Self(_mm256_permute2x128_si256::<0x31>(low, high)),
            ]
        }
    }

    #[inline(always)]
    fn unzip(self, other: Self) -> [Self; 2] {
        // SAFETY: a `Ymm` proves the features.
        unsafe {
            let even = _mm256_castps_si256(_mm256_shuffle_ps::<0x88>(self.floats(), other.floats()));
            let odd = _mm256_castps_si256(_mm256_shuffle_ps::<0xdd>(self.floats(), other.floats()));
            [Self(_mm256_permute4x64_epi64::<0xd8>(even)), Self(_mm256_permute4x64_epi64::<0xd8>(odd))]
        }
    }
}
