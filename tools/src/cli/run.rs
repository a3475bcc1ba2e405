//! Running a launch file, with all that the options ask for around it.

use std::mem::ManuallyDrop;
use std::path::Path;
use std::time::Duration;

use crate::trace::TraceGenerator;
use crate::trace::analyzers::Analysis;
use crate::{
    AtomicFile, Error, ErrorKind, LaunchFile, Launched, LoadedPlugin, Report, Result, Run, Timeline,
};

use super::analyzers::{self, Choice, Lcov};
use super::args::RunOptions;
use super::checkers;
use super::console::Console;
use super::filters;
use super::instruments::Instruments;
use super::plugins;
use super::ranges;
use super::summary::{self, Totals};
use super::trace_file::TraceFile;
use super::watch::Watch;

/// What a command wants run.
pub(super) struct Job {
    pub(super) file: LaunchFile,
    /// Those to run if `--analyze` isn't given.
    pub(super) analyzers: &'static [Choice],
    /// Whether any part of the launch is our own guess.
    pub(super) guessed: bool,
    /// The limit if `--timeout` isn't given.
    pub(super) timeout: Option<Duration>,
}

impl From<LaunchFile> for Job {
    fn from(file: LaunchFile) -> Self {
        Self { file, analyzers: &[], guessed: false, timeout: None }
    }
}

/// Runs the job that `find` gives. The report is written whatever happens, even if there is no job.
pub(super) fn run(
    console: &mut Console,
    options: &RunOptions,
    find: impl FnOnce(&mut Console) -> Result<Job>,
) {
    if let Err(error) = try_outputs(options) {
        return console.fail(&error);
    }
    let job = find(console);
    let mut runner = Runner {
        console,
        options,
        report: Report::default(),
        instruments: Instruments::new(options),
        lcov: None,
        timeline: ranges::timeline(options),
        in_ranges: ranges::Tally::default(),
    };
    // The process ends next, and freeing a large module takes a fifth as long as parsing it.
    if let Err(error) = job.and_then(|job| runner.run(&ManuallyDrop::new(job))) {
        runner.fail(&error);
    }
    if let Some(Err(error)) = runner.lcov.take().map(Lcov::save) {
        runner.fail(&error);
    }
    if let Some(Err(error)) = options.timeline.as_ref().map(|path| runner.timeline.save(path)) {
        runner.fail(&error);
    }
    runner.report.set_activity(&runner.timeline);
    runner.instruments.page.iter_mut().for_each(|page| page.set_activity(&runner.timeline));
    let json = options.report.as_ref().map(|path| runner.report.save(path));
    let html = runner
        .instruments
        .page
        .zip(options.html.as_ref())
        .map(|(page, path)| page.save(&runner.report, path));
    json.into_iter().chain(html).filter_map(Result::err).for_each(|error| console.fail(&error));
}

/// So that a long run doesn't end in finding that its reports can't be written.
pub(super) fn try_outputs(options: &RunOptions) -> Result<()> {
    let mut new_files =
        options.report.iter().chain(&options.html).chain(&options.timeline).filter(|path| !path.exists());
    new_files.try_for_each(|path| AtomicFile::create(path).map(drop))
}

struct Runner<'a> {
    console: &'a mut Console,
    options: &'a RunOptions,
    report: Report,
    instruments: Instruments,
    lcov: Option<Lcov>,
    timeline: Timeline,
    in_ranges: ranges::Tally,
}

