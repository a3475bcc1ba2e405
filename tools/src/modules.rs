//! Whatever is given in place of a PTX file: text, or compiled code that holds any number of modules.

use std::path::{Path, PathBuf};

use crate::names::{counted, shell_word};
use crate::parser::ir::FunctionId;
use crate::parser::{image, link};
use crate::ptx::find_kernel;
use crate::source::{Source, has_extension, read_file};
use crate::{Error, Ptx, Result};

/// The PTX in a file: one module if it is text, and one for each source file if it is a fatbin, a cubin, or
/// a Linux program, library or object. Of several, the second in `app` is called `app#2`. Sources that were compiled
/// separately (`-rdc=true`) are linked into one module, if they can be.
#[derive(Clone, Debug)]
pub struct Modules {
    path: PathBuf,
    /// Never empty.
    list: Vec<Ptx>,
}

impl Modules {
    /// Reads and parses a file, or the one module of it that a path such as `app#2` names.
    ///
    /// # Errors
    /// If it can't be read, or holds no PTX, or the PTX is wrong.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let Some((file, number)) = numbered(path) else { return Self::parse(path, read_file(path)?) };
        let list = Self::parse(file, read_file(file)?)?.list;
        let missing = || Error::new(format!("{} has only {}", file.display(), counted(list.len(), "module")));
        list.get(number - 1).cloned().map(Self::from).ok_or_else(missing)
    }

    /// Takes `contents` as if they had been read from `path`, which needn't exist.
    ///
    /// # Errors
    /// If they hold no PTX, or the PTX is wrong.
    pub fn parse(path: impl Into<PathBuf>, contents: impl Into<Vec<u8>>) -> Result<Self> {
        let (path, contents) = (path.into(), contents.into());
        if !image::is_binary(&contents) {
            let source = Source::new(&path, contents);
            let ptx = Ptx::from_source(source.clone());
            return ptx.map(Self::from).map_err(|error| mistaken_file(&source).unwrap_or(error));
        }
        let unreadable = |cause| Error::reading(&path, cause);
        let mut units = image::extract(&contents).map_err(unreadable)?;
        units.retain(|unit| !unit.is_device_runtime());
        let units = link_relocatable(units);
        let count = units.len();
        let parse = |(number, unit): (usize, image::Unit)| {
            let mut name = path.clone();
            if count > 1 {
                name.as_mut_os_string().push(format!("#{number}"));
            }
            Ptx::from_source(Source::new(name, unit.ptx))
        };
        let list = (1..).zip(units).map(parse).collect::<Result<Vec<_>>>()?;
        if list.is_empty() { Err(unreadable(image::Error::NoDeviceCode)) } else { Ok(Self { path, list }) }
    }

    /// Links the modules of these files into one, which messages call `a.ptx+b.ptx`.
    pub(crate) fn link(files: &[Self]) -> Result<Self> {
        let parts: Vec<_> = files.iter().flat_map(Self::all).collect();
        let mut path = parts.first().ok_or_else(|| Error::new("there is nothing to link"))?.path().to_owned();
        for part in &parts[1..] {
            path.as_mut_os_string().push("+");
            path.as_mut_os_string().push(part.path().file_name().unwrap_or_default());
        }
        let unit =
            |ptx: &&Ptx| image::Unit::new(Some(ptx.path().display().to_string()), ptx.text().to_owned());
        let text = link::link(&parts.iter().map(unit).collect::<Vec<_>>())
            .map_err(|error| parts[error.unit].place(error.span).error(error.message))?;
        Ptx::from_source(Source::new(path, text)).map(Self::from)
    }

    /// Each of them, in the file's order. There is at least one.
    pub fn all(&self) -> &[Ptx] {
        &self.list
    }

    /// As [`Ptx::kernel`], in whichever of them has it.
    ///
    /// # Errors
    /// Unless exactly one kernel fits. The error lists those to choose from.
    pub fn kernel(&self, name: Option<&str>) -> Result<(&Ptx, FunctionId)> {
        find_kernel(&self.list, &self.path, name)
    }

    /// The only one, or else the only one with kernels.
    pub(crate) fn only(&self) -> Result<&Ptx> {
        let with_kernels: Vec<_> =
            self.list.iter().filter(|ptx| ptx.module().kernels().next().is_some()).collect();
        match with_kernels[..] {
            [] => Ok(&self.list[0]),
            [only] => Ok(only),
            [first, ..] => {
                Err(Error::new(format!("{} holds {} modules", self.path.display(), self.list.len()))
                    .help(format!("name one, as {}", first.path().display())))
            }
        }
    }
}

impl From<Ptx> for Modules {
    fn from(ptx: Ptx) -> Self {
        Self { path: ptx.path().to_owned(), list: vec![ptx] }
    }
}

/// Units that don't link, as those of a library may not, stay apart. A call of what they lack then faults.
fn link_relocatable(mut units: Vec<image::Unit>) -> Vec<image::Unit> {
    let separate: Vec<_> = units.iter().filter(|unit| unit.relocatable).cloned().collect();
    if separate.len() > 1
        && let Ok(text) = link::link(&separate)
    {
        units.retain(|unit| !unit.relocatable);
        units.insert(0, image::Unit::new(None, text));
    }
    units
}

/// The file and the number in `app#2`, unless a file has that very name.
pub(crate) fn numbered(path: &Path) -> Option<(&Path, usize)> {
    let (file, number) = path.to_str()?.rsplit_once('#')?;
    let (file, number) = (Path::new(file), number.parse().ok()?);
    (number > 0 && file.is_file() && !path.exists()).then_some((file, number))
}

/// What to do with a text that isn't PTX, if it can be told what it is instead.
fn mistaken_file(Source { path, text, .. }: &Source) -> Option<Error> {
    let is = |what| Error::new(format!("{} is {what}", path.display()));
    if text.trim().is_empty() {
        return Some(is("empty"));
    }
    if text.trim_start().starts_with("Fatbin ") {
        return Some(is("a listing by cuobjdump, not PTX").help("give ptxemu the file that was listed"));
    }
    let is_cuda = text.contains("__global__") && !text.contains(".version");
    cuda_source(path).or_else(|| is_cuda.then(|| needs_compiling(path, Path::new("kernel.cu"))))
}

/// The error for a `.cu` file, with the command that makes its PTX.
pub(crate) fn cuda_source(path: &Path) -> Option<Error> {
    has_extension(path, "cu").then(|| needs_compiling(path, path))
}

fn needs_compiling(input: &Path, saved_as: &Path) -> Error {
    // A name that starts with a dash would be taken for an option.
    let word = |path: &Path| match path.to_string_lossy() {
        name if name.starts_with('-') => shell_word(&format!("./{name}")),
        name => shell_word(&name),
    };
    let (source, ptx) = (word(saved_as), word(&saved_as.with_extension("ptx")));
    Error::new(format!("{} is CUDA source, and ptxemu runs PTX", input.display()))
        .help(format!("compile it first: nvcc -ptx -arch=sm_90 -lineinfo {source} -o {ptx}"))
}
