//! Traces as Parquet.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, Encoding};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::ColumnPath;
use serde::Serialize;

use super::columns::{Column, Strings};
use super::records::{Header, LaunchRecord, SiteRecord, is_branch, role};
use crate::trace::sinks::{Format, Selection, Values};
use crate::trace::{Dim3, LaunchInfo, TraceEvent};

const SCHEMA: &str = "message event {
    required int64 launch; required int64 event; required int64 block;
    required int32 block_x; required int32 block_y; required int32 block_z; required int32 warp;
    required binary kernel (STRING); required int32 pc; required int32 ptx_line;
    required binary class (STRING); required binary opcode (STRING); required binary instruction (STRING);
    required int32 present (UINT_32); required int32 active (UINT_32);
    required int32 depth; required int32 paths; required int32 split; required int32 merged;

    optional binary source_file (STRING); optional int32 source_line;
    optional int32 taken (UINT_32); optional int32 fallthrough (UINT_32);
    optional binary access (STRING); optional binary space (STRING); optional int32 size;

    required group addresses (LIST) { repeated group list { required int64 element (UINT_64); } }
    required group transfers (LIST) { repeated group list { required group element {
        required int32 lane; required binary access (STRING); required binary space (STRING);
        required int64 address (UINT_64); required int32 size; required binary role (STRING);
        optional int32 completes;
    } } }
    required group registers (LIST) { repeated group list { required group element {
        required binary name (STRING); required boolean written;
        required group lanes (LIST) { repeated group list { required int64 element (UINT_64); } }
    } } }
}";
/// Numbers that rise in small steps, which a dictionary would only make larger.
const DELTA_COLUMNS: [&str; 4] = [
    "event",
    "addresses.list.element",
    "transfers.list.element.address",
    "registers.list.element.lanes.list.element",
];

/// A row group is written when it has this many rows, or this many numbers in its lists.
const GROUP_ROWS: usize = 1 << 17;
const GROUP_ITEMS: usize = 1 << 22;

/// A Parquet file with a row for each event. It holds one row group in memory at a time.
pub struct Parquet<W: Write + Send> {
    writer: SerializedFileWriter<W>,
    group: Box<Group>,
    strings: Strings,
    /// By PC.
    sites: Vec<SiteColumns>,
    launches: Vec<Repeated>,
    launch: u64,
    events: u64,
}

/// What the events of one instruction have in common, in the schema's order.
#[derive(Clone, Copy)]
struct SiteColumns {
    /// From `kernel` to `instruction`.
    required: [u64; 6],
    source_file: Option<u64>,
    source_line: Option<u64>,
}

/// The schema's leaves, in its order.
#[derive(Default)]
struct Group {
    required: [Column; 19],
    optional: [Column; 7],
    addresses: Column,
    transfers: [Column; 7],
    registers: [Column; 3],
    rows: usize,
    items: usize,
}

/// Launches in a row that are alike.
#[derive(Serialize)]
struct Repeated {
    launch: u64,
    repeats: u64,
    #[serde(flatten)]
    record: LaunchRecord,
}

impl<W: Write + Send> Parquet<W> {
    /// A file that goes to that writer, which needn't seek.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn new(writer: W) -> io::Result<Self> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            // An index would be kept in memory until the end.
            .set_offset_index_disabled(true);
        for name in DELTA_COLUMNS {
            let path = ColumnPath::new(name.split('.').map(str::to_owned).collect());
            properties = properties
                .set_column_dictionary_enabled(path.clone(), false)
                .set_column_encoding(path, Encoding::DELTA_BINARY_PACKED);
        }
        let schema = Arc::new(parse_message_type(SCHEMA).map_err(cause)?);
        let writer =
            SerializedFileWriter::new(writer, schema, Arc::new(properties.build())).map_err(cause)?;
        let (group, strings, sites, launches) = Default::default();
        Ok(Self { writer, group, strings, sites, launches, launch: 0, events: 0 })
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        let Group { required, optional, addresses, transfers, registers, rows, items } = &mut *self.group;
        if std::mem::take(rows) > 0 {
            *items = 0;
            let mut group = self.writer.next_row_group()?;
            let mut columns =
                required.iter_mut().chain(optional).chain([addresses]).chain(transfers).chain(registers);
            columns.try_for_each(|column| column.write(&mut group, &self.strings))?;
            group.close()?;
        }
        Ok(())
    }

    fn add_metadata(&mut self, key: &str, json: String) {
        self.writer.append_key_value_metadata(KeyValue::new(key.to_owned(), json));
    }

    fn add_lists(&mut self, event: &TraceEvent<'_>, values: &[Values]) {
        let (group, strings) = (&mut *self.group, &mut self.strings);
        group.addresses.list(event.memory_addresses, 1, 0);
        group.items += event.memory_addresses.len() + event.transfers.len() * group.transfers.len();

        if event.transfers.is_empty() {
            group.transfers.iter_mut().for_each(|column| column.nested(None, 0, 0));
        }
        for (index, each) in event.transfers.iter().enumerate() {
            let ((role, completes), repetition) = (role(each.role), (index > 0).into());
            let [access, space, role] =
                [each.access.name(), each.space.name(), role].map(|it| strings.index(it));
            let fields = [each.lane.into(), access, space, each.address, each.size.into(), role];
            let [columns @ .., last] = &mut group.transfers;
            columns
                .iter_mut()
                .zip(fields)
                .for_each(|(column, value)| column.nested(Some(value), 1, repetition));
            last.nested(completes.map(u64::from), 1 + i16::from(completes.is_some()), repetition);
        }

        if values.is_empty() {
            group.registers.iter_mut().for_each(|column| column.nested(None, 0, 0));
        }
        for (index, each) in values.iter().enumerate() {
            let ([name, written, lanes], repetition) = (&mut group.registers, (index > 0).into());
            name.nested(Some(strings.index(&each.name)), 1, repetition);
            written.nested(Some(each.written.into()), 1, repetition);
            lanes.list(&each.lanes, 2, repetition);
            group.items += each.lanes.len() + group.registers.len();
        }
    }
}

