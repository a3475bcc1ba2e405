//! An entry of the report's `launches`, with the analyzers' tables.

use serde::{Serialize, Serializer};

use crate::Launched;
use crate::timeline::{ObjectId, Origin};
use crate::trace::activity::{self, Caller};
use crate::trace::analyzers::{Analysis, Entry, Listing, Place, Remark, Row, Table, Value};

#[derive(Debug, Serialize)]
pub(super) struct LaunchEntry {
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

impl LaunchEntry {
    pub(super) fn new(launched: &Launched, analyses: &[Analysis]) -> Self {
        let metrics = analyses.iter().flat_map(|analysis| &analysis.metrics);
        let tables = |analysis: &Analysis| Tables {
            instructions: rows(&analysis.instructions),
            lines: rows(&analysis.lines),
            remarks: analysis.remarks.iter().map(remark).collect(),
            listings: Object(analysis.listings.iter().map(|it| (it.name, entries(it))).collect()),
        };
        let Caller { process, thread, context, stream, blocking, .. } = launched.caller;
        Self {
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
        }
    }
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
