//! A run's activity records, put together: its annotations with their totals, its names, and its timeline.

mod entry;
mod events;
mod listing;
mod totals;
mod tracks;

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use entry::{Attributes, Moment, Name, Subject, Task, Work};
pub(crate) use entry::{Entry, Origin};
pub(crate) use listing::{Listing, ObjectId};
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use totals::{Found, Totals};

use crate::trace::activity::{Interval, Record};
use crate::trace::{Site, Subscription, TraceGenerator};
use crate::{AtomicFile, Result};

/// Gathers activity records, for Perfetto and for a [`Report`](crate::Report). As a generator it takes the records and
/// no events. `docs/nvtx.md` describes what it writes.
#[derive(Debug, Default)]
pub struct Timeline {
    /// Only the totals by name are wanted, so work isn't kept.
    forgets_work: bool,
    work: Vec<Work>,
    annotations: Vec<Annotation>,
    /// By process and id.
    indices: FxHashMap<(u32, u64), usize>,
    groups: Vec<Group>,
    group_indices: FxHashMap<(Option<Arc<str>>, Arc<str>), usize>,
    names: Vec<Name>,
    commands: BTreeMap<u32, String>,
    kernels: FxHashSet<Arc<str>>,
    /// From the first to the last time of each process.
    spans: FxHashMap<u32, Interval>,
}

/// A mark or a range.
#[derive(Debug)]
struct Annotation {
    attributes: Attributes,
    begin: Moment,
    end: Option<Moment>,
    /// A range's index into the groups.
    group: Option<usize>,
    totals: Totals,
}

/// The ranges that have one domain and one message.
#[derive(Debug)]
pub(crate) struct Group {
    pub(crate) domain: Option<Arc<str>>,
    pub(crate) message: Arc<str>,
    pub(crate) ranges: u64,
    /// A launch counts once, even if several of the ranges hold it.
    pub(crate) totals: Totals,
}

impl Timeline {
    /// One that is good for nothing but [`groups`](Self::groups), and doesn't grow with each launch.
    pub(crate) fn of_groups() -> Self {
        Self { forgets_work: true, ..Self::default() }
    }

    /// In the order in which each first began.
    pub(crate) fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// A range must come before its end, and before the work in it.
    pub(crate) fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Process { process, command } => _ = self.commands.insert(process, command),
            Entry::Work(work) => self.add_work(work),
            Entry::Begin { id, at, attributes } => self.begin(id, at, attributes),
            Entry::End { id, at } => {
                self.widen(at.process, at.time);
                if let Some(&index) = self.indices.get(&(at.process, id)) {
                    self.annotations[index].end = Some(at);
                }
            }
            Entry::Name(name) => {
                self.widen(name.process, name.time);
                self.names.push(name);
            }
            Entry::Measured { process, ranges, totals } => self.credit(&self.find(process, &ranges), &totals),
        }
    }

    fn begin(&mut self, id: u64, at: Moment, attributes: Attributes) {
        self.widen(at.process, at.time);
        let group = attributes.style.map(|_| {
            let (domain, message) = (attributes.domain.clone(), Arc::clone(&attributes.message));
            let index =
                *self.group_indices.entry((domain.clone(), Arc::clone(&message))).or_insert_with(|| {
                    self.groups.push(Group { domain, message, ranges: 0, totals: Totals::default() });
                    self.groups.len() - 1
                });
            self.groups[index].ranges += 1;
            index
        });
        self.indices.insert((at.process, id), self.annotations.len());
        self.annotations.push(Annotation {
            attributes,
            begin: at,
            end: None,
            group,
            totals: Totals::default(),
        });
    }

    fn add_work(&mut self, mut work: Work) {
        // A caller that didn't look at the clock asked just before the work began.
        if work.asked.time == 0 {
            work.asked.time = work.start;
        }
        self.widen(work.asked.process, work.asked.time);
        self.widen(work.asked.process, work.end);
        work.ranges = self.find(work.asked.process, &work.ranges);
        if let Task::Launch(launch) = &mut work.task {
            let totals = Totals {
                launches: 1,
                nanoseconds: work.end.saturating_sub(work.start),
                warp_instructions: launch.warp_instructions,
                thread_instructions: launch.thread_instructions,
                ..Totals::default()
            };
            self.credit(&work.ranges, &totals);
            match self.kernels.get(&launch.kernel) {
                Some(known) => launch.kernel = Arc::clone(known),
                None => _ = self.kernels.insert(Arc::clone(&launch.kernel)),
            }
        }
        if !self.forgets_work {
            self.work.push(work);
        }
    }

    /// The indices of a process's ranges.
    fn find(&self, process: u32, ids: &[u64]) -> Vec<u64> {
        ids.iter().filter_map(|&id| Some(*self.indices.get(&(process, id))? as u64)).collect()
    }

    fn credit(&mut self, ranges: &[u64], totals: &Totals) {
        let mut groups = Vec::new();
        for &index in ranges {
            let range = &mut self.annotations[index as usize];
            range.totals.add(totals);
            groups.extend(range.group);
        }
        groups.sort_unstable();
        groups.dedup();
        groups.into_iter().for_each(|group| self.groups[group].totals.add(totals));
    }

    fn widen(&mut self, process: u32, time: u64) {
        let span = self.spans.entry(process).or_insert(Interval { start: time, end: time });
        *span = Interval { start: span.start.min(time), end: span.end.max(time) };
    }

    /// The time of the first record, from which the others are counted.
    fn origin(&self) -> u64 {
        self.spans.values().map(|span| span.start).min().unwrap_or(0)
    }

    /// The last name of each category, by process, domain and number.
    fn categories(&self) -> FxHashMap<(u32, Option<&str>, u32), &Arc<str>> {
        let categories = self.names.iter().filter_map(|name| match &name.subject {
            Subject::Category(domain, category) => {
                Some(((name.process, domain.as_deref(), *category), &name.name))
            }
            _ => None,
        });
        categories.collect()
    }

    /// Writes it in the Trace Event Format.
    ///
    /// # Errors
    /// If the file can't be written. Whatever was there before stays.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let file = AtomicFile::create(path)?;
        let mut writer = BufWriter::new(file.writer()?);
        file.commit(tracks::write(self, &mut writer).and_then(|()| writer.flush()))
    }
}

impl TraceGenerator for Timeline {
    fn record(&mut self, record: &Record) {
        Entry::new(record).into_iter().for_each(|entry| self.add(entry));
    }

    fn subscribe(&self, _: &Site<'_>) -> Subscription {
        Subscription::NONE
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        Some(Box::new(Self::default()))
    }
}
