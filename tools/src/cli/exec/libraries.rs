//! The CUDA libraries, which the executable carries and unpacks into the user's cache.

use std::env;
use std::fs::{self, DirBuilder, Permissions};
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustc_hash::FxBuildHasher;
use tempfile::Builder;

use crate::{Error, Result};

/// The emulator itself, to which the other libraries lead.
pub(super) const CORE: &str = "libptxemu.so";
pub(super) const KEEP_PTX: &str = "keep-ptx.sh";
pub(super) const LINEINFO: &str = "liblineinfo.so";
const DRIVER: &str = "libcuda.so.1";
pub(super) const RUNTIMES: [&str; 2] = ["libcudart.so.13", "libcudart.so.12"];

macro_rules! built {
    ($path:literal) => {
        ($path, include_bytes!(concat!(env!("OUT_DIR"), "/", $path)))
    };
}

static SHIMS: [(&str, &[u8]); 7] = [
    built!("libcuda.so.1"),
    built!("libcudart.so.13"),
    built!("libcudart.so.12"),
    built!("liblineinfo.so"),
    built!("runtime-12/libcudart_static.a"),
    built!("runtime-13/libcudart_static.a"),
    (KEEP_PTX, include_bytes!("../../../shim/keep-ptx.sh")),
];

/// The core's start holds the linker's digest of all of it.
const HEAD_BYTES: usize = 4096;

/// The folder that holds this build's libraries, in which `-lcudart` and `-lcudart_static` mean that version's.
pub(super) fn unpack(core: &[u8], version: u32) -> Result<PathBuf> {
    if core.is_empty() {
        let error = Error::new("this ptxemu was built without its CUDA libraries");
        return Err(error.help("build it with `cargo build` or `cargo install`"));
    }
    let build = FxBuildHasher.hash_one((&core[..core.len().min(HEAD_BYTES)], core.len(), &SHIMS));
    let name = format!("{}-{build:016x}", env!("CARGO_PKG_VERSION"));
    if let Some(Ok(folder)) = cache().map(|cache| fill(&cache.join(&name), core, version)) {
        return Ok(folder);
    }
    // SAFETY: it has no conditions.
    let user = unsafe { libc::geteuid() };
    let temporary = Some(env::temp_dir()).filter(|path| fits_in_lists(path)).unwrap_or_else(|| "/tmp".into());
    let fallback = temporary.join(format!("ptxemu-{user}"));
    make_private(&fallback, user).and_then(|()| fill(&fallback.join(name), core, version)).map_err(|error| {
        Error::writing(&fallback, error)
            .help("set XDG_CACHE_HOME to a folder in which ptxemu may keep its libraries")
    })
}

fn cache() -> Option<PathBuf> {
    let usable = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| fits_in_lists(path));
    Some(usable("XDG_CACHE_HOME").or_else(|| Some(usable("HOME")?.join(".cache")))?.join("ptxemu"))
}

/// The loader's and nvcc's variables have no way to quote a path.
fn fits_in_lists(path: &Path) -> bool {
    let is_plain = |byte: &u8| !byte.is_ascii_whitespace() && !b":;,$\"'`\\".contains(byte);
    path.is_absolute() && path.as_os_str().as_bytes().iter().all(is_plain)
}

/// Programs will load code from it, so nobody else may have made it or be able to write there.
fn make_private(folder: &Path, user: u32) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = fs::symlink_metadata(folder)?;
    let is_private = found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0;
    if is_private { Ok(()) } else { Err(io::Error::other("it isn't a private folder of yours")) }
}

/// Each file appears whole, and all who race to write one write the same. What a cleaner has removed comes back.
fn fill(folder: &Path, core: &[u8], version: u32) -> io::Result<PathBuf> {
    for &(name, bytes) in SHIMS.iter().chain([&(CORE, core)]) {
        let path = folder.join(name);
        let is_whole = || fs::metadata(&path).is_ok_and(|found| found.len() == bytes.len() as u64);
        if is_whole() {
            continue;
        }
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        // A process tells libraries apart by their inodes, so a file that may be in use is never replaced.
        let lock = fs::File::open(folder)?;
        _ = lock.lock();
        if !is_whole() {
            let mut file = Builder::new().permissions(Permissions::from_mode(0o755)).tempfile_in(folder)?;
            file.write_all(bytes)?;
            // A script can't be run while it is open for writing.
            file.into_temp_path().persist(&path)?;
        }
    }
    let (own, runtime) = (folder.join(format!("runtime-{version}")), format!("libcudart.so.{version}"));
    let shared = [CORE, DRIVER, KEEP_PTX, LINEINFO].into_iter().chain(RUNTIMES).map(|name| (name, name));
    for (link, target) in shared.chain([("libcuda.so", DRIVER), ("libcudart.so", &runtime)]) {
        let made = symlink(Path::new("..").join(target), own.join(link));
        made.or_else(|error| if own.join(link).exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(own)
}
