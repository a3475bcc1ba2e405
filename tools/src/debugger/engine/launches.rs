//! Tells of launches: each as it begins, or all together at the next stop.

use std::collections::VecDeque;

use crate::debugger::program::readable;
use crate::names::counted;
use crate::trace::LaunchInfo;

/// Launches that haven't been told of.
#[derive(Default)]
pub(super) struct Untold {
    latest: VecDeque<String>,
    earlier: usize,
}

impl Untold {
    const MOST_TOLD: usize = 4;

    pub(super) fn add(&mut self, launch: &LaunchInfo) {
        let LaunchInfo { lineage, grid_dim, block_dim, .. } = launch;
        let (id, kernel) = (lineage.id, readable(&launch.code.kernel().name));
        let parent = lineage.parent.map(|parent| format!(" by grid {parent}")).unwrap_or_default();
        if self.latest.len() == Self::MOST_TOLD {
            self.latest.pop_front();
            self.earlier += 1;
        }
        self.latest.push_back(format!("[grid {id} launched{parent}: {kernel}<<<{grid_dim}, {block_dim}>>>]"));
    }

    pub(super) fn take(&mut self) -> impl Iterator<Item = String> {
        let Self { latest, earlier } = std::mem::take(self);
        (earlier > 0)
            .then(|| format!("[{} launched, and then:]", counted(earlier, "grid")))
            .into_iter()
            .chain(latest)
    }
}
