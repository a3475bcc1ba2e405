//! One launch, as the command line gives it.

use std::fmt;
use std::sync::Arc;

use super::argument::{Packer, check_count, check_parameters};
use super::buffers::unknown_init;
use super::node::{Node, parse_value};
use super::{Argument, Buffers, LaunchFile, Plan};
use crate::data::{Contents, Number};
use crate::emulator::Launch;
use crate::names::{shell_word, unknown};
use crate::parser::ir::FunctionId;
use crate::source::{Source, has_extension};
use crate::trace::Dim3;
use crate::{Array, ElementType, Error, Ptx, Result};

/// One launch in the command line's terms. [`Guess`](crate::Guess) fills in what it leaves out.
/// It displays as flags that a POSIX shell reads back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags {
    pub(crate) grid: Option<Dim3>,
    pub(crate) block: Option<Dim3>,
    pub(crate) cluster: Option<Dim3>,
    pub(crate) shared: Option<u32>,
    pub(crate) cooperative: bool,
    pub(crate) args: Vec<String>,
}

impl Flags {
    /// Reads `X[,Y[,Z]]`.
    pub(crate) fn parse_sizes(text: &str) -> Result<Dim3> {
        let size =
            |each: &str| each.trim().parse().map_err(|_| Error::new(format!("`{each}` is not a size")));
        dim3(&text.split(',').map(size).collect::<Result<Vec<_>>>()?)
    }
}

pub(super) fn dim3(sizes: &[u32]) -> Result<Dim3> {
    match *sizes {
        _ if sizes.contains(&0) => Err(Error::new("a size must be 1 or more")),
        [x] => Ok(x.into()),
        [x, y] => Ok([x, y].into()),
        [x, y, z] => Ok([x, y, z].into()),
        _ => Err(Error::new(format!("expected one to three sizes, found {}", sizes.len()))),
    }
}

impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shapes = [("grid", self.grid), ("block", self.block), ("cluster", self.cluster)];
        let shapes = shapes.into_iter().filter_map(|(flag, sizes)| match sizes? {
            Dim3 { x, y: 1, z: 1 } => Some(format!("--{flag} {x}")),
            Dim3 { x, y, z: 1 } => Some(format!("--{flag} {x},{y}")),
            Dim3 { x, y, z } => Some(format!("--{flag} {x},{y},{z}")),
        });
        let words = shapes
            .chain(self.shared.map(|bytes| format!("--shared {bytes}")))
            .chain(self.cooperative.then(|| "--cooperative".to_owned()))
            .chain(self.args.iter().map(|arg| format!("--arg {}", shell_word(arg))));
        f.write_str(&words.collect::<Vec<_>>().join(" "))
    }
}

impl LaunchFile {
    /// One launch of a kernel. A grid or a block that `flags` leaves out has the size 1, and every buffer
    /// is an output.
    pub(crate) fn from_flags(ptx: &Ptx, kernel: FunctionId, flags: &Flags) -> Result<Self> {
        let (module, mut buffers) = (ptx.module(), Buffers::default());
        check_parameters(module, &module[kernel])?;
        check_count(module, &module[kernel], flags.args.len())?;
        let given = flags.args.iter().zip(&module[kernel].parameters).enumerate();
        let arguments = given.map(|(position, (text, &parameter))| {
            let name = format!("arg{position}");
            let source = Source::new(&name, text.as_str());
            let (buffers, parameter) = (&mut buffers, &module[parameter]);
            argument(Packer { buffers, parameter, new_buffer_name: Some(name) }, &source)
        });
        let arguments = arguments.collect::<Result<_>>()?;

        let mut shape = Launch::new(flags.grid.unwrap_or(Dim3::ONE), flags.block.unwrap_or(Dim3::ONE));
        shape.cluster = flags.cluster;
        shape.shared_bytes = flags.shared.unwrap_or(0);
        shape.cooperative = flags.cooperative;
        let outputs = (0..buffers.list.len()).collect();
        Ok(Plan { buffers, outputs, ..Plan::single(ptx, kernel, shape, arguments) }.into())
    }
}

fn argument(packer: Packer<'_>, source: &Arc<Source>) -> Result<Argument> {
    let (text, place) = (&source.text, source.place(0..source.text.len()));
    if text.starts_with(['[', '{', '"']) {
        return packer.value(Node::new(source, &parse_value(source)?));
    }
    match Number::parse(text) {
        Ok(number) => packer.number(number).map_err(|error| error.at(&place)),
        Err(_) if text.contains([':', '[']) || has_extension(text, "npy") || text.starts_with("arg") => {
            packer.text(text, &place)
        }
        Err(_) => Err(place.error(format!("`{text}` is not an argument")).help(
            "write a number (1024, 2.5, u32:7), a new buffer (f32[1024], f32[1024]=random) or a .npy file",
        )),
    }
}

/// The buffer that `x.npy` or `f32[1024]=iota` asks for; `None` for text of any other shape.
pub(super) fn new_buffer(text: &str) -> Result<Option<Contents>> {
    if has_extension(text, "npy") {
        return Ok(Some(Array::load(text)?.into()));
    }
    let Some((ty, rest)) = text.split_once('[') else { return Ok(None) };
    let (len, rest) = rest.split_once(']').ok_or_else(|| Error::new("the `[` has no `]`"))?;
    let zeros = Contents::zeros(ElementType::named(ty)?, unsigned(len, "length")?)?;
    let contents = match rest.strip_prefix('=') {
        None if rest.is_empty() => zeros,
        None => return Err(Error::new(format!("expected `=` after the length, found `{rest}`"))),
        Some("iota") => zeros.iota(),
        Some(init) if init.split(',').next() == Some("random") => random(zeros, init)?,
        Some(init) => zeros.constant(Number::parse(init).map_err(|_| unknown_init(init))?)?,
    };
    Ok(Some(contents))
}

/// `random,seed=1,min=0,max=9`
fn random(zeros: Contents, init: &str) -> Result<Contents> {
    let (mut seed, mut min, mut max) = (0, None, None);
    for setting in init.split(',').skip(1) {
        match setting.split_once('=').unwrap_or((setting, "")) {
            ("seed", value) => seed = unsigned(value, "seed")?,
            ("min", value) => min = Some(Number::parse(value)?),
            ("max", value) => max = Some(Number::parse(value)?),
            (key, _) => return Err(unknown("key", key, ["seed", "min", "max"])),
        }
    }
    zeros.random(seed, min, max)
}

fn unsigned(text: &str, what: &str) -> Result<u64> {
    let value = Number::parse(text).ok().and_then(|number| number.to_integer()?.try_into().ok());
    value.ok_or_else(|| Error::new(format!("`{text}` is not a {what}")))
}
