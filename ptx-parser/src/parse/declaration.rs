//! The syntax of a variable's or a parameter's declaration.

use std::mem::discriminant;

use smallvec::SmallVec;

use super::lexer::Token;
use super::tokens::Tokens;
use crate::error::Result;
use crate::ir::{Attribute, Linkage, PointerAttribute, StateSpace, Type, Variable};
use crate::limits;

impl Tokens<'_> {
    pub(super) fn at_variable(&self) -> bool {
        let word = self.current.text.strip_prefix('.');
        word.is_some_and(|word| matches!(word, "align" | "attribute") || declared_space(word).is_some())
    }

    /// One entry of a parameter list.
    pub(super) fn parameter(&mut self) -> Result<Variable> {
        let mut parameter = self.specifiers()?;
        parameter.pointer = self.pointer_attribute()?;
        let name = if self.at("_") { self.advance() } else { self.identifier("the parameter's name")? };
        if !matches!(parameter.space, StateSpace::Param | StateSpace::Reg) {
            return name.fail("a parameter must be in `.param` or `.reg`");
        }
        self.declarator(name, parameter)
    }

    /// An `.align` after the type is about what the parameter points to, even without `.ptr`.
    fn pointer_attribute(&mut self) -> Result<Option<PointerAttribute>> {
        if !self.eat(".ptr") && !self.at(".align") {
            return Ok(None);
        }
        Ok(Some(PointerAttribute {
            space: self.eat_keyword(declared_space),
            opaque: self.eat_keyword(|word| Type::from_name(word).filter(|ty| ty.is_opaque())),
            align: if self.eat(".align") { Some(self.alignment()?) } else { None },
        }))
    }

    /// All that stands before the names, as a variable with no name.
    pub(super) fn specifiers(&mut self) -> Result<Variable> {
        let start = self.current.span;
        let (mut space, mut bank, mut align, mut attributes) = (None, None, None, Vec::new());
        loop {
            if self.eat(".align") {
                align = align.max(Some(self.alignment()?));
            } else if self.eat(".attribute") {
                self.attributes(&mut attributes)?;
            } else if let Some(found) =
                self.eat_keyword(|word| declared_space(word).filter(|_| space.is_none()))
            {
                space = Some(found);
                bank = if found == StateSpace::Const { self.bank()? } else { None };
            } else {
                break;
            }
        }
        let Some(space) = space else { return self.unexpected("a state space such as `.param`") };
        let vector = if self.eat(".v2") {
            2
        } else if self.eat(".v4") {
            4
        } else {
            1
        };
        let Some(ty) = self.eat_keyword(declared_type) else {
            return self.unexpected("a variable's type, such as `.b32`");
        };
        if ty == Type::Pred && (space != StateSpace::Reg || vector > 1) {
            return self.fail_from(start, "a predicate must be a scalar in `.reg`");
        }
        if ty.bits() * u32::from(vector) > 128 {
            return self.fail_from(start, "a vector can't be wider than 128 bits");
        }
        Ok(Variable {
            name: String::new(),
            space,
            ty,
            vector,
            dimensions: SmallVec::new(),
            count: None,
            align,
            linkage: Linkage::Internal,
            pointer: None,
            initialiser: None,
            members: Vec::new(),
            attributes,
            bank,
            owner: None,
            span: start,
        })
    }

    fn alignment(&mut self) -> Result<u32> {
        let token = self.current;
        let bytes: u32 = self.integer("an alignment")?;
        if bytes.is_power_of_two() { Ok(bytes) } else { token.fail("an alignment must be a power of two") }
    }

    /// The `[2]` that may follow `.const`.
    pub(super) fn bank(&mut self) -> Result<Option<u8>> {
        self.enclosed_integer("[", "a constant bank", "]")
    }

    /// The `<8>` that may follow a name.
    pub(super) fn run_length(&mut self) -> Result<Option<u32>> {
        self.enclosed_integer("<", "a count of names, which has 32 bits", ">")
    }

    fn enclosed_integer<T: TryFrom<u64>>(
        &mut self,
        open: &str,
        what: &str,
        close: &str,
    ) -> Result<Option<T>> {
        if !self.eat(open) {
            return Ok(None);
        }
        let integer = self.integer(what)?;
        self.expect(close).map(|()| Some(integer))
    }

    /// Adds what follows `.attribute` to a list.
    pub(super) fn attributes(&mut self, attributes: &mut Vec<Attribute>) -> Result<()> {
        self.expect("(")?;
        loop {
            let keyword = self.current;
            let attribute = self.attribute()?;
            if attributes.iter().any(|earlier| discriminant(earlier) == discriminant(&attribute)) {
                return keyword.fail(format!("{keyword} is stated twice"));
            }
            attributes.push(attribute);
            if !self.list_continues(")")? {
                return Ok(());
            }
        }
    }

    fn attribute(&mut self) -> Result<Attribute> {
        if self.eat(".managed") {
            return Ok(Attribute::Managed);
        }
        if !self.eat(".unified") {
            return self.unexpected("`.managed` or `.unified`");
        }
        self.expect("(")?;
        let upper = self.integer("half of an identifier")?;
        self.expect(",")?;
        let lower = self.integer("half of an identifier")?;
        self.expect(")").map(|()| Attribute::Unified(upper, lower))
    }

    /// Gives a variable the name just read, and the array sizes that follow it.
    pub(super) fn declarator(&mut self, name: Token<'_>, mut variable: Variable) -> Result<Variable> {
        while self.eat("[") {
            let length = if self.at("]") { 0 } else { self.integer("an array's length")? };
            self.expect("]")?;
            if length == 0 && !variable.dimensions.is_empty() {
                return self.fail_from(name.span, "only an array's first length may be left open");
            }
            if variable.dimensions.len() == limits::DIMENSIONS {
                return name
                    .fail(format!("{name} has more than the limit of {} dimensions", limits::DIMENSIONS));
            }
            variable.dimensions.push(length);
        }
        if variable.space == StateSpace::Reg && !variable.dimensions.is_empty() {
            return self.fail_from(name.span, "a register can't be an array");
        }
        Ok(Variable { name: name.text.to_owned(), span: name.span, ..variable })
    }
}

fn declared_space(word: &str) -> Option<StateSpace> {
    use StateSpace::*;
    StateSpace::from_name(word)
        .filter(|space| matches!(space, Reg | Const | Global | Local | Tex | Param | Shared))
}

/// The other types may only be named by instructions.
fn declared_type(word: &str) -> Option<Type> {
    use Type::*;
    Type::from_name(word).filter(|ty| {
        ty.is_opaque()
            || matches!(ty, Pred | B8 | B16 | B32 | B64 | B128 | F16 | F16x2 | F32 | F64)
            || matches!(ty, U8 | U16 | U32 | U64 | S8 | S16 | S32 | S64)
    })
}