impl Runner<'_> {
    fn fail(&mut self, error: &Error) {
        self.console.fail(error);
        self.report.add_error(error);
    }

    fn say(&mut self, text: impl FnOnce() -> String) {
        if !self.options.quiet {
            self.console.print(&text());
        }
    }

    fn run(&mut self, job: &Job) -> Result<()> {
        let (options, mut device) = (self.options, self.options.device());
        device.timeout = device.timeout.or(job.timeout);
        if !options.update_expect {
            job.file.check_expected_files()?;
        }
        let mut run = Run::new(&job.file, device.clone())?;
        self.instruments.plugins = plugins::load(&options.plugins, Path::new(""), &device.progress)?;
        let (modules, choices) = (job.file.modules(), analyzers::choices(options, job.analyzers));
        let variables = || modules.iter().flat_map(analyzers::variables);
        let settings = options.analyzers.settings(choices, |watchpoint| {
            // Of several variables with one name, it is enough that one is large enough.
            let found = analyzers::find(watchpoint, variables(), Some(&run))?;
            let checked = found.iter().map(|it| filters::check_watchpoint(&job.file, it));
            checked.reduce(Result::or).unwrap_or(Ok(())).map(|()| found)
        })?;
        filters::check_selection(&job.file, &options.trace.selection(modules)?)?;
        self.instruments.analyzers = options.analyzers.create(choices, &settings);
        run.set_analyzer_settings(settings);
        self.lcov = options.analyzers.lcov.as_ref().map(|path| Lcov::create(path, modules)).transpose()?;
        if let Some(blocks) = &options.blocks {
            run.only_blocks(*blocks.0.start()..blocks.0.end().saturating_add(1))?;
        }
        let watch = Watch::start(
            &device.progress,
            job.file.launch_count(),
            !options.quiet && !options.trace.uses_stdout(),
        );
        self.instruments.trace = TraceFile::create(&options.trace, modules, &device.progress)?;

        let ran = self.launch_all(&job.file, &mut run, &watch);
        drop(watch);
        let by_range = ranges::summary(&self.timeline);
        self.say(|| by_range);
        if ran.is_ok() {
            ranges::unmatched(&options.nvtx_include, &self.timeline)
                .iter()
                .for_each(|it| self.console.fail(it));
        }
        self.show_findings(&run, ran.is_ok());
        self.finish_plugins();
        // A trace that can't be written stops the launch, and is then the real cause.
        if self.instruments.trace.take().map(TraceFile::finish).transpose()? == Some(false) {
            self.console.pipe_closed();
            return Ok(());
        }
        ran.map_err(|error| if job.guessed { blame_guess(error) } else { error })?;
        self.conclude(&job.file, &run)
    }

    fn launch_all(&mut self, file: &LaunchFile, run: &mut Run, watch: &Watch) -> Result<()> {
        let mut totals = Totals::default();
        loop {
            let Some(open) = run.upcoming_ranges() else { return Ok(()) };
            let is_chosen =
                ranges::is_included(&self.options.nvtx_include, open.iter().map(|it| (None, &**it)));
            let Some(launched) = run.next_launch(&mut self.instruments.generators(is_chosen)) else {
                return Ok(());
            };
            launched.records.iter().for_each(|record| self.timeline.record(record));
            if !is_chosen {
                self.instruments.tell_plugins(&launched.records);
            }
            // A plugin that fails stops the launch, and is then the real cause.
            self.instruments.plugins.iter().try_for_each(LoadedPlugin::check)?;
            totals.add(&launched);

            let (began, watched) = (launched.began(), launched.began() && is_chosen);
            if let Some((lcov, blocks)) =
                self.lcov.as_mut().zip(self.instruments.blocks()).filter(|_| watched)
                && let Some(ptx) = file.modules().iter().find(|ptx| ptx.holds(&launched.code))
            {
                lcov.coverage.add_launch(blocks, &ptx.path().to_string_lossy());
            }
            let reported = self.options.report.is_some() && began;
            let summarised = !self.options.quiet
                && totals.is_shown()
                && launched.repeats_left == 0
                && launched.result.is_ok();
            let drawn = self.options.html.is_some()
                && watched
                && (launched.repeats_left == 0 || launched.result.is_err());
            let analyses =
                if watched && (reported || summarised || drawn || !launched.caller.ranges.is_empty()) {
                    self.instruments.analyses()
                } else {
                    Vec::new()
                };
            self.credit_ranges(&launched, &analyses);
            if let Some(page) = self.instruments.page.as_mut().filter(|_| drawn) {
                page.add_launch(file, &launched, &analyses);
            }
            if reported {
                self.report.add_launch(&launched, &analyses);
            }
            watch.after_launch(!launched.printed.is_empty() || summarised, || {
                self.console.print_raw(&launched.printed);
                if summarised {
                    self.console.print(&summary::launch(&launched, &mut totals, &analyses));
                }
            });
            if let Some(note) = partial_note(&launched) {
                watch.suspended(|| self.console.tell(self.options.quiet, &note));
            }
            launched.result?;
        }
    }

    fn credit_ranges(&mut self, launched: &Launched, analyses: &[Analysis]) {
        let (_, findings) = self.instruments.findings(false, &self.options.suppress);
        self.in_ranges
            .measure(launched, analyses, &findings)
            .into_iter()
            .for_each(|it| self.timeline.add(it));
    }

    fn finish_plugins(&mut self) {
        for said in self.instruments.finish_plugins() {
            match said {
                Ok(text) => self.console.tell(self.options.quiet, &text),
                Err(error) => self.fail(&error),
            }
        }
    }

    fn show_findings(&mut self, run: &Run, finished: bool) {
        let (suppressed, shown) = self.instruments.findings(finished, &self.options.suppress);
        for finding in &shown {
            self.console.fail(&run.explain(finding));
            self.report.add_finding(finding);
        }
        if !self.instruments.checkers.is_empty() {
            let notes = shown.iter().filter(|finding| finding.is_note).count();
            self.say(|| checkers::summary(shown.len() - notes, notes, suppressed.len()));
        }
    }

    fn conclude(&mut self, file: &LaunchFile, run: &Run) -> Result<()> {
        self.say(|| summary::outputs(run));
        if let Some(folder) = &self.options.out {
            run.save_outputs(folder)?;
        }
        if run.is_partial() {
            if file.expectation_count() > 0 {
                self.console
                    .tell(self.options.quiet, "expectations not checked, since only some blocks ran\n");
            }
            return Ok(());
        }
        if self.options.update_expect {
            let changed = run.update_expectations()?;
            self.say(|| summary::updated(&changed));
            return Ok(());
        }
        let mismatches = run.mismatches()?;
        self.say(|| summary::expectations(file.expectation_count(), mismatches.len()));
        mismatches.iter().for_each(|mismatch| self.fail(mismatch));
        Ok(())
    }
}

/// Says that `--blocks` cut a launch short, once for all of its repeats.
fn partial_note(launched: &Launched) -> Option<String> {
    let last = launched
        .result
        .as_ref()
        .map_or_else(|error| error.fault().is_some(), |()| launched.repeats_left == 0);
    let blocks = launched.only_blocks.as_ref().filter(|_| last)?;
    let ran = match blocks.end - blocks.start {
        0 => "none".to_owned(),
        1 => format!("only block {}", blocks.start),
        _ => format!("only blocks {}-{}", blocks.start, blocks.end - 1),
    };
    let (kernel, all) = (crate::demangle(&launched.code.kernel().name), launched.grid.volume());
    Some(format!("{kernel}: ran {ran} of the grid's {all}\n"))
}

fn blame_guess(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Fault => {
            error.help("the launch was guessed, so the cause may be the guess and not the kernel")
        }
        _ => error,
    }
}
