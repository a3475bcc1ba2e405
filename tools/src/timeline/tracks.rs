//! Lays a timeline out: a track for each thread, and one for each stream.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::Timeline;
use super::entry::{Moment, RangeStyle, Subject, Task, Work};
use super::events::{Events, Flow, Label, TICK_NANOSECONDS, Track};
use super::listing::Description;
use crate::demangle;
use crate::trace::activity::Object;

/// The format knows only processes and threads, so contexts and streams take ids that Linux gives to none.
const FIRST_FREE_ID: u32 = 1 << 23;

struct Layout<'a, W> {
    timeline: &'a Timeline,
    events: Events<W>,
    origin: u64,
    descriptions: Vec<Description>,
    /// By process and object.
    names: BTreeMap<(u32, Object), &'a str>,
    kernel_names: FxHashMap<&'a str, String>,
}

#[derive(Serialize)]
struct AnnotationDetails<'a> {
    #[serde(flatten)]
    description: &'a Description,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    never_ended: bool,
}

pub(super) fn write(timeline: &Timeline, writer: impl Write) -> io::Result<()> {
    // A resource lends its name to what it stands for, unless that has one of its own.
    let lent = timeline.names.iter().filter(|name| matches!(name.subject, Subject::Resource { .. }));
    let own = timeline.names.iter().filter(|name| matches!(name.subject, Subject::Object));
    let mut layout = Layout {
        timeline,
        events: Events::start(writer)?,
        origin: timeline.origin(),
        descriptions: timeline.descriptions().collect(),
        names: lent.chain(own).map(|name| ((name.process, name.object()), &*name.name)).collect(),
        kernel_names: timeline.kernels.iter().map(|kernel| (&**kernel, demangle(kernel))).collect(),
    };
    layout.name_threads()?;
    layout.annotations()?;
    layout.calls()?;
    layout.streams()?;
    layout.events.finish()
}

fn track(Moment { process, thread, .. }: Moment) -> Track {
    Track { pid: process, tid: thread }
}

fn label<'a>(
    timeline: &'a Timeline,
    all: &'a [Description],
    index: usize,
    cat: &'static str,
) -> Label<'a, AnnotationDetails<'a>> {
    let annotation = &timeline.annotations[index];
    let never_ended = annotation.attributes.style.is_some() && annotation.end.is_none();
    Label {
        name: &annotation.attributes.message,
        cat,
        args: AnnotationDetails { description: &all[index], never_ended },
    }
}