impl<W: Write + Send + 'static> Format for Parquet<W> {
    type Output = W;

    fn begin(&mut self, selection: &Selection) -> io::Result<()> {
        self.add_metadata("ptxemu.trace", serde_json::to_string(&Header::new(selection))?);
        Ok(())
    }

    fn begin_launch(&mut self, number: u64, launch: &LaunchInfo) -> io::Result<()> {
        let record = LaunchRecord::new(launch);
        match self.launches.last_mut() {
            Some(last) if last.record == record && last.launch + last.repeats == number => last.repeats += 1,
            _ => self.launches.push(Repeated { launch: number, repeats: 1, record }),
        }
        let sites = SiteRecord::all(launch).map(|site| {
            let [kernel, class, opcode, text] =
                [&*site.kernel, site.class, &site.opcode, &site.instruction].map(|it| self.strings.index(it));
            SiteColumns {
                required: [kernel, site.pc as u64, site.ptx_line.into(), class, opcode, text],
                source_file: site.source_file.map(|it| self.strings.index(&it)),
                source_line: site.source_line.map(u64::from),
            }
        });
        (self.sites, self.launch) = (sites.collect(), number);
        Ok(())
    }

    fn event(&mut self, event: &TraceEvent<'_>, values: &[Values]) -> io::Result<()> {
        let (site, Dim3 { x, y, z }) = (self.sites[event.pc], event.block_id);
        let (paths, depth) = (event.reconvergence, event.context_stack_size);
        let numbers = [self.launch, self.events, event.grid_dim.index(event.block_id)];
        let state = [event.present.data, event.active.data, depth, paths.paths, paths.split, paths.merged];
        let required = numbers
            .into_iter()
            .chain([x, y, z, event.warp].map(u64::from))
            .chain(site.required)
            .chain(state.map(u64::from));
        self.group.required.iter_mut().zip(required).for_each(|(column, value)| column.required(value));

        let [taken, fallthrough] =
            [event.taken, event.fallthrough].map(|mask| is_branch(event).then_some(mask.data.into()));
        let [access, space, size] = match (event.memory_access, event.memory_space, event.memory_addresses) {
            (Some(access), Some(space), [_, ..]) => [
                self.strings.index(access.name()),
                self.strings.index(space.name()),
                event.memory_size.into(),
            ]
            .map(Some),
            _ => [None; 3],
        };
        let optional = [site.source_file, site.source_line, taken, fallthrough, access, space, size];
        self.group.optional.iter_mut().zip(optional).for_each(|(column, value)| column.optional(value));
        self.add_lists(event, values);

        (self.events, self.group.rows) = (self.events + 1, self.group.rows + 1);
        if self.group.rows >= GROUP_ROWS || self.group.items >= GROUP_ITEMS {
            self.write_group().map_err(cause)?;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<W> {
        self.write_group().map_err(cause)?;
        self.add_metadata("ptxemu.launches", serde_json::to_string(&self.launches)?);
        self.writer.into_inner().map_err(cause)
    }
}

impl<W: Write + Send> std::fmt::Debug for Parquet<W> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Parquet").field("events", &self.events).finish_non_exhaustive()
    }
}

/// The writer's own error, if that is what went wrong.
fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => inner.downcast().map_or_else(io::Error::other, |error| *error),
        other => io::Error::other(other),
    }
}
