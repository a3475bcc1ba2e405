//! Decides what each name at module scope stands for.

use rustc_hash::FxHashMap;

use super::rename::keep_apart;
use super::{Error, Object};
use crate::ir::{FunctionId, Linkage, Module, StateSpace, Symbol, VariableId};

/// For each name, the object and the symbol that define it, or that first declare it if none does.
pub(super) type Table = FxHashMap<String, (usize, Symbol)>;

/// A symbol's claim to its name. Of two, the greater wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    Declared,
    Weak,
    /// With its size.
    Common(u64),
    Visible,
    /// No other object sees it.
    Private,
}

impl Claim {
    pub(super) fn of(module: &Module, symbol: Symbol) -> Self {
        let (linkage, size) = match symbol {
            Symbol::Function(id) if module[id].body.is_none() && module[id].alias_of.is_none() => {
                return Self::Declared;
            }
            Symbol::Function(id) => (module[id].linkage, 0),
            Symbol::Variable(id) => (module[id].linkage, module[id].size()),
        };
        let is_shared = matches!(symbol, Symbol::Variable(id) if module[id].space == StateSpace::Shared);
        match linkage {
            // Dynamic shared memory, whose name means nothing.
            Linkage::Extern if is_shared && size == 0 => Self::Private,
            Linkage::Extern if matches!(symbol, Symbol::Variable(_)) => Self::Declared,
            Linkage::Weak => Self::Weak,
            Linkage::Common => Self::Common(size),
            Linkage::Extern | Linkage::Visible => Self::Visible,
            Linkage::Internal => Self::Private,
        }
    }
}

/// Those at module scope.
pub(super) fn symbols(module: &Module) -> Vec<Symbol> {
    let variables = (0..).map(VariableId).zip(&module.variables).filter(|(_, it)| it.owner.is_none());
    let functions = (0..module.functions.len() as u32).map(FunctionId).map(Symbol::Function);
    variables.map(|(id, _)| Symbol::Variable(id)).chain(functions).collect()
}

/// Renames the private symbols that clash, so that the table holds every symbol's name.
pub(super) fn resolve(objects: &mut [Object]) -> Result<Table, Error> {
    let (mut table, mut private, mut public) = (Table::default(), Vec::new(), Vec::new());
    for (nth, object) in objects.iter().enumerate() {
        for symbol in symbols(&object.module) {
            let claim = Claim::of(&object.module, symbol);
            if claim == Claim::Private {
                private.push((nth, symbol));
                continue;
            }
            public.push((nth, symbol));
            let best = table.entry(object.name_of(symbol).to_owned()).or_insert((nth, symbol));
            let held = Claim::of(&objects[best.0].module, best.1);
            if claim > held {
                *best = (nth, symbol);
            } else if claim == Claim::Visible && best.0 != nth {
                return Err(conflict(objects, (nth, symbol), *best, "is already defined"));
            }
        }
    }
    for (nth, symbol) in public {
        let best = table[objects[nth].name_of(symbol)];
        if !agrees((&objects[nth].module, symbol), (&objects[best.0].module, best.1)) {
            return Err(conflict(objects, (nth, symbol), best, "doesn't match the one"));
        }
    }
    keep_apart(objects, private, &mut table);
    Ok(table)
}

pub(super) fn conflict(objects: &[Object], own: (usize, Symbol), other: (usize, Symbol), how: &str) -> Error {
    let (object, line) = (&objects[own.0], objects[other.0].span_of(other.1).line);
    let message = format!("`{}` {how} in {}, on line {line}", object.name_of(own.1), objects[other.0].name);
    object.error(object.span_of(own.1), message)
}

fn agrees((module, symbol): (&Module, Symbol), (other, best): (&Module, Symbol)) -> bool {
    let layout = |module: &Module, ids: &[VariableId]| -> Vec<_> {
        ids.iter().map(|&id| (module[id].space, module[id].size())).collect()
    };
    match (symbol, best) {
        (Symbol::Function(own), Symbol::Function(best)) => {
            let (own, best) = (&module[own], &other[best]);
            own.is_kernel == best.is_kernel
                && layout(module, &own.results) == layout(other, &best.results)
                && layout(module, &own.parameters) == layout(other, &best.parameters)
        }
        (Symbol::Variable(own), Symbol::Variable(best)) => {
            let (own, best) = (&module[own], &other[best]);
            let (size, room) = (own.size(), best.size());
            let fits = if own.linkage == Linkage::Common { size <= room } else { size == room };
            own.space == best.space && (fits || size == 0 || room == 0)
        }
        _ => false,
    }
}
