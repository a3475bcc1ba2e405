//! What the command's processes tell `exec`.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::spool::Record;
use crate::Report;
use crate::cli::filters::Extent;
use crate::html::Panel;
use crate::trace::analyzers::CoveragePart;

macro_rules! tags {
    ($($record:ty = $tag:literal),* $(,)?) => {
        $(impl Record for $record {
            const TAG: &str = $tag;
        })*
    };
}

tags! {
    LaunchEntry = "launch", Tally = "tally", Failure = "failure", Found = "found", Covered = "covered", Seen = "seen",
    Said = "said", Captured = "captured", Output = "output", crate::timeline::Entry = "activity",
}

/// A launch as the report has it.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct LaunchEntry(pub(super) Box<RawValue>);

/// A launch that analyzers watched.
#[derive(Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) kernel: String,
    pub(super) time: Duration,
    pub(super) rank: Rank,
    /// Present if it outranks the process's earlier launches of that kernel.
    pub(super) example: Option<Example>,
}

/// Which launch speaks for its kernel: one that failed, or else the largest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Rank {
    pub(super) failed: bool,
    pub(super) warp_instructions: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Example {
    pub(super) shape: String,
    /// The analyzers' lines.
    pub(super) text: String,
    pub(super) panel: Option<Panel>,
}

/// An error or a finding, for a terminal and for the report.
#[derive(Serialize, Deserialize)]
pub(super) struct Told {
    pub(super) styled: String,
    pub(super) entry: serde_json::Value,
    /// The least exit status that it calls for.
    pub(super) status: u8,
}

impl Told {
    /// `add` adds the one entry to a report.
    pub(super) fn new(styled: String, status: u8, add: impl FnOnce(&mut Report)) -> Self {
        let mut report = Report::default();
        add(&mut report);
        let entry = report.findings_and_notes().into_iter().flatten().next();
        Self {
            styled,
            status,
            entry: serde_json::to_value(entry).expect("the report's keys are all strings"),
        }
    }
}

/// A fault, or an error of our own. The process has written it to its standard error.
#[derive(Serialize, Deserialize)]
pub(super) struct Failure {
    pub(super) told: Told,
    pub(super) is_fault: bool,
    /// Whether that is the standard error of `exec` too.
    pub(super) was_seen: bool,
}

/// What tells a checker's findings apart.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Group {
    pub(super) is_suppressed: bool,
    pub(super) lines: [Vec<(String, u32)>; 2],
    pub(super) kind: String,
}

/// A checker's finding has happened, or happened again.
#[derive(Serialize, Deserialize)]
pub(super) struct Found {
    pub(super) group: Group,
    pub(super) more: u64,
    /// Present the first time, unless it is suppressed.
    pub(super) told: Option<Told>,
}

/// The coverage of a launch, or the lines of a module.
#[derive(Serialize, Deserialize)]
pub(super) struct Covered(pub(super) Vec<CoveragePart>);

/// Something that an option may have meant. Names are mangled.
#[derive(Serialize, Deserialize)]
pub(super) enum Seen {
    Kernel(String),
    Variable { name: String, size: u64 },
    Traced(Extent),
}

/// A launch has been saved.
#[derive(Serialize, Deserialize)]
pub(super) struct Captured {
    pub(super) kernel: String,
    pub(super) folder: String,
    /// Why it may not replay.
    pub(super) obstacles: Vec<String>,
}

/// A plugin's last words.
#[derive(Serialize, Deserialize)]
pub(super) struct Said(pub(super) String);

/// The progress of what a process completes only as it exits.
#[derive(Serialize, Deserialize)]
pub(super) enum Output {
    Trace { path: OsString, needs_end: bool },
    Plugins,
    Finished,
}
