//! Runs a process's launches with the instruments attached, and records what they saw after each.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::capture::{self, Capture};
use super::debug::Debugging;
use super::process::Process;
use super::records::{Covered, Example, Found, Group, LaunchEntry, Output, Rank, Said, Seen, Tally, Told};
use super::{choice, spool, traces};
use crate::cli::instruments::Instruments;
use crate::cli::trace_file::TraceFile;
use crate::cli::{analyzers, console, plugins, ranges, summary};
use crate::emulator::{self, Device, FaultKind, GridTree, Kernel, Launch};
use crate::fault::{explain, explain_finding};
use crate::trace::KernelCode;
use crate::trace::analyzers::{Analysis, Coverage};
use crate::trace::checkers::Finding;
use crate::{Error, Launched, Ptx, report};

pub(super) struct Observer {
    process: &'static Process,
    instruments: Instruments,
    /// Whether the trace and the plugins have been started, which waits for a launch that they are to watch.
    has_started: bool,
    /// By mangled name.
    kernels: FxHashMap<String, Known>,
    /// The variables of the modules that have run, if `--watch` may name one.
    variables: BTreeSet<String>,
    /// How often each finding had happened when it was last recorded.
    counts: BTreeMap<Group, u64>,
    /// The launch that waits for its results.
    capture: Option<Capture>,
    in_ranges: ranges::Tally,
    debugging: Option<Debugging>,
}

struct Known {
    is_chosen: bool,
    /// Of the launch that speaks for it.
    best: Option<Rank>,
}

impl Observer {
    pub(super) fn new(process: &'static Process) -> Self {
        let spool = std::env::var_os(spool::VARIABLE).filter(|_| process.args.debug);
        let mut observer = Self {
            process,
            instruments: Instruments::new(&process.args.options),
            has_started: false,
            kernels: FxHashMap::default(),
            variables: BTreeSet::new(),
            counts: BTreeMap::new(),
            capture: None,
            in_ranges: ranges::Tally::default(),
            debugging: spool.map(|spool| Debugging::new(spool.as_ref(), &process.args.options.suppress)),
        };
        observer.create_analyzers();
        observer
    }

    /// Runs a launch and its descendants, until one fails.
    pub(super) fn launch(&mut self, device: &mut Device, tree: &mut GridTree) -> Result<(), emulator::Error> {
        while let Some(grid) = tree.upcoming() {
            let (kernel, launch) = (grid.kernel().clone(), grid.launch().clone());
            let (is_chosen, is_child) = (self.prepare(&kernel, &launch), grid.lineage().parent.is_some());
            let is_captured = is_chosen && self.begin_capture(device, &kernel, &launch);
            self.run_next(device, tree, &kernel, &launch, is_chosen).inspect_err(|_| self.capture = None)?;
            // What a child's own children do can't be told from what its siblings do.
            if is_captured && is_child {
                self.end_capture(device, !capture::may_have_children(kernel.code()));
            }
        }
        self.end_capture(device, true);
        Ok(())
    }

    /// A launch isn't captured if its ancestor is being.
    fn begin_capture(&mut self, device: &Device, kernel: &Kernel, launch: &Launch) -> bool {
        if self.process.args.capture.is_none() || self.capture.is_some() {
            return false;
        }
        let begun =
            self.module(kernel.code()).map(|ptx| Capture::begin(self.process, device, &ptx, kernel, launch));
        self.capture = begun.and_then(|begun| begun.inspect_err(|error| self.process.fail(error)).ok()?);
        self.capture.is_some()
    }

