//! The files that options ask for, and what must hold of them before a run begins.

use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};

use super::args::RunOptions;
use crate::atomic_file::destination;
use crate::modules::numbered;
use crate::source::has_extension;
use crate::{AtomicFile, Error, Result};

/// Those of files that ptxemu reads, and that no such option writes.
const INPUT_EXTENSIONS: [&str; 6] = ["ptx", "toml", "npy", "cu", "cubin", "fatbin"];
const STDOUT: &str = "/dev/stdout";

/// An output's path, in which `-` is standard output.
pub(super) fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(|path| if path == Path::new("-") { STDOUT.into() } else { path })
}

/// So that a long run doesn't end in finding that its reports can't be written.
pub(super) fn try_reports(options: &RunOptions) -> Result<()> {
    let paths = options.report.iter().chain(&options.html).chain(&options.timeline);
    // Opening a pipe only to close it would end its reader.
    let is_stream = |path: &Path| path.exists() && !path.is_file() && !path.is_dir();
    paths.filter(|path| !is_stream(path)).try_for_each(|path| AtomicFile::create(path).map(drop))
}

/// Refuses one that would take the place of another, of one of `inputs`, or of any file that is plainly an input.
pub(super) fn refuse_clashes(options: &RunOptions, inputs: &[&Path]) -> Result<()> {
    let asked = [
        ("--report", options.report.as_deref()),
        ("--html", options.html.as_deref()),
        ("--timeline", options.timeline.as_deref()),
        ("--lcov", options.analyzers.lcov.as_deref()),
        (
            "--trace",
            if options.trace.uses_stdout() { Some(STDOUT.as_ref()) } else { options.trace.trace.as_deref() },
        ),
    ];
    let mut taken = Vec::new();
    for (option, path) in asked.into_iter().filter_map(|(option, path)| Some((option, path?))) {
        let file = match destination(path) {
            Ok(Some(file)) => file,
            _ if path == STDOUT => path.to_owned(),
            _ => continue,
        };
        let is_input = inputs.iter().any(|input| file_of(input).is_some_and(|input| input == file))
            || file.exists() && INPUT_EXTENSIONS.iter().any(|extension| has_extension(&file, extension));
        if is_input {
            let error = Error::new(format!("{option} would overwrite the input {}", path.display()));
            return Err(error.help("it takes the name of a file to write"));
        } else if let Some((other, _)) = taken.iter().find(|(_, taken)| *taken == file) {
            return Err(Error::new(format!("{other} and {option} both name {}", path.display())));
        }
        taken.push((option, file));
    }
    Ok(())
}

/// That which an input is read from.
fn file_of(input: &Path) -> Option<PathBuf> {
    let path =
        if input == "-" { Path::new("/dev/stdin") } else { numbered(input).map_or(input, |(file, _)| file) };
    path.canonicalize().ok()
}
