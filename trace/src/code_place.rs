//! An instruction as faults and findings name it.

use std::fmt;

use ptxemu_parser::ir::Span;

use crate::Site;

/// An instruction, described without reference to its module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodePlace {
    /// Its index in the kernel's code.
    pub pc: usize,
    /// Its text.
    pub instruction: String,
    /// The function that holds it.
    pub function: String,
    /// Where it stands in the PTX.
    pub span: Span,
    /// The file and line that it came from, then those of the calls that it was inlined through.
    pub source: Vec<(String, u32)>,
}

impl From<Site<'_>> for CodePlace {
    fn from(site: Site<'_>) -> Self {
        let path = |file| site.module.file_path(file).unwrap_or("?").to_owned();
        Self {
            pc: site.pc,
            instruction: site.module.display_instruction(site.body, site.instruction).to_string(),
            function: site.function.name.clone(),
            span: site.instruction.span,
            source: site.source_positions().map(|position| (path(position.file), position.line)).collect(),
        }
    }
}

impl fmt::Display for CodePlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`, PTX line {}", self.instruction, self.span.line)?;
        self.source.iter().enumerate().try_for_each(|(depth, (path, line))| {
            write!(f, ", {}{path}:{line}", if depth == 0 { "" } else { "inlined at " })
        })
    }
}
