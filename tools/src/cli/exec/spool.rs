//! The folder through which `exec` and the command's processes talk.
//!
//! `exec` leaves its own command line there. Each process appends records to a file of its own, one line and one
//! system call for each, so that neither a crash nor a fork loses or repeats any. `exec` reads them at the end.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::per_process::PerProcess;
use crate::trace::activity::now;
use crate::{Error, Result};

/// Names the folder to the command's processes.
pub(super) const VARIABLE: &str = "PTXEMU_EXEC";
const REQUEST: &str = "request.json";
const RECORDS: &str = "records";

/// A kind of record.
pub(super) trait Record: Serialize + DeserializeOwned {
    /// The word that starts its lines.
    const TAG: &str;
}

/// What the user asked `exec` for.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) arguments: Vec<OsString>,
    /// The folder that their paths start from.
    pub(super) folder: OsString,
    /// By [`stderr_id`].
    pub(super) stderr: Option<(u64, u64)>,
}

/// Tells whether two processes have the same standard error.
pub(super) fn stderr_id() -> Option<(u64, u64)> {
    let found = File::from(io::stderr().as_fd().try_clone_to_owned().ok()?).metadata().ok()?;
    Some((found.dev(), found.ino()))
}

/// The side of `exec`. Dropping it removes the folder.
pub(super) struct Spool(TempDir);

impl Spool {
    pub(super) fn create(request: &Request) -> Result<Self> {
        let create = || {
            let folder = tempfile::Builder::new().prefix("ptxemu-").tempdir()?;
            fs::write(folder.path().join(REQUEST), serde_json::to_vec(request)?)?;
            fs::create_dir(folder.path().join(RECORDS)).map(|()| Self(folder))
        };
        create().map_err(|error| Error::writing(&std::env::temp_dir(), error))
    }

    pub(super) fn path(&self) -> &Path {
        self.0.path()
    }

    /// Gives `take` each record of a kind with the number of its process, process after process as they began.
    pub(super) fn each<R: Record>(&self, mut take: impl FnMut(usize, R)) -> Result<()> {
        let (folder, start) = (self.path().join(RECORDS), format!("{} ", R::TAG));
        let mut read = || {
            let mut paths =
                fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
            paths.sort();
            for (process, path) in paths.iter().enumerate() {
                let (mut file, mut line) = (BufReader::new(File::open(path)?), Vec::new());
                // A process that is killed as it writes leaves a line without its end.
                while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                    if let Some(json) = line.strip_prefix(start.as_bytes()) {
                        take(process, serde_json::from_slice(json)?);
                    }
                    line.clear();
                }
            }
            io::Result::Ok(())
        };
        read().map_err(|error| Error::reading(&folder, error))
    }

    /// All the records of a kind, in the order of [`each`](Self::each).
    pub(super) fn all<R: Record>(&self) -> Result<Vec<R>> {
        let mut records = Vec::new();
        self.each(|_, record| records.push(record)).map(|()| records)
    }
}

/// The side of one of the command's processes.
pub(super) struct Writer {
    folder: PathBuf,
    file: PerProcess<RecordFile>,
}

#[derive(Default)]
enum RecordFile {
    #[default]
    NotYetMade,
    Open(File),
    Failed,
}

impl Writer {
    /// `None` outside `exec`.
    pub(super) fn open() -> Option<Result<(Self, Request)>> {
        let folder = PathBuf::from(std::env::var_os(VARIABLE)?);
        let path = folder.join(REQUEST);
        let request = fs::read(&path).and_then(|json| Ok(serde_json::from_slice(&json)?));
        let writer = Self { folder, file: PerProcess::default() };
        Some(request.map(|request| (writer, request)).map_err(|error| Error::reading(&path, error)))
    }

    /// The next number of a series that all the processes share, from 1.
    pub(super) fn take_number(&self, series: &str) -> Result<u64> {
        let path = self.folder.join(series);
        let file = File::options().append(true).create(true).open(&path);
        let number = file.and_then(|mut file| file.write_all(b".").and_then(|()| file.stream_position()));
        number.map_err(|error| Error::writing(&path, error))
    }

    /// After the first error, which it returns, it writes nothing more.
    pub(super) fn append<R: Record>(&self, record: &R) -> Result<()> {
        let mut line = Vec::with_capacity(512);
        line.extend(R::TAG.as_bytes());
        line.push(b' ');
        serde_json::to_writer(&mut line, record).map_err(|error| Error::new(error.to_string()))?;
        line.push(b'\n');

        let mut slot = self.file.lock();
        let file = match std::mem::replace(&mut *slot, RecordFile::Failed) {
            RecordFile::Failed => return Ok(()),
            RecordFile::Open(file) => Ok(file),
            RecordFile::NotYetMade => {
                // The names sort by the time at which their processes began to write.
                let name = format!("{:020}-{}", now(), std::process::id());
                File::create_new(self.folder.join(RECORDS).join(name))
            }
        };
        let file = file.and_then(|mut file| file.write_all(&line).map(|()| file));
        *slot = RecordFile::Open(file.map_err(|error| Error::writing(&self.folder, error))?);
        Ok(())
    }
}
