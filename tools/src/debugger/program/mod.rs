//! The code that is debugged: its modules, their lines and inlined calls, and the files that those lie in.

mod location;
mod strings;

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use location::{Location, Position};
use rustc_hash::FxHashMap;
use strings::Strings;

use crate::Ptx;
use crate::names::short_name;
use crate::parser::ir::{self, Body, FunctionId, Instruction, Module, Span};
use crate::source::Source;
use crate::trace::KernelCode;

#[derive(Default)]
pub(super) struct Program(Vec<Unit>);

/// One module.
pub(super) struct Unit {
    pub(super) ptx: Ptx,
    /// The module as the device has it, if `ptx` is only a print of that.
    original: Option<Arc<KernelCode>>,
    strings: OnceCell<Strings>,
    sources: RefCell<FxHashMap<u32, Option<Arc<Source>>>>,
}

/// A line of a `.file`, or without one of the PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub(super) file: Option<u32>,
    pub(super) number: u32,
}

/// A call that a thread is in, whether or not it was inlined.
#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub(super) name: String,
    pub(super) line: Line,
    pub(super) is_inlined: bool,
    pub(super) pc: usize,
    pub(super) position: Position,
    /// How many calls that weren't inlined lie inside it.
    pub(super) calls_inside: usize,
}

impl Program {
    pub(super) fn units(&self) -> &[Unit] {
        &self.0
    }

    pub(super) fn add(&mut self, ptx: Ptx) {
        self.0.push(Unit { ptx, original: None, strings: OnceCell::new(), sources: RefCell::default() });
    }

    /// The index of a kernel's module. One that came without its text is printed.
    pub(super) fn unit_of(&mut self, code: &Arc<KernelCode>) -> Option<usize> {
        let is_it = |unit: &Unit| {
            std::ptr::eq(unit.original.as_ref().map_or(unit.module(), |it| it.module()), code.module())
        };
        self.0.iter().rposition(is_it).or_else(|| {
            self.add(Ptx::parse(format!("module{}.ptx", self.0.len() + 1), &code.module().to_string()).ok()?);
            self.0.last_mut()?.original = Some(Arc::clone(code));
            Some(self.0.len() - 1)
        })
    }
}

/// An instruction's `.loc`, then those of the calls that it was inlined through.
fn locations<'a>(
    body: &'a Body,
    instruction: &Instruction,
) -> impl Iterator<Item = &'a ir::Location> + use<'a> {
    let location = |id: ir::LocationId| &body.locations[id.0 as usize];
    std::iter::successors(instruction.location.map(location), move |inner| inner.inlined_at.map(location))
}

impl From<&ir::Location> for Line {
    fn from(location: &ir::Location) -> Self {
        Self { file: Some(location.position.file), number: location.position.line }
    }
}

impl Unit {
    pub(super) fn module(&self) -> &Module {
        self.ptx.module()
    }

    pub(super) fn bodies(&self) -> impl Iterator<Item = (FunctionId, &Body)> {
        let functions = (0..).map(FunctionId).zip(&self.module().functions);
        functions.filter_map(|(id, function)| Some((id, function.body.as_ref()?)))
    }

    pub(super) fn instruction(&self, position: Position) -> Option<(&Body, &Instruction)> {
        let body = self.module()[position.function].body.as_ref()?;
        Some((body, body.instructions.get(position.index)?))
    }

    pub(super) fn text_of(&self, position: Position) -> String {
        let text = |(body, instruction)| self.module().display_instruction(body, instruction).to_string();
        self.instruction(position).map(text).unwrap_or_default()
    }

    pub(super) fn ptx_line(&self, position: Position) -> Line {
        Line { file: None, number: self.instruction(position).map_or(0, |(_, it)| it.span.line) }
    }

    /// An instruction's line, then those of the calls that it was inlined through, each with the symbol of its function
    /// if that was inlined. Without source lines, it is the line of the PTX.
    fn lines(&self, position: Position) -> Vec<(Line, Option<&ir::DebugSymbol>)> {
        let chain = self.instruction(position).into_iter().flat_map(|(body, it)| locations(body, it));
        let lines: Vec<_> = chain
            .filter(|it| it.position.line != 0)
            .map(|it| (it.into(), it.function_name.as_deref()))
            .collect();
        if lines.is_empty() { vec![(self.ptx_line(position), None)] } else { lines }
    }