    fn end_capture(&mut self, device: &Device, has_results: bool) {
        if let Some(Err(error)) =
            self.capture.take().filter(|_| has_results).map(|it| it.expect_results(device))
        {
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
        let ptx = self.debugging.as_ref().and_then(|_| self.module(kernel.code()));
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
        launched.result = outcome.result.clone().map_err(|error| match self.module(kernel.code()) {
            Some(ptx) => explain(error, &ptx),
            None => Error::new(error.to_string()),
        });
        if self.process.takes_records() {
            launched.record().into_iter().for_each(|record| self.process.note(record));
            self.pass_records();
        }
        self.conclude(&launched, is_chosen);
        outcome.result
    }

    /// Until the plugins have been started, the records wait.
    fn pass_records(&mut self) {
        if self.has_started && !self.process.args.options.plugins.is_empty() {
            self.instruments.tell_plugins(&self.process.activity.take_waiting());
        }
    }

    fn module(&self, code: &KernelCode) -> Option<Ptx> {
        self.process.modules.lock().iter().rfind(|ptx| ptx.holds(code)).cloned()
    }

    /// Gives whether the instruments are to watch the launch, and has them ready if so.
    fn prepare(&mut self, kernel: &Kernel, launch: &Launch) -> bool {
        let (name, args) = (&kernel.function().name, &self.process.args);
        let is_chosen = self.kernels.get(name).map(|known| known.is_chosen).unwrap_or_else(|| {
            let is_chosen =
                args.kernels.is_empty() || args.kernels.iter().any(|pattern| choice::fits(pattern, name));
            self.process.append(&Seen::Kernel(name.clone()));
            self.kernels.insert(name.clone(), Known { is_chosen, best: None });
            is_chosen
        });
        let open = launch.caller.ranges.iter().map(|range| (range.domain.as_deref(), &*range.message));
        let is_chosen = is_chosen && ranges::is_included(&args.options.nvtx_include, open);
        if is_chosen && !std::mem::replace(&mut self.has_started, true) {
            self.start_outputs();
        }
        if is_chosen && !args.options.analyzers.watch.is_empty() {
            self.learn_variables(kernel.code());
        }
        is_chosen
    }

    fn start_outputs(&mut self) {
        self.instruments.trace =
            traces::start(self.process).inspect_err(|error| self.process.fail(error)).ok().flatten();
        self.start_plugins();
    }

    fn start_plugins(&mut self) {
        let process @ Process { args, folder, options, .. } = self.process;
        let loaded = plugins::load(&args.options.plugins, folder, &options.progress);
        self.instruments.plugins = loaded.inspect_err(|error| process.fail(error)).unwrap_or_default();
        if !self.instruments.plugins.is_empty() {
            process.append(&Output::Plugins);
        }
    }

    fn learn_variables(&mut self, code: &KernelCode) {
        let (ptx, known) = (self.module(code), self.variables.len());
        for name in ptx.iter().flat_map(analyzers::variables) {
            if self.variables.insert(name.to_owned()) {
                self.process.append(&Seen::Variable(name.to_owned()));
            }
        }
        if self.variables.len() > known {
            self.create_analyzers();
        }
    }

    /// A variable to watch may be in a module still to come, so `exec` says at the end if it was in none.
    fn create_analyzers(&mut self) {
        let options = &self.process.args.options;
        let (choices, variables) =
            (analyzers::choices(options, &[]), || self.variables.iter().map(String::as_str));
        let find = |watchpoint: &_| Ok(analyzers::find(watchpoint, variables(), None).unwrap_or_default());
        if let Ok(settings) = options.analyzers.settings(choices, find) {
            self.instruments.analyzers = options.analyzers.create(choices, &settings);
        }
    }

    fn conclude(&mut self, launched: &Launched, is_chosen: bool) {
        let (process, is_reported) = (self.process, self.process.args.options.report.is_some());
        let mut analyses = None;
        if is_chosen && launched.began() {
            analyses =
                (is_reported || !launched.caller.ranges.is_empty()).then(|| self.instruments.analyses());
            self.tally(launched, analyses.as_deref());
            self.record_coverage(launched);
            self.record_findings(false);
        }
        if process.activity.is_wanted {
            let (analyses, rules) = (analyses.as_deref().unwrap_or_default(), &process.args.options.suppress);
            let (_, findings) = self.instruments.findings(false, rules);
            self.in_ranges.measure(launched, analyses, &findings).inspect(|entry| process.append(entry));
        }
        if is_reported && launched.began() {
            process.append(&LaunchEntry(report::launch_json(launched, &analyses.unwrap_or_default())));
        }
        // An instrument that fails interrupts the launch, and is then the real cause.
        let broken = self.instruments.plugins.extract_if(.., |plugin| plugin.check().is_err());
        let has_broken =
            broken.filter_map(|plugin| plugin.check().err()).inspect(|it| process.fail(it)).count() > 0;
        match &launched.result {
            Err(error) if error.fault().is_none_or(|fault| fault.kind != FaultKind::Interrupted) => {
                process.blame(error)
            }
            Err(_) if !has_broken => self.finish_trace(),
            _ => {}
        }
    }

    /// `analyses` are the launch's, if they have been worked out already.
    fn tally(&mut self, launched: &Launched, analyses: Option<&[Analysis]>) {
        let Instruments { analyzers, page, .. } = &self.instruments;
        if analyzers.is_empty() && page.is_none() {
            return;
        }
        let kernel = launched.code.kernel().name.clone();
        let rank = Rank { failed: launched.result.is_err(), warp_instructions: launched.warp_instructions };
        let outranked = self.kernels.get_mut(&kernel).filter(|known| known.best < Some(rank));
        let example = outranked.map(|known| known.best = Some(rank)).map(|()| {
            let analyses = analyses.map_or_else(|| self.instruments.analyses(), <[_]>::to_vec);
            Example {
                shape: format!(
                    "grid {}, block {}",
                    summary::sizes(launched.grid),
                    summary::sizes(launched.block)
                ),
                text: summary::analysed(&analyses),
                panel: page.as_ref().map(|page| page.draw(&self.process.modules.lock(), launched, &analyses)),
            }
        });
        self.process.append(&Tally { kernel, time: launched.time, rank, example });
    }

    fn record_coverage(&self, launched: &Launched) {
        if self.process.args.options.analyzers.lcov.is_some()
            && let Some((blocks, ptx)) = self.instruments.blocks().zip(self.module(&launched.code))
        {
            let mut coverage = Coverage::default();
            coverage.add_launch(blocks, &ptx.path().to_string_lossy());
            self.process.append(&Covered(coverage.into_parts()));
        }
    }

    /// Records what is new since the last time.
    fn record_findings(&mut self, finished: bool) {
        let (suppressed, shown) = self.instruments.findings(finished, &self.process.args.options.suppress);
        let mut groups = BTreeMap::<Group, Finding>::new();
        for (is_suppressed, finding) in
            suppressed.into_iter().map(|it| (true, it)).chain(shown.into_iter().map(|it| (false, it)))
        {
            let group = groups.entry((is_suppressed, finding.lines(), finding.kind.to_owned()));
            group.and_modify(|first| first.count += finding.count).or_insert(finding);
        }
        for (group, mut finding) in groups {
            let before = self.counts.insert(group.clone(), finding.count);
            let more = finding.count.saturating_sub(before.unwrap_or(0));
            // `exec` gives the count, once it has every process's.
            finding.count = 1;
            let told = (before.is_none() && !group.0).then(|| {
                let error = explain_finding(&finding, &self.process.modules.lock());
                Told::new(error.styled(), console::status_of(&error), |report| report.add_finding(&finding))
            });
            if more > 0 {
                self.process.append(&Found { group, more, told });
            }
        }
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
        self.instruments
            .plugins
            .iter()
            .filter_map(|it| it.check().err())
            .for_each(|it| self.process.fail(&it));
        self.record_findings(true);
        self.finish_trace();
        for said in self.instruments.finish_plugins() {
            said.map_or_else(|error| self.process.fail(&error), |text| self.process.append(&Said(text)));
        }
        self.process.append(&Output::Finished);
    }
}
