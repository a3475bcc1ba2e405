//! A PTX file: its IR, and the text that errors point into.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::names::{counted, short_name, unknown};
use crate::parser::ir::{FunctionId, Module, Span};
use crate::source::{Place, Source};
use crate::{Error, Result, demangle, parser};

/// A parsed PTX file. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Ptx {
    source: Arc<Source>,
    module: Arc<Module>,
    kernels: Arc<FxHashMap<String, FunctionId>>,
}

impl Ptx {
    /// Reads and parses a file.
    ///
    /// # Errors
    /// If it can't be read, or isn't PTX.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_source(Source::read(path.as_ref())?)
    }

    /// Parses text. Messages call it `path`.
    ///
    /// # Errors
    /// If it isn't PTX.
    pub fn parse(path: impl Into<PathBuf>, text: &str) -> Result<Self> {
        Self::from_source(Source::new(path, text))
    }

    fn from_source(source: Arc<Source>) -> Result<Self> {
        let module =
            parser::parse(&source.text).map_err(|error| place(&source, error.span).error(error.message))?;
        let kernels = module.kernels().map(|(id, kernel)| (kernel.name.clone(), id)).collect();
        Ok(Self { source, module: Arc::new(module), kernels: Arc::new(kernels) })
    }

    /// Where it was read from.
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// Its IR.
    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// The kernel of that name, or with `None` the only kernel. The name may be mangled, or demangled with
    /// or without its parameters, template arguments and namespaces.
    ///
    /// # Errors
    /// Unless exactly one kernel fits. The error lists those to choose from.
    pub fn kernel(&self, name: Option<&str>) -> Result<FunctionId> {
        if let Some(&exact) = name.and_then(|name| self.kernels.get(name)) {
            return Ok(exact);
        }
        let path = self.path().display();
        let spelt: Vec<_> = self.module.kernels().map(|(id, kernel)| (id, spellings(&kernel.name))).collect();
        let fitting = |level: usize| -> Vec<_> {
            let fits = |spelling| name.is_none_or(|name| unspaced(name).eq(unspaced(spelling)));
            spelt.iter().filter(|(_, spellings)| fits(&spellings[level])).map(|&(id, _)| id).collect()
        };
        let found = (0..SPELLINGS).map(fitting).find(|found| !found.is_empty()).unwrap_or_default();
        match (&found[..], name) {
            (&[only], _) => Ok(only),
            ([], None) => Err(Error::new(format!("{path} has no kernel"))),
            ([], Some(name)) => Err(unknown("kernel", name, spelt.iter().map(|(_, each)| &*each[1]))),
            (_, None) => Err(self.choose(format!("{path} has {}", counted(found.len(), "kernel")), &found)),
            (_, Some(name)) => Err(self.choose(format!("`{name}` fits {} kernels", found.len()), &found)),
        }
    }

    fn choose(&self, message: String, kernels: &[FunctionId]) -> Error {
        let names: Vec<_> = kernels.iter().map(|&id| demangle(&self.module[id].name)).collect();
        Error::new(format!("{message}; name one")).note(format!("they are:\n{}", names.join("\n")))
    }

    pub(crate) fn place(&self, span: Span) -> Place {
        place(&self.source, span)
    }
}

fn place(source: &Arc<Source>, span: Span) -> Place {
    source.place(span.start as usize..span.end as usize)
}

const SPELLINGS: usize = 4;

/// `math::fill<float>(float*)`, `math::fill<float>`, `math::fill` and `fill`.
fn spellings(mangled: &str) -> [String; SPELLINGS] {
    let short = short_name(mangled);
    let path = short.split('<').next().unwrap_or_default().to_owned();
    let last = path.rsplit("::").next().unwrap_or_default().to_owned();
    [demangle(mangled), short, path, last]
}

fn unspaced(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|each| !each.is_whitespace())
}
