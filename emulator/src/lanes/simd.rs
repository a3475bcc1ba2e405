//! The host's vector instructions. Code is generic over [`Simd`] and compiled once for each choice; the compiler
//! vectorizes it, and only what it does badly is written out here.

use super::{Eight, Mask, Row, WARP, Word};

/// Proof that the host has a set of vector instructions.
///
/// Only code that is inlined into [`outlined`](Self::outlined) or an operation's entry point uses them, so
/// whatever takes a `Simd` is `#[inline(always)]`.
pub(crate) trait Simd: Copy + Send + Sync + 'static {
    /// Whether a value of this type proves AVX2, FMA, BMI, LZCNT, POPCNT and F16C.
    const AVX2: bool;

    /// Calls `body` as a function of its own, compiled for these instructions.
    fn outlined<R>(self, body: impl FnOnce() -> R) -> R;

    type Eight: Eight;

    fn eight(self, words: &[u32; 8]) -> Self::Eight;

    #[inline(always)]
    fn splat(self, word: u32) -> Self::Eight {
        self.eight(&[word; 8])
    }

    /// A row as four vectors.
    #[inline(always)]
    fn eighths(self, row: &Row<u32>) -> [Self::Eight; 4] {
        let runs = row.as_chunks().0;
        [self.eight(&runs[0]), self.eight(&runs[1]), self.eight(&runs[2]), self.eight(&runs[3])]
    }

    /// The top bit of each word.
    fn pack(self, row: &Row<u32>) -> u32;

    /// All ones for each set bit, and zero for each clear one.
    fn expand(self, bits: u32) -> Row<u32>;

    /// Writes the lanes of a row whose bits are set. It may write the others back as they were.
    ///
    /// # Safety
    /// A whole row can be read and written at `to`.
    unsafe fn write_lanes<W: Word>(self, to: *mut Row<W>, bits: u32, row: Row<W>);

    /// The lanes of `mask` that are in `by`, and those that aren't.
    fn split(self, mask: Mask, by: Mask) -> (Mask, Mask);

    /// Whether any bit of any word is set.
    fn any<W: Word>(self, row: &Row<W>) -> bool;

    /// A bit for each warp that has a lane in the mask.
    fn warps(self, mask: Mask) -> u32;

    /// For each lane, the word of `row` that the low five bits of its source name.
    fn permute(self, row: &Row<u32>, sources: &Row<u32>) -> Row<u32>;
}

/// What every machine of the target has.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl Simd for Portable {
    const AVX2: bool = false;

    type Eight = [u32; 8];

    #[inline(always)]
    fn eight(self, words: &[u32; 8]) -> [u32; 8] {
        *words
    }

    #[inline(never)]
    fn outlined<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }

    #[inline]
    fn pack(self, row: &Row<u32>) -> u32 {
        (0..WARP).fold(0, |bits, lane| bits | row[lane] >> 31 << lane)
    }

    #[inline]
    fn expand(self, bits: u32) -> Row<u32> {
        std::array::from_fn(|lane| u32::from(bits & 1 << lane != 0).wrapping_neg())
    }

    #[inline]
    unsafe fn write_lanes<W: Word>(self, to: *mut Row<W>, bits: u32, mut row: Row<W>) {
        // SAFETY: the caller vouches for `to`.
        unsafe {
            if bits != !0 {
                let old = to.read_unaligned();
                row = std::array::from_fn(|lane| if bits & 1 << lane != 0 { row[lane] } else { old[lane] });
            }
            to.write_unaligned(row);
        }
    }

    #[inline]
    fn split(self, mask: Mask, by: Mask) -> (Mask, Mask) {
        (mask & by, mask.without(by))
    }

    #[inline]
    fn any<W: Word>(self, row: &Row<W>) -> bool {
        row.iter().fold(0, |bits, word| bits | word.widen()) != 0
    }

    #[inline]
    fn warps(self, mask: Mask) -> u32 {
        mask.warps()
    }

    #[inline]
    fn permute(self, row: &Row<u32>, sources: &Row<u32>) -> Row<u32> {
        sources.map(|source| row[source as usize % WARP])
    }
}
