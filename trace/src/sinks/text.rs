//! The text format of traces.

use std::io::{self, Write};

use super::{Format, Recorder, Selection, Values};
use crate::display::{Execution, Origin, Word};
use crate::{Allocation, Dim3, LaunchInfo, TraceEvent};

/// The version of the format, which the first line states.
const FORMAT: u32 = 1;
const BUFFER_BYTES: usize = 1 << 16;

/// A line of text for every launch, block and event. An event's line is its `Display`, with its values.
///
/// It buffers its output, and flushes after each launch.
#[derive(Debug)]
pub struct Text<W> {
    writer: W,
    /// Not a `BufWriter`, which would write again when dropped after an error.
    buffer: Vec<u8>,
    /// For each PC, the end of its events' lines.
    origins: Vec<String>,
}

/// Writes a trace as [`Text`].
pub type TextTrace<W> = Recorder<Text<W>>;

impl<W: Write + Send + 'static> TextTrace<W> {
    /// A trace of every event, which goes to that writer.
    pub fn new(writer: W) -> Self {
        Self::with(Text::new(writer), Selection::default())
    }
}

impl<W: Write> Text<W> {
    /// Text that goes to that writer.
    pub fn new(writer: W) -> Self {
        Self { writer, buffer: Vec::new(), origins: Vec::new() }
    }

    fn spill(&mut self, above: usize) -> io::Result<()> {
        if self.buffer.len() > above {
            self.writer.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.spill(0).and_then(|()| self.writer.flush())
    }
}

impl<W: Write + Send + 'static> Format for Text<W> {
    type Output = W;

    fn begin(&mut self, selection: &Selection) -> io::Result<()> {
        write!(self.buffer, "ptxemu-trace format={FORMAT}")?;
        for (name, items) in selection.filters() {
            write!(self.buffer, " {name}={}", Word(&items.join(",")))?;
        }
        writeln!(self.buffer)
    }

    fn begin_launch(&mut self, _: u64, launch: &LaunchInfo) -> io::Result<()> {
        let LaunchInfo { code, grid_dim, block_dim, cluster_dim, shared_bytes, .. } = launch;
        self.origins = code.sites().map(|site| Origin(site).to_string()).collect();
        write!(
            self.buffer,
            "launch kernel={} grid={grid_dim} block={block_dim} cluster={cluster_dim} shared={shared_bytes}",
            code.kernel().name
        )?;
        if let Some(blocks) = &launch.only_blocks {
            write!(self.buffer, " first_block={} blocks_run={}", blocks.start, blocks.end - blocks.start)?;
        }
        writeln!(self.buffer)?;
        launch.allocations.iter().try_for_each(|Allocation { name, space, address, size }| {
            writeln!(self.buffer, "memory name={} space={space} address={address:#x} size={size}", Word(name))
        })
    }

    fn begin_block(&mut self, block_id: Dim3) -> io::Result<()> {
        writeln!(self.buffer, "begin block={block_id}")
    }

    fn event(&mut self, event: &TraceEvent<'_>, values: &[Values]) -> io::Result<()> {
        write!(self.buffer, "{}", Execution(event))?;
        for Values { name, written, lanes, .. } in values {
            let Some((first, rest)) = lanes.split_first() else { continue };
            write!(self.buffer, " {}:{name}={first:#x}", if *written { "out" } else { "in" })?;
            if rest.iter().any(|value| value != first) {
                rest.iter().try_for_each(|value| write!(self.buffer, ",{value:#x}"))?;
            }
        }
        writeln!(self.buffer, " {}", self.origins[event.pc])?;
        self.spill(BUFFER_BYTES)
    }

    fn end_block(&mut self, block_id: Dim3) -> io::Result<()> {
        writeln!(self.buffer, "end block={block_id}")?;
        self.spill(BUFFER_BYTES)
    }

    fn end_launch(&mut self) -> io::Result<()> {
        writeln!(self.buffer, "end launch")?;
        self.flush()
    }

    fn finish(mut self) -> io::Result<W> {
        self.flush().map(|()| self.writer)
    }
}
