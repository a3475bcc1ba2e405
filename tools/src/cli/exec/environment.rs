//! The variables that lead a program, its compiler and its children to our libraries.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::libraries::{CORE, KEEP_PTX, LINEINFO, RUNTIMES};
use super::spool;

/// What to set. Lists keep what the user has in them, and switches keep the user's setting.
pub(super) fn variables(libraries: &Path, spool: &Path, lineinfo: bool) -> Vec<(&'static str, OsString)> {
    let (folder, core) = (libraries.as_os_str(), libraries.join(CORE).into_os_string());
    let preloaded = RUNTIMES.into_iter().chain(lineinfo.then_some(LINEINFO));
    let preloaded: Vec<_> = preloaded.map(|name| libraries.join(name).into_os_string()).collect();
    // Line information gives findings their source lines, and keeps the PTX in a build for one GPU only.
    let mut nvcc = OsString::from(if lineinfo { "-lineinfo -L" } else { "-L" });
    nvcc.push(folder);
    vec![
        (spool::VARIABLE, spool.into()),
        ("PTXEMU_CORE", core.clone()),
        ("TRITON_LIBCUDA_PATH", folder.into()),
        prepend("LD_LIBRARY_PATH", folder, ":"),
        prepend("LIBRARY_PATH", folder, ":"),
        prepend("NVCC_PREPEND_FLAGS", nvcc, " "),
        // An RPATH, or a Python package's own search, would find NVIDIA's runtime first, unless one is loaded already.
        append("LD_PRELOAD", preloaded.join(":".as_ref()), ":"),
        // AddressSanitizer refuses to start behind any preloaded library. Ours replace nothing that it watches.
        prepend("ASAN_OPTIONS", "verify_asan_link_order=0", ":"),
        unless_set("NVTX_INJECTION64_PATH", core),
        // These would hand over machine code alone.
        unless_set("TRITON_PTXAS_PATH", libraries.join(KEEP_PTX)),
        unless_set("CUPY_COMPILE_WITH_PTX", "1"),
    ]
}

fn given(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn prepend(name: &'static str, ours: impl Into<OsString>, separator: &str) -> (&'static str, OsString) {
    (name, join([Some(ours.into()), given(name)], separator))
}

fn append(name: &'static str, ours: impl Into<OsString>, separator: &str) -> (&'static str, OsString) {
    (name, join([given(name), Some(ours.into())], separator))
}

fn unless_set(name: &'static str, ours: impl Into<OsString>) -> (&'static str, OsString) {
    (name, given(name).unwrap_or_else(|| ours.into()))
}

fn join(parts: [Option<OsString>; 2], separator: &str) -> OsString {
    parts.into_iter().flatten().collect::<Vec<_>>().join(separator.as_ref())
}
