//! Eight words at once, for nested loops that the compiler would vectorize along the wrong axis.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
#[cfg(target_arch = "x86_64")]
use std::mem::transmute;

use super::{Row, Simd};

/// Each operation says whether it takes the words as `i32` or as `f32`.
#[derive(Clone, Copy)]
pub(crate) struct Vector<S> {
    words: [u32; 8],
    simd: S,
}

/// Gives the words that the first expression makes of AVX2's vectors, if the host has those, and else the words
/// that the second gives one by one.
macro_rules! either {
    ($simd:expr, $($name:ident: $vector:ty),* => $avx2:expr, |$nth:ident| $word:expr) => {'made: {
        #[cfg(target_arch = "x86_64")]
        if S::AVX2 {
            // SAFETY: a value of `S` proves the features, and any bits are a valid vector or valid words.
            break 'made Vector::new($simd, unsafe {
                $(let $name = transmute::<[u32; 8], $vector>($name);)*
                std::mem::transmute_copy(&$avx2)
            });
        }
        let mut words = [0; 8];
        for ($nth, word) in words.iter_mut().enumerate() {
            *word = $word;
        }
        Vector::new($simd, words)
    }};
}

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub(crate) fn new(simd: S, words: [u32; 8]) -> Self {
        Self { words, simd }
    }

    #[inline(always)]
    pub(crate) fn splat(simd: S, word: u32) -> Self {
        either!(simd, => _mm256_set1_epi32(word as i32), |_nth| word)
    }

    #[inline(always)]
    pub(crate) fn split(simd: S, row: &Row<u32>) -> [Self; 4] {
        let quarter = |nth: usize| Self::new(simd, row.as_chunks().0[nth]);
        [quarter(0), quarter(1), quarter(2), quarter(3)]
    }

    #[inline(always)]
    pub(crate) fn join(quarters: [Self; 4]) -> Row<u32> {
        let mut row = Row::default();
        for (words, quarter) in row.as_chunks_mut().0.iter_mut().zip(&quarters) {
            *words = quarter.words;
        }
        row
    }

    /// Wraps.
    #[inline(always)]
    pub(crate) fn add_i32(self, other: Self) -> Self {
        let (a, b) = (self.words, other.words);
        either!(self.simd, a: __m256i, b: __m256i => _mm256_add_epi32(a, b), |nth| a[nth].wrapping_add(b[nth]))
    }

    #[inline(always)]
    pub(crate) fn max_i32(self, other: Self) -> Self {
        let (a, b) = (self.words, other.words);
        either!(self.simd, a: __m256i, b: __m256i => _mm256_max_epi32(a, b),
            |nth| (a[nth] as i32).max(b[nth] as i32) as u32)
    }

    #[inline(always)]
    pub(crate) fn add_f32(self, other: Self) -> Self {
        let (a, b) = (self.words, other.words);
        either!(self.simd, a: __m256, b: __m256 => _mm256_add_ps(a, b),
            |nth| (f32::from_bits(a[nth]) + f32::from_bits(b[nth])).to_bits())
    }

    #[inline(always)]
    pub(crate) fn mul_f32(self, other: Self) -> Self {
        let (a, b) = (self.words, other.words);
        either!(self.simd, a: __m256, b: __m256 => _mm256_mul_ps(a, b),
            |nth| (f32::from_bits(a[nth]) * f32::from_bits(b[nth])).to_bits())
    }

    /// Cuts each `f32` towards zero, to an `i32`. What one that doesn't fit gives depends on the host.
    #[inline(always)]
    pub(crate) fn truncate(self) -> Self {
        let a = self.words;
        either!(self.simd, a: __m256 => _mm256_cvttps_epi32(a), |nth| f32::from_bits(a[nth]) as i32 as u32)
    }

    /// The sixteen words of the two, taken from each in turn.
    #[inline(always)]
    pub(crate) fn zip(self, other: Self) -> [Self; 2] {
        let (a, b) = (self.words, other.words);
        [
            either!(self.simd, a: __m256, b: __m256
                => _mm256_permute2f128_ps::<0x20>(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)),
                |nth| [a, b][nth % 2][nth / 2]),
            either!(self.simd, a: __m256, b: __m256
                => _mm256_permute2f128_ps::<0x31>(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)),
                |nth| [a, b][nth % 2][4 + nth / 2]),
        ]
    }

    /// The opposite of [`zip`](Self::zip): the even words of the sixteen, and the odd ones.
    #[inline(always)]
    pub(crate) fn unzip(self, other: Self) -> [Self; 2] {
        let (a, b) = (self.words, other.words);
        [
            either!(self.simd, a: __m256, b: __m256
                => _mm256_permute4x64_pd::<0xd8>(_mm256_castps_pd(_mm256_shuffle_ps::<0x88>(a, b))),
                |nth| [a, b][nth / 4][nth % 4 * 2]),
            either!(self.simd, a: __m256, b: __m256
                => _mm256_permute4x64_pd::<0xd8>(_mm256_castps_pd(_mm256_shuffle_ps::<0xdd>(a, b))),
                |nth| [a, b][nth / 4][nth % 4 * 2 + 1]),
        ]
    }
}
