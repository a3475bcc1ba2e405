//! Writes objects whose names are resolved as one text.

use rustc_hash::{FxHashMap, FxHashSet};

use super::resolve::{Table, conflict, symbols};
use super::uses::operands;
use super::{Error, Object};
use crate::ir::{Item, Module, Operand, Span, Statement, Symbol};

pub(super) fn merge(mut objects: Vec<Object>, table: &Table) -> Result<String, Error> {
    let mut text = header(&objects)?.to_string();
    unify_variables(&mut objects, table)?;
    let mut files = Files::default();
    for (nth, mut object) in objects.into_iter().enumerate() {
        let new_files = files.renumber(&mut object.module);
        drop_losers(&mut object.module, |name| table[name].0 == nth, &new_files);
        text += &format!("\n// From {}\n{}", object.name.escape_debug(), object.module.display_items());
    }
    Ok(text)
}

/// Leaves mere declarations of what another object defines.
fn drop_losers(module: &mut Module, wins: impl Fn(&str) -> bool, new_files: &[bool]) {
    let winners: Vec<_> = module.functions.iter().map(|function| wins(&function.name)).collect();
    for body in module.functions.iter_mut().filter_map(|function| function.body.as_mut()) {
        body.statements.retain(|it| !matches!(it, Statement::Alias(id) if !winners[id.0 as usize]));
    }
    for item in std::mem::take(&mut module.items) {
        match item {
            Item::Variable(id) if !wins(&module[id].name) => module.items.push(Item::ExternVariable(id)),
            Item::Definition(id) if !winners[id.0 as usize] => {
                module.items.push(Item::Declaration(id));
                // What a body says of other functions holds for the rest of the module.
                let statements =
                    module.functions[id.0 as usize].body.iter().flat_map(|body| &body.statements);
                module.items.extend(statements.filter_map(|statement| match *statement {
                    Statement::Declaration(id) => Some(Item::Declaration(id)),
                    Statement::Alias(id) => Some(Item::Alias(id)),
                    _ => None,
                }));
            }
            Item::Alias(id) if !winners[id.0 as usize] => {}
            Item::File(index) if !new_files[index] => {}
            // DWARF is full of offsets into its own unit's sections.
            Item::Section(_) => {}
            _ => module.items.push(item),
        }
    }
}

/// A module with no items, and the newest version and target of any object.
fn header(objects: &[Object]) -> Result<Module, Error> {
    let is_narrow = |object: &Object| object.module.address_size == Some(32);
    if let Some(odd) = objects.iter().find(|object| is_narrow(object) != is_narrow(&objects[0])) {
        let message = format!("its `.address_size` isn't that of {}", objects[0].name);
        return Err(odd.error(Span::START, message));
    }
    let is_kept = |word: &&String| *word != "debug";
    if let Some(odd) = objects.iter().find(|object| !object.module.target.iter().any(|word| is_kept(&word))) {
        return Err(odd.error(Span::START, "its `.target` names no architecture".to_owned()));
    }
    let newest = objects.iter().max_by_key(|object| (object.architecture, &object.module.target));
    let target = newest.into_iter().flat_map(|object| &object.module.target).filter(is_kept);
    let version = objects.iter().map(|object| object.module.version).max().unwrap_or_default();
    let address_size = objects.iter().find_map(|object| object.module.address_size);
    Ok(Module::empty(version, target.cloned().collect(), address_size))
}

/// Gives every declaration of a variable the type of its definition, since compilers declare as bytes what they
/// define as words; and gives the definition the strictest alignment of any.
fn unify_variables(objects: &mut [Object], table: &Table) -> Result<(), Error> {
    for nth in 0..objects.len() {
        let uses = objects[nth].module.functions.iter().flat_map(operands);
        let indexed: FxHashSet<_> =
            uses.filter_map(|it| if let Operand::Element(id, ..) = it { Some(*id) } else { None }).collect();
        for symbol in symbols(&objects[nth].module) {
            let best = table[objects[nth].name_of(symbol)];
            let (Symbol::Variable(id), (home, Symbol::Variable(defined))) = (symbol, best) else { continue };
            if home == nth {
                continue;
            }
            let (own, definition) = (&objects[nth].module[id], &objects[home].module[defined]);
            if indexed.contains(&id) && own.element_size() != definition.element_size() {
                return Err(conflict(objects, (nth, symbol), best, "has other elements than the one"));
            }
            let (ty, vector, dimensions) = (definition.ty, definition.vector, definition.dimensions.clone());
            if own.alignment() > definition.alignment() {
                objects[home].module.variables[defined.0 as usize].align = Some(own.alignment() as u32);
            }
            let own = &mut objects[nth].module.variables[id.0 as usize];
            (own.ty, own.vector, own.dimensions) = (ty, vector, dimensions);
        }
    }
    Ok(())
}

/// The number of each source file in the linked text.
#[derive(Default)]
struct Files(FxHashMap<String, u32>);

impl Files {
    /// Gives, for each of the module's files, whether it is the first with its path.
    fn renumber(&mut self, module: &mut Module) -> Vec<bool> {
        let (mut numbers, mut firsts) = (FxHashMap::default(), Vec::new());
        for file in &mut module.files {
            let unused = self.0.len() as u32 + 1;
            let number = *self.0.entry(file.path.clone()).or_insert(unused);
            numbers.insert(std::mem::replace(&mut file.index, number), number);
            firsts.push(number == unused);
        }
        let bodies = module.functions.iter_mut().filter_map(|function| function.body.as_mut());
        for location in bodies.flat_map(|body| &mut body.locations) {
            // A file that wasn't declared stays so.
            location.position.file = numbers.get(&location.position.file).copied().unwrap_or(0);
        }
        firsts
    }
}
