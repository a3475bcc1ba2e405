//! Links separately compiled PTX into one module.
//!
//! ```
//! use ptxemu_parser::image::Unit;
//!
//! let unit = |items: &str| Unit::new(None, format!(".version 8.0 .target sm_90 {items}"));
//! let linked = ptxemu_parser::link::link(&[
//!     unit(".extern .func f(); .visible .entry k() { call f; }"),
//!     unit(".visible .func f() { ret; }"),
//! ])?;
//! assert!(ptxemu_parser::parse(&linked)?.functions.iter().all(|function| function.body.is_some()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod merge;
mod rename;
mod resolve;
mod uses;

use crate::image::Unit;
use crate::ir::{Module, Span, SpecialRegister, StateSpace, Symbol};

/// Why units couldn't be linked.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{name}, line {}: {message}", span.line)]
#[non_exhaustive]
pub struct Error {
    /// The index of the unit at fault.
    pub unit: usize,
    /// That unit's name, or else its number.
    pub name: String,
    /// The place in its text.
    pub span: Span,
    /// What is wrong.
    pub message: String,
}

/// One PTX text with all that the units define. A single unit comes back as it is.
///
/// A `.visible` definition beats `.common` ones, of which the largest is kept, and those beat `.weak` ones, of
/// which the first is kept. A name that is private to a unit and taken by another gets `$` and the unit's number.
/// Source lines are kept, and DWARF is not. [NVIDIA's device runtime](Unit::is_device_runtime) is left out, and
/// the functions that it and the driver supply stay `.extern`.
///
/// # Errors
/// If a unit doesn't parse, two define a name or disagree about it, or a kernel or an initialiser needs a name
/// that none defines. Of several units, none may declare a register or a special register's name at module scope.
pub fn link(units: &[Unit]) -> Result<String, Error> {
    let wanted = units.iter().enumerate().filter(|(_, unit)| !unit.is_device_runtime());
    let mut objects = wanted.map(|(index, unit)| Object::new(index, unit)).collect::<Result<Vec<_>, _>>()?;
    if objects.len() > 1 {
        objects.iter().try_for_each(Object::check_declares_no_register)?;
    }
    let table = resolve::resolve(&mut objects)?;
    uses::check_defined(&objects, &table)?;
    match &objects[..] {
        [] => Ok(".version 8.0\n.target sm_90\n.address_size 64\n".to_owned()),
        [only] => Ok(units[only.index].ptx.clone()),
        _ => merge::merge(objects, &table),
    }
}

/// A parsed unit.
struct Object {
    index: usize,
    name: String,
    architecture: Option<u32>,
    module: Module,
}

impl Object {
    fn new(index: usize, unit: &Unit) -> Result<Self, Error> {
        let name = unit.name.clone().unwrap_or_else(|| format!("unit {}", index + 1));
        match crate::parse(&unit.ptx) {
            Ok(module) => Ok(Self { index, name, architecture: unit.architecture, module }),
            Err(error) => Err(Error { unit: index, name, span: error.span, message: error.message }),
        }
    }

    /// In one text, such a name would take the place of other units' registers. The ABI has no room for it either.
    fn check_declares_no_register(&self) -> Result<(), Error> {
        let is_register = |symbol: &Symbol| {
            matches!(*symbol, Symbol::Variable(id) if self.module[id].space == StateSpace::Reg)
                || SpecialRegister::from_identifier(self.name_of(*symbol)).is_some()
        };
        let Some(symbol) = resolve::symbols(&self.module).into_iter().find(is_register) else {
            return Ok(());
        };
        let message =
            format!("`{}` names a register at module scope, which can't be linked", self.name_of(symbol));
        Err(self.error(self.span_of(symbol), message))
    }

    fn error(&self, span: Span, message: String) -> Error {
        Error { unit: self.index, name: self.name.clone(), span, message }
    }

    fn name_of(&self, symbol: Symbol) -> &str {
        self.module.symbol_name(symbol)
    }

    fn span_of(&self, symbol: Symbol) -> Span {
        match symbol {
            Symbol::Variable(id) => self.module[id].span,
            Symbol::Function(id) => self.module[id].span,
        }
    }
}