    /// Whether an instruction is one of those that a compiler leaves between lines.
    pub(super) fn is_between_lines(&self, position: Position) -> bool {
        self.instruction(position)
            .is_some_and(|(body, it)| locations(body, it).next().is_some_and(|it| it.position.line == 0))
    }

    /// The line of each of [`frames`](Self::frames), but outermost first.
    pub(super) fn trail(&self, code: &KernelCode, stack: &[usize]) -> Vec<Line> {
        let positions = stack.iter().rev().filter_map(|&pc| Position::of(code, pc));
        positions.flat_map(|position| self.lines(position).into_iter().rev().map(|(line, _)| line)).collect()
    }

    /// The frames of a stack of PCs, innermost first.
    pub(super) fn frames(&self, code: &KernelCode, stack: &[usize]) -> Vec<Frame> {
        let mut frames = Vec::new();
        for (calls_inside, &pc) in stack.iter().enumerate() {
            let Some(position) = Position::of(code, pc) else { continue };
            let lines = self.lines(position);
            for (depth, &(line, symbol)) in lines.iter().enumerate() {
                let is_inlined = depth + 1 < lines.len();
                let name = match symbol.filter(|_| is_inlined) {
                    Some(symbol) => self.inlined_name(symbol),
                    None => self.module()[position.function].name.clone(),
                };
                frames.push(Frame { name: readable(&name), line, is_inlined, pc, position, calls_inside });
            }
        }
        frames
    }

    /// The innermost line of an instruction.
    pub(super) fn line(&self, position: Position) -> Line {
        self.lines(position)[0].0
    }

    fn inlined_name(&self, symbol: &ir::DebugSymbol) -> String {
        self.strings.get_or_init(|| Strings::of(self.module())).at(symbol).unwrap_or_else(|| "?".to_owned())
    }

    /// The path that the PTX gives a file.
    pub(super) fn written_path(&self, file: Option<u32>) -> &Path {
        file.map_or(self.ptx.path(), |file| Path::new(self.module().file_path(file).unwrap_or("?")))
    }

    /// Where a file is: where the PTX says, or else beside the PTX.
    pub(super) fn path(&self, file: Option<u32>) -> PathBuf {
        let (written, folder) = (self.written_path(file), self.ptx.path().parent().unwrap_or(Path::new("")));
        let places = [folder.join(written), folder.join(self.file_name(file))];
        places.into_iter().find(|path| file.is_some() && path.is_file()).unwrap_or_else(|| written.to_owned())
    }

    pub(super) fn file_name(&self, file: Option<u32>) -> String {
        self.written_path(file).to_string_lossy().rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
    }

    /// `scan.cu:12`
    pub(super) fn cite(&self, line: Line) -> String {
        format!("{}:{}", self.file_name(line.file), line.number)
    }

    /// A file's text, if it can be found.
    pub(super) fn source(&self, file: Option<u32>) -> Option<Arc<Source>> {
        let Some(index) = file else { return Some(self.ptx.place(Span::default()).source) };
        let read =
            || Some(self.path(file)).filter(|path| path.is_file()).and_then(|path| Source::read(&path).ok());
        self.sources.borrow_mut().entry(index).or_insert_with(read).clone()
    }

    /// `12    total += x;`, if the file can be found.
    pub(super) fn quote(&self, line: Line) -> Option<String> {
        let source = self.source(line.file)?;
        Some(format!("{}\t{}", line.number, source.text.lines().nth(line.number.checked_sub(1)? as usize)?))
    }
}

/// A name as its source has it, without the namespace in which nvcc hides what is local to a file.
pub(super) fn readable(symbol: &str) -> String {
    let name = short_name(symbol);
    match name.split_once("::") {
        Some((hidden, rest)) if hidden.starts_with("_INTERNAL_") => rest.to_owned(),
        _ => name,
    }
}
