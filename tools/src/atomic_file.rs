//! Output files that appear whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// A file that is written beside its place, and moved there by [`commit`](Self::commit). Dropped before
/// that, it leaves whatever was there. A pipe or a device is written directly.
#[derive(Debug)]
pub(crate) struct AtomicFile {
    file: File,
    path: PathBuf,
    /// The temporary file, and the one that it will replace once links are followed.
    pending: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    /// Starts a file that will be at `path`.
    pub(crate) fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::open(path).map_err(|error| Error::writing(path, error))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let Some(target) = destination(path)? else {
            let file = OpenOptions::new().append(true).open(path)?;
            return Ok(Self { file, path: path.to_owned(), pending: None });
        };
        let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
        // Opened by hand, since the library's own files are private to their owner.
        let new_file = |path: &Path| File::create_new(path);
        let (file, temporary) = tempfile::Builder::new().make_in(folder, new_file)?.into_parts();
        if let Ok(existing) = fs::metadata(&target) {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self { file, path: path.to_owned(), pending: Some((temporary, target)) })
    }

    /// A handle that writes to it. It has no buffer.
    pub(crate) fn writer(&self) -> Result<File> {
        self.file.try_clone().map_err(|error| Error::writing(&self.path, error))
    }

    /// Puts the file in its place, if all the writing went well. A pipe's reader may leave when it has seen enough.
    pub(crate) fn commit(self, written: io::Result<()>) -> Result<()> {
        let Self { path, pending, .. } = self;
        if pending.is_none() && written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return Ok(());
        }
        let persist = |(temporary, target): (TempPath, _)| Ok(temporary.persist(target)?);
        written.and_then(|()| pending.map_or(Ok(()), persist)).map_err(|error| Error::writing(&path, error))
    }

    /// Writes `parts` one after another, and commits.
    pub(crate) fn finish_with(mut self, parts: &[&[u8]]) -> Result<()> {
        let written = parts.iter().try_for_each(|part| self.file.write_all(part));
        self.commit(written)
    }
}

/// The file that writing to `path` makes or replaces, once links are followed. `None` for a pipe or a device.
pub(crate) fn destination(path: &Path) -> io::Result<Option<PathBuf>> {
    // `/dev/stdout` looks like a plain file when the shell has redirected it to one.
    let stream = path.parent().is_some_and(|parent| parent == Path::new("/dev") || parent == "/dev/fd");
    match fs::metadata(path) {
        Ok(existing) if stream || !existing.is_file() => Ok(None),
        Ok(_) => fs::canonicalize(path).map(Some),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        Err(_) if path.to_string_lossy().ends_with(std::path::is_separator) => {
            Err(io::ErrorKind::IsADirectory.into())
        }
        Err(error) => {
            let path = std::path::absolute(path)?;
            let (folder, name) = path.parent().zip(path.file_name()).ok_or(error)?;
            match fs::read_link(&path) {
                Ok(link) => destination(&folder.join(link)),
                Err(_) => Ok(Some(fs::canonicalize(folder)?.join(name))),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report.json");
        AtomicFile::create(&path).unwrap().finish_with(&[b"go", b"od"]).unwrap();

        let second = AtomicFile::create(&path).unwrap();
        second.writer().unwrap().write_all(b"ha").unwrap();
        let error = second.commit(Err(io::ErrorKind::StorageFull.into())).unwrap_err();

        assert!(error.message().contains("report.json"), "{error}");
        assert_eq!(fs::read(&path).unwrap(), b"good");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real"), folder.path().join("link"));
        std::os::unix::fs::symlink("real", &link).unwrap();
        for contents in [b"first", b"again"] {
            AtomicFile::create(&link).unwrap().finish_with(&[contents]).unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read(&real).unwrap(), contents);
        }
    }
}
