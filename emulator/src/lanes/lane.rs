//! The types that instructions work on, and the words that registers keep them in.

use ptxemu_parser::ir::Type;

use super::Class;

/// What a register stores for one lane: `u32` or `u64`.
pub(crate) trait Word: Copy + Default + Send + Sync + 'static {
    fn from_low_bits(bits: u64) -> Self;
    fn widen(self) -> u64;
}

impl Word for u32 {
    #[inline(always)]
    fn from_low_bits(bits: u64) -> Self {
        bits as u32
    }

    #[inline(always)]
    fn widen(self) -> u64 {
        self.into()
    }
}

impl Word for u64 {
    #[inline(always)]
    fn from_low_bits(bits: u64) -> Self {
        bits
    }

    #[inline(always)]
    fn widen(self) -> u64 {
        self
    }
}

/// A type that an instruction sees in one lane of a register.
pub(crate) trait Lane: Copy + Send + Sync + 'static {
    type Word: Word;
    /// The type that operands are read and written as.
    const TYPE: Type;
    const CLASS: Class;

    fn from_word(word: Self::Word) -> Self;
    fn into_word(self) -> Self::Word;

    #[inline(always)]
    fn from_raw(bits: u64) -> Self {
        Self::from_word(Self::Word::from_low_bits(bits))
    }

    #[inline(always)]
    fn into_raw(self) -> u64 {
        self.into_word().widen()
    }
}

macro_rules! lanes {
    ($($lane:ty: $ty:ident, $class:ident, $word:ty, $from:expr, $into:expr;)*) => {$(
        impl Lane for $lane {
            type Word = $word;
            const TYPE: Type = Type::$ty;
            const CLASS: Class = Class::$class;

            #[inline(always)]
            fn from_word(word: $word) -> Self {
                $from(word)
            }

            #[inline(always)]
            fn into_word(self) -> $word {
                $into(self)
            }
        }
    )*};
}

lanes! {
    bool: Pred, Predicate, u32, |word| (word as i32) < 0, |truth| u32::from(truth).wrapping_neg();
    u8: U8, Narrow, u32, |word| word as u8, u32::from;
    i8: S8, Narrow, u32, |word| word as i8, |value| value as u32;
    u16: U16, Narrow, u32, |word| word as u16, u32::from;
    i16: S16, Narrow, u32, |word| word as i16, |value| value as u32;
    u32: U32, Narrow, u32, u32::from, u32::from;
    i32: S32, Narrow, u32, u32::cast_signed, i32::cast_unsigned;
    u64: U64, Wide, u64, u64::from, u64::from;
    i64: S64, Wide, u64, u64::cast_signed, i64::cast_unsigned;
    f32: F32, Narrow, u32, f32::from_bits, f32::to_bits;
    f64: F64, Wide, u64, f64::from_bits, f64::to_bits;
}
