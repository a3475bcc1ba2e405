//! Running a launch file, with all that the options ask for around it.

mod launches;
mod monitor;

use std::mem::ManuallyDrop;
use std::path::Path;
use std::time::Duration;

use monitor::Monitor;

use super::analyzers::{self, Choice, Lcov};
use super::args::RunOptions;
use super::console::Console;
use super::filters::{self, Extent};
use super::instruments::Instruments;
use super::trace_file::TraceFile;
use super::{checkers, outputs, plugins, ranges, summary};
use crate::emulator::Options;
use crate::{Error, ErrorKind, LaunchFile, Report, Result, Run, Timeline};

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

/// Runs the job that `find` makes of `input`. The report is written whatever happens, even if there is no job.
pub(super) fn run(
    console: &mut Console,
    options: &RunOptions,
    input: Option<&Path>,
    find: impl FnOnce(&mut Console) -> Result<Job>,
) {
    if let Err(error) =
        outputs::refuse_clashes(options, input.as_slice()).and_then(|()| outputs::try_reports(options))
    {
        return console.fail(&error);
    }
    let job = find(console);
    if let Ok(job) = &job
        && let Err(error) = outputs::refuse_clashes(options, &job.file.inputs())
    {
        return console.fail(&error);
    }
    let mut runner = Runner {
        console,
        options,
        report: Report::default(),
        instruments: Instruments::new(options),
        lcov: None,
        timeline: ranges::timeline(options),
        in_ranges: ranges::Tally::default(),
        totals: summary::Totals::default(),
        traced: Extent::default(),
    };
    // The process ends next, and freeing a large module takes a fifth as long as parsing it.
    if let Err(error) = job.and_then(|job| runner.run(&ManuallyDrop::new(job))) {
        runner.fail(&error);
    }
    runner.save_reports();
}

struct Runner<'a> {
    console: &'a mut Console,
    options: &'a RunOptions,
    report: Report,
    instruments: Instruments,
    lcov: Option<Lcov>,
    timeline: Timeline,
    in_ranges: ranges::Tally,
    totals: summary::Totals,
    /// Of the launches that the trace has watched.
    traced: Extent,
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
        let mut run = self.set_up(job, &device)?;
        let may_draw = !options.quiet && !options.trace.uses_stdout();
        let monitor = Monitor::start(&device.progress, job.file.launch_count(), may_draw);
        // From here on Ctrl-C is caught, so it leaves no temporary file of the trace.
        self.instruments.trace = TraceFile::create(&options.trace, job.file.modules(), &device.progress)?;

        let ran = self.launch_all(&job.file, &mut run, &monitor);
        drop(monitor);
        let by_range = ranges::summary(&self.timeline);
        self.say(|| by_range);
        if ran.is_ok() {
            self.note_idle_filters();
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

    /// Readies the device and the instruments, and refuses options that don't suit the job.
    fn set_up(&mut self, job: &Job, device: &Options) -> Result<Run> {
        let (options, file, modules) = (self.options, &job.file, job.file.modules());
        if !options.update_expect {
            file.check_expected_files()?;
        }
        let mut run = Run::new(file, device.clone())?;
        self.instruments.plugins = plugins::load(&options.plugins, Path::new(""), &device.progress)?;

        let choices = analyzers::choices(options, job.analyzers);
        let settings = options.analyzers.settings(choices, |watchpoint| {
            let names = modules.iter().flat_map(analyzers::variables).map(|it| &*it.name);
            let found = analyzers::find(watchpoint, names, Some(&run))?;
            filters::check_watchpoints(file, &found).map(|()| found)
        })?;
        filters::check_selection(file, &options.trace.selection(modules)?)?;
        self.instruments.analyzers = options.analyzers.create(choices, &settings);
        run.set_analyzer_settings(settings);
        self.lcov = options.analyzers.lcov.as_ref().map(|path| Lcov::create(path, modules)).transpose()?;
        options.choose_blocks(&mut run)?;
        Ok(run)
    }

    /// Says which of the options that choose launches or events have chosen none.
    fn note_idle_filters(&mut self) {
        let ranges = ranges::unmatched(&self.options.nvtx_include, &self.timeline);
        let events = self.instruments.trace.as_ref().and_then(|trace| self.traced.idle(trace.selection()));
        for note in ranges.into_iter().chain(events) {
            self.console.fail(&note.of_kind(ErrorKind::Note));
        }
    }

    /// The reports come last, so that they tell of any other file that couldn't be written.
    fn save_reports(mut self) {
        let lcov = self.lcov.take().map(Lcov::save);
        let timeline = self.options.timeline.as_ref().map(|path| self.timeline.save(path));
        lcov.into_iter().chain(timeline).filter_map(Result::err).for_each(|error| self.fail(&error));

        self.report.set_activity(&self.timeline);
        let json = self.options.report.as_ref().map(|path| self.report.save(path));
        let html = self.instruments.page.zip(self.options.html.as_ref()).map(|(mut page, path)| {
            page.set_activity(&self.timeline);
            page.save(&self.report, path)
        });
        json.into_iter().chain(html).filter_map(Result::err).for_each(|error| self.console.fail(&error));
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

fn blame_guess(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Fault => {
            error.help("the launch was guessed, so the cause may be the guess and not the kernel")
        }
        _ => error,
    }
}
