//! Places in the code as people name them, and the instructions that those stand for.

use std::fmt;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Line, Program, Unit, locations, readable};
use crate::names::unknown;
use crate::parser::ir::{Body, FunctionId, LabelTarget, Operand};
use crate::ptx::is_spelt;
use crate::trace::KernelCode;
use crate::{Error, Result};

/// An instruction of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::debugger) struct Position {
    pub(in crate::debugger) function: FunctionId,
    pub(in crate::debugger) index: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::debugger) enum Location {
    Line {
        file: String,
        number: u32,
    },
    /// A function or a label.
    Name(String),
    /// The start of each grid of one kernel, or of any.
    Launch(Option<String>),
    /// A PC of whichever kernel runs.
    Pc(usize),
}

impl Position {
    pub(in crate::debugger) fn of(code: &KernelCode, pc: usize) -> Option<Self> {
        let (function, pcs) = code.functions().iter().find(|(_, pcs)| pcs.contains(&pc))?;
        Some(Self { function: *function, index: pc - pcs.start })
    }

    /// Its PC, if that kernel can reach it.
    pub(in crate::debugger) fn pc(self, code: &KernelCode) -> Option<usize> {
        code.functions().iter().find(|(id, _)| *id == self.function).map(|(_, pcs)| pcs.start + self.index)
    }
}

impl Location {
    /// A bare number is a line of the file that `current` names.
    pub(in crate::debugger) fn parse(text: &str, current: impl FnOnce() -> Result<String>) -> Result<Self> {
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let number = |text: &str| {
            text.parse::<u32>().map_err(|_| Error::new(format!("`{text}` isn't a number that fits")))
        };
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        Ok(match (text.rsplit_once(':'), text.strip_prefix('*')) {
            _ if word == "launch" => {
                Self::Launch(Some(rest.trim().to_owned()).filter(|name| !name.is_empty()))
            }
            _ if is_number(text) => Self::Line { file: current()?, number: number(text)? },
            (Some((file, line)), _) if is_number(line) => {
                Self::Line { file: file.to_owned(), number: number(line)? }
            }
            (_, Some(pc)) => Self::Pc(number(pc.trim())? as usize),
            _ => Self::Name(text.to_owned()),
        })
    }

    /// The instructions of a module that it stands for.
    pub(in crate::debugger) fn positions(&self, unit: &Unit) -> Vec<Position> {
        match self {
            Self::Line { file, number } => {
                unit.nearest_line(file, *number).map(|line| unit.entries(line)).unwrap_or_default()
            }
            Self::Name(name) => unit.named(name),
            Self::Launch(name) => {
                let is_meant = |mangled: &str| name.as_ref().is_none_or(|name| is_spelt(mangled, name));
                let kernels = unit.module().kernels().filter(|(_, kernel)| is_meant(&kernel.name));
                kernels.map(|(function, _)| Position { function, index: 0 }).collect()
            }
            Self::Pc(_) => Vec::new(),
        }
    }

    /// The first module that has it, with its line there: the line that was asked for, unless that has no code.
    pub(in crate::debugger) fn find<'a>(
        &self,
        program: &'a Program,
    ) -> Result<(&'a Unit, Line, Vec<Position>)> {
        let in_unit = |unit: &'a Unit| {
            let positions = self.positions(unit);
            let line = match self {
                Self::Line { file, number } => unit.nearest_line(file, *number)?,
                _ => unit.line(*positions.first()?),
            };
            Some((unit, line, positions))
        };
        program.units().iter().find_map(in_unit).ok_or_else(|| self.missing(program.units()))
    }

    fn missing(&self, units: &[Unit]) -> Error {
        let among = |what, name, mut known: Vec<String>| {
            known.sort();
            known.dedup();
            unknown(what, name, known.iter().map(String::as_str))
        };
        let bodies =
            || units.iter().flat_map(|unit| unit.bodies().map(|(id, body)| (&unit.module()[id], body)));
        match self {
            Self::Line { file, number } if units.iter().any(|unit| unit.file_named(file).is_some()) => {
                Error::new(format!("{file} has no code at line {number} or after it"))
            }
            Self::Line { file, .. } => {
                let names = units.iter().flat_map(|unit| unit.files().map(|file| unit.file_name(file)));
                let error = among("file", file, names.collect());
                let has_lines = units.iter().any(|unit| !unit.module().files.is_empty());
                if has_lines { error } else { error.help("nvcc puts source lines in PTX with -lineinfo") }
            }
            Self::Name(name) if bodies().any(|(it, _)| is_spelt(&it.name, name)) => {
                Error::new(format!("`{name}` has no instructions"))
            }
            Self::Name(name) => {
                let labels = bodies().flat_map(|(_, body)| &body.labels).map(|label| label.name.clone());
                among(
                    "function or label",
                    name,
                    bodies().map(|(it, _)| readable(&it.name)).chain(labels).collect(),
                )
            }
            Self::Launch(name) => {
                let kernels = bodies().filter(|(it, _)| it.is_kernel).map(|(it, _)| readable(&it.name));
                among("kernel", name.as_deref().unwrap_or_default(), kernels.collect())
            }
            Self::Pc(_) => Error::new("a PC names an instruction only while a kernel runs"),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line { file, number } => write!(f, "{file}:{number}"),
            Self::Name(name) => f.write_str(name),
            Self::Launch(Some(name)) => write!(f, "each launch of {name}"),
            Self::Launch(None) => f.write_str("each launch"),
            Self::Pc(pc) => write!(f, "pc {pc}"),
        }
    }
}

