//! All that the options attach to a launch, for every command that launches.

use std::any::Any;

use crate::trace::TraceGenerator;
use crate::trace::activity::Record;
use crate::trace::analyzers::{Analysis, Analyzer, Blocks};
use crate::trace::checkers::{Checker, Finding, Suppression};
use crate::{HtmlReport, LoadedPlugin, Result};

use super::args::RunOptions;
use super::checkers;
use super::trace_file::TraceFile;

pub(super) struct Instruments {
    pub(super) analyzers: Vec<Box<dyn Analyzer>>,
    pub(super) checkers: Vec<Box<dyn Checker>>,
    pub(super) trace: Option<TraceFile>,
    pub(super) plugins: Vec<LoadedPlugin>,
    pub(super) page: Option<HtmlReport>,
    /// Whether any launch was left out.
    has_gaps: bool,
}

impl Instruments {
    /// Those that need nothing but the options: the checkers and the page.
    pub(super) fn new(options: &RunOptions) -> Self {
        Self {
            analyzers: Vec::new(),
            checkers: checkers::create(&options.check),
            trace: None,
            plugins: Vec::new(),
            page: options.html.as_ref().map(|_| HtmlReport::default()),
            has_gaps: false,
        }
    }

    /// What watches the next launch. If that is left out, it is only what keeps the checkers right about later ones.
    pub(super) fn generators(&mut self, is_chosen: bool) -> Vec<&mut dyn TraceGenerator> {
        if !is_chosen {
            self.has_gaps = true;
            return self.checkers.iter_mut().filter_map(|checker| checker.stand_in()).collect();
        }
        let analyzing = self.analyzers.iter_mut().map(|analyzer| &mut **analyzer as &mut dyn TraceGenerator);
        let checking = self.checkers.iter_mut().map(|checker| &mut **checker as &mut dyn TraceGenerator);
        let mut generators: Vec<_> = analyzing.chain(checking).collect();
        generators.extend(self.trace.as_mut().map(TraceFile::generator));
        generators.extend(self.plugins.iter_mut().map(|plugin| plugin as &mut dyn TraceGenerator));
        generators.extend(self.page.as_mut().map(HtmlReport::generator));
        generators
    }

    /// Of them all, only plugins take records.
    pub(super) fn tell_plugins(&mut self, records: &[Record]) {
        for plugin in &mut self.plugins {
            records.iter().for_each(|record| plugin.record(record));
        }
    }

    /// Of the last launch that they watched.
    pub(super) fn analyses(&self) -> Vec<Analysis> {
        self.analyzers.iter().map(|analyzer| analyzer.analysis()).collect()
    }

    /// The analyzer that coverage comes from.
    pub(super) fn blocks(&self) -> Option<&Blocks> {
        self.analyzers.iter().find_map(|analyzer| (&**analyzer as &dyn Any).downcast_ref())
    }

    /// The findings so far: those that `rules` pick, and the others. Notes are left out unless the checkers have seen
    /// a whole run, since what they miss may have come in the rest.
    pub(super) fn findings(&self, finished: bool, rules: &[Suppression]) -> (Vec<Finding>, Vec<Finding>) {
        let found = self.checkers.iter().flat_map(|checker| checker.findings());
        found
            .filter(|finding| finished && !self.has_gaps || !finding.is_note)
            .partition(|finding| rules.iter().any(|rule| rule.matches(finding)))
    }

    /// The lines that each has to say. One that has failed already has been reported as the cause of a launch's end.
    pub(super) fn finish_plugins(&mut self) -> Vec<Result<String>> {
        let working = std::mem::take(&mut self.plugins).into_iter().filter(|plugin| plugin.check().is_ok());
        let said =
            working.map(LoadedPlugin::finish).filter(|text| !text.as_ref().is_ok_and(String::is_empty));
        said.map(|text| Ok(format!("{}\n", text?.trim_end_matches('\n')))).collect()
    }
}
