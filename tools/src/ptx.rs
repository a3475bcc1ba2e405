//! A PTX file: its IR, and the text that errors point into.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::names::{counted, short_name, unknown};
use crate::parser::ir::{FunctionId, Module, Span};
use crate::source::{Place, Source};
use crate::trace::KernelCode;
use crate::{Error, Modules, Result, demangle, nearest, parser};

/// A parsed PTX file. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Ptx {
    source: Arc<Source>,
    module: Arc<Module>,
    kernels: Arc<FxHashMap<String, FunctionId>>,
}

impl Ptx {
    /// Reads and parses a file of text, or compiled code that holds PTX. If that has several modules, a path such
    /// as `app#2` names one.
    ///
    /// # Errors
    /// If it can't be read, or isn't PTX, or it is unclear which module is meant.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Modules::load(path)?.only().cloned()
    }

    /// Parses text. Messages call it `path`.
    ///
    /// # Errors
    /// If it isn't PTX.
    pub fn parse(path: impl Into<PathBuf>, text: &str) -> Result<Self> {
        Self::from_source(Source::new(path, text))
    }

    pub(crate) fn from_source(source: Arc<Source>) -> Result<Self> {
        let module = parser::parse(&source.text)
            .map_err(|error| place(&source, error.span).syntax_error(error.message))?;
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
        find_kernel(std::slice::from_ref(self), self.path(), name).map(|(_, id)| id)
    }

    pub(crate) fn text(&self) -> &str {
        &self.source.text
    }

    /// Whether `code` is of its module.
    pub(crate) fn holds(&self, code: &KernelCode) -> bool {
        std::ptr::eq(&*self.module, code.module())
    }

    pub(crate) fn place(&self, span: Span) -> Place {
        place(&self.source, span)
    }
}

/// [`Ptx::kernel`], among the modules of the file at `path`.
pub(crate) fn find_kernel<'a>(modules: &'a [Ptx], path: &Path, name: Option<&str>) -> Result<Found<'a>> {
    let mut found: Vec<_> = modules.iter().filter_map(|ptx| Some((ptx, *ptx.kernels.get(name?)?))).collect();
    if found.is_empty() {
        found = fitting(modules, name)?;
    }
    // Each source file that uses a template has a copy of it.
    let mut templates = FxHashSet::default();
    found.retain(|&(ptx, id)| {
        let name = &ptx.module[id].name;
        !short_name(name).ends_with('>') || templates.insert(name)
    });
    let message = match (&found[..], name) {
        (&[only], _) => return Ok(only),
        ([], _) => return Err(Error::new(format!("{} has no kernel", path.display()))),
        (_, None) => format!("{} has {}", path.display(), counted(found.len(), "kernel")),
        (_, Some(name)) => format!("`{name}` fits {} kernels", found.len()),
    };
    let describe = |&(ptx, id): &Found<'_>| match demangle(&ptx.module[id].name) {
        name if modules.len() > 1 => format!("{name}, in {}", ptx.path().display()),
        name => name,
    };
    let names: Vec<_> = found.iter().map(describe).collect();
    Err(Error::new(format!("{message}; name one")).note(format!("they are:\n{}", names.join("\n"))))
}

type Found<'a> = (&'a Ptx, FunctionId);

/// The kernels that `name` fits in the fullest spelling that fits any. `None` fits all.
fn fitting<'a>(modules: &'a [Ptx], name: Option<&str>) -> Result<Vec<Found<'a>>> {
    let spell =
        |ptx: &'a Ptx| ptx.module.kernels().map(move |(id, kernel)| ((ptx, id), spellings(&kernel.name)));
    let spelt: Vec<_> = modules.iter().flat_map(spell).collect();
    let at_level = |level: usize| -> Vec<_> {
        let fits = |spelling| name.is_none_or(|name| unspaced(name).eq(unspaced(spelling)));
        spelt.iter().filter(|(_, spellings)| fits(&spellings[level])).map(|&(found, _)| found).collect()
    };
    match ((0..SPELLINGS).map(at_level).find(|found| !found.is_empty()), name) {
        (None, Some(name)) => Err(misspelt(name, &spelt)),
        (found, _) => Ok(found.unwrap_or_default()),
    }
}

/// The nearest name may be in any spelling, mangled too.
fn misspelt(name: &str, spelt: &[(Found<'_>, [String; SPELLINGS])]) -> Error {
    let mangled = spelt.iter().map(|&((ptx, id), _)| &ptx.module[id].name);
    let every_spelling = spelt.iter().flat_map(|(_, spellings)| spellings).chain(mangled);
    match nearest(name, every_spelling.map(String::as_str)) {
        Some(close) => unknown("kernel", name, [close]),
        None => unknown("kernel", name, spelt.iter().map(|(_, spellings)| &*spellings[1])),
    }
}

fn place(source: &Arc<Source>, span: Span) -> Place {
    source.place(span.start as usize..span.end as usize)
}

const SPELLINGS: usize = 4;

/// `math::fill<float>(float*)`, `math::fill<float>`, `math::fill` and `fill`.
pub(crate) fn spellings(mangled: &str) -> [String; SPELLINGS] {
    let short = short_name(mangled);
    let path = short.split('<').next().unwrap_or_default().to_owned();
    let last = path.rsplit("::").next().unwrap_or_default().to_owned();
    [demangle(mangled), short, path, last]
}

/// Whether `written` is a mangled name, or any of its spellings.
pub(crate) fn is_spelt(mangled: &str, written: &str) -> bool {
    mangled == written || spellings(mangled).iter().any(|spelling| unspaced(written).eq(unspaced(spelling)))
}

pub(crate) fn unspaced(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|each| !each.is_whitespace())
}
