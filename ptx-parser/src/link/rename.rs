//! Gives new names to what is private to an object and would clash in the linked text.

use rustc_hash::FxHashSet;

use super::Object;
use super::resolve::Table;
use crate::ir::Symbol;

/// Adds the private symbols to the table, under new names where theirs are taken.
pub(super) fn keep_apart(objects: &mut [Object], private: Vec<(usize, Symbol)>, table: &mut Table) {
    let written = Written::in_objects(objects);
    for (nth, symbol) in private {
        let Object { index, module, .. } = &mut objects[nth];
        let name = match symbol {
            Symbol::Variable(id) => &mut module.variables[id.0 as usize].name,
            Symbol::Function(id) => &mut module.functions[id.0 as usize].name,
        };
        if table.contains_key(name) {
            written.make_new(name, *index + 1, table);
        }
        table.insert(name.clone(), (nth, symbol));
    }
    // Where a label is used before its definition, a symbol with its name would take its place.
    let functions = objects.iter_mut().flat_map(|object| &mut object.module.functions);
    for body in functions.filter_map(|function| function.body.as_mut()) {
        for (nth, label) in body.labels.iter_mut().enumerate() {
            if table.contains_key(&label.name) {
                written.make_new(&mut label.name, nth, table);
            }
        }
    }
}

/// The names in any scope that a new one could be mistaken for, which are those with a `$`.
struct Written(FxHashSet<String>);

impl Written {
    fn in_objects(objects: &[Object]) -> Self {
        let variables = objects.iter().flat_map(|object| &object.module.variables).map(|it| &it.name);
        let functions = objects.iter().flat_map(|object| &object.module.functions);
        let labels = functions.clone().flat_map(|it| &it.body).flat_map(|body| &body.labels);
        let names = variables.chain(functions.map(|it| &it.name)).chain(labels.map(|it| &it.name));
        Self(names.filter(|name| name.contains('$')).cloned().collect())
    }

    /// Adds `$` and the number until the name is free.
    fn make_new(&self, name: &mut String, number: usize, table: &Table) {
        loop {
            name.push('$');
            // `r$<8>` declares `r$2` too.
            let is_of_run = self.0.contains(name);
            *name += &number.to_string();
            if !is_of_run && !self.0.contains(name) && !table.contains_key(name) {
                return;
            }
        }
    }
}
