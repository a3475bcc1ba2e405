//! `--plugin`.

use std::path::Path;
use std::sync::Arc;

use crate::emulator::Progress;
use crate::{LoadedPlugin, Result};

/// Loads each `LIBRARY[=ARGS]`, whose path starts from `folder`.
pub(super) fn load(
    specifications: &[String],
    folder: &Path,
    progress: &Arc<Progress>,
) -> Result<Vec<LoadedPlugin>> {
    let load = |specification: &String| {
        let (path, arguments) = split(specification, folder);
        // SAFETY: the user named this library in order to run its code.
        unsafe { LoadedPlugin::load(folder.join(path), arguments, Arc::clone(progress)) }
    };
    specifications.iter().map(load).collect()
}

/// The path ends at the first `=` that leaves the name of a file, since paths may have one too.
pub(super) fn split<'a>(specification: &'a str, folder: &Path) -> (&'a str, &'a str) {
    let cuts =
        specification.match_indices('=').map(|(at, _)| (&specification[..at], &specification[at + 1..]));
    let cuts: Vec<_> = cuts.chain([(specification, "")]).collect();
    *cuts.iter().find(|(path, _)| folder.join(path).is_file()).unwrap_or(&cuts[0])
}
