//! Eight 32-bit words in one vector, for what the compiler vectorizes badly: it scrambles the reductions of address
//! checks, and takes the nested loops of matrix products along the wrong axis.

use super::Row;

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
    fn float_plus(self, other: Self) -> Self;
    fn float_times(self, other: Self) -> Self;
    /// Cuts each `f32` towards zero, to an `i32`. What one that doesn't fit gives depends on the host.
    fn truncate(self) -> Self;
    /// The sixteen words of the two, taken from each in turn.
    fn zip(self, other: Self) -> [Self; 2];
    /// The opposite of [`zip`](Self::zip): the even words of the sixteen, and the odd ones.
    fn unzip(self, other: Self) -> [Self; 2];

    /// The opposite of [`Simd::eighths`](super::Simd::eighths).
    #[inline(always)]
    fn row(vectors: [Self; 4]) -> Row<u32> {
        let mut row = Row::default();
        for (words, vector) in row.as_chunks_mut().0.iter_mut().zip(&vectors) {
            *words = vector.words();
        }
        row
    }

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
    wordwise!(float_plus: |a, b| (f32::from_bits(a) + f32::from_bits(b)).to_bits());
    wordwise!(float_times: |a, b| (f32::from_bits(a) * f32::from_bits(b)).to_bits());

    #[inline(always)]
    fn truncate(self) -> Self {
        self.map(|word| f32::from_bits(word) as i32 as u32)
    }

    #[inline(always)]
    fn zip(self, other: Self) -> [Self; 2] {
        [0, 4].map(|first| std::array::from_fn(|nth| [self, other][nth % 2][first + nth / 2]))
    }

    #[inline(always)]
    fn unzip(self, other: Self) -> [Self; 2] {
        [0, 1].map(|first| std::array::from_fn(|nth| [self, other][nth / 4][first + nth % 4 * 2]))
    }
}
