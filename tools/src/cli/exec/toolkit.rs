//! Which runtime a build needs. Those of CUDA 12 and 13 give some of the same names other parameters.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// 12 or 13, by the nvcc that the command is most likely to use.
pub(super) fn version(command: &[OsString]) -> u32 {
    let itself = command.first().filter(|program| Path::new(program).ends_with("nvcc")).cloned();
    let programs = [itself, env::var_os("CUDACXX"), Some("nvcc".into())];
    let toolkits = [env::var_os("CUDA_HOME"), env::var_os("CUDA_PATH"), Some("/usr/local/cuda".into())];
    let in_toolkits = toolkits.into_iter().flatten().map(|folder| Path::new(&folder).join("bin/nvcc"));
    let mut compilers = programs.into_iter().flatten().map(PathBuf::from).chain(in_toolkits);
    compilers.find_map(|nvcc| release(&nvcc)).unwrap_or(13).clamp(12, 13)
}

fn release(nvcc: &Path) -> Option<u32> {
    let output = Command::new(nvcc).arg("--version").stdin(Stdio::null()).output().ok()?;
    String::from_utf8_lossy(&output.stdout).split_once(", release ")?.1.split('.').next()?.parse().ok()
}
