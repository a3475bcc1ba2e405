//! Brings declared variables into the module and into scope.

use super::Parser;
use super::lexer::Token;
use crate::error::{ParseError, Result};
use crate::ir::{FunctionId, Linkage, Span, StateSpace, Variable, VariableId};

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
