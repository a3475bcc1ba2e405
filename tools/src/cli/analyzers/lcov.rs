//! `--lcov`.

use std::path::Path;

use crate::trace::analyzers::Coverage;
use crate::{AtomicFile, Ptx, Result};

/// The file that `--lcov` asks for: the coverage of all of a run's launches.
pub(in crate::cli) struct Lcov {
    file: AtomicFile,
    pub(in crate::cli) coverage: Coverage,
}

impl Lcov {
    /// Every line of these modules counts.
    pub(in crate::cli) fn create(path: &Path, modules: &[Ptx]) -> Result<Self> {
        let mut coverage = Coverage::default();
        modules.iter().for_each(|ptx| coverage.add_module(ptx.module(), &ptx.path().to_string_lossy()));
        Ok(Self { file: AtomicFile::create(path)?, coverage })
    }

    pub(in crate::cli) fn save(self) -> Result<()> {
        self.file.finish_with(&[self.coverage.to_string().as_bytes()])
    }
}
