//! Declarations of variables and parameters.

use smallvec::SmallVec;

use super::Parser;
use super::lexer::Token;
use super::tokens::Tokens;
use crate::error::{ParseError, Result};
use crate::ir::{
    Attribute, FunctionId, Linkage, PointerAttribute, Span, StateSpace, Type, Variable, VariableId,
};
use crate::limits;

impl Tokens<'_> {
    pub(super) fn at_variable(&self) -> bool {
        let word = self.current.text.strip_prefix('.');
        word.is_some_and(|word| matches!(word, "align" | "attribute") || declared_space(word).is_some())
    }

    /// One entry of a parameter list.
    pub(super) fn parameter(&mut self) -> Result<Variable> {
        let mut parameter = self.specifiers()?;
        if self.eat(".ptr") {
            let space = self.eat_keyword(declared_space);
            let align = if self.eat(".align") { Some(self.alignment()?) } else { None };
            parameter.pointer = Some(PointerAttribute { space, align });
        }
        let name = if self.at("_") { self.advance() } else { self.identifier("the parameter's name")? };
        if !matches!(parameter.space, StateSpace::Param | StateSpace::Reg) {
            return name.fail("a parameter must be in `.param` or `.reg`");
        }
        self.declarator(name, parameter)
    }

    /// All that stands before the names, as a variable with no name.
    fn specifiers(&mut self) -> Result<Variable> {
        let start = self.current.span;
        let (mut space, mut bank, mut align, mut attributes) = (None, None, None, Vec::new());
        loop {
            if self.eat(".align") {
                align = align.max(Some(self.alignment()?));
            } else if self.eat(".attribute") {
                attributes.extend(self.attributes()?);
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

    /// What follows `.attribute`.
    pub(super) fn attributes(&mut self) -> Result<Vec<Attribute>> {
        self.expect("(")?;
        let attributes = self.separated(|tokens| {
            if tokens.eat(".managed") {
                return Ok(Attribute::Managed);
            }
            if !tokens.eat(".unified") {
                return tokens.unexpected("`.managed` or `.unified`");
            }
            tokens.expect("(")?;
            let upper = tokens.integer("half of an identifier")?;
            tokens.expect(",")?;
            let lower = tokens.integer("half of an identifier")?;
            tokens.expect(")").map(|()| Attribute::Unified(upper, lower))
        })?;
        self.expect(")").map(|()| attributes)
    }

    /// Gives a variable the name just read, and the array sizes that follow it.
    fn declarator(&mut self, name: Token<'_>, mut variable: Variable) -> Result<Variable> {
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

impl<'a> Parser<'a> {
    /// A statement that declares one or more variables.
    pub(super) fn variables(
        &mut self,
        linkage: Linkage,
        owner: Option<FunctionId>,
    ) -> Result<Vec<VariableId>> {
        let common = Variable { linkage, owner, ..self.tokens.specifiers()? };
        if common.space == StateSpace::Param && owner.is_none() {
            return self.tokens.fail_from(common.span, "a `.param` variable can't be at module scope");
        }
        let mut declared = Vec::new();
        loop {
            let name = self.tokens.identifier("the variable's name")?;
            match self.tokens.run_length()? {
                Some(count) if common.space == StateSpace::Reg => {
                    declared.push(self.declare_registers(name, count, &common)?);
                }
                Some(count) => {
                    for each in self.expand(name, count)? {
                        declared.push(self.declare(Variable {
                            name: each,
                            span: name.span,
                            ..common.clone()
                        })?);
                    }
                }
                None => declared.push(self.single_variable(name, &common)?),
            }
            if !self.tokens.list_continues(";")? {
                return Ok(declared);
            }
        }
    }

    fn single_variable(&mut self, name: Token<'a>, common: &Variable) -> Result<VariableId> {
        let mut variable = self.tokens.declarator(name, common.clone())?;
        if self.tokens.at("=") {
            self.initialise(&mut variable)?;
        }
        if variable.size() == 0 && variable.linkage != Linkage::Extern {
            return name.fail(format!("{name} needs a length, since it isn't `.extern`"));
        }
        self.declare(variable)
    }

    fn declare_registers(&mut self, prefix: Token<'a>, count: u32, common: &Variable) -> Result<VariableId> {
        if let Some(name) = self.names.clash_with_run(prefix.text, count) {
            return self.tokens.fail_from(prefix.span, format!("`{name}` is already declared in this scope"));
        }
        let name = prefix.text.to_owned();
        let id =
            self.add_variable(Variable { name, count: Some(count), span: prefix.span, ..common.clone() });
        self.names.bind_run(prefix.text, count, id);
        Ok(id)
    }

    fn declare(&mut self, variable: Variable) -> Result<VariableId> {
        if let Some(function) = self.names.function(&variable.name).filter(|_| variable.owner.is_none()) {
            return already_declared(&variable.name, variable.span, self.module[function].span);
        }
        let Some(id) = self.names.variable_here(&variable.name) else {
            let id = self.add_variable(variable);
            self.names.bind_variable(&self.module[id].name, id);
            return Ok(id);
        };

        // An `.extern` declaration may come before or after the definition, and more than once.
        let earlier = &mut self.module.variables[id.0 as usize];
        let kind = |variable: &Variable| (variable.space, variable.element_size(), variable.count);
        let agrees = kind(earlier) == kind(&variable);
        match (earlier.linkage, variable.linkage) {
            (Linkage::Extern, Linkage::Extern) if agrees => {
                earlier.align = earlier.align.max(variable.align);
            }
            (Linkage::Extern, _) if agrees => *earlier = variable,
            (_, Linkage::Extern) if agrees => {}
            _ => return already_declared(&variable.name, variable.span, earlier.span),
        }
        Ok(id)
    }

    pub(super) fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.module.variables.push(variable);
        VariableId(self.module.variables.len() as u32 - 1)
    }
}

pub(super) fn already_declared<T>(name: &str, span: Span, earlier: Span) -> Result<T> {
    Err(ParseError::new(span, format!("`{name}` is already declared, on line {}", earlier.line)))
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
