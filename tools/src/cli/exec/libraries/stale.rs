//! Removes the folders of other builds once nothing uses them.
//!
//! Whatever runs on a build holds a shared lock on its core. But a program or a CMake cache may name a folder by its
//! path and lie idle, and we can't know of that. So a folder also stays while any of its files has lately been read.

use std::fs::{self, File, FileTimes, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::CORE;

/// Long, since a build that has been uninstalled can't unpack its folder again.
const KEPT_FOR: Duration = Duration::from_secs(90 * 24 * 60 * 60);

/// Keeps a core's folder while the file is open, and for [`KEPT_FOR`] from now.
pub(super) fn hold(core: &Path) -> io::Result<File> {
    let file = File::open(core)?;
    // Where there are no locks, nothing is removed either.
    _ = file.try_lock_shared();
    mark_as_read(&file);
    Ok(file)
}

/// Some file systems don't do it themselves. The time of modification must stay, or `make` would link again.
fn mark_as_read(file: &File) {
    _ = file.set_times(FileTimes::new().set_accessed(SystemTime::now()));
}

/// This is only tidying, so whatever is in doubt or can't be removed stays, and nothing is said.
pub(super) fn remove_all_in(cache: &Path) {
    for entry in fs::read_dir(cache).into_iter().flatten().flatten() {
        let is_build = entry.file_name().to_str().is_some_and(super::is_name_of_build);
        if is_build && entry.file_type().is_ok_and(|it| it.is_dir()) {
            _ = remove_if_stale(&entry.path());
        }
    }
}

fn remove_if_stale(folder: &Path) -> io::Result<()> {
    if was_read_lately(folder)? {
        return Ok(());
    }
    let core = match File::open(folder.join(CORE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return fs::remove_dir_all(folder),
        opened => opened?,
    };
    match core.try_lock() {
        Ok(()) => fs::remove_dir_all(folder)?,
        // A program that has run for so long may well be started again.
        Err(TryLockError::WouldBlock) => mark_as_read(&core),
        Err(TryLockError::Error(error)) => return Err(error),
    }
    Ok(())
}

/// Only files count, since this very search reads the folders.
fn was_read_lately(folder: &Path) -> io::Result<bool> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let found = entry.metadata()?;
        let is_recent = found.is_file() && found.accessed()?.elapsed().unwrap_or_default() < KEPT_FOR;
        if is_recent || found.is_dir() && was_read_lately(&entry.path())? {
            return Ok(true);
        }
    }
    Ok(false)
}
