//! The emulator's errors and the checkers' findings, pointed at the PTX that they are about.

use crate::emulator::{self, CodePlace, Fault, FaultKind, Waiting};
use crate::source::Source;
use crate::trace::analyzers::Value;
use crate::trace::checkers::{Finding, Involved};
use crate::{Error, ErrorKind, Ptx, demangle};

/// More frames or groups of threads than this hide the message, as after endless recursion.
const MAX_NOTES: usize = 12;
/// The characters of a source line that are shown.
const MAX_QUOTED: usize = 160;

/// An error of the device, pointed at the PTX that it is about.
pub fn explain(error: emulator::Error, ptx: &Ptx) -> Error {
    match error {
        emulator::Error::Module { span, message, .. } => ptx.place(span).error(message),
        emulator::Error::Fault(fault) => explain_fault(*fault, ptx),
        other => Error::new(other.to_string()),
    }
}

fn explain_fault(fault: Fault, ptx: &Ptx) -> Error {
    let kind = if fault.kind == FaultKind::Unsupported { ErrorKind::Input } else { ErrorKind::Fault };
    let mut error = Error::new(format!("{}: {}", fault.kind.name(), fault.message)).of_kind(kind);
    if let Some(innermost) = fault.stack.first() {
        error = error.at(&ptx.place(innermost.span));
    }
    let kernel = demangle(&fault.kernel);
    error = error.note(format!("kernel {kernel}, block {}, thread {}", fault.block, fault.thread));

    let groups = fault.waiting.iter().map(|Waiting { block, threads, state, place, .. }| {
        format!("block {block}: {threads} {state}\n`{}`, {}", place.instruction, lines(place))
    });
    let notes: Vec<_> = frames(&fault.stack).chain(shortened(groups, "groups of threads")).collect();
    notes.into_iter().fold(error, Error::note).caused_by(fault)
}

/// It points into the one of `modules` that holds the first place.
pub(crate) fn explain_finding(finding: &Finding, modules: &[Ptx]) -> Error {
    let ptx = finding.involved.first().and_then(|first| modules.iter().find(|ptx| ptx.holds(&first.code)));
    let kind = if finding.is_note { ErrorKind::Note } else { ErrorKind::Finding };
    let mut error =
        Error::new(format!("{}: {}", finding.kind, demangle_quoted(&finding.message))).of_kind(kind);
    if let (Some(ptx), Some(innermost)) = (ptx, finding.places().next()) {
        error = error.at(&ptx.place(innermost.span));
    }
    for Involved { role, block, thread, stack, .. } in &finding.involved {
        let instruction = stack.first().map_or("", |place| &place.instruction);
        let heading = format!("{role}: block {block}, thread {thread}, `{instruction}`");
        let quoted = stack.first().zip(ptx).and_then(|(place, ptx)| source_line(place, ptx));
        error = error.note(frames(stack).chain(quoted).fold(heading, |text, line| text + "\n" + &line));
    }
    if finding.count > 1 {
        error = error.note(format!("{} times in all", Value::Count(finding.count)));
    }
    finding.advice.iter().fold(error, Error::help)
}

/// Messages have the names of variables in backquotes.
fn demangle_quoted(message: &str) -> String {
    message.split('`').map(demangle).collect::<Vec<_>>().join("`")
}

/// The text of the innermost line whose file is beside the PTX, or else of the outermost, where `.file` says.
fn source_line(place: &CodePlace, ptx: &Ptx) -> Option<String> {
    let folder = ptx.path().parent()?;
    let name = |path: &str| path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
    let beside = place.source.iter().map(|(path, line)| (folder.join(name(path)), *line));
    let named = place.source.last().map(|(path, line)| (folder.join(path), *line));
    let (path, line) = beside.chain(named).find(|(path, _)| path.is_file())?;
    let source = Source::read(&path).ok()?;
    let text: String =
        source.text.lines().nth(line.checked_sub(1)? as usize)?.trim().chars().take(MAX_QUOTED).collect();
    Some(format!("{line} | {}", text.replace('\t', " ")))
}

fn frames(stack: &[CodePlace]) -> impl Iterator<Item = String> {
    let frames = stack.iter().enumerate().map(|(depth, place)| {
        let verb = if depth == 0 { "in" } else { "called from" };
        format!("{verb} {}, {}", demangle(&place.function), lines(place))
    });
    shortened(frames, "calls")
}

fn shortened(notes: impl ExactSizeIterator<Item = String>, what: &str) -> impl Iterator<Item = String> {
    let left_out = notes.len().saturating_sub(MAX_NOTES);
    notes.take(MAX_NOTES).chain((left_out > 0).then(|| format!("and {left_out} more {what}")))
}

fn lines(place: &CodePlace) -> String {
    let source = place.source.iter().enumerate().map(|(depth, (path, line))| {
        format!(", {}{path}:{line}", if depth == 0 { "" } else { "inlined at " })
    });
    format!("PTX line {}{}", place.span.line, source.collect::<String>())
}
