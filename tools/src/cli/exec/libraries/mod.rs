//! The CUDA libraries, which the executable carries and unpacks into the user's cache.

mod stale;

use std::env;
use std::ffi::{CStr, OsStr};
use std::fs::{self, DirBuilder, File, Permissions};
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
    (KEEP_PTX, include_bytes!("../../../../shim/keep-ptx.sh")),
];

/// The core's start holds the linker's digest of all of it.
const HEAD_BYTES: usize = 4096;

/// This build's libraries, which no other build removes until this is dropped.
pub(super) struct Libraries {
    /// There, `-lcudart` and `-lcudart_static` mean the runtime that was asked for.
    pub(super) folder: PathBuf,
    _held: File,
}

/// `runtime` is a major version of CUDA.
pub(super) fn unpack(core: &[u8], runtime: u32) -> Result<Libraries> {
    if core.is_empty() {
        let error = Error::new("this ptxemu was built without its CUDA libraries");
        return Err(error.help("build it with `cargo build` or `cargo install`"));
    }
    if let Some(Ok(libraries)) = cache().map(|cache| unpack_in(&cache, core, runtime)) {
        return Ok(libraries);
    }
    // SAFETY: it has no conditions.
    let user = unsafe { libc::geteuid() };
    let temporary = Some(env::temp_dir()).filter(|path| fits_in_lists(path)).unwrap_or_else(|| "/tmp".into());
    let fallback = temporary.join(format!("ptxemu-{user}"));
    make_private(&fallback, user).and_then(|()| unpack_in(&fallback, core, runtime)).map_err(|error| {
        Error::writing(&fallback, error)
            .help("set XDG_CACHE_HOME to a folder in which ptxemu may keep its libraries")
    })
}

/// Keeps the libraries that a program has loaded until it ends, since it may outlive `exec` or run without it.
pub(super) fn hold_loaded() {
    // SAFETY: on success, `dladdr` leaves the name of this library, which is never unloaded, among plain pointers.
    let core = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(hold_loaded as *const _, &mut info) != 0 && !info.dli_fname.is_null();
        is_found.then(|| CStr::from_ptr(info.dli_fname))
    };
    std::mem::forget(core.and_then(|core| stale::hold(OsStr::from_bytes(core.to_bytes()).as_ref()).ok()));
}

fn unpack_in(cache: &Path, core: &[u8], runtime: u32) -> io::Result<Libraries> {
    fs::create_dir_all(cache)?;
    // A process tells libraries apart by their inodes, so two who race to write a file mustn't both do so. Nor may
    // one remove a folder that another is filling.
    let turn = File::open(cache)?;
    _ = turn.lock();
    let build = cache.join(name_of_build(core));
    write_files(&build, core)?;
    let libraries =
        Libraries { folder: link_files(&build, runtime)?, _held: stale::hold(&build.join(CORE))? };
    stale::remove_all_in(cache);
    Ok(libraries)
}

fn name_of_build(core: &[u8]) -> String {
    let digest = FxBuildHasher.hash_one((&core[..core.len().min(HEAD_BYTES)], core.len(), &SHIMS));
    format!("{}-{digest:016x}", env!("CARGO_PKG_VERSION"))
}

fn is_name_of_build(name: &str) -> bool {
    name.rsplit_once('-').is_some_and(|(version, digest)| {
        version.starts_with(|first: char| first.is_ascii_digit())
            && digest.len() == 16
            && digest.bytes().all(|digit| digit.is_ascii_hexdigit())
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

/// Each file appears whole, and one that a cleaner has removed comes back.
fn write_files(build: &Path, core: &[u8]) -> io::Result<()> {
    for &(name, bytes) in SHIMS.iter().chain([&(CORE, core)]) {
        let path = build.join(name);
        if fs::metadata(&path).is_ok_and(|found| found.len() == bytes.len() as u64) {
            continue;
        }
        fs::create_dir_all(path.parent().unwrap_or(build))?;
        let mut file = Builder::new().permissions(Permissions::from_mode(0o755)).tempfile_in(build)?;
        file.write_all(bytes)?;
        // A script can't be run while it is open for writing.
        file.into_temp_path().persist(&path)?;
    }
    Ok(())
}

/// Puts links to the other files beside one runtime's static library, and gives that folder.
fn link_files(build: &Path, runtime: u32) -> io::Result<PathBuf> {
    let (folder, runtime) = (build.join(format!("runtime-{runtime}")), format!("libcudart.so.{runtime}"));
    let shared = [CORE, DRIVER, KEEP_PTX, LINEINFO].into_iter().chain(RUNTIMES).map(|name| (name, name));
    for (link, target) in shared.chain([("libcuda.so", DRIVER), ("libcudart.so", &runtime)]) {
        let made = symlink(Path::new("..").join(target), folder.join(link));
        made.or_else(|error| if folder.join(link).exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder)
}
