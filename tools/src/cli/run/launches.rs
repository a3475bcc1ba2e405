//! Making a run's launches, and passing what each did to the summary and the reports.

use super::{Monitor, Runner};
use crate::cli::{ranges, summary};
use crate::trace::TraceGenerator;
use crate::trace::analyzers::Analysis;
use crate::{LaunchFile, Launched, LoadedPlugin, Result, Run};

impl Runner<'_> {
    /// Stops at the first that fails.
    pub(super) fn launch_all(&mut self, file: &LaunchFile, run: &mut Run, monitor: &Monitor) -> Result<()> {
        while let Some(open) = run.upcoming_ranges() {
            let is_chosen =
                ranges::is_included(&self.options.nvtx_include, open.iter().map(|it| (None, &**it)));
            let Some(launched) = run.next_launch(&mut self.instruments.generators(is_chosen)) else { break };
            monitor.count_launch();
            launched.records.iter().for_each(|record| self.timeline.record(record));
            if !is_chosen {
                self.instruments.tell_plugins(&launched.records);
            }
            // A plugin that fails stops the launch, and is then the real cause.
            self.instruments.plugins.iter().try_for_each(LoadedPlugin::check)?;
            if launched.began() {
                self.account_for(&launched, is_chosen, file, monitor);
            }
            launched.result?;
        }
        Ok(())
    }

    /// `is_chosen` tells whether the instruments watched it.
    fn account_for(&mut self, launched: &Launched, is_chosen: bool, file: &LaunchFile, monitor: &Monitor) {
        self.totals.add(launched);
        let (finished, is_last_repeat) = (launched.result.is_ok(), launched.repeats_left == 0);
        let reported = self.options.report.is_some();
        let summarised = !self.options.quiet && self.totals.is_shown() && is_last_repeat && finished;
        let drawn = self.options.html.is_some() && is_chosen && (is_last_repeat || !finished);
        // Analyses take long to put together, beside a small launch that is repeated.
        let needs_analyses = reported || summarised || drawn || !launched.caller.ranges.is_empty();
        let analyses = if is_chosen && needs_analyses { self.instruments.analyses() } else { Vec::new() };

        if is_chosen {
            self.add_coverage(launched, file);
            self.add_traced(launched);
        }
        self.credit_ranges(launched, &analyses);
        if let Some(page) = self.instruments.page.as_mut().filter(|_| drawn) {
            page.add_launch(file, launched, &analyses);
        }
        if reported {
            self.report.add_launch(launched, &analyses);
        }
        let summary = summarised.then(|| summary::launch(launched, &mut self.totals, &analyses));
        self.show(launched, summary, monitor);
    }

    fn add_coverage(&mut self, launched: &Launched, file: &LaunchFile) {
        if let Some((lcov, blocks)) = self.lcov.as_mut().zip(self.instruments.blocks())
            && let Some(ptx) = file.modules().iter().find(|ptx| ptx.holds(&launched.code))
        {
            lcov.coverage.add_launch(blocks, &ptx.path().to_string_lossy());
        }
    }

    fn add_traced(&mut self, launched: &Launched) {
        if let Some(trace) = &self.instruments.trace {
            self.traced.add(trace.selection(), &launched.code.kernel().name, launched.grid, launched.block);
        }
    }

    fn credit_ranges(&mut self, launched: &Launched, analyses: &[Analysis]) {
        let (_, findings) = self.instruments.findings(false, &self.options.suppress);
        if let Some(entry) = self.in_ranges.measure(launched, analyses, &findings) {
            self.timeline.add(entry);
        }
    }

    fn show(&mut self, launched: &Launched, summary: Option<String>, monitor: &Monitor) {
        let note = partial_note(launched);
        if launched.printed.is_empty() && summary.is_none() && note.is_none() {
            return;
        }
        monitor.suspended(|| {
            self.console.print_raw(&launched.printed);
            self.console.print(&summary.unwrap_or_default());
            self.console.tell(self.options.quiet, &note.unwrap_or_default());
        });
    }
}

/// Says that `--blocks` cut a launch short, once for all of its repeats.
fn partial_note(launched: &Launched) -> Option<String> {
    let last = launched.repeats_left == 0 || launched.result.is_err();
    let blocks = launched.only_blocks.as_ref().filter(|_| last)?;
    let ran = match blocks.end - blocks.start {
        0 => "none".to_owned(),
        1 => format!("only block {}", blocks.start),
        _ => format!("only blocks {}-{}", blocks.start, blocks.end - 1),
    };
    let (kernel, all) = (crate::demangle(&launched.code.kernel().name), launched.grid.volume());
    Some(format!("{kernel}: ran {ran} of the grid's {all}\n"))
}
