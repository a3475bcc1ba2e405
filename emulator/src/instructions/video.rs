//! The video instructions, whose operands name parts of registers.

use ptxemu_parser::ir::{Comparison, Flag, Opcode, Operand, Selector, Type};

use super::basic::range;
use super::bits::count_mode;
use super::moves::permute;
use super::packed::{Elementwise, Operation, takes_signed};
use crate::lower::{Decoded, Decoder, Value, refuse};

/// The elements that an operand names, lowest first, and their width. It names none if it is a whole register.
#[derive(Default)]
struct Selection {
    elements: Vec<u32>,
    bits: u32,
}

/// Takes an operand. Gives it without its selector and its minus sign, and then those.
fn take(d: &mut Decoder<'_, '_>) -> Decoded<(Operand, Selection, bool)> {
    let operand = d.operand()?;
    let (Operand::Register(register, selector) | Operand::Minus(register, selector)) = *operand else {
        return Ok((operand.clone(), Selection::default(), false));
    };
    let selection = |digits: &[u8], count: u8, bits| {
        let elements = digits[..count.into()].iter().rev().map(|&digit| digit.into()).collect();
        (None, Selection { elements, bits })
    };
    let (component, selection) = match selector {
        Some(Selector::Bytes { digits, count }) => selection(&digits, count, 8),
        Some(Selector::Halves { digits, count }) => selection(&digits, count, 16),
        other => (other, Selection::default()),
    };
    Ok((Operand::Register(register, component), selection, matches!(operand, Operand::Minus(..))))
}

fn take_positive(d: &mut Decoder<'_, '_>) -> Decoded<(Operand, Selection)> {
    match take(d)? {
        (operand, selection, false) => Ok((operand, selection)),
        _ => refuse("only `vmad` negates an operand"),
    }
}

/// A byte, a half or the whole of a word.
#[derive(Clone, Copy)]
struct Field {
    first: u32,
    bits: u32,
    signed: bool,
}

impl Field {
    fn of(selection: &Selection, signed: bool) -> Decoded<Self> {
        match (&selection.elements[..], selection.bits) {
            ([], _) => Ok(Self { first: 0, bits: 32, signed }),
            (&[nth], bits) if nth * bits < 32 => Ok(Self { first: nth * bits, bits, signed }),
            _ => refuse("an operand must name one byte or half of its register"),
        }
    }

    fn read(self, word: u32) -> i64 {
        let (on_top, spare) = (u64::from(word) << (64 - self.first - self.bits), 64 - self.bits);
        if self.signed { on_top as i64 >> spare } else { (on_top >> spare) as i64 }
    }

    fn clamp(self, value: i128) -> i128 {
        let (least, greatest) = range(self.bits, self.signed);
        value.clamp(least, greatest)
    }

    fn merge(self, value: u32, word: u32) -> u32 {
        let mask = u32::MAX >> (32 - self.bits) << self.first;
        value << self.first & mask | word & !mask
    }
}

