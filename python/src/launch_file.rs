//! Running a launch file.

use std::path::PathBuf;

use ptxemu::{LaunchFile, Run};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::observers::{Settings, observe};

/// A name, an element type and the bytes.
type Output<'py> = (String, &'static str, Bound<'py, PyByteArray>);

/// Gives what was seen, the outputs, and the expectations that weren't met.
#[pyfunction]
pub(crate) fn run<'py>(
    py: Python<'py>,
    path: PathBuf,
    settings: Settings<'_>,
) -> PyResult<(String, Vec<Output<'py>>, Vec<String>)> {
    let (finished, seen) = observe(py, settings, |observers| {
        let file = LaunchFile::load(path)?;
        file.check_expected_files()?;
        let mut run = Run::new(&file, observers.options.clone())?;
        observers.watch(&mut run)?;
        Ok((run.mismatches()?, run))
    })?;
    let Some((mismatches, run)) = finished else { return Ok((seen, Vec::new(), Vec::new())) };
    let outputs = run.outputs().map(|(name, array)| {
        (name.to_owned(), array.element_type().name(), PyByteArray::new(py, array.bytes()))
    });
    Ok((seen, outputs.collect(), mismatches.iter().map(ToString::to_string).collect()))
}
