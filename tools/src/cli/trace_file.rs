//! `--trace`: where the events go.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use ptxemu::emulator::Progress;
use ptxemu::trace::TraceGenerator;
use ptxemu::trace::sinks::TextTrace;
use ptxemu::{AtomicFile, Error, Result};

pub(super) struct TraceFile {
    sink: TextTrace<Output>,
    /// `None` for standard output.
    file: Option<AtomicFile>,
}

impl TraceFile {
    pub(super) fn create(path: &Path, progress: &Arc<Progress>) -> Result<Self> {
        if let Some(extension) = path.extension().filter(|&extension| extension != "txt") {
            let error = Error::new(format!("there is no trace format `.{}`", extension.display()));
            return Err(error.help("name a .txt file, or - for standard output"));
        }
        let file = (path != "-").then(|| AtomicFile::create(path)).transpose()?;
        let writer: Box<dyn Write + Send> = match &file {
            Some(file) => Box::new(file.writer()?),
            None => Box::new(io::stdout()),
        };
        Ok(Self { sink: TextTrace::new(Output { writer, progress: Arc::clone(progress) }), file })
    }

    pub(super) fn generator(&mut self) -> &mut dyn TraceGenerator {
        &mut self.sink
    }

    /// Completes the trace. `false` if it went to a pipe that was closed.
    pub(super) fn finish(self) -> Result<bool> {
        match (self.sink.finish().map(drop), self.file) {
            (Err(error), _) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            (written, Some(file)) => file.commit(written).map(|()| true),
            (Ok(()), None) => Ok(true),
            (Err(error), None) => Err(Error::new(format!("can't write the trace: {error}"))),
        }
    }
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
