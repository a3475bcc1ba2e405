//! The JSON report.

mod diff;
mod finding;
mod launch;

use std::path::Path;

pub use diff::diff;
use finding::FindingEntry;
pub(crate) use launch::Figure;
use launch::LaunchEntry;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::timeline::Listing as Activity;
use crate::trace::analyzers::Analysis;
use crate::trace::checkers::Finding;
use crate::{AtomicFile, Error, Launched, Result, Timeline};

pub(crate) const FORMAT: u32 = 1;

/// What a run did and what went wrong, for programs to read. `docs/command-line.md` lists its keys.
#[derive(Debug, Serialize)]
pub struct Report {
    format: u32,
    launches: Vec<LaunchEntry>,
    findings: Vec<FindingEntry>,
    notes: Vec<FindingEntry>,
    #[serde(flatten)]
    activity: Activity,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            format: FORMAT,
            launches: Vec::new(),
            findings: Vec::new(),
            notes: Vec::new(),
            activity: Activity::default(),
        }
    }
}

impl Report {
    /// Adds a launch, with what the analyzers found in it.
    pub fn add_launch(&mut self, launched: &Launched, analyses: &[Analysis]) {
        self.launches.push(LaunchEntry::new(launched, analyses));
    }

    /// Takes its `annotations` and `names` from the records that a timeline has gathered.
    pub fn set_activity(&mut self, timeline: &Timeline) {
        self.activity = Activity::new(timeline);
    }

    /// Adds a fault, a failed expectation or unusable input as a finding.
    pub fn add_error(&mut self, error: &Error) {
        self.findings.push(FindingEntry::of_error(error));
    }

    /// Adds what a checker found, as a finding or a note.
    pub fn add_finding(&mut self, found: &Finding) {
        let list = if found.is_note { &mut self.notes } else { &mut self.findings };
        list.push(FindingEntry::of_checker(found));
    }

    pub(crate) fn findings_and_notes(&self) -> [&[impl Serialize]; 2] {
        [&self.findings, &self.notes]
    }

    /// Writes it as JSON.
    ///
    /// # Errors
    /// If the file can't be written. Whatever was there before stays.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let json = serde_json::to_vec_pretty(self).map_err(|error| Error::new(error.to_string()))?;
        AtomicFile::create(path)?.finish_with(&[&json, b"\n"])
    }
}

/// A launch as a report has it, for one that is put together elsewhere.
pub(crate) fn launch_json(launched: &Launched, analyses: &[Analysis]) -> Box<RawValue> {
    let entry = LaunchEntry::new(launched, analyses);
    serde_json::value::to_raw_value(&entry).expect("the report's keys are all strings")
}
