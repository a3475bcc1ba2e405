//! Runs a process's launches with the instruments attached, and records what they saw after each.

mod findings;
mod measurements;
mod variables;

use std::time::Instant;

use super::capture::{self, Capture};
use super::choice::Choice;
use super::debug::Debugging;
use super::process::Process;
use super::records::{LaunchEntry, Output, Said, Seen};
use super::{spool, traces};
use crate::cli::filters::Extent;
use crate::cli::instruments::Instruments;
use crate::cli::trace_file::TraceFile;
use crate::cli::{plugins, ranges};
use crate::emulator::{self, Device, FaultKind, GridTree, Kernel, Launch};
use crate::fault::explain;
use crate::{Error, Launched, report};
use findings::Findings;
use measurements::Tallies;
use variables::Variables;

pub(super) struct Observer {
    process: &'static Process,
    instruments: Instruments,
    /// Whether the trace and the plugins have been started, which waits for a launch that they are to watch.
    has_started: bool,
    choice: Choice,
    variables: Variables,
    traced: Extent,
    tallies: Tallies,
    findings: Findings,
    in_ranges: ranges::Tally,
    /// The launch that waits for its results.
    capture: Option<Capture>,
    debugging: Option<Debugging>,
}

impl Observer {
    pub(super) fn new(process: &'static Process) -> Self {
        let spool = std::env::var_os(spool::VARIABLE).filter(|_| process.args.debug);
        let (options, variables) = (&process.args.options, Variables::default());
        let mut instruments = Instruments::new(options);
        instruments.analyzers = variables.analyzers(options);
        Self {
            process,
            instruments,
            has_started: false,
            choice: Choice::default(),
            variables,
            traced: Extent::default(),
            tallies: Tallies::default(),
            findings: Findings::default(),
            in_ranges: ranges::Tally::default(),
            capture: None,
            debugging: spool.map(|spool| Debugging::new(spool.as_ref(), &options.suppress)),
        }
    }

    /// Runs a launch and its descendants, until one fails.
    pub(super) fn launch(&mut self, device: &mut Device, tree: &mut GridTree) -> Result<(), emulator::Error> {
        while let Some(grid) = tree.upcoming() {
            let (kernel, launch) = (grid.kernel().clone(), grid.launch().clone());
            let is_child = grid.lineage().parent.is_some();
            let is_chosen = self.choice.takes(self.process, &kernel, &launch);
            if is_chosen {
                self.prepare_instruments(&kernel);
                self.record_extent(&kernel, &launch);
            }
            let is_captured = is_chosen && self.begin_capture(device, &kernel, &launch);
            self.run_next(device, tree, &kernel, &launch, is_chosen).inspect_err(|_| self.capture = None)?;
            if is_captured && is_child {
                // What a child's own children do can't be told from what its siblings do.
                self.capture.take_if(|_| capture::may_have_children(kernel.code()));
                self.end_capture(device);
            }
        }
        self.end_capture(device);
        Ok(())
    }

    /// A launch isn't captured if its ancestor is being.
    fn begin_capture(&mut self, device: &Device, kernel: &Kernel, launch: &Launch) -> bool {
        if self.capture.is_some() {
            return false;
        }
        let begun = Capture::begin(self.process, device, kernel, launch);
        self.capture = begun.inspect_err(|error| self.process.fail(error)).unwrap_or_default();
        self.capture.is_some()
    }

    fn end_capture(&mut self, device: &Device) {
        if let Some(Err(error)) = self.capture.take().map(|capture| capture.expect_results(device)) {
            self.process.fail(&error);
        }
    }

    fn run_next(
        &mut self,
        device: &mut Device,
        tree: &mut GridTree,
        kernel: &Kernel,
        launch: &Launch,
        is_chosen: bool,
    ) -> Result<(), emulator::Error> {
        self.pass_records();
        let start = Instant::now();
        let ptx = self.debugging.as_ref().and_then(|_| self.process.module_with(kernel.code()));
        let mut generators = self.instruments.generators(is_chosen);
        let outcome = match self.debugging.as_mut().filter(|_| is_chosen) {
            Some(debugging) => debugging.run_next((device, tree), ptx, generators),
            None => device.run_next(tree, &mut generators),
        };
        let Some(outcome) = outcome else { return Ok(()) };
        let mut launched = Launched::new(kernel, launch, &outcome, start.elapsed());
        if !outcome.printed.is_empty() {
            self.process.print(&outcome.printed);
            self.capture.iter_mut().for_each(|capture| capture.printed.extend(&outcome.printed));
        }
        launched.result =
            outcome.result.clone().map_err(|error| match self.process.module_with(kernel.code()) {
                Some(ptx) => explain(error, &ptx),
                None => Error::new(error.to_string()),
            });
        if self.process.takes_records() {
            launched.record().into_iter().for_each(|record| self.process.note(record));
            self.pass_records();
        }
        self.record_results(&launched, is_chosen);
        self.record_failures(&launched);
        outcome.result
    }

