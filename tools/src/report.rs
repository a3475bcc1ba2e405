//! The JSON report.

use std::path::Path;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::emulator::Fault;
use crate::timeline::{Found, Listing as Activity, ObjectId, Origin};
use crate::trace::activity::{self, Caller};
use crate::trace::analyzers::{Analysis, Entry, Listing, Place, Remark, Row, Table, Value};
use crate::trace::{CodePlace, checkers};
use crate::{AtomicFile, Error, ErrorKind, Launched, Result, Timeline};

pub(crate) const FORMAT: u32 = 1;

/// What a run did and what went wrong, for programs to read. `docs/command-line.md` lists its keys.
#[derive(Debug, Serialize)]
pub struct Report {
    format: u32,
    launches: Vec<LaunchEntry>,
    findings: Vec<Finding>,
    notes: Vec<Finding>,
    #[serde(flatten)]
    activity: Activity,
}

#[derive(Debug, Serialize)]
struct LaunchEntry {
    kernel: String,
    grid: [u32; 3],
    block: [u32; 3],
    #[serde(skip_serializing_if = "Option::is_none")]
    first_block: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocks_run: Option<u64>,
    grid_id: u64,
    parent_grid_id: Option<u64>,
    origin: Origin,
    process: u32,
    host_thread: u32,
    blocking: bool,
    object_id: ObjectId,
    seconds: f64,
    warp_instructions: u64,
    thread_instructions: u64,
    metrics: Object<Figure>,
    analyses: Object<Tables>,
}

#[derive(Debug, Serialize)]
struct Tables {
    instructions: Vec<RowEntry>,
    lines: Vec<RowEntry>,
    remarks: Vec<RemarkEntry>,
    #[serde(flatten)]
    listings: Object<Vec<ListingEntry>>,
}

#[derive(Debug, Serialize)]
struct ListingEntry {
    label: String,
    #[serde(flatten)]
    place: Option<PlaceEntry>,
    #[serde(flatten)]
    figures: Object<Figure>,
}

#[derive(Debug, Serialize)]
struct PlaceEntry {
    pc: usize,
    ptx_line: u32,
    source_file: Option<String>,
    source_line: Option<u32>,
}

#[derive(Debug, Serialize)]
struct RowEntry {
    #[serde(flatten)]
    place: PlaceEntry,
    #[serde(flatten)]
    figures: Object<Figure>,
}

#[derive(Debug, Serialize)]
struct RemarkEntry {
    #[serde(flatten)]
    place: PlaceEntry,
    cost: u64,
    text: String,
    advice: &'static str,
}

#[derive(Debug, Serialize)]
struct Finding {
    kind: &'static str,
    message: String,
    ptx_lines: Vec<u32>,
    source_lines: Vec<u32>,
    #[serde(flatten)]
    culprit: Option<Culprit>,
    #[serde(flatten)]
    evidence: Option<Evidence>,
}

/// What only a checker's finding has.
#[derive(Debug, Serialize)]
struct Evidence {
    count: u64,
    advice: Option<String>,
    involved: Vec<InvolvedEntry>,
}

#[derive(Debug, Serialize)]
struct InvolvedEntry {
    role: String,
    #[serde(flatten)]
    culprit: Culprit,
    stack: Vec<FrameEntry>,
}

#[derive(Debug, Serialize)]
struct FrameEntry {
    function: String,
    instruction: String,
    ptx_line: u32,
    source: Vec<(String, u32)>,
}

#[derive(Debug, Serialize)]
struct Culprit {
    kernel: String,
    block: [u32; 3],
    thread: [u32; 3],
}

impl Default for Report {
    fn default() -> Self {
        Self {
            format: FORMAT,
            launches: Vec::new(),
            findings: Vec::new(),
            notes: Vec::new(),
            activity: Activity::default(),
        }
    }
}

impl Report {
    /// Adds a launch, with what the analyzers found in it.
    pub fn add_launch(&mut self, launched: &Launched, analyses: &[Analysis]) {
        let metrics = analyses.iter().flat_map(|analysis| &analysis.metrics);
        let tables = |analysis: &Analysis| Tables {
            instructions: rows(&analysis.instructions),
            lines: rows(&analysis.lines),
            remarks: analysis.remarks.iter().map(remark).collect(),
            listings: Object(analysis.listings.iter().map(|it| (it.name, entries(it))).collect()),
        };
        let Caller { process, thread, context, stream, blocking, .. } = launched.caller;
        self.launches.push(LaunchEntry {
            kernel: launched.code.kernel().name.clone(),
            grid: launched.grid.into(),
            block: launched.block.into(),
            first_block: launched.only_blocks.as_ref().map(|blocks| blocks.start),
            blocks_run: launched.only_blocks.as_ref().map(|blocks| blocks.end - blocks.start),
            grid_id: launched.lineage.id,
            parent_grid_id: launched.lineage.parent,
            origin: launched.lineage.origin().into(),
            process,
            host_thread: thread,
            blocking,
            object_id: ObjectId(activity::Object::Stream { device: 0, context, stream }),
            seconds: launched.time.as_secs_f64(),
            warp_instructions: launched.warp_instructions,
            thread_instructions: launched.thread_instructions,
            metrics: Object(metrics.map(|&(name, value)| (name, Figure(value))).collect()),
            analyses: Object(analyses.iter().map(|analysis| (analysis.name, tables(analysis))).collect()),
        });
    }

    /// Takes its `annotations` and `names` from the records that a timeline has gathered.
    pub fn set_activity(&mut self, timeline: &Timeline) {
        self.activity = Activity::new(timeline);
    }

