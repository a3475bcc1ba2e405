//! Where in the code a figure belongs.

use std::collections::BTreeMap;
use std::fmt;

use ptxemu_parser::ir::{Module, SourcePosition};

use crate::Site;

/// An instruction and where it came from. It is displayed as `saxpy.cu:7`, or `PTX line 41` without `.loc`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The instruction's index in the [`KernelCode`](crate::KernelCode).
    pub pc: usize,
    /// Its line in the PTX text.
    pub ptx_line: u32,
    /// The user's own line: for inlined code, that of the outermost call.
    pub source: Option<SourceLine>,
}

/// A line of a source file. It is displayed as `saxpy.cu:7`, without the file's folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct SourceLine {
    /// The file's path, as the compiler wrote it.
    pub path: String,
    /// Counts from 1.
    pub line: u32,
}

impl Place {
    /// The place of that instruction.
    pub fn new(site: &Site<'_>) -> Self {
        let source =
            site.source_positions().last().and_then(|position| SourceLine::new(site.module, position));
        Self { pc: site.pc, ptx_line: site.ptx_line(), source }
    }
}

impl SourceLine {
    /// The line of that position, if the module has its `.file`.
    pub fn new(module: &Module, position: SourcePosition) -> Option<Self> {
        Some(Self { path: module.file_path(position.file)?.to_owned(), line: position.line })
    }
}

/// Adds up the figures of instructions that share a line. Source lines come first, by file and line.
pub(super) fn by_line<T>(
    instructions: impl IntoIterator<Item = (Place, T)>,
    add: impl Fn(&mut T, &T),
) -> Vec<(Place, T)> {
    let mut lines = BTreeMap::new();
    for (place, figures) in instructions {
        lines
            .entry(place.source.clone().ok_or(place.ptx_line))
            .and_modify(|(_, total)| add(total, &figures))
            .or_insert((place, figures));
    }
    lines.into_values().collect()
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some(source) => source.fmt(f),
            None => f.pad(&format!("PTX line {}", self.ptx_line)),
        }
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The PTX may have been compiled on another kind of system.
        let name = self.path.rsplit(['/', '\\']).next().unwrap_or_default();
        f.pad(&format!("{name}:{}", self.line))
    }
}
