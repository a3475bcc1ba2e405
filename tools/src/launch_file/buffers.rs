//! The `[buffers]` and `[symbols]` tables.

use rustc_hash::FxHashMap;

use super::node::{Entry, Node};
use crate::data::{Contents, MAX_MEMORY_BYTES, Number};
use crate::names::unknown;
use crate::parser::ir::{StateSpace, Variable};
use crate::source::Place;
use crate::{Array, ElementType, Error, Ptx, Result};

#[derive(Debug)]
pub(crate) struct Buffer {
    pub(crate) name: String,
    pub(crate) contents: Contents,
    pub(crate) home: Home,
    pub(crate) place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    /// An allocation of its own.
    Allocation,
    /// The start of a variable of the default module.
    Symbol,
    /// A variable that keeps its initialiser. Only the type and size of its contents count.
    UnfilledSymbol,
}

/// Buffers and symbols, which share one set of names.
#[derive(Debug, Default)]
pub(crate) struct Buffers {
    pub(crate) list: Vec<Buffer>,
    indices: FxHashMap<String, usize>,
    /// The default module's symbols, once one is asked for.
    variables: Option<FxHashMap<String, usize>>,
    total_size: u64,
}

impl Buffers {
    pub(super) fn add(&mut self, name: &str, contents: Contents, home: Home, place: Place) -> Result<usize> {
        // An output is saved under its name.
        if name.is_empty() || name.contains(|each: char| matches!(each, '/' | '\\') || each.is_control()) {
            return Err(place.error("a buffer's name must be fit to name a file"));
        }
        if self.indices.insert(name.to_owned(), self.list.len()).is_some() {
            return Err(place.error(format!("`{name}` names both a buffer and a symbol")));
        }
        self.total_size += contents.size;
        if self.total_size > MAX_MEMORY_BYTES {
            let limit = MAX_MEMORY_BYTES >> 30;
            return Err(place.error(format!("with `{name}`, the buffers are past the limit of {limit} GiB")));
        }
        self.list.push(Buffer { name: name.to_owned(), contents, home, place });
        Ok(self.list.len() - 1)
    }

    pub(crate) fn get(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        self.get(name).ok_or_else(|| unknown("buffer", name, self.list.iter().map(|each| &*each.name)))
    }

    /// Finds a result, which may also be a variable of `module` that `[symbols]` doesn't fill.
    pub(super) fn find_result(&mut self, name: &str, module: Option<&Ptx>, place: Place) -> Result<usize> {
        let unlisted = module.filter(|_| self.get(name).is_none());
        match unlisted.and_then(|module| self.symbol(module, name)) {
            Some(symbol) => {
                let ty = ElementType::holding(symbol.ty);
                let contents = Contents::zeros(ty, symbol.size() / ty.size() as u64);
                self.add(name, contents.map_err(|error| error.at(&place))?, Home::UnfilledSymbol, place)
            }
            None => self.find(name).map_err(|error| error.at(&place)),
        }
    }

    fn symbol<'a>(&mut self, module: &'a Ptx, name: &str) -> Option<&'a Variable> {
        let index = || symbols(module).map(|(index, symbol)| (symbol.name.clone(), index)).collect();
        self.variables.get_or_insert_with(index).get(name).map(|&index| &module.module().variables[index])
    }

    pub(super) fn read_buffers(&mut self, table: Node<'_>) -> Result<()> {
        for Entry { name, key, value } in table.entries()? {
            self.add(name, read_contents(value)?, Home::Allocation, key)?;
        }
        Ok(())
    }

    pub(super) fn read_symbols(&mut self, table: Node<'_>, module: Option<&Ptx>) -> Result<()> {
        let module = module.ok_or_else(|| table.error("`symbols` needs a top-level `module`"))?;
        for Entry { name, key, value } in table.entries()? {
            let missing =
                || unknown("symbol", name, symbols(module).map(|(_, symbol)| &*symbol.name)).at(&key);
            let (room, contents) =
                (self.symbol(module, name).ok_or_else(missing)?.size(), read_contents(value)?);
            if contents.size > room {
                return Err(
                    value.error(format!("this is {} bytes, and `{name}` holds {room}", contents.size))
                );
            }
            self.add(name, contents, Home::Symbol, key)?;
        }
        Ok(())
    }
}

fn symbols(ptx: &Ptx) -> impl Iterator<Item = (usize, &Variable)> {
    let variables = ptx.module().variables.iter().enumerate();
    variables.filter(|(_, each)| {
        each.owner.is_none() && matches!(each.space, StateSpace::Global | StateSpace::Const)
    })
}

fn read_contents(table: Node<'_>) -> Result<Contents> {
    table.allow_keys(&["type", "len", "init", "seed", "min", "max", "values", "file"])?;
    let element_type = |node: Node<'_>| node.blame(ElementType::named(node.string()?));
    let array = if let Some(file) = table.get("file") {
        table.refuse_keys(&["init", "seed", "min", "max", "values"], "`file`")?;
        let array = file.blame(Array::load(file.path()?))?;
        let ty = table.optional("type", element_type)?.unwrap_or(array.ty);
        let array = array.restoring_bf16(ty);
        if array.ty != ty {
            return Err(file.error(format!("the file holds {}, and `type` says {ty}", array.ty)));
        }
        array
    } else if let Some(values) = table.get("values") {
        table.refuse_keys(&["init", "seed", "min", "max"], "`values`")?;
        read_values(values, element_type(table.required("type")?)?)?
    } else {
        let (ty, len) = (element_type(table.required("type")?)?, table.required("len")?);
        return read_init(table, len.blame(Contents::zeros(ty, len.unsigned()?))?);
    };
    match table.get("len") {
        Some(len) if len.unsigned::<usize>()? != array.len() => {
            Err(len.error(format!("`len` is not the number of elements given, {}", array.len())))
        }
        _ => Ok(array.into()),
    }
}

fn read_init(table: Node<'_>, zeros: Contents) -> Result<Contents> {
    let init = table.get("init");
    let word = init.and_then(|init| init.value().as_str());
    if word == Some("random") {
        let seed = table.optional("seed", Node::unsigned)?.unwrap_or(0);
        let bound = |key| {
            table.optional(key, |node| node.blame(node.number().and_then(|number| fit(zeros.ty, number))))
        };
        let (min, max) = (bound("min")?, bound("max")?);
        return table.blame(zeros.random(seed, min, max));
    }
    let contents = match (init, word) {
        (None, _) => zeros,
        (_, Some("iota")) => zeros.iota(),
        (Some(init), Some(word)) => return init.blame(Err(unknown_init(word))),
        (Some(init), None) => init.blame(zeros.constant(init.number()?))?,
    };
    table.refuse_keys(&["seed", "min", "max"], "any `init` but \"random\"")?;
    Ok(contents)
}

fn fit(ty: ElementType, number: Number) -> Result<Number> {
    ty.encode(number).map(|_| number)
}

pub(super) fn unknown_init(word: &str) -> Error {
    unknown("filling", word, ["iota", "random"]).note("a number fills every element with itself")
}

pub(super) fn read_values(values: Node<'_>, ty: ElementType) -> Result<Array<'static>> {
    let mut bytes = Vec::new();
    for value in values.items()? {
        bytes.extend(&value.blame(ty.encode(value.number()?))?.to_le_bytes()[..ty.size()]);
    }
    Ok(Array::new(ty, bytes))
}
