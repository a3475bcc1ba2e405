//! Putting together what all the command's processes recorded.

use serde::Serialize;

use super::records::{Failure, LaunchEntry};
use super::spool::Spool;
use crate::cli::args::RunOptions;
use crate::{AtomicFile, Error, Result};

#[derive(Serialize)]
struct Gathered {
    format: u32,
    launches: Vec<LaunchEntry>,
    findings: Vec<Failure>,
}

pub(super) fn conclude(options: &RunOptions, spool: &Spool) -> Result<()> {
    let Some(path) = &options.report else { return Ok(()) };
    let report = Gathered { format: crate::report::FORMAT, launches: spool.all()?, findings: spool.all()? };
    let json = serde_json::to_vec_pretty(&report).map_err(|error| Error::new(error.to_string()))?;
    AtomicFile::create(path)?.finish_with(&[&json, b"\n"])
}
