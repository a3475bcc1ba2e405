//! Putting together what all the command's processes recorded, for the terminal and the reports.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value as Json;

use super::kernels::Kernels;
use super::records::{Covered, Failure, Found, LaunchEntry, Output, Said, Seen, Told};
use super::spool::Spool;
use super::{capture, choice};
use crate::cli::analyzers::{self, Lcov};
use crate::cli::args::ExecArgs;
use crate::cli::console::{self, Console};
use crate::cli::filters::{self, Extent};
use crate::cli::{checkers, ranges};
use crate::timeline::Listing;
use crate::trace::analyzers::Value;
use crate::{AtomicFile, Error, ErrorKind, Result, Timeline};

/// The JSON report.
#[derive(Default, Serialize)]
struct Gathered {
    format: u32,
    launches: Vec<LaunchEntry>,
    findings: Vec<Json>,
    notes: Vec<Json>,
    #[serde(flatten)]
    activity: Listing,
}

struct Gatherer<'a> {
    console: &'a mut Console,
    args: &'a ExecArgs,
    spool: &'a Spool,
    report: Gathered,
    timeline: Timeline,
}

/// Every output is written, whatever becomes of the others.
pub(super) fn conclude(console: &mut Console, args: &ExecArgs, spool: &Spool) {
    let report = Gathered { format: crate::report::FORMAT, ..Gathered::default() };
    let mut gatherer = Gatherer { console, args, spool, report, timeline: ranges::timeline(&args.options) };
    let steps = [
        Gatherer::outputs,
        Gatherer::names,
        Gatherer::activity,
        Gatherer::captures,
        Gatherer::results,
        Gatherer::coverage,
        Gatherer::report,
    ];
    for step in steps {
        if let Err(error) = step(&mut gatherer) {
            gatherer.console.fail(&error);
        }
    }
}

