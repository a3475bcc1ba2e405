//! The files that options ask for, and what must hold of them before a run begins.

use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};

use super::args::RunOptions;
use crate::atomic_file::destination;
use crate::source::has_extension;
use crate::{AtomicFile, Error, Result};

/// Those of files that ptxemu reads, and that no such option writes.
const INPUT_EXTENSIONS: [&str; 6] = ["ptx", "toml", "npy", "cu", "cubin", "fatbin"];

/// An output's path, in which `-` is standard output.
pub(super) fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(|path| if path == Path::new("-") { "/dev/stdout".into() } else { path })
}

/// So that a long run doesn't end in finding that its reports can't be written.
pub(super) fn try_reports(options: &RunOptions) -> Result<()> {
    let paths = options.report.iter().chain(&options.html).chain(&options.timeline);
    // Opening a pipe only to close it would end its reader.
    let is_stream = |path: &Path| path.exists() && !path.is_file() && !path.is_dir();
    paths.filter(|path| !is_stream(path)).try_for_each(|path| AtomicFile::create(path).map(drop))
}

/// Refuses one that would take the place of another, of `input`, or of any file that is plainly an input.
pub(super) fn refuse_clashes(options: &RunOptions, input: Option<&Path>) -> Result<()> {
    let asked = [
        ("--report", options.report.as_ref()),
        ("--html", options.html.as_ref()),
        ("--timeline", options.timeline.as_ref()),
        ("--lcov", options.analyzers.lcov.as_ref()),
        ("--trace", options.trace.trace.as_ref().filter(|_| !options.trace.uses_stdout())),
    ];
    let mut taken = Vec::new();
    for (option, path) in asked {
        let Some((path, Ok(Some(file)))) = path.map(|path| (path, destination(path))) else { continue };
        let is_input = input.is_some_and(|input| input.canonicalize().is_ok_and(|input| input == file))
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
