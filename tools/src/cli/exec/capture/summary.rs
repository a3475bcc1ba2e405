//! What `exec` says of the captures, once the command has ended.

use std::collections::BTreeMap;
use std::path::Path;

use crate::cli::exec::records::Captured;
use crate::cli::exec::spool::Spool;
use crate::names::counted;
use crate::{Error, ErrorKind, Result, demangle};

/// A kernel's captures that may not replay.
struct Doubtful {
    first: Captured,
    count: usize,
}

/// How many launches were saved in that folder, and a note for each kernel that may not replay.
pub(in crate::cli::exec) fn summary(spool: &Spool, folder: &Path) -> Result<(String, Vec<Error>)> {
    let (mut count, mut doubtful) = (0, BTreeMap::new());
    spool.each(|_, captured: Captured| {
        count += 1;
        if !captured.obstacles.is_empty() {
            let kernel = doubtful.entry(captured.kernel.clone());
            kernel.or_insert(Doubtful { first: captured, count: 0 }).count += 1;
        }
    })?;
    let notes = doubtful.into_values().map(|doubtful| doubtful.note(folder)).collect();
    Ok((format!("launches captured in {}: {count}\n", folder.display()), notes))
}

impl Doubtful {
    fn note(self, all: &Path) -> Error {
        let (captures, kernel) = (counted(self.count, "capture"), demangle(&self.first.kernel));
        let error = Error::new(format!("{captures} of {kernel} may be impossible to replay"));
        let error = self.first.obstacles.into_iter().fold(error.of_kind(ErrorKind::Note), Error::note);
        error.note(format!("the first is {}", all.join(self.first.folder).display()))
    }
}
