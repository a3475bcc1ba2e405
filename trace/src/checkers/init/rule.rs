//! Which bits of an instruction's result are undefined, given those of its sources.

use ptxemu_parser::ir::{Comparison, Flag, Instruction, Modifier, Opcode, Operand, Type};

use crate::checkers::flow::ones;

/// For instructions with scalar operands. Sources are counted from the first after the destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    /// Any undefined bit spoils the whole result.
    Mix,
    /// The same, for each element of that many bits.
    Packed(u32),
    /// It spoils the bits from its own upwards, as in a sum.
    Carry,
    /// The same, but a defined factor of zero makes the product defined.
    Product,
    Bitwise,
    And,
    Or,
    Table,
    ShiftLeft,
    ShiftRight {
        signed: bool,
    },
    Funnel {
        left: bool,
        clamp: bool,
    },
    Extract {
        signed: bool,
    },
    Insert,
    Permute,
    Reverse,
    Resize {
        signed: bool,
    },
    /// Two sources become the high and the low element, of that many bits each.
    Pair(u32),
    Select,
    SelectBySign {
        float: bool,
    },
    /// A comparison, which the third source settles alone if it has the value `decisive`.
    Compare {
        equality: bool,
        decisive: Option<u64>,
    },
}

/// What a rule knows of one lane's sources.
#[derive(Clone, Copy, Default)]
pub(super) struct Sources {
    pub undefined: [u64; 4],
    /// Only those that [`Rule::needs`] names mean anything.
    pub values: [u64; 4],
}

impl Rule {
    /// With the width of the sources.
    pub(super) fn of(instruction: &Instruction) -> (Self, u32) {
        use Opcode::*;
        let (Some(opcode), Some(to), Some(ty)) =
            (instruction.opcode(), instruction.types().next(), instruction.types().last())
        else {
            return (Self::Mix, 64);
        };
        let (has, signed) = (|flag| instruction.has(flag), ty.is_signed());
        let is_plain = !ty.is_float() && !to.is_float() && !has(Flag::Sat) && !has(Flag::Hi);
        let compares = |how| instruction.modifiers.contains(&Modifier::Comparison(how));
        let rule = match opcode {
            Cvt if instruction.operands.len() == 3 && to.is_float() => Self::Pair(to.bits() / 2),
            Setp if elements(ty) == 1 => Self::Compare {
                equality: is_plain && (compares(Comparison::Eq) || compares(Comparison::Ne)),
                decisive: has(Flag::And).then_some(0).or(has(Flag::Or).then_some(1)),
            },
            _ if elements(ty) > 1 && to.bits() == ty.bits() && opcode != Setp => {
                Self::Packed(ty.bits() / elements(ty))
            }
            Cvt if is_plain => return (Self::Resize { signed }, ty.bits().min(to.bits())),
            Mov | Cvta | Xor | Not => Self::Bitwise,
            Add | Sub | Neg if is_plain => Self::Carry,
            Mul | Mad if is_plain => Self::Product,
            And => Self::And,
            Or => Self::Or,
            Lop3 if matches!(instruction.operands.first(), Some(Operand::Register(..))) => Self::Table,
            Shl => Self::ShiftLeft,
            Shr => Self::ShiftRight { signed },
            Shf => Self::Funnel { left: has(Flag::L), clamp: has(Flag::Clamp) },
            Bfe => Self::Extract { signed },
            Bfi => Self::Insert,
            Prmt if instruction.modifiers.len() == 1 => Self::Permute,
            Brev => Self::Reverse,
            Selp => Self::Select,
            Slct => return (Self::SelectBySign { float: ty.is_float() }, to.bits()),
            _ => Self::Mix,
        };
        (rule, ty.bits().min(64))
    }

