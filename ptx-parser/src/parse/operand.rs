//! Operands, other than labels.

use std::fmt::Display;

use super::Parser;
use super::lexer::{Kind, Token};
use super::literal::is_literal;
use super::tokens::Tokens;
use crate::error::Result;
use crate::ir::{
    AddressBase, Constant, Operand, Register, Selector, SpecialRegister, StateSpace, Symbol, Type, VariableId,
};

impl Parser<'_> {
    pub(super) fn operand(&mut self) -> Result<Operand> {
        if self.tokens.at("[") {
            return self.address();
        }
        let first = self.vector_or_scalar()?;
        if !matches!(first, Operand::Register(..) | Operand::Vector(_) | Operand::Sink)
            || !self.tokens.eat("|")
        {
            return Ok(first);
        }
        let second =
            if self.tokens.eat("_") { Operand::Sink } else { Operand::Register(self.predicate()?, None) };
        Ok(Operand::Pair(Box::new([first, second])))
    }

    /// A call's results or arguments, in parentheses.
    pub(super) fn argument_list(&mut self) -> Result<Operand> {
        self.tokens.advance();
        Ok(Operand::List(if self.tokens.eat(")") { Vec::new() } else { self.scalars(")")? }))
    }

    /// Whether a name means something as an operand.
    pub(super) fn is_declared(&self, name: Token<'_>) -> bool {
        name.text == "_"
            || is_literal(name)
            || self.names.variable(name.text).is_some()
            || self.names.function(name.text).is_some()
            || SpecialRegister::from_identifier(name.text).is_some()
    }

    pub(super) fn predicate(&mut self) -> Result<Register> {
        let name = self.tokens.current;
        let register = self.register("a predicate")?;
        match self.module[register.variable].ty {
            Type::Pred => Ok(register),
            ty => name.fail(format!("{name} is a `.{ty}`, not a predicate")),
        }
    }

    fn register(&mut self, what: &str) -> Result<Register> {
        let name = self.tokens.identifier(what)?;
        match self.names.variable(name.text) {
            Some(register) if self.module[register.variable].space == StateSpace::Reg => Ok(register),
            _ if self.is_declared(name) => {
                name.fail(format!("{name} must be a `.reg` variable to stand here"))
            }
            _ => self.undeclared(name),
        }
    }

    fn vector_or_scalar(&mut self) -> Result<Operand> {
        if self.tokens.eat("{") { self.scalars("}").map(Operand::Vector) } else { self.scalar_operand() }
    }

    fn scalars(&mut self, close: &str) -> Result<Vec<Operand>> {
        let mut scalars = vec![self.scalar_operand()?];
        while self.tokens.list_continues(close)? {
            scalars.push(self.scalar_operand()?);
        }
        Ok(scalars)
    }

    fn scalar_operand(&mut self) -> Result<Operand> {
        let is_name = |token: Token<'_>| token.kind == Kind::Name && !is_literal(token);
        let first = self.tokens.current;
        match first.text {
            _ if is_name(first) => self.named_operand(),
            "!" if is_name(self.tokens.peek()) => {
                self.tokens.advance();
                self.predicate().map(Operand::Not)
            }
            "-" if is_name(self.tokens.peek()) => {
                self.tokens.advance();
                let register = self.register("a register")?;
                Ok(Operand::Minus(register, self.selector(register)?))
            }
            "!" | "-" | "+" | "~" | "(" => self.tokens.constant().map(Operand::Constant),
            _ if is_literal(first) => self.tokens.constant().map(Operand::Constant),
            _ => self.tokens.unexpected("an operand"),
        }
    }

    fn named_operand(&mut self) -> Result<Operand> {
        let name = self.tokens.advance();
        if let Some(register) = self.names.variable(name.text) {
            if self.module[register.variable].space != StateSpace::Reg {
                return self.variable_operand(register.variable);
            }
            let selector = self.selector(register)?;
            Ok(match self.tokens.offset()? {
                0 => Operand::Register(register, selector),
                offset => Operand::Sum(register, selector, offset),
            })
        } else if let Some(function) = self.names.function(name.text) {
            Ok(Operand::Symbol(Symbol::Function(function), self.tokens.offset()?))
        } else if let Some((special, number)) = SpecialRegister::from_identifier(name.text) {
            let part = self
                .tokens
                .suffix(|| name.text, |suffix| component(suffix).filter(|_| special.is_vector()))?;
            if self.tokens.at("+") {
                return name
                    .fail(format!("an offset from {name} isn't supported: move it to a register first"));
            }
            Ok(Operand::Special(special, number.or(part)))
        } else if name.text == "_" {
            Ok(Operand::Sink)
        } else if self.names.has_label(name.text) {
            name.fail(format!("{name} is a label, which this instruction can't take here"))
        } else {
            self.undeclared(name)
        }
    }

    fn variable_operand(&mut self, variable: VariableId) -> Result<Operand> {
        if !self.tokens.eat("[") {
            return Ok(Operand::Symbol(Symbol::Variable(variable), self.tokens.offset()?));
        }
        let element = if self.tokens.current.kind == Kind::Name && !is_literal(self.tokens.current) {
            Operand::Element(variable, Some(self.register("an index")?), self.tokens.offset()?)
        } else {
            Operand::Element(variable, None, self.tokens.integer_constant()?)
        };
        self.tokens.expect("]").map(|()| element)
    }

    fn selector(&mut self, register: Register) -> Result<Option<Selector>> {
        let module = &self.module;
        self.tokens.suffix(
            || module.register_name(register),
            |suffix| match module[register.variable].vector {
                1 => video_selector(suffix),
                width => component(suffix).filter(|&component| component < width).map(Selector::Component),
            },
        )
    }

    /// Anything in square brackets.
    fn address(&mut self) -> Result<Operand> {
        let start = self.tokens.advance().span;
        let first = self.scalar_operand()?;
        if self.tokens.list_continues("]")? {
            let mut parts = vec![first, self.vector_or_scalar()?];
            while self.tokens.list_continues("]")? {
                parts.push(self.vector_or_scalar()?);
            }
            return Ok(Operand::Indexed(parts));
        }
        let register_base = |register, selector| match selector {
            None => Some(AddressBase::Register(register, None)),
            Some(Selector::Component(component)) => Some(AddressBase::Register(register, Some(component))),
            Some(_) => None,
        };
        let (base, offset) = match first {
            Operand::Register(register, selector) => (register_base(register, selector), 0),
            Operand::Sum(register, selector, offset) => (register_base(register, selector), offset),
            Operand::Symbol(Symbol::Variable(variable), offset) => {
                (Some(AddressBase::Variable(variable)), offset)
            }
            Operand::Constant(Constant::Integer(address)) => (Some(AddressBase::Absolute), address as i64),
            _ => (None, 0),
        };
        match base {
            Some(base) => Ok(Operand::Address(base, offset)),
            None => {
                self.tokens.fail_from(start, "an address must be a `.reg` register, a variable or an integer")
            }
        }
    }
}

