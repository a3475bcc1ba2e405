//! The kernels in `ptx-samples` give their expected results, and teach what they claim to.

mod analyzers;
mod results;

use std::path::{Path, PathBuf};

use ptxemu::LaunchFile;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("ptx-samples")
}

/// The names of the samples in that folder, by their sources.
fn names(folder: &Path) -> Vec<String> {
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = files.filter_map(|file| Some(file.strip_suffix(".cu")?.to_owned())).collect();
    names.sort();
    assert!(!names.is_empty());
    names
}

fn load(name: &str) -> LaunchFile {
    LaunchFile::load(folder().join(format!("{name}.toml"))).unwrap()
}
