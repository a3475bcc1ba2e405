//! An entry of the report's `findings` or `notes`.

use serde::Serialize;

use crate::emulator::Fault;
use crate::timeline::Found;
use crate::trace::{CodePlace, checkers};
use crate::{Error, ErrorKind};

#[derive(Debug, Serialize)]
pub(super) struct FindingEntry {
    kind: &'static str,
    message: String,
    ptx_lines: Vec<u32>,
    source_lines: Vec<u32>,
    #[serde(flatten)]
    culprit: Option<Culprit>,
    #[serde(flatten)]
    evidence: Option<Evidence>,
}

/// What only a checker's finding has.
#[derive(Debug, Serialize)]
struct Evidence {
    count: u64,
    advice: Option<String>,
    involved: Vec<InvolvedEntry>,
}

#[derive(Debug, Serialize)]
struct InvolvedEntry {
    role: String,
    #[serde(flatten)]
    culprit: Culprit,
    stack: Vec<FrameEntry>,
}

#[derive(Debug, Serialize)]
struct FrameEntry {
    function: String,
    instruction: String,
    ptx_line: u32,
    source: Vec<(String, u32)>,
}

#[derive(Debug, Serialize)]
struct Culprit {
    kernel: String,
    block: [u32; 3],
    thread: [u32; 3],
}

impl FindingEntry {
    pub(super) fn of_error(error: &Error) -> Self {
        let kind = if error.kind() == ErrorKind::Expectation { "expectation" } else { "input" };
        error.fault().map_or_else(|| Self::new(kind, error.message(), []), Self::of_fault)
    }

    fn of_fault(fault: &Fault) -> Self {
        let places = fault.stack.iter().chain(fault.waiting.iter().map(|waiting| &waiting.place));
        let culprit =
            Culprit { kernel: fault.kernel.clone(), block: fault.block.into(), thread: fault.thread.into() };
        Self { culprit: Some(culprit), ..Self::new(fault.kind.name(), &fault.message, places) }
    }

    pub(super) fn of_checker(found: &checkers::Finding) -> Self {
        let evidence = Evidence {
            count: found.count,
            advice: found.advice.clone(),
            involved: found.involved.iter().map(involved).collect(),
        };
        Self {
            culprit: found.involved.first().map(culprit),
            evidence: Some(evidence),
            ..Self::new(found.kind, &found.message, found.places())
        }
    }

    fn new<'a>(kind: &'static str, message: &str, places: impl IntoIterator<Item = &'a CodePlace>) -> Self {
        let places = Vec::from_iter(places);
        // A compiler gives line 0 to code that belongs to no line.
        let source_lines =
            places.iter().flat_map(|place| &place.source).map(|&(_, line)| line).filter(|&line| line != 0);
        Self {
            kind,
            message: message.to_owned(),
            ptx_lines: distinct(places.iter().map(|place| place.span.line)),
            source_lines: distinct(source_lines),
            culprit: None,
            evidence: None,
        }
    }

    /// As a range lists it.
    fn in_range(self, count: u64) -> Found {
        let Self { kind, message, ptx_lines, source_lines, culprit, .. } = self;
        let kernel = culprit.map(|culprit| culprit.kernel).unwrap_or_default();
        Found { kind: kind.to_owned(), message, kernel, ptx_lines, source_lines, count }
    }
}

impl Found {
    pub(crate) fn fault(fault: &Fault) -> Self {
        FindingEntry::of_fault(fault).in_range(1)
    }

    pub(crate) fn checked(found: &checkers::Finding, count: u64) -> Self {
        FindingEntry::of_checker(found).in_range(count)
    }
}

fn culprit(checkers::Involved { code, block, thread, .. }: &checkers::Involved) -> Culprit {
    Culprit { kernel: code.kernel().name.clone(), block: (*block).into(), thread: (*thread).into() }
}

fn involved(involved: &checkers::Involved) -> InvolvedEntry {
    let frame = |CodePlace { function, instruction, span, source, .. }| FrameEntry {
        function,
        instruction,
        ptx_line: span.line,
        source,
    };
    let stack = involved.stack.iter().cloned().map(frame).collect();
    InvolvedEntry { role: involved.role.clone(), culprit: culprit(involved), stack }
}

fn distinct(lines: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut seen = rustc_hash::FxHashSet::default();
    lines.filter(|&line| seen.insert(line)).collect()
}