impl Tokens<'_> {
    /// The dotted word that may follow a register, as `decode` reads it.
    fn suffix<T, N: Display>(
        &mut self,
        name: impl Fn() -> N,
        decode: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        if self.current.kind != Kind::Dotted {
            return Ok(None);
        }
        match decode(self.current.text) {
            Some(part) => {
                self.advance();
                Ok(Some(part))
            }
            // More likely a directive, after a semicolon that was left out.
            None if self.is_on_new_line() => Ok(None),
            None => self.current.fail(format!("`{}` has no part {}", name(), self.current)),
        }
    }
}

fn component(suffix: &str) -> Option<u8> {
    match suffix {
        ".x" | ".r" => Some(0),
        ".y" | ".g" => Some(1),
        ".z" | ".b" => Some(2),
        ".w" | ".a" => Some(3),
        _ => None,
    }
}

fn video_selector(suffix: &str) -> Option<Selector> {
    match suffix.as_bytes() {
        [b'.', b'b', text @ ..] => digits(text).map(|(digits, count)| Selector::Bytes { digits, count }),
        [b'.', b'h', text @ ..] => digits(text).map(|(digits, count)| Selector::Halves { digits, count }),
        _ => None,
    }
}

/// One to `N` digits, each of which picks from the `N` parts of either of two registers.
fn digits<const N: usize>(text: &[u8]) -> Option<([u8; N], u8)> {
    let mut digits = [0; N];
    for (index, &letter) in text.iter().enumerate() {
        *digits.get_mut(index)? = char::from(letter).to_digit(2 * N as u32)? as u8;
    }
    (!text.is_empty()).then_some((digits, text.len() as u8))
}
