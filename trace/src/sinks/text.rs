use std::fmt;
use std::io::{self, BufWriter, Write};

use crate::display::{Execution, Origin, Word};
use crate::{Allocation, Dim3, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator};

/// The version of the format, which the first line states.
const FORMAT: u32 = 1;

/// Writes every launch, block and event as a line of text. An event's line is its `Display`.
///
/// It buffers its output, and flushes after each launch. After an I/O error it writes nothing more, and
/// [`finish`](Self::finish) returns that error.
pub struct TextTrace<W: Write> {
    output: io::Result<BufWriter<W>>,
    /// For each PC, the end of its events' lines.
    origins: Vec<String>,
}

impl<W: Write + Send + 'static> TextTrace<W> {
    /// A trace that goes to that writer.
    pub fn new(writer: W) -> Self {
        let mut trace = Self { output: Ok(BufWriter::with_capacity(1 << 16, writer)), origins: Vec::new() };
        trace.line(format_args!("ptxemu-trace format={FORMAT}"));
        trace
    }

    /// Flushes the trace and gives back the writer.
    ///
    /// # Errors
    /// The first error that the writer returned, now or earlier.
    pub fn finish(mut self) -> io::Result<W> {
        attempt(&mut self.output, Write::flush);
        Ok(self.output?.into_parts().0)
    }

    fn line(&mut self, text: fmt::Arguments<'_>) {
        attempt(&mut self.output, |writer| writeln!(writer, "{text}"));
    }
}

fn attempt<W: Write>(
    output: &mut io::Result<BufWriter<W>>,
    write: impl FnOnce(&mut BufWriter<W>) -> io::Result<()>,
) {
    if let Ok(writer) = output
        && let Err(error) = write(writer)
    {
        // Dropping a `BufWriter` whole would try to write again.
        drop(std::mem::replace(output, Err(error)).map(BufWriter::into_parts));
    }
}

impl<W: Write + Send + 'static> TraceGenerator for TextTrace<W> {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let LaunchInfo { code, grid_dim, block_dim, cluster_dim, shared_bytes, .. } = launch;
        self.origins = code.sites().map(|site| Origin(site).to_string()).collect();
        self.line(format_args!(
            "launch kernel={} grid={grid_dim} block={block_dim} cluster={cluster_dim} shared={shared_bytes}",
            code.kernel().name
        ));
        for Allocation { name, space, address, size } in &launch.allocations {
            self.line(format_args!(
                "memory name={} space={space} address={address:#x} size={size}",
                Word(name)
            ));
        }
    }

    fn subscribe(&self, _: &Site<'_>) -> Subscription {
        Subscription::before_if(self.output.is_ok())
    }

    fn begin_block(&mut self, block_id: Dim3) {
        self.line(format_args!("begin block={block_id}"));
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        attempt(&mut self.output, |writer| {
            writeln!(writer, "{} {}", Execution(event), self.origins[event.pc])
        });
    }

    fn end_block(&mut self, block_id: Dim3) {
        self.line(format_args!("end block={block_id}"));
    }

    fn end_launch(&mut self) {
        self.line(format_args!("end launch"));
        attempt(&mut self.output, Write::flush);
    }
}

impl<W: Write> fmt::Debug for TextTrace<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextTrace").field("error", &self.output.as_ref().err()).finish_non_exhaustive()
    }
}
