//! What the shared library exports. `tools/shim/bind.c` calls it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::NonNull;

use ptxemu_cuda::internal::{self as cuda, Library};

use super::process;

/// The function behind a symbol of the driver (0) or of a version of the runtime, or null if there is none.
///
/// # Safety
/// The symbol ends in a NUL.
#[unsafe(no_mangle)]
unsafe extern "C" fn ptxemu_function(library: c_int, symbol: *const c_char) -> Option<NonNull<c_void>> {
    process::install();
    let library = match library {
        0 => Library::Driver,
        12 => Library::Runtime12,
        _ => Library::Runtime13,
    };
    // SAFETY: the caller vouches for it.
    cuda::function(library, &unsafe { CStr::from_ptr(symbol) }.to_string_lossy())
}

/// Stands in for a symbol for which [`ptxemu_function`] gave null.
///
/// # Safety
/// The symbol ends in a NUL.
#[unsafe(no_mangle)]
unsafe extern "C" fn ptxemu_unsupported(symbol: *const c_char) -> c_int {
    // SAFETY: the caller vouches for it.
    cuda::unsupported(&unsafe { CStr::from_ptr(symbol) }.to_string_lossy())
}

/// What NVTX's headers call in the library that `NVTX_INJECTION64_PATH` names.
///
/// # Safety
/// As for [`cuda::inject_nvtx`].
#[unsafe(export_name = "InitializeInjectionNvtx2")]
unsafe extern "C" fn inject_nvtx(tables: Option<cuda::GetExportTable>) -> c_int {
    process::install();
    // SAFETY: the caller vouches for it.
    unsafe { cuda::inject_nvtx(tables) }
}
