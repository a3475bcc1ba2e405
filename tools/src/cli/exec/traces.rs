//! `--trace`, when several processes may launch and any of them may crash.
//!
//! Each writes a file of its own, and in place, so that a crash leaves the launches that came before it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::process::Process;
use super::records::Output;
use crate::cli::trace_file::{Kind, TraceArgs, TraceFile};
use crate::emulator::Progress;
use crate::{Error, Result};

/// Leaves an empty trace, so that no older one passes for this run's.
pub(super) fn prepare(args: &TraceArgs) -> Result<()> {
    match &args.trace {
        Some(_) if args.uses_stdout() => {
            Err(Error::new("under `exec`, standard output is the program's")
                .help("name a file, or /dev/stderr"))
        }
        Some(path) if is_stream(path) => args.kind(path).map(drop),
        Some(path) => open(args, path, &Arc::default())?.finish().map(drop),
        None => Ok(()),
    }
}

/// The first process to launch gets the name that was given, the second `NAME.2.EXTENSION`, and so on.
pub(super) fn start(process: &Process) -> Result<Option<TraceFile>> {
    let args = &process.args.options.trace;
    let (Some(given), Some(writer)) = (&args.trace, &process.writer) else { return Ok(None) };
    let given = process.folder.join(given);
    if is_stream(&given) {
        return open(args, &given, &process.options.progress).map(Some);
    }
    let path = numbered(&given, writer.take_number("traces")?);
    let trace = open(args, &path, &process.options.progress)?;
    process.append(&Output::Trace { path: path.into(), needs_end: args.kind(&given)? == Kind::Parquet });
    Ok(Some(trace))
}

fn open(args: &TraceArgs, path: &Path, progress: &Arc<Progress>) -> Result<TraceFile> {
    let (kind, selection) = (args.kind(path)?, args.selection(&[])?);
    let file = if is_stream(path) { File::options().append(true).open(path) } else { File::create(path) };
    TraceFile::writing_to(
        Box::new(file.map_err(|error| Error::writing(path, error))?),
        kind,
        selection,
        progress,
    )
}

fn is_stream(path: &Path) -> bool {
    path.exists() && !path.is_file()
        || path.parent().is_some_and(|parent| parent == "/dev" || parent == "/dev/fd")
}

fn numbered(path: &Path, number: u64) -> PathBuf {
    match (number, path.extension()) {
        (1, _) => path.to_owned(),
        (_, Some(extension)) => path.with_extension(format!("{number}.{}", extension.display())),
        (_, None) => path.with_extension(format!("{number}.txt")),
    }
}