impl Gatherer<'_> {
    fn note(&mut self, error: Error) {
        self.console.fail(&error.of_kind(ErrorKind::Note));
    }

    fn say(&mut self, text: &str) {
        if !self.args.options.quiet {
            self.console.tell(true, text);
        }
    }

    /// The plugins' words, and what became of the traces.
    fn outputs(&mut self) -> Result<()> {
        self.spool.each(|_, Said(text)| self.console.tell(true, &text))?;
        let (mut open, mut traces) = (Vec::new(), 0);
        self.spool.each(|process, output| {
            traces += u64::from(matches!(output, Output::Trace { .. }));
            match output {
                Output::Finished => open.retain(|&(owner, _)| owner != process),
                output => open.push((process, output)),
            }
        })?;
        if traces > 1 {
            self.note(Error::new(format!(
                "{traces} processes wrote a trace; those after the first have numbered names"
            )));
        }
        for (_, output) in open {
            match output {
                Output::Trace { path, needs_end: true } => {
                    _ = std::fs::remove_file(&path);
                    let error = Error::writing(&PathBuf::from(path), "its process ended without `exit`");
                    self.console
                        .fail(&error.help("a .txt or .jsonl trace keeps the launches before a crash"));
                }
                Output::Plugins => {
                    self.note(Error::new("a process ended without `exit`, so its plugins didn't finish"))
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Says so if the options had nothing to work on, since silence would pass for a clean bill.
    fn names(&mut self) -> Result<()> {
        let (mut kernels, options) = (Vec::new(), &self.args.options);
        let (mut sizes, mut traced) = (BTreeMap::<String, u64>::new(), Extent::default());
        self.spool.each(|_, seen| match seen {
            Seen::Kernel(name) => kernels.push(name),
            Seen::Variable { name, size } => {
                _ = sizes.entry(name).and_modify(|it| *it = size.max(*it)).or_insert(size)
            }
            Seen::Traced(extent) => traced.widen(extent),
        })?;
        kernels.sort();
        kernels.dedup();
        if kernels.is_empty() && (super::is_checking(options) || options.analyze.is_some()) {
            self.note(Error::new("no kernel was launched"));
        }
        let patterns = self.args.kernels.iter().filter_map(|pattern| choice::unmatched(pattern, &kernels));
        let watched = options.analyzers.watch.iter().filter_map(|watchpoint| {
            let found = analyzers::find(watchpoint, sizes.keys().map(String::as_str), None);
            found.and_then(|found| filters::check_offsets(&found, |name| sizes[name])).err()
        });
        let events = traced.idle(&options.trace.selection(&[])?).filter(|_| traced != Extent::default());
        patterns.chain(watched).chain(events).for_each(|error| self.note(error));
        Ok(())
    }

    fn captures(&mut self) -> Result<()> {
        let Some(folder) = &self.args.capture else { return Ok(()) };
        let (summary, notes) = capture::summary(self.spool, folder)?;
        notes.into_iter().for_each(|note| self.note(note));
        self.say(&summary);
        Ok(())
    }

    fn activity(&mut self) -> Result<()> {
        self.spool.each(|_, entry| self.timeline.add(entry))?;
        ranges::unmatched(&self.args.options.nvtx_include, &self.timeline)
            .into_iter()
            .for_each(|it| self.note(it));
        self.args.options.timeline.iter().try_for_each(|path| self.timeline.save(path))
    }

    fn results(&mut self) -> Result<()> {
        let kernels = Kernels::gather(self.spool)?;
        self.say(&kernels.summary());
        if super::activity::is_measuring(&self.args.options) {
            self.say(&ranges::summary(&self.timeline));
        }
        self.findings()?;
        let Some(path) = &self.args.options.html else { return Ok(()) };
        let mut page = kernels.into_page();
        page.set_activity(&self.timeline);
        page.save_with([&self.report.findings, &self.report.notes], path)
    }

    fn findings(&mut self) -> Result<()> {
        let mut groups = BTreeMap::<_, (u64, Option<Told>)>::new();
        self.spool.each(|_, Found { group, more, told }| {
            let (count, first) = groups.entry(group).or_default();
            *count += more;
            *first = first.take().or(told);
        })?;
        let suppressed = groups.keys().filter(|group| group.is_suppressed).count();
        for (count, mut told) in groups.into_values().filter_map(|(count, told)| Some((count, told?))) {
            console::show(&told.styled);
            if count > 1 {
                self.note(Error::new(format!("{} times in all", Value::Count(count))));
            }
            told.entry["count"] = count.into();
            self.console.raise(told.status);
            let list = if told.status == 0 { &mut self.report.notes } else { &mut self.report.findings };
            list.push(told.entry);
        }
        let mut found = self.report.findings.len();
        for Failure { told, is_fault, was_seen } in self.spool.all()? {
            // A test runner may have swallowed the process's own message.
            if !was_seen && told.status != 0 {
                console::show(&told.styled);
            }
            found += usize::from(is_fault);
            self.console.raise(told.status);
            self.report.findings.push(told.entry);
        }
        if super::is_checking(&self.args.options) {
            self.say(&checkers::summary(found, self.report.notes.len(), suppressed));
        }
        Ok(())
    }

    fn coverage(&mut self) -> Result<()> {
        let Some(path) = &self.args.options.analyzers.lcov else { return Ok(()) };
        let mut lcov = Lcov::create(path, &[])?;
        self.spool.each(|_, Covered(parts)| lcov.coverage.add_parts(parts))?;
        lcov.save()
    }

    fn report(&mut self) -> Result<()> {
        let Some(path) = &self.args.options.report else { return Ok(()) };
        self.report.launches = self.spool.all()?;
        self.report.activity = Listing::new(&self.timeline);
        save(&self.report, path)
    }
}

fn save(report: &Gathered, path: &Path) -> Result<()> {
    let file = AtomicFile::create(path)?;
    let mut writer = BufWriter::new(file.writer()?);
    let written = serde_json::to_writer_pretty(&mut writer, report).map_err(Into::into);
    file.commit(written.and_then(|()| writeln!(writer)).and_then(|()| writer.flush()))
}
