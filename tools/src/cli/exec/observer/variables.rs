//! The variables that `--watch` may name. One may be in a module still to come, so `exec` says at the end if it was
//! in none.

use std::collections::BTreeMap;

use crate::cli::args::RunOptions;
use crate::cli::exec::process::Process;
use crate::cli::exec::records::Seen;
use crate::cli::{analyzers, filters};
use crate::trace::KernelCode;
use crate::trace::analyzers::Analyzer;

/// Those of the modules that have run, with the greatest size for each name.
#[derive(Default)]
pub(super) struct Variables(BTreeMap<String, u64>);

impl Variables {
    /// Adds those of a kernel's module, and gives whether any is new.
    pub(super) fn learn(&mut self, process: &Process, code: &KernelCode) -> bool {
        let (ptx, known) = (process.module_with(code), self.0.len());
        for variable in ptx.iter().flat_map(analyzers::variables) {
            let (name, size) = (&variable.name, filters::greatest_size(variable));
            if self.0.get(name).is_none_or(|&greatest| greatest < size) {
                self.0.insert(name.clone(), size);
                process.append(&Seen::Variable { name: name.clone(), size });
            }
        }
        self.0.len() > known
    }

    /// The analyzers that the options ask for, watching what is known by now.
    pub(super) fn analyzers(&self, options: &RunOptions) -> Vec<Box<dyn Analyzer>> {
        let (choices, names) = (analyzers::choices(options, &[]), || self.0.keys().map(String::as_str));
        let find = |watchpoint: &_| Ok(analyzers::find(watchpoint, names(), None).unwrap_or_default());
        // `exec` has refused any options that give no settings.
        let settings = options.analyzers.settings(choices, find);
        settings.map(|settings| options.analyzers.create(choices, &settings)).unwrap_or_default()
    }
}
