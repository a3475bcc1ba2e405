//! A module's header, and the things at module scope.

use super::Parser;
use super::lexer::{Kind, Token};
use super::tokens::Tokens;
use crate::error::{ParseError, Result};
use crate::ir::{Directive, Function, FunctionId, Item, Linkage, Module, SourceFile};
use crate::limits;

/// `.version`, `.target` and `.address_size`, as an empty module.
pub(super) fn header(tokens: &mut Tokens<'_>) -> Result<Module> {
    if !tokens.eat(".version") {
        return tokens.unexpected("`.version`, with which PTX starts");
    }
    let numbers = tokens.current.text.split_once('.');
    let Some(version) = numbers.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok())) else {
        return tokens.unexpected("a version such as `8.0`");
    };
    tokens.advance();
    if !tokens.at(".target") {
        return tokens.unexpected("`.target`");
    }
    let mut target = Vec::new();
    while tokens.eat(".target") {
        target.extend(tokens.target_words()?);
    }
    let mut address_size = None;
    if tokens.eat(".address_size") {
        let token = tokens.current;
        address_size = Some(tokens.integer("an address size")?);
        if !matches!(address_size, Some(32 | 64)) {
            return token.fail("the address size must be 32 or 64");
        }
    }
    Ok(Module::empty(version, target, address_size))
}

impl Tokens<'_> {
    fn target_words(&mut self) -> Result<Vec<String>> {
        self.separated(|tokens| Ok(tokens.identifier("a target such as `sm_90`")?.text.to_owned()))
    }

    /// What follows `.pragma`.
    pub(super) fn pragma_strings(&mut self) -> Result<Vec<String>> {
        let strings = self.separated(Self::string)?;
        self.expect(";")?;
        Ok(strings)
    }

    /// A directive that may stand in any scope, if one is next.
    pub(super) fn directive(&mut self) -> Result<Option<Directive>> {
        Ok(if self.eat(".pragma") {
            Some(Directive::Pragma(self.pragma_strings()?))
        } else if self.eat(".target") {
            Some(Directive::Target(self.target_words()?))
        } else {
            let line = self.eat_kind(Kind::Dwarf).and_then(|token| token.text.strip_prefix("@@DWARF"));
            let is_blank = |c: char| c == '\0' || c.is_ascii_whitespace();
            line.map(|line| Directive::Dwarf(line.trim_matches(is_blank).to_owned()))
        })
    }

    pub(super) fn linkage(&mut self) -> Linkage {
        let linkage = self.eat_keyword(|word| match word {
            "extern" => Some(Linkage::Extern),
            "visible" => Some(Linkage::Visible),
            "weak" => Some(Linkage::Weak),
            "common" => Some(Linkage::Common),
            _ => None,
        });
        linkage.unwrap_or_default()
    }
}

impl Parser<'_> {
    pub(super) fn items(&mut self) -> Result<()> {
        while self.tokens.current.kind != Kind::End {
            let item = if let Some(directive) = self.tokens.directive()? {
                Item::Directive(directive)
            } else if self.tokens.eat(".file") {
                self.file()?
            } else if self.tokens.eat(".section") {
                Item::Section(self.tokens.section()?)
            } else if self.tokens.at(".alias") {
                Item::Alias(self.alias()?)
            } else {
                self.declaration()?;
                continue;
            };
            let is_in_header = self.module.items.is_empty() && self.module.address_size.is_none();
            match item {
                // Only a statement that declares nothing, as `x<0>`, parts it from the header's.
                Item::Directive(Directive::Target(words)) if is_in_header => self.module.target.extend(words),
                _ => self.module.items.push(item),
            }
        }
        Ok(())
    }

    fn declaration(&mut self) -> Result<()> {
        let linkage = self.tokens.linkage();
        if self.tokens.at(".entry") || self.tokens.at(".func") {
            let item = self.function(linkage)?;
            self.module.items.push(item);
        } else if self.tokens.at_variable() {
            let item = if linkage == Linkage::Extern { Item::ExternVariable } else { Item::Variable };
            let variables = self.variables(linkage, None)?;
            self.module.items.extend(variables.into_iter().map(item));
        } else if matches!(self.tokens.current.text, ".version" | ".address_size") {
            let directive = self.tokens.current;
            return directive.fail(format!("{directive} may stand only once, at the start of the module"));
        } else {
            return self.tokens.unexpected("a kernel, a function, a variable or a directive");
        }
        Ok(())
    }

    fn file(&mut self) -> Result<Item> {
        let token = self.tokens.current;
        let index = self.tokens.integer("a file number")?;
        if !self.file_indices.insert(index) {
            return token.fail(format!("file {index} is already declared"));
        }
        let path = self.tokens.string()?;
        let timestamp = if self.tokens.eat(",") { self.tokens.integer("a timestamp")? } else { 0 };
        let size = if self.tokens.eat(",") { self.tokens.integer("a file size")? } else { 0 };
        self.module.files.push(SourceFile { index, path, timestamp, size });
        Ok(Item::File(self.module.files.len() - 1))
    }

    pub(super) fn alias(&mut self) -> Result<FunctionId> {
        self.tokens.advance();
        let name = self.tokens.current;
        let alias = self.function_name()?;
        self.tokens.expect(",")?;
        let target = self.function_name()?;
        self.tokens.expect(";")?;
        self.check_undefined(name, alias)?;
        if self.alias_chain(target).take(limits::ALIAS_CHAIN).any(|function| function == alias) {
            return name.fail(format!("{name} would be an alias of itself"));
        }
        self.module.functions[alias.0 as usize].alias_of = Some(target);
        Ok(alias)
    }

    /// A function, the one that it is an alias of, and so on. It may be endless until the chains have been checked.
    fn alias_chain(&self, start: FunctionId) -> impl Iterator<Item = FunctionId> {
        std::iter::successors(Some(start), |&function| self.module[function].alias_of)
    }

    /// A chain may grow at either end, so its length is known only when the whole module has been read.
    pub(super) fn check_alias_chains(&self) -> Result<()> {
        let limit = limits::ALIAS_CHAIN;
        let mut ids = (0..self.module.functions.len() as u32).map(FunctionId);
        let Some(id) = ids.find(|&id| self.alias_chain(id).nth(limit + 1).is_some()) else { return Ok(()) };
        let Function { name, span, .. } = &self.module[id];
        let message = format!("`{name}` starts a chain of aliases that is longer than the limit of {limit}");
        Err(ParseError::new(*span, message))
    }

    /// The name of a function that has been declared.
    pub(super) fn function_name(&mut self) -> Result<FunctionId> {
        let name = self.tokens.identifier("the name of a function")?;
        match self.names.function(name.text) {
            Some(function) => Ok(function),
            None if self.names.variable(name.text).is_some() => name.fail(format!("{name} isn't a function")),
            None => self.undeclared(name),
        }
    }

    pub(super) fn undeclared<T>(&self, name: Token<'_>) -> Result<T> {
        name.fail(format!("{name} isn't declared{}", self.names.hint(name.text)))
    }
}
