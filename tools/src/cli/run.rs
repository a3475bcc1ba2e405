//! Running a launch file, with all that the options ask for around it.

use std::time::Duration;

use crate::trace::TraceGenerator;
use crate::trace::analyzers::Analyzer;
use crate::trace::checkers::Checker;
use crate::{
    AtomicFile, Error, ErrorKind, HtmlReport, LaunchFile, Launched, LoadedPlugin, Report, Result, Run,
};

use super::analyzers::{Choice, ILLUSTRATED, Lcov};
use super::args::RunOptions;
use super::checkers;
use super::console::Console;
use super::plugins;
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
    // Tried at once, so that a long run doesn't end in finding that it can't be written.
    let new_files = options.report.iter().chain(&options.html).filter(|path| !path.exists());
    if let Some(error) = new_files.map(AtomicFile::create).find_map(Result::err) {
        return console.fail(&error);
    }
    let job = find(console);
    let mut runner = Runner {
        console,
        options,
        report: Report::default(),
        page: options.html.as_ref().map(|_| HtmlReport::default()),
        plugins: Vec::new(),
        lcov: None,
        checkers: checkers::create(&options.check),
    };
    if let Err(error) = job.and_then(|job| runner.run(&job)) {
        runner.fail(&error);
    }
    if let Some(Err(error)) = runner.lcov.take().map(Lcov::save) {
        runner.fail(&error);
    }
    let json = options.report.as_ref().map(|path| runner.report.save(path));
    let html = runner.page.zip(options.html.as_ref()).map(|(page, path)| page.save(&runner.report, path));
    json.into_iter().chain(html).filter_map(Result::err).for_each(|error| console.fail(&error));
}

struct Runner<'a> {
    console: &'a mut Console,
    options: &'a RunOptions,
    report: Report,
    page: Option<HtmlReport>,
    plugins: Vec<LoadedPlugin>,
    lcov: Option<Lcov>,
    checkers: Vec<Box<dyn Checker>>,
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
        self.plugins = plugins::load(&options.plugins, &device.progress)?;
        let usual = if self.page.is_some() { ILLUSTRATED } else { job.analyzers };
        let choices = options.analyze.as_deref().unwrap_or(usual);
        let mut analyzers = options.analyzers.create(choices, &job.file, &mut run)?;
        self.lcov = options.analyzers.lcov(&job.file)?;
        if let Some(blocks) = &options.blocks {
            run.only_blocks(*blocks.0.start()..blocks.0.end().saturating_add(1))?;
        }
        let watch = Watch::start(
            &device.progress,
            job.file.launch_count(),
            !options.quiet && !options.trace.uses_stdout(),
        );
        let mut trace = TraceFile::create(&options.trace, &job.file, &device.progress)?;

        let ran = self.launch_all(&job.file, &mut run, &mut analyzers, trace.as_mut(), &watch);
        drop(watch);
        self.show_findings(&run, ran.is_ok());
        self.finish_plugins();
        // A trace that can't be written stops the launch, and is then the real cause.
        if trace.map(TraceFile::finish).transpose()? == Some(false) {
            self.console.pipe_closed();
            return Ok(());
        }
        ran.map_err(|error| if job.guessed { blame_guess(error) } else { error })?;
        self.conclude(&job.file, &run)
    }

    fn launch_all(
        &mut self,
        file: &LaunchFile,
        run: &mut Run,
        analyzers: &mut [Box<dyn Analyzer>],
        mut trace: Option<&mut TraceFile>,
        watch: &Watch,
    ) -> Result<()> {
        let mut totals = Totals::default();
        loop {
            let analyzing = analyzers.iter_mut().map(|analyzer| &mut **analyzer as &mut dyn TraceGenerator);
            let checking = self.checkers.iter_mut().map(|checker| &mut **checker as &mut dyn TraceGenerator);
            let mut generators: Vec<_> =
                analyzing.chain(checking).chain(trace.as_deref_mut().map(TraceFile::generator)).collect();
            generators.extend(self.plugins.iter_mut().map(|plugin| plugin as &mut dyn TraceGenerator));
            generators.extend(self.page.as_mut().map(HtmlReport::generator));
            let Some(launched) = run.next_launch(&mut generators) else { return Ok(()) };
            // A plugin that fails stops the launch, and is then the real cause.
            self.plugins.iter().try_for_each(LoadedPlugin::check)?;
            totals.add(&launched);

            // A launch that the device refused never began, and the analyzers still hold the one before.
            let began = launched.result.as_ref().err().is_none_or(|error| error.fault().is_some());
            if let Some(lcov) = self.lcov.as_mut().filter(|_| began) {
                lcov.add(&launched, analyzers);
            }
            let reported = self.options.report.is_some() && began;
            let summarised = !self.options.quiet && launched.repeats_left == 0 && launched.result.is_ok();
            let page = self
                .page
                .as_mut()
                .filter(|_| began && (launched.repeats_left == 0 || launched.result.is_err()));
            let wanted = analyzers.iter().filter(|_| reported || summarised || page.is_some());
            let analyses: Vec<_> = wanted.map(|analyzer| analyzer.analysis()).collect();
            if let Some(page) = page {
                page.add_launch(file, &launched, &analyses);
            }
            if reported {
                self.report.add_launch(&launched, &analyses);
            }
            watch.after_launch(!launched.printed.is_empty() || summarised, || {
                self.console.print_raw(&launched.printed);
                if summarised {
                    self.console.print(&summary::launch(&launched, std::mem::take(&mut totals), &analyses));
                }
            });
            if let Some(note) = partial_note(&launched) {
                watch.suspended(|| self.console.tell(self.options.quiet, &note));
            }
            launched.result?;
        }
    }

    /// One that has failed already has been reported as the cause of the run's end.
    fn finish_plugins(&mut self) {
        for plugin in std::mem::take(&mut self.plugins).into_iter().filter(|plugin| plugin.check().is_ok()) {
            match plugin.finish() {
                Ok(text) if text.is_empty() => {}
                Ok(text) => {
                    self.console.tell(self.options.quiet, &format!("{}\n", text.trim_end_matches('\n')))
                }
                Err(error) => self.fail(&error),
            }
        }
    }

    /// Notes are left out of a run that was cut short, since what they miss may have been still to come.
    fn show_findings(&mut self, run: &Run, finished: bool) {
        let found = self.checkers.iter().flat_map(|checker| checker.findings());
        let (suppressed, shown): (Vec<_>, Vec<_>) = found
            .filter(|finding| finished || !finding.is_note)
            .partition(|finding| self.options.suppress.iter().any(|rule| rule.matches(finding)));
        for finding in &shown {
            self.console.fail(&run.explain(finding));
            self.report.add_finding(finding);
        }
        if !self.checkers.is_empty() {
            self.say(|| checkers::summary(&shown, suppressed.len()));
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