/// The operation of an instruction other than a shift or `vmad`, and whether its result is signed.
fn operation(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded<(Operation, bool)> {
    use Comparison::{Eq, Ge, Gt, Le, Lt, Ne};
    use Opcode::*;
    let operation = match opcode {
        Vadd | Vadd2 | Vadd4 => Operation::Add,
        Vsub | Vsub2 | Vsub4 => Operation::Sub,
        Vavrg2 | Vavrg4 => Operation::Average,
        Vabsdiff | Vabsdiff2 | Vabsdiff4 => Operation::Distance,
        Vmin | Vmin2 | Vmin4 => Operation::Min,
        Vmax | Vmax2 | Vmax4 => Operation::Max,
        _ => {
            let Some(it @ (Eq | Ne | Lt | Le | Gt | Ge)) = d.comparison() else {
                return refuse("it lacks a comparison of integers");
            };
            let holds = [matches!(it, Lt | Le | Ne), matches!(it, Le | Eq | Ge), matches!(it, Gt | Ge | Ne)];
            return Ok((Operation::Compare(holds), false));
        }
    };
    Ok((operation, takes_signed(d)?))
}

pub(super) fn scalar(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    if let Opcode::Vshl | Opcode::Vshr = opcode {
        let (limit, signed) = (count_mode(d)?, [takes_signed(d)?, takes_signed(d)?, false]);
        d.type_in(&[Type::U32])?;
        return in_stages(d, opcode, signed, move |a, count| match opcode {
            Opcode::Vshl => i128::from(a) << limit(count as u32),
            _ => i128::from(a) >> limit(count as u32),
        });
    }
    let (operation, signed) = operation(d, opcode)?;
    let signed = [signed, takes_signed(d)?, takes_signed(d)?];
    in_stages(d, opcode, signed, move |a, b| operation.of_words(a, b).into())
}

/// Reads two fields, computes, clamps, and then combines the result with a third operand or merges it into that.
/// `signed` is for the result and the two sources.
fn in_stages(
    d: &mut Decoder<'_, '_>,
    opcode: Opcode,
    signed: [bool; 3],
    compute: impl Fn(i64, i64) -> i128 + Copy + Send + Sync + 'static,
) -> Decoded {
    let saturates = opcode != Opcode::Vset && d.flag(Flag::Sat);
    let second = d.one_of(&[Flag::Add, Flag::Min, Flag::Max]);
    let mut field = |signed| take_positive(d).and_then(|(it, part)| Ok((it, Field::of(&part, signed)?)));
    let ((destination, result), (a, a_field), (b, b_field)) =
        (field(signed[0])?, field(signed[1])?, field(signed[2])?);
    let (a, b) = (d.read(&a, Type::B32)?, d.read(&b, Type::B32)?);
    let c = match (second.is_some(), result.bits < 32) {
        (true, true) => return refuse("it can't both merge and have a second operation"),
        (false, false) => d.constant(0u32),
        _ => d.source(Type::B32)?,
    };
    let stages = move |a: u32, b: u32, c: u32| {
        let value = compute(a_field.read(a), b_field.read(b));
        // What is clamped has 34 bits, which a left shift can overflow.
        let value = if saturates { result.clamp(value << (128 - 34) >> (128 - 34)) } else { value };
        match second {
            Some(Flag::Add) => c.wrapping_add(value as u32),
            Some(Flag::Min) => value.min(result.read(c).into()) as u32,
            Some(_) => value.max(result.read(c).into()) as u32,
            None => result.merge(value as u32, c),
        }
    };
    let value = d.apply_scalar(stages, [a, b, c]);
    d.write(&destination, Type::B32, value)
}

pub(super) fn vmad(d: &mut Decoder<'_, '_>) -> Decoded {
    let (_, a_signed, b_signed) = (takes_signed(d)?, takes_signed(d)?, takes_signed(d)?);
    let (plus_one, saturates) = (d.flag(Flag::Po), d.flag(Flag::Sat));
    let shift =
        d.one_of(&[Flag::Shr7, Flag::Shr15]).map_or(0, |flag| if flag == Flag::Shr7 { 7 } else { 15 });
    let destination = d.operand()?;
    let mut source = |signed| -> Decoded<(Value, Field, bool)> {
        let (operand, selection, negated) = take(d)?;
        Ok((d.read(&operand, Type::B32)?, Field::of(&selection, signed)?, negated))
    };
    let ((a, a_field, a_negated), (b, b_field, b_negated)) = (source(a_signed)?, source(b_signed)?);
    let ((c, addend, c_negated), product_negated) = (source(false)?, a_negated != b_negated);
    if addend.bits != 32 || u32::from(plus_one) + u32::from(product_negated) + u32::from(c_negated) > 1 {
        return refuse("there is no such form");
    }
    let whole = Field { signed: a_signed || b_signed || product_negated || c_negated, ..addend };
    let multiply_add = move |a: u32, b: u32, c: u32| {
        let product = i128::from(a_field.read(a)) * i128::from(b_field.read(b));
        let c = i128::from(whole.read(c));
        let sum = if product_negated { -product } else { product } + if c_negated { -c } else { c };
        let scaled = (sum + i128::from(plus_one)) >> shift;
        (if saturates { whole.clamp(scaled) } else { scaled }) as u32
    };
    let value = d.apply_scalar(multiply_add, [a, b, c]);
    d.write(destination, Type::B32, value)
}

/// The instructions on elements of that many bits.
pub(super) fn simd(d: &mut Decoder<'_, '_>, opcode: Opcode, bits: u32) -> Decoded {
    let (operation, result_signed) = operation(d, opcode)?;
    let (signed, accumulates) = ([takes_signed(d)?, takes_signed(d)?], d.flag(Flag::Add));
    let saturates = !accumulates && !matches!(operation, Operation::Compare(_)) && d.flag(Flag::Sat);
    let bounds =
        if saturates { Elementwise::saturating(bits, result_signed) } else { Elementwise::UNBOUNDED };
    let ((destination, written), (a, from_a), (b, from_b)) =
        (take_positive(d)?, take_positive(d)?, take_positive(d)?);
    let mask = match &written.elements[..] {
        [] => u32::MAX,
        elements if written.bits == bits && elements.iter().all(|nth| nth * bits < 32) => {
            elements.iter().fold(0, |mask, nth| mask | ((1 << bits) - 1) << (nth * bits))
        }
        _ => return refuse("the destination names elements that it doesn't have"),
    };
    let words = [d.read(&a, Type::B32)?, d.read(&b, Type::B32)?];
    let operands =
        [gather(d, words, 0, &from_a, bits)?, gather(d, words, 1, &from_b, bits)?, d.source(Type::B32)?];
    let value = Elementwise { operation, bits, signed, bounds, mask, accumulates }.apply(d, operands);
    d.write(&destination, Type::B32, value)
}

/// The elements that the `nth` source selects from both words; by default, those of its own.
fn gather(
    d: &mut Decoder<'_, '_>,
    words: [Value; 2],
    nth: usize,
    from: &Selection,
    bits: u32,
) -> Decoded<Value> {
    if from.elements.is_empty() {
        return Ok(words[nth]);
    }
    let size = bits / 8;
    let bytes: Vec<_> = from.elements.iter().flat_map(|nth| nth * size..(nth + 1) * size).collect();
    if from.bits != bits || bytes.len() != 4 || bytes.iter().any(|&byte| byte > 7) {
        return refuse(format!("a source must name {} elements of {bits} bits", 32 / bits));
    }
    let selector = d.constant(bytes.iter().rfold(0, |selector, byte| selector << 4 | byte));
    Ok(permute(d, [words[0], words[1], selector]))
}
