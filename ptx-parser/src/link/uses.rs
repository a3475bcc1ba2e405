//! Finds the names that are needed and that nothing defines.

use rustc_hash::FxHashSet;

use super::resolve::{Claim, Table, symbols};
use super::{Error, Object};
use crate::ir::{AddressBase, Function, Initialiser, LabelTarget, Module, Operand, Symbol};

/// As with NVIDIA's linker, a function that nothing can reach may use any name.
pub(super) fn check_defined(objects: &[Object], table: &Table) -> Result<(), Error> {
    let mut pending = Vec::new();
    for (nth, Object { module, .. }) in objects.iter().enumerate() {
        let is_root = |symbol: &Symbol| match *symbol {
            Symbol::Function(id) => module[id].is_kernel && module[id].body.is_some(),
            Symbol::Variable(id) => module[id].initialiser.is_some(),
        };
        pending.extend(symbols(module).into_iter().filter(is_root).map(|symbol| (nth, symbol)));
    }
    let (mut seen, mut undefined) = (FxHashSet::default(), Vec::new());
    while let Some((nth, symbol)) = pending.pop() {
        let (object, name) = (&objects[nth], objects[nth].name_of(symbol));
        let is_local = matches!(symbol, Symbol::Variable(id) if object.module[id].owner.is_some());
        let (home, definition) = if is_local { (nth, symbol) } else { table[name] };
        if !seen.insert((home, definition)) {
            continue;
        }
        let module = &objects[home].module;
        if Claim::of(module, definition) == Claim::Declared && !is_supplied(name) {
            undefined.push((nth, object.span_of(symbol).start, name, symbol));
        }
        pending.extend(mentions(module, definition).into_iter().map(|symbol| (home, symbol)));
    }
    undefined.sort_by_key(|&(nth, start, ..)| (nth, start));
    let Some(&(nth, .., first)) = undefined.first() else { return Ok(()) };
    let names: Vec<_> = undefined.iter().map(|(_, _, name, _)| format!("`{name}`")).collect();
    let message = format!("none of the linked PTX defines {}", names.join(", "));
    Err(objects[nth].error(objects[nth].span_of(first), message))
}

/// Whether the name is the driver's or the device runtime's.
fn is_supplied(name: &str) -> bool {
    ["vprintf", "malloc", "free", "__assertfail"].contains(&name)
        || ["cuda", "__cuda", "__nv_reserved"].iter().any(|prefix| name.starts_with(prefix))
}

fn mentions(module: &Module, symbol: Symbol) -> Vec<Symbol> {
    match symbol {
        Symbol::Variable(id) => {
            let scalars = module[id].initialiser.iter().flatten();
            let address = |scalar: &Initialiser| match *scalar {
                Initialiser::Address { symbol, .. } => Some(symbol),
                Initialiser::Constant(_) => None,
            };
            scalars.filter_map(address).collect()
        }
        Symbol::Function(id) => {
            let function = &module[id];
            let labels = function.body.iter().flat_map(|body| &body.labels);
            let targets = labels.flat_map(|label| match &label.target {
                LabelTarget::CallTargets(targets) => &targets[..],
                _ => &[],
            });
            let named = operands(function).filter_map(|operand| match *operand {
                Operand::Symbol(symbol, _) => Some(symbol),
                Operand::Address(AddressBase::Variable(id), _) | Operand::Element(id, ..) => {
                    Some(Symbol::Variable(id))
                }
                _ => None,
            });
            named.chain(targets.chain(&function.alias_of).copied().map(Symbol::Function)).collect()
        }
    }
}

/// Those of a function's instructions, and those inside them.
pub(super) fn operands(function: &Function) -> impl Iterator<Item = &Operand> {
    let outer = function.body.iter().flat_map(|body| &body.instructions).flat_map(|it| &it.operands);
    outer.flat_map(|operand| match operand {
        Operand::Indexed(inner) | Operand::Vector(inner) | Operand::List(inner) => &inner[..],
        _ => std::slice::from_ref(operand),
    })
}
