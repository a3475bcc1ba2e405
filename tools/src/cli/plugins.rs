//! `--plugin`.

use std::path::Path;
use std::sync::Arc;

use crate::emulator::Progress;
use crate::{LoadedPlugin, Result};

/// Loads each `LIBRARY[=ARGS]`.
pub(super) fn load(specifications: &[String], progress: &Arc<Progress>) -> Result<Vec<LoadedPlugin>> {
    let load = |specification: &String| {
        let (path, arguments) = split(specification);
        // SAFETY: the user named this library in order to run its code.
        unsafe { LoadedPlugin::load(path, arguments, Arc::clone(progress)) }
    };
    specifications.iter().map(load).collect()
}

/// The path ends at the first `=` that leaves the name of a file, since paths may have one too.
fn split(specification: &str) -> (&str, &str) {
    let cuts =
        specification.match_indices('=').map(|(at, _)| (&specification[..at], &specification[at + 1..]));
    let cuts: Vec<_> = cuts.chain([(specification, "")]).collect();
    *cuts.iter().find(|(path, _)| Path::new(path).is_file()).unwrap_or(&cuts[0])
}
