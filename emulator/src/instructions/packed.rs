//! Arithmetic on the bytes or halves of a word.

use ptxemu_parser::ir::{Flag, Opcode, Type};

use super::basic::range;
use crate::lower::{Decoded, Decoder, Value};

/// What is made of two elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Add,
    Sub,
    /// Halves round away from zero.
    Average,
    Distance,
    Min,
    Max,
    /// 1 or 0, as given for a first element that is less than, equal to and greater than the second.
    Compare([bool; 3]),
}

/// Defines [`Operation`] for a type of integer in which no result overflows.
macro_rules! operate {
    ($name:ident, $ty:ty) => {
        #[inline(always)]
        pub(super) fn $name(self, a: $ty, b: $ty) -> $ty {
            match self {
                Self::Add => a + b,
                Self::Sub => a - b,
                Self::Average => (a + b + <$ty>::from(a + b >= 0)) >> 1,
                Self::Distance => (a - b).abs(),
                Self::Min => a.min(b),
                Self::Max => a.max(b),
                Self::Compare([less, equal, greater]) => {
                    (less & (a < b) | equal & (a == b) | greater & (a > b)).into()
                }
            }
        }
    };
}

impl Operation {
    operate!(of_parts, i32);
    operate!(of_words, i64);
}

/// The element of `BITS` bits that starts at bit `first`.
#[inline(always)]
fn element<const BITS: u32>(word: u32, first: u32, signed: bool) -> i32 {
    let sign = i32::from(signed) << (BITS - 1);
    ((word >> first & ((1 << BITS) - 1)) as i32 ^ sign) - sign
}

/// An operation on each pair of elements of two words.
#[derive(Clone, Copy)]
pub(super) struct Elementwise {
    pub operation: Operation,
    pub bits: u32,
    pub signed: [bool; 2],
    /// The least and the greatest result.
    pub bounds: (i32, i32),
    /// The bits of the elements that count.
    pub mask: u32,
    /// Whether their results are added to the third word, rather than put in their places in it.
    pub accumulates: bool,
}

impl Elementwise {
    pub(super) const UNBOUNDED: (i32, i32) = (i32::MIN, i32::MAX);

    pub(super) fn saturating(bits: u32, signed: bool) -> (i32, i32) {
        let (least, greatest) = range(bits, signed);
        (least as i32, greatest as i32)
    }

    pub(super) fn apply(self, d: &mut Decoder<'_, '_>, operands: [Value; 3]) -> Value {
        // A choice of operation inside the function would keep it from being vectorized.
        macro_rules! each_operation {
            ($($pattern:pat => $operation:expr),*) => {
                match (self.operation, self.bits) {$(
                    ($pattern, 8) => d.apply(
                        #[inline(always)]
                        move |a: u32, b: u32, c: u32| self.of::<8>($operation, a, b, c),
                        operands,
                    ),
                    ($pattern, _) => d.apply(
                        #[inline(always)]
                        move |a: u32, b: u32, c: u32| self.of::<16>($operation, a, b, c),
                        operands,
                    ),
                )*}
            };
        }
        use Operation::*;
        each_operation!(
            Add => Add, Sub => Sub, Average => Average, Distance => Distance, Min => Min, Max => Max,
            Compare(holds) => Compare(holds)
        )
    }

    #[inline(always)]
    fn of<const BITS: u32>(self, operation: Operation, a: u32, b: u32, c: u32) -> u32 {
        let (mut packed, mut total) = (0, c);
        for nth in 0..32 / BITS {
            let first = nth * BITS;
            let (a, b) =
                (element::<BITS>(a, first, self.signed[0]), element::<BITS>(b, first, self.signed[1]));
            let result = operation.of_parts(a, b).max(self.bounds.0).min(self.bounds.1) as u32;
            packed |= (result & ((1 << BITS) - 1)) << first;
            total = total.wrapping_add(result & (self.mask >> first & 1).wrapping_neg());
        }
        if self.accumulates { total } else { packed & self.mask | c & !self.mask }
    }
}

/// `add`, `sub`, `neg`, `min` and `max`.
pub(super) fn arithmetic(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    let (ty, destination, zero) = (d.ty()?, d.operand()?, d.constant(0u32));
    let (bits, signed) = (if matches!(ty, Type::U8x4 | Type::S8x4) { 8 } else { 16 }, ty.is_signed());
    let operation = match opcode {
        Opcode::Add => Operation::Add,
        Opcode::Min => Operation::Min,
        Opcode::Max => Operation::Max,
        Opcode::Sub if bits == 8 => Operation::Sub,
        Opcode::Neg if ty == Type::S8x4 => Operation::Sub,
        _ => return d.refuse_type(ty),
    };
    let bounds = match opcode {
        Opcode::Add | Opcode::Sub if d.flag(Flag::Sat) => Elementwise::saturating(bits, signed),
        Opcode::Min | Opcode::Max if signed && d.flag(Flag::Relu) => (0, i32::MAX),
        _ => Elementwise::UNBOUNDED,
    };
    let operands = [if opcode == Opcode::Neg { zero } else { d.source(ty)? }, d.source(ty)?, zero];
    let elementwise =
        Elementwise { operation, bits, signed: [signed; 2], bounds, mask: !0, accumulates: false };
    let value = elementwise.apply(d, operands);
    d.write(destination, ty, value)
}

/// Takes `.u32` or `.s32`, and says which.
pub(super) fn takes_signed(d: &mut Decoder<'_, '_>) -> Decoded<bool> {
    Ok(d.type_in(&[Type::U32, Type::S32])?.is_signed())
}

/// `dp4a` multiplies four bytes by four, and `dp2a` two halves by two bytes.
pub(super) fn dot_product(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    #[inline(always)]
    fn dot<const BITS: u32>(a: u32, b: u32, mut sum: i32, signed: [bool; 2]) -> i32 {
        for nth in 0..32 / BITS {
            sum = sum.wrapping_add(
                element::<BITS>(a, nth * BITS, signed[0]) * element::<8>(b, nth * 8, signed[1]),
            );
        }
        sum
    }
    let signed = [takes_signed(d)?, takes_signed(d)?];
    if opcode == Opcode::Dp4a {
        return d.map(move |a: u32, b: u32, sum: i32| dot::<8>(a, b, sum, signed));
    }
    let first = if d.require(&[Flag::Lo, Flag::Hi])? == Flag::Hi { 16 } else { 0 };
    d.map(move |a: u32, b: u32, sum: i32| dot::<16>(a, b >> first, sum, signed))
}