    /// Whether it needs the value of a source, given which sources may be undefined.
    pub(super) fn needs(self, source: usize, may_be_undefined: impl Fn(usize) -> bool) -> bool {
        match self {
            Self::And | Self::Or | Self::Product => source < 2 && may_be_undefined(1 - source),
            Self::Table => true,
            Self::ShiftLeft | Self::ShiftRight { .. } => source == 1,
            Self::Funnel { .. } | Self::Permute | Self::Select | Self::SelectBySign { .. } => source == 2,
            Self::Extract { .. } => source >= 1,
            Self::Insert => source >= 2,
            Self::Compare { equality, decisive } => {
                if source < 2 {
                    equality
                } else {
                    decisive.is_some()
                }
            }
            _ => false,
        }
    }

    /// The result's undefined bits. Those above its width mean nothing.
    pub(super) fn apply(self, width: u32, Sources { undefined, values }: Sources) -> u64 {
        let ([a, b, c, d], [x, y, z, w]) = (undefined, values);
        let (any, mask) = (a | b | c | d, ones(width));
        match self {
            Self::Mix => spoil(any & mask | c | d),
            Self::Packed(bits) => (0..width / bits).fold(0, |all, nth| {
                let element = ones(bits) << (nth * bits);
                all | spoil(any & element) & element
            }),
            Self::Carry => upwards(any),
            Self::Product if (a | x) & mask == 0 && b != 0 || (b | y) & mask == 0 && a != 0 => upwards(c),
            Self::Product => upwards(any),
            Self::Bitwise => any,
            Self::And => a & b | a & y | b & x,
            Self::Or => a & b | a & !y | b & !x,
            Self::Table => {
                let with = |flips: u64| {
                    let pick = |nth: usize| values[nth] ^ undefined[nth] & spoil(flips >> nth & 1);
                    look_up(w, [pick(0), pick(1), pick(2)])
                };
                (1..8).fold(0, |differing, flips| differing | with(flips) ^ with(0))
            }
            Self::ShiftLeft => a.unbounded_shl(y as u32) | spoil(b),
            Self::ShiftRight { signed: false } => a.unbounded_shr(y as u32) | spoil(b),
            Self::ShiftRight { signed: true } => {
                (extend(a, width, true) as i64).unbounded_shr(y as u32) as u64 | spoil(b)
            }
            Self::Funnel { left, clamp } => {
                let (both, amount) = (b << 32 | a, if clamp { (z as u32).min(32) } else { z as u32 & 31 });
                (if left { both << amount >> 32 } else { both >> amount }) | spoil(c)
            }
            Self::Extract { signed } => {
                let field = extend(a, width, signed) as i64;
                let field = if signed {
                    field.unbounded_shr(y as u8 as u32) as u64
                } else {
                    a.unbounded_shr(y as u8 as u32)
                };
                extend(field, u32::from(z as u8).min(width), signed) | spoil(b | c)
            }
            Self::Insert => {
                let field = ones(u32::from(w as u8)).unbounded_shl(z as u8 as u32);
                b & !field | a.unbounded_shl(z as u8 as u32) & field | spoil(c | d)
            }
            Self::Permute => (0..4).fold(spoil(c & 0xffff), |all, nth| {
                let selector = z >> (4 * nth);
                let byte = (b << 32 | a) >> (8 * (selector & 7));
                all | (if selector & 8 == 0 { byte } else { spoil(byte & 0x80) } & 0xff) << (8 * nth)
            }),
            Self::Reverse => a.reverse_bits() >> (64 - width),
            Self::Resize { signed } => extend(a, width, signed),
            Self::Pair(bits) => spoil(a) << bits | spoil(b) & ones(bits),
            Self::Select => spoil(c) | if z & 1 == 1 { a } else { b },
            Self::SelectBySign { float } => {
                let is_first = if float { f32::from_bits(z as u32) >= 0.0 } else { z as i32 >= 0 };
                spoil(c) | if is_first { a } else { b }
            }
            Self::Compare { decisive: Some(value), .. } if c == 0 && z & 1 == value => 0,
            Self::Compare { equality: true, .. } if (x ^ y) & !(a | b) & mask != 0 => spoil(c),
            Self::Compare { .. } => spoil(any),
        }
    }
}

