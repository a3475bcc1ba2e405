//! `ptxemu._native`, on which the Python package is written. `ptxemu/_native.pyi` has its types.

mod device;
mod events;
mod generator;
mod launch_file;
mod observers;
mod supervise;

use pyo3::prelude::*;

pyo3::import_exception!(ptxemu._errors, InputError);

fn input_error(error: impl ToString) -> PyErr {
    InputError::new_err(error.to_string().trim_start_matches("error: ").to_owned())
}

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::device::{Device, Parameter};
    #[pymodule_export]
    use crate::events::{Access, Event, Instruction, LaunchInfo};
    #[pymodule_export]
    use crate::launch_file::run;
    #[pymodule_export]
    use crate::observers::WarpPaths;
    #[pymodule_export]
    use crate::supervise::is_in_launch;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and gives its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| ptxemu::cli::main(arguments, ptxemu_embed::core_library!()))
    }

    /// Raises `InputError`, with the nearest name, unless `written` is known.
    #[pyfunction]
    fn check_name(what: &str, written: &str, known: Vec<String>) -> PyResult<()> {
        match known.iter().any(|name| name == written) {
            true => Ok(()),
            false => Err(crate::input_error(ptxemu::cli::front::unknown(
                what,
                written,
                known.iter().map(|it| &**it),
            ))),
        }
    }
}
