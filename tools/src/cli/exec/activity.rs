//! Where a process's activity records go: to `exec`, as far as it needs them, and to the process's plugins.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::per_process::PerProcess;
use super::process::Process;
use crate::cli::analyzers;
use crate::cli::args::RunOptions;
use crate::timeline::Entry;
use crate::trace::activity::{Operation, Record, Work};
use crate::trace::analyzers::Settings;

const MAX_COMMAND_CHARS: usize = 100;

pub(super) struct Activity {
    /// Whether any output shows ranges.
    pub(super) is_wanted: bool,
    /// The id of the process that has told `exec` its command, which after a fork is not this one.
    introduced: AtomicU32,
    /// For the plugins, which a running launch keeps busy.
    waiting: PerProcess<Vec<Record>>,
}

impl Activity {
    pub(super) fn new(options: &RunOptions) -> Self {
        let is_wanted = is_measuring(options)
            || options.report.is_some()
            || options.timeline.is_some()
            || !options.nvtx_include.is_empty();
        Self { is_wanted, introduced: AtomicU32::new(0), waiting: PerProcess::default() }
    }

    pub(super) fn has_waiting(&self) -> bool {
        !self.waiting.lock().is_empty()
    }

    /// The records that the plugins have yet to see.
    pub(super) fn take_waiting(&self) -> Vec<Record> {
        std::mem::take(&mut *self.waiting.lock())
    }
}

/// Whether an analyzer or a checker runs.
pub(super) fn is_measuring(options: &RunOptions) -> bool {
    let analyzers = options.analyzers.create(analyzers::choices(options, &[]), &Settings::default());
    !analyzers.is_empty() || super::is_checking(options)
}

impl Process {
    /// Whether [`note`](Self::note) has a use for any record.
    pub(super) fn takes_records(&self) -> bool {
        self.activity.is_wanted || !self.args.options.plugins.is_empty()
    }

    pub(super) fn note(&self, record: Record) {
        let options = &self.args.options;
        let is_needed = match &record {
            _ if options.timeline.is_some() => true,
            Record::Work(Work { operation: Operation::Launch(_), caller, .. }) => !caller.ranges.is_empty(),
            Record::Work(_) => false,
            _ => true,
        };
        if let Some(entry) = (is_needed && self.activity.is_wanted).then(|| Entry::new(&record)).flatten() {
            let process = record.process();
            if self.activity.introduced.swap(process, Relaxed) != process {
                self.append(&Entry::Process { process, command: command() });
            }
            self.append(&entry);
        }
        if !options.plugins.is_empty() {
            self.activity.waiting.lock().push(record);
        }
    }
}

fn command() -> String {
    let words: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    words.join(" ").chars().take(MAX_COMMAND_CHARS).collect()
}
