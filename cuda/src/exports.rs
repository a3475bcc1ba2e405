//! Which function stands behind each symbol.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use crate::tool::tool;

/// One of the libraries that a program can be linked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Library {
    /// `libcuda.so.1`.
    Driver,
    /// The runtime of CUDA 12.
    Runtime12,
    /// The runtime of CUDA 13.
    Runtime13,
}

/// The C function behind a library's symbol, unless it is one that ptxemu lacks.
pub fn function(_library: Library, _symbol: &str) -> Option<NonNull<c_void>> {
    None
}

/// Stands in for a function that ptxemu lacks: says its name, and gives `NOT_SUPPORTED`.
pub fn unsupported(symbol: &str) -> c_int {
    tool().warn(&format!("{symbol} isn't supported"));
    801
}

/// Runs the work that streams still hold, as the process ends.
pub fn finish() {}