impl Unit {
    fn files(&self) -> impl Iterator<Item = Option<u32>> {
        [None].into_iter().chain(self.module().files.iter().map(|file| Some(file.index)))
    }

    /// The file that is at a path, or whose own path ends so. One that can't be found goes by its name.
    pub(in crate::debugger) fn file_named(&self, name: &str) -> Option<Option<u32>> {
        let (given, real) = (Path::new(name), Path::new(name).canonicalize().ok());
        self.files().filter(|_| !name.is_empty()).find(|&file| {
            self.written_path(file).ends_with(given)
                || match self.path(file).canonicalize() {
                    Ok(found) => Some(found) == real,
                    Err(_) => given.ends_with(self.file_name(file)),
                }
        })
    }

    fn is_on(body: &Body, index: usize, line: Line) -> bool {
        let instruction = &body.instructions[index];
        match line.file {
            Some(_) => locations(body, instruction).any(|location| Line::from(location) == line),
            None => instruction.span.line == line.number,
        }
    }

    /// The first line from that one on that has code.
    fn nearest_line(&self, name: &str, from: u32) -> Option<Line> {
        let file = self.file_named(name)?;
        let instructions =
            self.bodies().flat_map(|(_, body)| body.instructions.iter().map(move |it| (body, it)));
        let lines = instructions.flat_map(|(body, it)| {
            locations(body, it).map(Line::from).chain([Line { file: None, number: it.span.line }])
        });
        lines.filter(|line| line.file == file && line.number >= from.max(1)).min_by_key(|line| line.number)
    }

    /// The instructions at which a thread comes to a line from another.
    fn entries(&self, line: Line) -> Vec<Position> {
        let mut entries = Vec::new();
        for (function, body) in self.bodies() {
            let target = |operand: &Operand| match operand {
                Operand::Label(label) => instruction_of(&body.labels[label.0 as usize].target),
                _ => None,
            };
            let others = (0..body.instructions.len()).filter(|&index| !Self::is_on(body, index, line));
            let jumped_to: FxHashSet<_> =
                others.flat_map(|index| &body.instructions[index].operands).filter_map(target).collect();
            let mut was_on = false;
            for position in (0..body.instructions.len()).map(|index| Position { function, index }) {
                let is_on = Self::is_on(body, position.index, line);
                if is_on && (!was_on || jumped_to.contains(&position.index)) {
                    entries.push(position);
                }
                was_on = is_on || was_on && line.file.is_some() && self.is_between_lines(position);
            }
        }
        entries
    }

    /// The first instruction of each function of that name, wherever it was inlined too, and each label.
    fn named(&self, name: &str) -> Vec<Position> {
        let (mut found, mut is_meant) = (Vec::new(), FxHashMap::default());
        for (function, body) in self.bodies() {
            let own = is_spelt(&self.module()[function].name, name).then_some(0);
            let labels =
                body.labels.iter().filter(|it| it.name == name).filter_map(|it| instruction_of(&it.target));
            let (mut indices, mut calls): (Vec<_>, _) =
                (own.into_iter().chain(labels).collect(), FxHashSet::default());
            for (index, instruction) in body.instructions.iter().enumerate() {
                for location in locations(body, instruction) {
                    let Some(symbol) = location.function_name.as_deref() else { continue };
                    let entry = is_meant.entry((&symbol.name, symbol.offset));
                    if *entry.or_insert_with(|| is_spelt(&self.inlined_name(symbol), name))
                        && calls.insert(location.inlined_at)
                    {
                        indices.push(index);
                    }
                }
            }
            found.extend(
                indices
                    .into_iter()
                    .filter(|&index| index < body.instructions.len())
                    .map(|index| Position { function, index }),
            );
        }
        found
    }
}

fn instruction_of(target: &LabelTarget) -> Option<usize> {
    if let LabelTarget::Instruction(index) = *target { Some(index) } else { None }
}
