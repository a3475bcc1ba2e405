//! Proves that spinning threads will never stop: every worker's state goes round in a circle while nothing changes
//! in global memory. A spin that counts its tries or reads the clock has no circle, and is left to the timeout.

use std::hash::{Hash, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHasher};

use super::cluster::Cluster;

/// What the workers of a launch tell one another.
#[derive(Default)]
pub(super) struct Stalls(Mutex<Board>);

#[derive(Default)]
struct Board {
    /// Grows whenever a worker may have changed what another one spins on.
    epoch: u64,
    workers: usize,
    /// Those that have gone round a circle within this epoch.
    circling: usize,
}

/// What one worker has seen of itself.
#[derive(Default)]
pub(super) struct Watch {
    epoch: u64,
    /// How often each state came up in that epoch.
    states: FxHashMap<u64, u32>,
    circling: bool,
}

impl Stalls {
    /// The counts that make lanes sleep are no part of a state, so it must come back more than once.
    const REPEATS: u32 = 3;
    const STATES_KEPT: usize = 256;

    fn board(&self) -> MutexGuard<'_, Board> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Workers start or, if `change` is negative, end.
    pub(super) fn change_workers(&self, change: isize) {
        let mut board = self.board();
        *board = Board {
            epoch: board.epoch + 1,
            workers: board.workers.saturating_add_signed(change),
            circling: 0,
        };
    }

    /// Looks at a worker that has been spinning, and can take on no more blocks. `progressed` says whether it has
    /// changed global memory since its last look.
    pub(super) fn is_deadlocked(
        &self,
        watch: &mut Watch,
        clusters: &[Box<Cluster>],
        progressed: bool,
    ) -> bool {
        let state = (!progressed).then(|| fingerprint(clusters));
        let mut board = self.board();
        if progressed {
            (board.epoch, board.circling) = (board.epoch + 1, 0);
        }
        if watch.epoch != board.epoch {
            *watch = Watch { epoch: board.epoch, ..Watch::default() };
        } else if watch.states.len() == Self::STATES_KEPT {
            watch.states.clear();
        }
        let Some(state) = state else { return false };
        let seen = watch.states.entry(state).or_default();
        *seen += 1;
        if *seen == Self::REPEATS && !std::mem::replace(&mut watch.circling, true) {
            board.circling += 1;
        }
        board.circling == board.workers
    }
}

fn fingerprint(clusters: &[Box<Cluster>]) -> u64 {
    let mut hasher = FxHasher::default();
    for cluster in clusters {
        (cluster.index, cluster.shared.bytes()).hash(&mut hasher);
        for gang in cluster.blocks.iter().flat_map(|block| &block.gangs) {
            gang.local.bytes().hash(&mut hasher);
            gang.flow.paths.all().for_each(|path| (path.mask.0, path.frame, path.block).hash(&mut hasher));
            gang.flow
                .frames
                .registers()
                .flat_map(|file| file.words())
                .for_each(|word| hasher.write_u64(word));
        }
    }
    hasher.finish()
}
