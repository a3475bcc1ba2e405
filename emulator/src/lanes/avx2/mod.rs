//! [`Simd`] on an x86-64 host that has AVX2.

mod ymm;

use std::arch::x86_64::*;
use std::mem::transmute;

use ymm::Ymm;

use super::{Mask, Row, Simd, Word};

#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub(crate) fn detect() -> Option<Self> {
        let vectors = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        let bits = is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        (vectors && bits).then_some(Self(()))
    }

    /// For the entry points that only an `Avx2` may call.
    #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
    pub(crate) fn enabled() -> Self {
        Self(())
    }
}

impl Simd for Avx2 {
    const AVX2: bool = true;

    type Eight = Ymm;

    #[inline(always)]
    fn eight(self, words: &[u32; 8]) -> Ymm {
        Ymm::new(self, words)
    }

    #[inline(always)]
    fn outlined<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
        #[inline(never)]
        fn enter<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: `self` proves the features.
        unsafe { enter(body) }
    }

    #[inline(always)]
    fn pack(self, row: &Row<u32>) -> u32 {
        // SAFETY: `self` proves the features, and any bits are a valid vector.
        unsafe {
            let [a, b, c, d] = transmute::<Row<u32>, [__m256i; 4]>(*row);
            let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            let in_order = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
            _mm256_movemask_epi8(in_order) as u32
        }
    }

    #[inline(always)]
    fn expand(self, bits: u32) -> Row<u32> {
        // SAFETY: `self` proves the features, and any bits are valid words.
        unsafe {
            let bits = _mm256_set1_epi32(bits as i32);
            let mut picks = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
            let mut quarters = [bits; 4];
            for quarter in &mut quarters {
                *quarter = _mm256_cmpeq_epi32(_mm256_and_si256(bits, picks), picks);
                picks = _mm256_slli_epi32::<8>(picks);
            }
            transmute::<[__m256i; 4], Row<u32>>(quarters)
        }
    }

    #[inline(always)]
    unsafe fn write_lanes<W: Word>(self, to: *mut Row<W>, bits: u32, mut row: Row<W>) {
        let (vectors, to) = (row.as_mut_ptr().cast::<__m256>(), to.cast::<__m256>());
        // SAFETY: `self` proves the features, and the caller vouches for `to`. A row is as many vectors as its
        // word has bytes, and any bits are valid words.
        unsafe {
            if bits != !0 {
                // If the compiler saw that this is `to`, it would use masked stores, which are slow on AMD's cores.
                let old = std::hint::black_box(to);
                let (mut shifts, step) = match size_of::<W>() {
                    4 => (_mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24), _mm256_set1_epi32(8)),
                    _ => (_mm256_setr_epi32(31, 31, 30, 30, 29, 29, 28, 28), _mm256_set1_epi32(4)),
                };
                for nth in 0..size_of::<W>() {
                    let signs =
                        _mm256_castsi256_ps(_mm256_sllv_epi32(_mm256_set1_epi32(bits as i32), shifts));
                    let (old, fresh) = (old.add(nth).read_unaligned(), vectors.add(nth).read_unaligned());
                    vectors.add(nth).write_unaligned(_mm256_blendv_ps(old, fresh, signs));
                    shifts = _mm256_sub_epi32(shifts, step);
                }
            }
            for nth in 0..size_of::<W>() {
                to.add(nth).write_unaligned(vectors.add(nth).read_unaligned());
            }
        }
    }

    #[inline(always)]
    fn split(self, mask: Mask, by: Mask) -> (Mask, Mask) {
        // SAFETY: `self` proves the features, and any bits are a valid vector or mask.
        unsafe {
            let (mask, by) = (transmute::<Mask, __m256i>(mask), transmute::<Mask, __m256i>(by));
            (
                transmute::<__m256i, Mask>(_mm256_and_si256(mask, by)),
                transmute::<__m256i, Mask>(_mm256_andnot_si256(by, mask)),
            )
        }
    }

    /// Given a plain fold, the compiler shuffles all that leads up to it into an order of its own.
    #[inline(always)]
    fn any<W: Word>(self, row: &Row<W>) -> bool {
        // SAFETY: `self` proves the features, and a row is as many vectors as its word has bytes.
        unsafe {
            let mut bits = _mm256_setzero_si256();
            for nth in 0..size_of::<W>() {
                bits = _mm256_or_si256(bits, row.as_ptr().cast::<__m256i>().add(nth).read_unaligned());
            }
            _mm256_testz_si256(bits, bits) == 0
        }
    }

    #[inline(always)]
    fn warps(self, mask: Mask) -> u32 {
        // SAFETY: `self` proves the features, and any bits are a valid vector.
        unsafe {
            let empty = _mm256_cmpeq_epi32(transmute::<Mask, __m256i>(mask), _mm256_setzero_si256());
            _mm256_movemask_ps(_mm256_castsi256_ps(empty)) as u32 ^ 0xff
        }
    }

    #[inline(always)]
    fn permute(self, row: &Row<u32>, sources: &Row<u32>) -> Row<u32> {
        // SAFETY: `self` proves the features, and any bits are a valid vector or valid words.
        unsafe {
            let [a, b, c, d] = transmute::<Row<u32>, [__m256; 4]>(*row);
            let mut quarters = transmute::<Row<u32>, [__m256i; 4]>(*sources);
            for quarter in &mut quarters {
                let odd = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(*quarter));
                let upper = _mm256_castsi256_ps(_mm256_slli_epi32::<27>(*quarter));
                let low = _mm256_blendv_ps(
                    _mm256_permutevar8x32_ps(a, *quarter),
                    _mm256_permutevar8x32_ps(b, *quarter),
                    odd,
                );
                let high = _mm256_blendv_ps(
                    _mm256_permutevar8x32_ps(c, *quarter),
                    _mm256_permutevar8x32_ps(d, *quarter),
                    odd,
                );
                *quarter = _mm256_castps_si256(_mm256_blendv_ps(low, high, upper));
            }
            transmute::<[__m256i; 4], Row<u32>>(quarters)
        }
    }
}
