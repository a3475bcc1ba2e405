//! What follows the `=` of a declaration.

use super::Parser;
use super::lexer::Kind;
use super::literal::is_literal;
use crate::error::Result;
use crate::ir::{Constant, Initialiser, Linkage, Member, MemberValue, StateSpace, Symbol, Type, Variable};

impl Parser<'_> {
    /// Reads from the `=` on, and gives an array of open length the initialiser's.
    pub(super) fn initialise(&mut self, variable: &mut Variable) -> Result<()> {
        let equals = self.tokens.advance();
        if !matches!(variable.space, StateSpace::Global | StateSpace::Const) {
            return equals.fail("only `.global` and `.const` variables can have an initialiser");
        }
        if variable.linkage == Linkage::Extern {
            return equals.fail("an `.extern` variable can't have an initialiser");
        }
        if variable.ty.is_opaque() {
            variable.members = self.members()?;
            return Ok(());
        }
        let mut scalars = Vec::new();
        let length = self.nested_values(variable, 0, &mut scalars)?;
        if let Some(open @ 0) = variable.dimensions.first_mut() {
            *open = length;
        }
        variable.initialiser = Some(scalars);
        Ok(())
    }

    /// Reads a value that is `level` braces deep, and returns how many parts it has. A short row isn't
    /// padded, since `ptxas` doesn't pad it.
    fn nested_values(
        &mut self,
        variable: &Variable,
        level: usize,
        scalars: &mut Vec<Initialiser>,
    ) -> Result<u64> {
        let is_vector = level == variable.dimensions.len() && variable.vector > 1;
        let length =
            if is_vector { Some(variable.vector.into()) } else { variable.dimensions.get(level).copied() };
        let Some(length) = length else {
            scalars.push(self.scalar(variable.ty)?);
            return Ok(1);
        };
        let start = self.tokens.current.span;
        self.tokens.expect("{")?;
        let mut count = 0;
        let mut more = !self.tokens.eat("}");
        while more {
            if count == length && length != 0 {
                return self.tokens.current.fail(format!("too many values: there is room for {length}"));
            }
            self.nested_values(variable, level + 1, scalars)?;
            count += 1;
            more = self.tokens.list_continues("}")?;
        }
        if is_vector && count != length {
            return self.tokens.fail_from(start, format!("this vector needs {length} values"));
        }
        Ok(count)
    }

    fn scalar(&mut self, ty: Type) -> Result<Initialiser> {
        let start = self.tokens.current;
        let scalar = self.unmasked_scalar()?;
        let scalar = match scalar {
            Initialiser::Constant(Constant::Integer(mask)) if self.tokens.at("(") => {
                let Some(byte) = (0..8).find(|byte| mask == 0xff << (8 * byte)) else {
                    return self
                        .tokens
                        .fail_from(start.span, "a mask must pick one whole byte, as `0xff00` does");
                };
                self.masked_scalar(byte)?
            }
            _ => scalar,
        };
        let is_float = matches!(scalar, Initialiser::Constant(Constant::F32(_) | Constant::F64(_)));
        if is_float != ty.is_float() && !ty.is_untyped() {
            let found = if is_float { "a float" } else { "an integer" };
            return self.tokens.fail_from(start.span, format!("{found} can't initialise a `.{ty}`"));
        }
        Ok(scalar)
    }

    /// What stands in parentheses after a mask.
    fn masked_scalar(&mut self, byte: u8) -> Result<Initialiser> {
        let start = self.tokens.advance().span;
        let scalar = self.unmasked_scalar()?;
        self.tokens.expect(")")?;
        match scalar {
            Initialiser::Constant(Constant::Integer(bits)) => {
                Ok(Initialiser::Constant(Constant::Integer((bits >> (8 * byte)) & 0xff)))
            }
            Initialiser::Constant(_) => self.tokens.fail_from(start, "a mask can't be applied to a float"),
            Initialiser::Address { symbol, offset, generic, .. } => {
                Ok(Initialiser::Address { symbol, offset, generic, byte: Some(byte) })
            }
        }
    }

    fn unmasked_scalar(&mut self) -> Result<Initialiser> {
        if self.tokens.current.kind != Kind::Name || is_literal(self.tokens.current) {
            return self.tokens.constant().map(Initialiser::Constant);
        }
        let explicit = self.tokens.at("generic") && self.tokens.peek().text == "(";
        if explicit {
            self.tokens.advance();
            self.tokens.advance();
        }
        let symbol = self.addressed_symbol()?;
        if explicit {
            self.tokens.expect(")")?;
        }
        let generic = explicit || self.module.is_implicitly_generic(symbol);
        Ok(Initialiser::Address { symbol, offset: self.tokens.offset()?, generic, byte: None })
    }

    fn addressed_symbol(&mut self) -> Result<Symbol> {
        let name = self.tokens.current;
        let Some(found) = self.names.variable(name.text) else {
            return self.function_name().map(Symbol::Function);
        };
        if !matches!(self.module[found.variable].space, StateSpace::Global | StateSpace::Const) {
            return name.fail(format!(
                "{name} must be `.global` or `.const` for an initialiser to hold its address"
            ));
        }
        self.tokens.advance();
        Ok(Symbol::Variable(found.variable))
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        self.tokens.expect("{")?;
        if self.tokens.eat("}") {
            return Ok(Vec::new());
        }
        let members = self.tokens.separated(|tokens| {
            let name = tokens.identifier("a member such as `filter_mode`")?.text.to_owned();
            tokens.expect("=")?;
            let value = match tokens.eat_kind(Kind::Name) {
                Some(word) => MemberValue::Word(word.text.to_owned()),
                None => MemberValue::Number(tokens.integer("the member's value")?),
            };
            Ok(Member { name, value })
        })?;
        self.tokens.expect("}").map(|()| members)
    }
}
