//! The Trace Event Format.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

const FORMAT: u32 = 1;

/// The format counts microseconds in floats. Eighths of one add up exactly, so a slice that ends with its parent
/// never seems to outlast it.
pub(super) const TICK_NANOSECONDS: u64 = 125;

/// A row of the timeline.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Track {
    pub pid: u32,
    pub tid: u32,
}

/// What an event is called, its category, and its details.
#[derive(Serialize)]
pub(super) struct Label<'a, A> {
    pub name: &'a str,
    pub cat: &'static str,
    pub args: A,
}

/// One end of an arrow between two slices.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub(super) enum Flow {
    Out { bind_id: usize, flow_out: bool },
    In { bind_id: usize, flow_in: bool },
}

#[derive(Serialize)]
#[serde(tag = "ph")]
enum Phase {
    #[serde(rename = "X")]
    Complete {
        dur: f64,
        #[serde(flatten)]
        flow: Option<Flow>,
    },
    #[serde(rename = "i")]
    Instant { s: &'static str },
    #[serde(rename = "b")]
    AsyncBegin { id2: LocalId },
    #[serde(rename = "e")]
    AsyncEnd { id2: LocalId },
    #[serde(rename = "M")]
    Metadata,
}

/// An id that keeps an event among its process's tracks.
#[derive(Serialize)]
struct LocalId {
    local: String,
}

#[derive(Serialize)]
struct Event<'a, A> {
    #[serde(flatten)]
    phase: Phase,
    ts: f64,
    #[serde(flatten)]
    track: Track,
    #[serde(flatten)]
    label: &'a Label<'a, A>,
}

/// A file that is being written, one event to a line. Times are given in ticks.
pub(super) struct Events<W> {
    writer: W,
    separator: &'static str,
}

impl<W: Write> Events<W> {
    pub(super) fn start(mut writer: W) -> io::Result<Self> {
        write!(
            writer,
            r#"{{"displayTimeUnit":"ns","otherData":{{"ptxemu_format":{FORMAT}}},"traceEvents":["#
        )?;
        Ok(Self { writer, separator: "\n" })
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.writer.write_all(b"\n]}\n")
    }

    /// `what` is `process_name` or `thread_name`.
    pub(super) fn name(&mut self, what: &str, track: Track, name: &str) -> io::Result<()> {
        self.write(
            Phase::Metadata,
            0,
            track,
            &Label { name: what, cat: "__metadata", args: json!({ "name": name }) },
        )
    }

    /// It must lie inside or outside each other slice of its track, and come after those that it lies in.
    pub(super) fn slice(
        &mut self,
        track: Track,
        [start, end]: [u64; 2],
        label: &Label<'_, impl Serialize>,
        flow: Option<Flow>,
    ) -> io::Result<()> {
        self.write(
            Phase::Complete { dur: microseconds(end.saturating_sub(start)), flow },
            start,
            track,
            label,
        )
    }

    /// A slice that may overlap any other. It gets a row of its own in the track's process.
    pub(super) fn free_slice(
        &mut self,
        id: usize,
        [(first, start), (last, end)]: [(Track, u64); 2],
        label: &Label<'_, impl Serialize>,
    ) -> io::Result<()> {
        let id = || LocalId { local: format!("{id:#x}") };
        self.write(Phase::AsyncBegin { id2: id() }, start, first, label)?;
        self.write(
            Phase::AsyncEnd { id2: id() },
            end,
            last,
            &Label { name: label.name, cat: label.cat, args: json!({}) },
        )
    }

    pub(super) fn instant(
        &mut self,
        track: Track,
        time: u64,
        label: &Label<'_, impl Serialize>,
    ) -> io::Result<()> {
        self.write(Phase::Instant { s: "t" }, time, track, label)
    }

    fn write(
        &mut self,
        phase: Phase,
        time: u64,
        track: Track,
        label: &Label<'_, impl Serialize>,
    ) -> io::Result<()> {
        self.writer.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut self.writer, &Event { phase, ts: microseconds(time), track, label })?)
    }
}

fn microseconds(ticks: u64) -> f64 {
    (ticks * TICK_NANOSECONDS) as f64 / 1e3
}
