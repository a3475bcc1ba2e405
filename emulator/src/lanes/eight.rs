//! Eight 32-bit words in one vector. Address checks are written in these, because the compiler scrambles
//! reductions that it is left to vectorize.

/// Arithmetic wraps. A value comes from [`Simd::eight`](super::Simd::eight), so it proves what that does.
pub(crate) trait Eight: Copy {
    fn words(self) -> [u32; 8];
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    /// Of signed numbers.
    fn least(self, other: Self) -> Self;
    /// Of signed numbers.
    fn greatest(self, other: Self) -> Self;
    /// By counts below 32.
    fn shifted_left(self, counts: Self) -> Self;

    /// The `or` of all the words.
    #[inline(always)]
    fn union(self) -> u32 {
        self.words().into_iter().fold(0, |all, word| all | word)
    }
}

macro_rules! wordwise {
    ($($method:ident: $function:expr),*) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            std::array::from_fn(|nth| $function(self[nth], other[nth]))
        }
    )*};
}

impl Eight for [u32; 8] {
    #[inline(always)]
    fn words(self) -> [u32; 8] {
        self
    }

    wordwise!(plus: u32::wrapping_add, minus: u32::wrapping_sub, times: u32::wrapping_mul);
    wordwise!(least: |a, b| (a as i32).min(b as i32) as u32, greatest: |a, b| (a as i32).max(b as i32) as u32);
    wordwise!(and: std::ops::BitAnd::bitand, or: std::ops::BitOr::bitor, shifted_left: u32::wrapping_shl);
}

#[cfg(target_arch = "x86_64")]
pub(super) mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::Eight;
    use crate::lanes::Avx2;

    #[derive(Clone, Copy)]
    pub(crate) struct Vector(__m256i);

    impl Vector {
        #[inline(always)]
        pub(in crate::lanes) fn new(_: Avx2, words: &[u32; 8]) -> Self {
            // SAFETY: an `Avx2` proves the features, and the array has a vector's size.
            Self(unsafe { _mm256_loadu_si256(words.as_ptr().cast()) })
        }
    }

    macro_rules! intrinsics {
        ($($method:ident: $intrinsic:ident),*) => {$(
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: a `Vector` proves the features.
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        )*};
    }

    impl Eight for Vector {
        #[inline(always)]
        fn words(self) -> [u32; 8] {
            // SAFETY: any bits are valid words.
            unsafe { transmute::<__m256i, [u32; 8]>(self.0) }
        }

        intrinsics!(plus: _mm256_add_epi32, minus: _mm256_sub_epi32, times: _mm256_mullo_epi32);
        intrinsics!(least: _mm256_min_epi32, greatest: _mm256_max_epi32);
        intrinsics!(and: _mm256_and_si256, or: _mm256_or_si256, shifted_left: _mm256_sllv_epi32);
    }
}