    /// Adds a fault, a failed expectation or unusable input as a finding.
    pub fn add_error(&mut self, error: &Error) {
        self.findings.push(error.fault().map_or_else(
            || Finding {
                kind: if error.kind() == ErrorKind::Expectation { "expectation" } else { "input" },
                message: error.message().to_owned(),
                ptx_lines: Vec::new(),
                source_lines: Vec::new(),
                culprit: None,
                evidence: None,
            },
            finding,
        ));
    }

    /// Adds what a checker found, as a finding or a note.
    pub fn add_finding(&mut self, found: &checkers::Finding) {
        let list = if found.is_note { &mut self.notes } else { &mut self.findings };
        let Found { ptx_lines, source_lines, .. } = Found::checked(found, found.count);
        list.push(Finding {
            kind: found.kind,
            message: found.message.clone(),
            ptx_lines,
            source_lines,
            culprit: found.involved.first().map(culprit),
            evidence: Some(Evidence {
                count: found.count,
                advice: found.advice.clone(),
                involved: found.involved.iter().map(involved).collect(),
            }),
        });
    }

    pub(crate) fn findings_and_notes(&self) -> [&[impl Serialize]; 2] {
        [&self.findings, &self.notes]
    }

    /// Writes it as JSON.
    ///
    /// # Errors
    /// If the file can't be written. Whatever was there before stays.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let json = serde_json::to_vec_pretty(self).map_err(|error| Error::new(error.to_string()))?;
        AtomicFile::create(path)?.finish_with(&[&json, b"\n"])
    }
}

/// A launch as a report has it, for one that is put together elsewhere.
pub(crate) fn launch_json(launched: &Launched, analyses: &[Analysis]) -> Box<RawValue> {
    let mut report = Report::default();
    report.add_launch(launched, analyses);
    serde_json::value::to_raw_value(&report.launches[0]).expect("the report's keys are all strings")
}

fn finding(fault: &Fault) -> Finding {
    let places = || fault.stack.iter().chain(fault.waiting.iter().map(|waiting| &waiting.place));
    let source_lines = places().flat_map(|place| &place.source).map(|&(_, line)| line);
    Finding {
        kind: fault.kind.name(),
        message: fault.message.clone(),
        ptx_lines: distinct(places().map(|place| place.span.line)),
        source_lines: distinct(source_lines.filter(|&line| line != 0)),
        culprit: Some(Culprit {
            kernel: fault.kernel.clone(),
            block: fault.block.into(),
            thread: fault.thread.into(),
        }),
        evidence: None,
    }
}

impl Found {
    pub(crate) fn fault(fault: &Fault) -> Self {
        let Finding { kind, message, ptx_lines, source_lines, .. } = finding(fault);
        Self {
            kind: kind.to_owned(),
            message,
            kernel: fault.kernel.clone(),
            ptx_lines,
            source_lines,
            count: 1,
        }
    }

    pub(crate) fn checked(found: &checkers::Finding, count: u64) -> Self {
        Self {
            kind: found.kind.to_owned(),
            message: found.message.clone(),
            kernel: found.involved.first().map(|first| culprit(first).kernel).unwrap_or_default(),
            ptx_lines: distinct(found.places().map(|place| place.span.line)),
            source_lines: distinct(found.places().flat_map(|place| &place.source).map(|&(_, line)| line)),
            count,
        }
    }
}

fn culprit(checkers::Involved { code, block, thread, .. }: &checkers::Involved) -> Culprit {
    Culprit { kernel: code.kernel().name.clone(), block: (*block).into(), thread: (*thread).into() }
}

fn involved(involved: &checkers::Involved) -> InvolvedEntry {
    let frame = |CodePlace { function, instruction, span, source, .. }| FrameEntry {
        function,
        instruction,
        ptx_line: span.line,
        source,
    };
    let stack = involved.stack.iter().cloned().map(frame).collect();
    InvolvedEntry { role: involved.role.clone(), culprit: culprit(involved), stack }
}

fn distinct(lines: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut seen = rustc_hash::FxHashSet::default();
    lines.filter(|&line| seen.insert(line)).collect()
}

fn figures(columns: &[&'static str], values: &[Value]) -> Object<Figure> {
    Object(columns.iter().copied().zip(values.iter().copied().map(Figure)).collect())
}

fn rows(table: &Table) -> Vec<RowEntry> {
    let row =
        |row: &Row| RowEntry { place: place(&row.place), figures: figures(&table.columns, &row.values) };
    table.rows.iter().map(row).collect()
}

fn entries(listing: &Listing) -> Vec<ListingEntry> {
    let entry = |Entry { label, place: at, values, .. }: &Entry| ListingEntry {
        label: label.clone(),
        place: at.as_ref().map(place),
        figures: figures(&listing.columns, values),
    };
    listing.entries.iter().map(entry).collect()
}

fn remark(Remark { place: at, cost, text, advice, .. }: &Remark) -> RemarkEntry {
    RemarkEntry { place: place(at), cost: *cost, text: text.clone(), advice }
}

fn place(Place { pc, ptx_line, source, .. }: &Place) -> PlaceEntry {
    let (source_file, source_line) = source.as_ref().map(|source| (source.path.clone(), source.line)).unzip();
    PlaceEntry { pc: *pc, ptx_line: *ptx_line, source_file, source_line }
}

/// A JSON object whose keys keep their order.
#[derive(Debug)]
struct Object<T>(Vec<(&'static str, T)>);

impl<T: Serialize> Serialize for Object<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

#[derive(Debug)]
pub(crate) struct Figure(pub(crate) Value);

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Count(count) => serializer.serialize_u64(count),
            Value::Ratio(number) | Value::Real(number) => serializer.serialize_f64(number),
            Value::Missing => serializer.serialize_none(),
        }
    }
}