impl<W: Write> Layout<'_, W> {
    fn tick(&self, time: u64) -> u64 {
        time.saturating_sub(self.origin) / TICK_NANOSECONDS
    }

    fn name(&self, process: u32, object: Object, kind: &str, id: u32) -> String {
        self.names.get(&(process, object)).map_or_else(|| format!("{kind} {id}"), |&name| name.to_owned())
    }

    fn name_threads(&mut self) -> io::Result<()> {
        let Timeline { annotations, work, commands, .. } = self.timeline;
        let moments = annotations.iter().flat_map(|it| it.end.into_iter().chain([it.begin]));
        let seen = moments.chain(work.iter().map(|work| work.asked)).map(|at| (at.process, at.thread));
        let named = self.names.keys().filter_map(|(_, object)| match *object {
            Object::Thread { process, thread } => Some((process, thread)),
            _ => None,
        });
        let mut last_process = None;
        for (process, thread) in seen.chain(named).collect::<BTreeSet<_>>() {
            let track = Track { pid: process, tid: thread };
            if last_process.replace(process) != Some(process) {
                self.events.name(
                    "process_name",
                    track,
                    commands.get(&process).map_or("host", String::as_str),
                )?;
            }
            let name = self.name(process, Object::Thread { process, thread }, "thread", thread);
            self.events.name("thread_name", track, &name)?;
        }
        Ok(())
    }

    /// A push range goes on its thread's track, unless it crosses one of another domain there.
    fn annotations(&mut self) -> io::Result<()> {
        let mut open_ends = FxHashMap::<_, Vec<u64>>::default();
        for (index, annotation) in self.timeline.annotations.iter().enumerate() {
            let (begin, style) = (annotation.begin, annotation.attributes.style);
            let end =
                annotation.end.unwrap_or(Moment { time: self.timeline.spans[&begin.process].end, ..begin });
            let ticks = [self.tick(begin.time), self.tick(end.time)];
            let label = label(
                self.timeline,
                &self.descriptions,
                index,
                if style.is_some() { "range" } else { "mark" },
            );
            let stack = open_ends.entry((begin.process, begin.thread)).or_default();
            while stack.pop_if(|end| *end <= ticks[0]).is_some() {}
            match style {
                None => self.events.instant(track(begin), ticks[0], &label)?,
                Some(RangeStyle::Push) if stack.last().is_none_or(|&outer_end| ticks[1] <= outer_end) => {
                    stack.push(ticks[1]);
                    self.events.slice(track(begin), ticks, &label, None)?;
                }
                Some(_) => self.events.free_slice(
                    index,
                    [(track(begin), ticks[0]), (track(end), ticks[1])],
                    &label,
                )?,
            }
        }
        Ok(())
    }

    /// The moment at which a thread asked for each piece of work, or the time that it waited for it.
    fn calls(&mut self) -> io::Result<()> {
        for (index, work) in self.timeline.work.iter().enumerate().filter(|(_, work)| has_call(work)) {
            let name = match &work.task {
                Task::Launch(launch) => format!("launch {}", self.kernel_names[&*launch.kernel]),
                Task::Copy { .. } => "request copy".to_owned(),
                Task::Memset { .. } => "request memset".to_owned(),
            };
            let ticks = [work.asked.time, if work.blocking { work.end } else { work.asked.time }]
                .map(|it| self.tick(it));
            let label = Label { name: &name, cat: "call", args: json!({ "blocking": work.blocking }) };
            self.events.slice(
                track(work.asked),
                ticks,
                &label,
                Some(Flow::Out { bind_id: index + 1, flow_out: true }),
            )?;
        }
        Ok(())
    }

    fn streams(&mut self) -> io::Result<()> {
        let mut contexts = BTreeMap::<_, BTreeMap<u32, Vec<usize>>>::new();
        for (index, work) in self.timeline.work.iter().enumerate() {
            contexts
                .entry((work.asked.process, work.context))
                .or_default()
                .entry(work.stream)
                .or_default()
                .push(index);
        }
        for &(process, object) in self.names.keys() {
            if let Object::Stream { context, stream, .. } = object {
                contexts.entry((process, context)).or_default().entry(stream).or_default();
            }
        }
        let (device, mut id) = (0, FIRST_FREE_ID);
        for ((process, context), streams) in contexts {
            let (pid, mut name) = (id, self.name(process, Object::Device { device }, "device", device));
            name +=
                &format!(", {}", self.name(process, Object::Context { device, context }, "context", context));
            if self.timeline.spans.len() > 1 {
                name += &format!(" of process {process}");
            }
            self.events.name("process_name", Track { pid, tid: pid }, &name)?;
            id += 1;
            for (stream, work) in streams {
                let name = self.name(process, Object::Stream { device, context, stream }, "stream", stream);
                self.events.name("thread_name", Track { pid, tid: id }, &name)?;
                self.stream(Track { pid, tid: id }, work)?;
                id += 1;
            }
        }
        Ok(())
    }

    /// A stream's work, under the ranges in which it was asked for. Each range covers a run of its own work and no
    /// other, so it comes in pieces if other work gets between, or if an older range ends inside it.
    fn stream(&mut self, track: Track, mut indices: Vec<usize>) -> io::Result<()> {
        let all = &self.timeline.work;
        indices.sort_by_key(|&index| all[index].start);
        let mut free = 0;
        let slots = indices.iter().map(|&index| {
            let start = self.tick(all[index].start).max(free);
            free = self.tick(all[index].end).max(start + 1);
            [start, free]
        });
        let (slots, mut previous): (Vec<_>, &[u64]) = (slots.collect(), &[]);
        for (nth, (&index, &slot)) in indices.iter().zip(&slots).enumerate() {
            let work = &all[index];
            let kept = work.ranges.iter().zip(previous).take_while(|(one, other)| one == other).count();
            let mut inside = &indices[nth..];
            for (depth, &range) in work.ranges.iter().enumerate().skip(kept) {
                let is_held = |&&next: &&usize| all[next].ranges.starts_with(&work.ranges[..=depth]);
                inside = &inside[..inside.iter().take_while(is_held).count()];
                let label = label(self.timeline, &self.descriptions, range as usize, "projected range");
                self.events.slice(track, [slot[0], slots[nth + inside.len() - 1][1]], &label, None)?;
            }
            previous = &work.ranges;
            let (name, cat, args) = describe(work, &self.kernel_names);
            let flow = has_call(work).then_some(Flow::In { bind_id: index + 1, flow_in: true });
            self.events.slice(track, slot, &Label { name: &name, cat, args }, flow)?;
        }
        Ok(())
    }
}

/// No thread of the host asks for a child launch.
fn has_call(work: &Work) -> bool {
    !matches!(&work.task, Task::Launch(launch) if launch.parent_grid_id.is_some())
}

/// The name, the category and the details of a piece of work.
fn describe(work: &Work, kernel_names: &FxHashMap<&str, String>) -> (String, &'static str, Value) {
    let (name, category, mut details) = match &work.task {
        Task::Launch(launch) => (kernel_names[&*launch.kernel].clone(), "kernel", json!(launch)),
        Task::Copy { direction, bytes } => (format!("copy {direction}"), "copy", json!({ "bytes": bytes })),
        Task::Memset { bytes, value } => {
            ("memset".to_owned(), "memset", json!({ "bytes": bytes, "value": value }))
        }
    };
    details["object_id"] = json!({ "device": 0, "context": work.context, "stream": work.stream });
    (details["host_thread"], details["blocking"]) = (work.asked.thread.into(), work.blocking.into());
    (name, category, details)
}
