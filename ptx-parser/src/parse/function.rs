//! Kernels and device functions, up to their bodies.

use super::Parser;
use super::lexer::{Kind, Token};
use super::variable::already_declared;
use crate::error::{ParseError, Result};
use crate::ir::{Body, Function, FunctionId, Item, Linkage, StateSpace, Tuning, Variable, VariableId};

/// A function as one declaration or definition states it, with parameters that aren't in the module yet.
struct Header<'a> {
    name: Token<'a>,
    function: Function,
    results: Vec<Variable>,
    parameters: Vec<Variable>,
}

impl<'a> Parser<'a> {
    /// A declaration or a definition, from its `.entry` or `.func`.
    pub(super) fn function(&mut self, linkage: Linkage) -> Result<Item> {
        let header = self.header(linkage)?;
        if !self.tokens.at("{") {
            return self.declare_function(header).map(Item::Declaration);
        }
        let name = header.name;
        if linkage == Linkage::Extern {
            return name.fail(format!("{name} is `.extern`, so it can't have a body"));
        }
        if let Some(earlier) = self.names.function(name.text) {
            self.check_undefined(name, earlier)?;
        }
        let id = self.merge(header)?;
        // It counts as defined from here on, should its body declare it again.
        self.module.functions[id.0 as usize].body = Some(Body::default());
        self.names.open_scope();
        let function = &self.module[id];
        for parameter in [function.results.as_slice(), &function.parameters].concat() {
            self.bind_parameter(parameter)?;
        }
        self.module.functions[id.0 as usize].body = Some(self.body(id)?);
        Ok(Item::Definition(id))
    }

    /// A declaration alone, as another function's body may hold.
    pub(super) fn function_declaration(&mut self, linkage: Linkage) -> Result<FunctionId> {
        let header = self.header(linkage)?;
        self.declare_function(header)
    }

    fn header(&mut self, linkage: Linkage) -> Result<Header<'a>> {
        let keyword = self.tokens.advance();
        if linkage == Linkage::Common {
            return keyword.fail("only a variable can be `.common`");
        }
        let is_kernel = keyword.text == ".entry";
        let mut attributes = Vec::new();
        if self.tokens.eat(".attribute") {
            self.tokens.attributes(&mut attributes)?;
        }
        let results = if is_kernel { Vec::new() } else { self.parameter_list()? };
        let name = self.tokens.identifier("the function's name")?;
        let parameters = self.parameter_list()?;
        if is_kernel {
            parameters.iter().try_for_each(check_kernel_parameter)?;
        }
        let function = Function {
            name: name.text.to_owned(),
            is_kernel,
            linkage,
            results: Vec::new(),
            parameters: Vec::new(),
            parameters_in_body: false,
            attributes,
            tuning: self.tokens.tuning(is_kernel)?,
            alias_of: None,
            body: None,
            span: name.span,
        };
        Ok(Header { name, function, results, parameters })
    }

    /// Parameters in parentheses, or none if no parenthesis is next.
    pub(super) fn parameter_list(&mut self) -> Result<Vec<Variable>> {
        let mut parameters = Vec::new();
        let mut more = self.tokens.eat("(") && !self.tokens.eat(")");
        while more {
            parameters.push(self.tokens.parameter()?);
            more = self.tokens.list_continues(")")?;
        }
        Ok(parameters)
    }

    fn declare_function(&mut self, header: Header<'a>) -> Result<FunctionId> {
        let function = &header.function;
        if function.is_kernel && function.tuning != Tuning::default() {
            return self.tokens.unexpected("`{`");
        }
        // `ptxas` lets the next directive end a declaration, but `.reg` means that a brace was left out.
        let is_ended =
            !function.is_kernel && self.tokens.current.kind == Kind::Dotted && !self.tokens.at(".reg");
        if !self.tokens.eat(";") && !is_ended {
            return self.tokens.unexpected("`{` or `;`");
        }
        self.merge(header)
    }

    /// Adds a function, or brings an earlier declaration of it up to date.
    fn merge(&mut self, header: Header<'a>) -> Result<FunctionId> {
        let Header { name, mut function, results, parameters } = header;
        let Some(id) = self.names.function(name.text) else {
            if let Some(variable) = self.names.module_variable(name.text) {
                return already_declared(name.text, name.span, self.module[variable].span);
            }
            let id = FunctionId(self.module.functions.len() as u32);
            function.results = self.add_parameters(results, id);
            function.parameters = self.add_parameters(parameters, id);
            self.module.functions.push(function);
            self.names.bind_function(name.text, id);
            return Ok(id);
        };

        let earlier = &self.module[id];
        if earlier.is_kernel != function.is_kernel
            || !self.parameters_agree(&earlier.results, &results)
            || !self.parameters_agree(earlier.listed_parameters(), &parameters)
        {
            return name.fail(format!("{name} doesn't match its declaration on line {}", earlier.span.line));
        }
        if earlier.body.is_some() {
            return Ok(id);
        }
        if function.linkage == Linkage::Internal && earlier.linkage != Linkage::Extern {
            function.linkage = earlier.linkage;
        }
        function.results = earlier.results.clone();
        function.parameters = earlier.parameters.clone();
        function.alias_of = earlier.alias_of;
        let slots = function.results.iter().chain(&function.parameters);
        for (slot, variable) in slots.zip(results.into_iter().chain(parameters)) {
            self.module.variables[slot.0 as usize] = Variable { owner: Some(id), ..variable };
        }
        self.module.functions[id.0 as usize] = function;
        Ok(id)
    }

    fn parameters_agree(&self, earlier: &[VariableId], later: &[Variable]) -> bool {
        let layout = |variable: &Variable| (variable.space, variable.size());
        earlier.iter().map(|&id| layout(&self.module[id])).eq(later.iter().map(layout))
    }

    pub(super) fn add_parameters(&mut self, parameters: Vec<Variable>, owner: FunctionId) -> Vec<VariableId> {
        let owned = parameters.into_iter().map(|variable| Variable { owner: Some(owner), ..variable });
        owned.map(|variable| self.add_variable(variable)).collect()
    }

    fn bind_parameter(&mut self, id: VariableId) -> Result<()> {
        let Variable { name, span, .. } = &self.module[id];
        if name == "_" {
            return Err(ParseError::new(*span, "a function with a body must name its parameters"));
        }
        if let Some(earlier) = self.names.variable_here(name) {
            return already_declared(name, *span, self.module[earlier].span);
        }
        self.names.bind_variable(name, id);
        Ok(())
    }

    pub(super) fn check_undefined(&self, name: Token<'_>, id: FunctionId) -> Result<()> {
        match &self.module[id] {
            Function { body: Some(_), span, .. } => {
                name.fail(format!("{name} is already defined, on line {}", span.line))
            }
            Function { alias_of: Some(_), .. } => name.fail(format!("{name} is already an alias")),
            _ => Ok(()),
        }
    }
}

fn check_kernel_parameter(parameter: &Variable) -> Result<()> {
    let message = if parameter.space != StateSpace::Param {
        "a kernel's parameters must be in `.param`"
    } else if parameter.size() == 0 {
        "an array that a kernel takes must have a length"
    } else {
        return Ok(());
    };
    Err(ParseError::new(parameter.span, message))
}
