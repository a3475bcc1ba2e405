//! `--trace`: which events are written, and where they go.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::emulator::Progress;
use crate::trace::TraceGenerator;
use crate::trace::sinks::{Class, Format, Numbers, Recorder, Selection, Text};
use crate::traces::{JsonLines, Parquet};
use crate::{AtomicFile, Error, Ptx, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

#[derive(Args)]
#[command(next_help_heading = "Tracing")]
pub(super) struct TraceArgs {
    /// Write every event to a .txt, .jsonl or .parquet file, or to standard output for -
    #[arg(long, value_name = "FILE")]
    pub(super) trace: Option<PathBuf>,
    /// The format, whatever the file is called [default: by its extension, or text]
    #[arg(long, value_name = "FORMAT", requires = "trace")]
    trace_format: Option<Kind>,
    /// Add the values of the registers that each instruction reads and writes
    #[arg(long, requires = "trace")]
    trace_values: bool,
    /// Trace only this kernel; may be repeated
    #[arg(long, value_name = "NAME", requires = "trace")]
    pub(super) trace_kernel: Vec<String>,
    /// Trace only these blocks, as 0,4-7
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "trace")]
    trace_blocks: Vec<Numbers>,
    /// Trace only these warps of each block, as 0,4-7
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "trace")]
    trace_warps: Vec<Numbers>,
    /// Trace only these kinds of instruction
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = classes(), requires = "trace")]
    trace_class: Vec<Class>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Kind {
    Text,
    Jsonl,
    Parquet,
}

fn classes() -> impl TypedValueParser<Value = Class> {
    let all = || Class::ALL.iter().copied();
    PossibleValuesParser::new(all().map(Class::name))
        .map(move |name| all().find(|class| class.name() == name).unwrap_or(Class::Other))
}

impl TraceArgs {
    pub(super) fn uses_stdout(&self) -> bool {
        self.trace.as_ref().is_some_and(|path| path == "-")
    }

    pub(super) fn kind(&self, path: &Path) -> Result<Kind> {
        let extension = path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
        match (self.trace_format, extension.as_deref()) {
            (Some(kind), _) => Ok(kind),
            (None, None | Some("txt")) => Ok(Kind::Text),
            (None, Some("jsonl")) => Ok(Kind::Jsonl),
            (None, Some("parquet")) => Ok(Kind::Parquet),
            (None, Some(other)) => Err(Error::new(format!("there is no trace format `.{other}`"))
                .help("name a .txt, .jsonl or .parquet file, or - for standard output")),
        }
    }

    pub(super) fn selection(&self, modules: &[Ptx]) -> Result<Selection> {
        let mut selection = Selection::default();
        for name in &self.trace_kernel {
            let found = modules.iter().map(|ptx| Ok(ptx.module()[ptx.kernel(Some(name))?].name.clone()));
            let (names, errors): (Vec<Result<_>>, Vec<_>) = found.partition(Result::is_ok);
            let names = if names.is_empty() { errors } else { names };
            selection.kernels.extend(names.into_iter().collect::<Result<Vec<_>>>()?);
        }
        (selection.blocks, selection.warps) = (self.trace_blocks.clone(), self.trace_warps.clone());
        (selection.classes, selection.values) = (self.trace_class.clone(), self.trace_values);
        Ok(selection)
    }
}

pub(super) struct TraceFile {
    sink: Box<dyn Sink>,
    selection: Selection,
    /// `None` if it is written in place.
    file: Option<AtomicFile>,
}

/// A recorder of any format.
trait Sink: TraceGenerator {
    fn close(self: Box<Self>) -> io::Result<()>;
}

impl<F: Format> Sink for Recorder<F> {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.finish().map(drop)
    }
}

impl TraceFile {
    /// Starts the trace, if one is asked for.
    pub(super) fn create(
        args: &TraceArgs,
        modules: &[Ptx],
        progress: &Arc<Progress>,
    ) -> Result<Option<Self>> {
        let Some(path) = &args.trace else { return Ok(None) };
        let (kind, selection) = (args.kind(path)?, args.selection(modules)?);
        let file = (!args.uses_stdout()).then(|| AtomicFile::create(path)).transpose()?;
        let writer: Box<dyn Write + Send> = match (&file, kind) {
            (Some(file), _) => Box::new(file.writer()?),
            (None, Kind::Parquet) => {
                let error = Error::new("a Parquet trace can't share standard output with other text");
                return Err(error.help("name a file"));
            }
            (None, _) => Box::new(io::stdout()),
        };
        Ok(Some(Self { file, ..Self::writing_to(writer, kind, selection, progress)? }))
    }

    pub(super) fn writing_to(
        writer: Box<dyn Write + Send>,
        kind: Kind,
        selection: Selection,
        progress: &Arc<Progress>,
    ) -> Result<Self> {
        let output = Output { writer, progress: Arc::clone(progress) };
        let kept = selection.clone();
        let sink: Box<dyn Sink> = match kind {
            Kind::Text => Box::new(Recorder::with(Text::new(output), selection)),
            Kind::Jsonl => Box::new(Recorder::with(JsonLines::new(output), selection)),
            Kind::Parquet => Box::new(Recorder::with(Parquet::new(output).map_err(unwritable)?, selection)),
        };
        Ok(Self { sink, selection: kept, file: None })
    }

    pub(super) fn selection(&self) -> &Selection {
        &self.selection
    }

    pub(super) fn generator(&mut self) -> &mut dyn TraceGenerator {
        &mut *self.sink
    }

    /// Completes the trace. `false` if it went to a pipe that was closed.
    pub(super) fn finish(self) -> Result<bool> {
        match (self.sink.close(), self.file) {
            (Err(error), _) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            (written, Some(file)) => file.commit(written).map(|()| true),
            (written, None) => written.map(|()| true).map_err(unwritable),
        }
    }
}

fn unwritable(cause: io::Error) -> Error {
    Error::new(format!("can't write the trace: {cause}"))
}

/// Stops the launch as soon as its trace can't be written.
struct Output {
    writer: Box<dyn Write + Send>,
    progress: Arc<Progress>,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write_all(bytes).map(|()| bytes.len()).inspect_err(|_| self.progress.interrupt())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().inspect_err(|_| self.progress.interrupt())
    }
}
