//! Instructions and their operands.

use std::fmt::{self, Display, Formatter};

use super::{commas, joined, lazy, padded, plus};
use crate::ir::{
    AddressBase, Body, Constant, Flag, Instruction, Mnemonic, Modifier, Module, Operand, Register, Selector,
    Shape, SpecialRegister, Symbol,
};

impl Instruction {
    /// The opcode with its modifiers, as `ld.global.f32`.
    pub fn name(&self) -> impl Display {
        padded(|f| write!(f, "{}{}", self.mnemonic, joined(self.modifiers.iter(), "")))
    }
}

impl Module {
    /// An instruction of `body` on one line, without its semicolon: `@%p1 ld.global.f32 %f1, [%rd1+4]`.
    pub fn display_instruction(&self, body: &Body, instruction: &Instruction) -> impl Display {
        padded(|f| {
            if let Some(guard) = instruction.guard {
                write!(
                    f,
                    "@{}{} ",
                    if guard.negated { "!" } else { "" },
                    self.register_name(guard.register)
                )?;
            }
            // `.unified` is written after a load's address, which is its second operand.
            let (modifiers, unified) = match (&instruction.modifiers[..], &instruction.operands[..]) {
                ([rest @ .., Modifier::Flag(Flag::Unified)], [_, Operand::Address(..), ..]) => {
                    (rest, Some(1))
                }
                (all, _) => (all, None),
            };
            write!(f, "{}{}", instruction.mnemonic, joined(modifiers.iter(), ""))?;
            for (index, operand) in instruction.operands.iter().enumerate() {
                f.write_str(if index == 0 { " " } else { ", " })?;
                self.write_operand(f, body, operand)?;
                if unified == Some(index) {
                    f.write_str(".unified")?;
                }
            }
            Ok(())
        })
    }

    /// A register as the text spells it: `%r5`, `sum`.
    pub fn register_name(&self, register: Register) -> impl Display {
        let variable = &self[register.variable];
        padded(move |f| match variable.count {
            Some(_) => write!(f, "{}{}", variable.name, register.index),
            None => f.write_str(&variable.name),
        })
    }

    /// The name of a variable or a function.
    pub fn symbol_name(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::Variable(id) => &self[id].name,
            Symbol::Function(id) => &self[id].name,
        }
    }

    /// An operand of an instruction of `body`: `[%rd1+4]`.
    pub fn display_operand(&self, body: &Body, operand: &Operand) -> impl Display {
        padded(|f| self.write_operand(f, body, operand))
    }

    fn write_operand(&self, f: &mut Formatter<'_>, body: &Body, operand: &Operand) -> fmt::Result {
        let part = |register, selector| self.register_part(register, selector);
        let each = |operand| self.display_operand(body, operand);
        match operand {
            &Operand::Register(register, selector) => part(register, selector).fmt(f),
            &Operand::Not(register) => write!(f, "!{}", part(register, None)),
            &Operand::Minus(register, selector) => write!(f, "-{}", part(register, selector)),
            &Operand::Sum(register, selector, offset) => {
                write!(f, "{}{}", part(register, selector), plus(offset))
            }
            &Operand::Special(special, number) => write_special(f, special, number),
            Operand::Constant(constant) => constant.fmt(f),
            &Operand::Symbol(symbol, offset) => write!(f, "{}{}", self.symbol_name(symbol), plus(offset)),
            Operand::Address(AddressBase::Absolute, address) => write!(f, "[{address}]"),
            &Operand::Address(AddressBase::Register(register, component), offset) => {
                write!(f, "[{}{}]", part(register, component.map(Selector::Component)), plus(offset))
            }
            &Operand::Address(AddressBase::Variable(id), offset) => {
                write!(f, "[{}{}]", self[id].name, plus(offset))
            }
            &Operand::Element(id, None, index) => write!(f, "{}[{index}]", self[id].name),
            &Operand::Element(id, Some(register), offset) => {
                write!(f, "{}[{}{}]", self[id].name, part(register, None), plus(offset))
            }
            Operand::Indexed(parts) => write!(f, "[{}]", commas(parts.iter().map(each))),
            Operand::Vector(parts) => write!(f, "{{{}}}", commas(parts.iter().map(each))),
            Operand::List(parts) => write!(f, "({})", commas(parts.iter().map(each))),
            Operand::Pair(pair) => write!(f, "{}|{}", each(&pair[0]), each(&pair[1])),
            Operand::Label(id) => f.write_str(&body.labels[id.0 as usize].name),
            Operand::Sink => f.write_str("_"),
        }
    }

    fn register_part(&self, register: Register, selector: Option<Selector>) -> impl Display {
        lazy(move |f| {
            write!(f, "{}", self.register_name(register))?;
            selector.map_or(Ok(()), |selector| write_selector(f, selector))
        })
    }
}

fn write_selector(f: &mut Formatter<'_>, selector: Selector) -> fmt::Result {
    match selector {
        Selector::Component(component) => f.write_str([".x", ".y", ".z", ".w"][usize::from(component)]),
        Selector::Bytes { digits, count } => write!(f, ".b{}", joined(digits.iter().take(count.into()), "")),
        Selector::Halves { digits, count } => write!(f, ".h{}", joined(digits.iter().take(count.into()), "")),
    }
}

fn write_special(f: &mut Formatter<'_>, special: SpecialRegister, number: Option<u8>) -> fmt::Result {
    if let Some(((prefix, suffix, _), number)) = special.numbering().zip(number) {
        return write!(f, "%{prefix}{number}{suffix}");
    }
    write!(f, "%{special}")?;
    number.map_or(Ok(()), |component| write_selector(f, Selector::Component(component)))
}

/// Integers are signed decimals, and floats are their exact bits.
impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(bits) => write!(f, "{}", bits as i64),
            Self::F32(bits) => write!(f, "0f{bits:08X}"),
            Self::F64(bits) => write!(f, "0d{bits:016X}"),
        }
    }
}

impl Display for Mnemonic {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(opcode) => opcode.fmt(f),
            Self::Unknown(name) => name.fmt(f),
        }
    }
}

/// With its dot.
impl Display for Modifier {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let word = match self {
            Self::Type(ty) => ty.name(),
            Self::Space(space) => space.name(),
            Self::Rounding(rounding) => rounding.name(),
            Self::Comparison(comparison) => comparison.name(),
            Self::Order(order) => order.name(),
            Self::Scope(scope) => scope.name(),
            Self::Flag(flag) => flag.name(),
            Self::Unknown(word) => word,
            Self::Vector(width) => return write!(f, ".v{width}"),
            Self::Shape(Shape { m, n, k: 0 }) => return write!(f, ".m{m}n{n}"),
            Self::Shape(Shape { m, n, k }) => return write!(f, ".m{m}n{n}k{k}"),
            Self::Bank(bank) => return write!(f, "[{bank}]"),
        };
        write!(f, ".{word}")
    }
}