    /// Until the plugins have been started, the records wait.
    fn pass_records(&mut self) {
        if self.has_started && !self.process.args.options.plugins.is_empty() {
            self.instruments.tell_plugins(&self.process.activity.take_waiting());
        }
    }

    fn prepare_instruments(&mut self, kernel: &Kernel) {
        let (process, options) = (self.process, &self.process.args.options);
        if !std::mem::replace(&mut self.has_started, true) {
            self.instruments.trace =
                traces::start(process).inspect_err(|error| process.fail(error)).unwrap_or_default();
            self.start_plugins();
        }
        if !options.analyzers.watch.is_empty() && self.variables.learn(process, kernel.code()) {
            self.instruments.analyzers = self.variables.analyzers(options);
        }
    }

    /// So that `exec` can tell of a trace filter that no launch matched.
    fn record_extent(&mut self, kernel: &Kernel, launch: &Launch) {
        let (Some(trace), before) = (&self.instruments.trace, self.traced) else { return };
        self.traced.add(trace.selection(), &kernel.function().name, launch.grid, launch.block);
        if self.traced != before {
            self.process.append(&Seen::Traced(self.traced));
        }
    }

    fn start_plugins(&mut self) {
        let process @ Process { args, folder, options, .. } = self.process;
        let loaded = plugins::load(&args.options.plugins, folder, &options.progress);
        self.instruments.plugins = loaded.inspect_err(|error| process.fail(error)).unwrap_or_default();
        if !self.instruments.plugins.is_empty() {
            process.append(&Output::Plugins);
        }
    }

    fn record_results(&mut self, launched: &Launched, is_chosen: bool) {
        let (process, is_reported) = (self.process, self.process.args.options.report.is_some());
        let (rules, mut analyses) = (&process.args.options.suppress, None);
        if is_chosen && launched.began() {
            analyses =
                (is_reported || !launched.caller.ranges.is_empty()).then(|| self.instruments.analyses());
            self.tallies.record(process, &self.instruments, launched, analyses.as_deref());
            measurements::record_coverage(process, &self.instruments, launched);
            self.findings.record(process, self.instruments.findings(false, rules));
        }
        if process.activity.is_wanted {
            let analyses = analyses.as_deref().unwrap_or_default();
            let (_, findings) = self.instruments.findings(false, rules);
            self.in_ranges.measure(launched, analyses, &findings).inspect(|entry| process.append(entry));
        }
        if is_reported && launched.began() {
            process.append(&LaunchEntry(report::launch_json(launched, &analyses.unwrap_or_default())));
        }
    }

    /// An instrument that fails interrupts the launch, and is then the real cause.
    fn record_failures(&mut self, launched: &Launched) {
        let has_lost_plugin = self.drop_failed_plugins();
        match &launched.result {
            Err(error) if error.fault().is_none_or(|fault| fault.kind != FaultKind::Interrupted) => {
                self.process.blame(error)
            }
            Err(_) if !has_lost_plugin => self.finish_trace(),
            _ => {}
        }
    }

    /// Tells of each, and gives whether there were any.
    fn drop_failed_plugins(&mut self) -> bool {
        let (plugins, process) = (&mut self.instruments.plugins, self.process);
        let before = plugins.len();
        plugins.retain(|plugin| plugin.check().inspect_err(|error| process.fail(error)).is_ok());
        plugins.len() < before
    }

    fn finish_trace(&mut self) {
        if let Some(Err(error)) = self.instruments.trace.take().map(TraceFile::finish) {
            self.process.fail(&error);
        }
    }

    /// The process is exiting.
    pub(super) fn finish(&mut self) {
        if self.process.activity.has_waiting() && !std::mem::replace(&mut self.has_started, true) {
            self.start_plugins();
        }
        self.pass_records();
        self.drop_failed_plugins();
        let rules = &self.process.args.options.suppress;
        self.findings.record(self.process, self.instruments.findings(true, rules));
        self.finish_trace();
        for said in self.instruments.finish_plugins() {
            said.map_or_else(|error| self.process.fail(&error), |text| self.process.append(&Said(text)));
        }
        self.process.append(&Output::Finished);
    }
}