fn elements(ty: Type) -> u32 {
    use Type::{Bf16x2, F16x2, F32x2, S16x2, U16x2};
    if matches!(ty, F16x2 | Bf16x2 | F32x2 | U16x2 | S16x2) { 2 } else { 1 }
}

/// Every bit, if there is any.
pub(super) fn spoil(bits: u64) -> u64 {
    if bits == 0 { 0 } else { u64::MAX }
}

fn upwards(bits: u64) -> u64 {
    bits | bits.wrapping_neg()
}

/// The low `width` bits, with copies of the highest above them if `signed`.
pub(super) fn extend(bits: u64, width: u32, signed: bool) -> u64 {
    let low = ones(width);
    if signed && bits & (low ^ low >> 1) != 0 { bits | !low } else { bits & low }
}

/// What `lop3` computes.
fn look_up(table: u64, [a, b, c]: [u64; 3]) -> u64 {
    let is = |value: u64, bit: u64| value ^ !spoil(bit);
    (0..8)
        .filter(|row| table >> row & 1 == 1)
        .fold(0, |all, row| all | is(a, row & 4) & is(b, row & 2) & is(c, row & 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A bit that is called defined must not change when the undefined bits of the sources do.
    #[test]
    fn defined_bits_never_depend_on_undefined_ones() {
        type Meaning = fn([u32; 4]) -> u32;
        let cases: [(Rule, Meaning); 13] = [
            (Rule::And, |[a, b, ..]| a & b),
            (Rule::Or, |[a, b, ..]| a | b),
            (Rule::Carry, |[a, b, ..]| a.wrapping_sub(b)),
            (Rule::Product, |[a, b, c, _]| a.wrapping_mul(b).wrapping_add(c)),
            (Rule::Table, |[a, b, c, table]| look_up(table.into(), [a, b, c].map(u64::from)) as u32),
            (Rule::ShiftLeft, |[a, b, ..]| a.unbounded_shl(b)),
            (Rule::ShiftRight { signed: true }, |[a, b, ..]| (a as i32).unbounded_shr(b) as u32),
            (Rule::Funnel { left: true, clamp: false }, |[a, b, c, _]| {
                b << (c & 31) | a.unbounded_shr(32 - (c & 31))
            }),
            (Rule::Extract { signed: false }, |[a, b, c, _]| a.unbounded_shr(b & 255) & ones(c & 255) as u32),
            (Rule::Reverse, |[a, ..]| a.reverse_bits()),
            (Rule::Select, |[a, b, c, _]| if c & 1 == 1 { a } else { b }),
            (Rule::Compare { equality: true, decisive: Some(0) }, |[a, b, c, _]| u32::from(a == b) & c),
            (Rule::Packed(16), |[a, b, ..]| {
                (a >> 16).wrapping_mul(b >> 16) << 16 | a.wrapping_add(b) & 0xffff
            }),
        ];
        let mut state = 1u64;
        let mut random = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            ((state >> 32) as u32).unbounded_shr([0, 16, 27, 32][(state >> 30) as usize % 4])
        };
        for (rule, meaning) in cases {
            let mut partly_defined = 0;
            for _ in 0..2000 {
                let (values, undefined) =
                    ([(); 4].map(|()| random()), [random(), random(), random() & random(), 0]);
                let sources = Sources { undefined: undefined.map(u64::from), values: values.map(u64::from) };
                let spoilt = rule.apply(32, sources) as u32;
                let others = std::array::from_fn(|nth| values[nth] ^ random() & undefined[nth]);
                assert_eq!(
                    (meaning(values) ^ meaning(others)) & !spoilt,
                    0,
                    "{rule:?} {values:x?} {undefined:x?}"
                );
                partly_defined += usize::from(undefined != [0; 4] && spoilt != u32::MAX);
            }
            assert!(partly_defined > 100, "{rule:?} spoils everything");
        }
    }
}
