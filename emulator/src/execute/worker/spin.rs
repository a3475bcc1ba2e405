//! While a worker's clusters only spin, it takes on more, as many as a GPU would hold at once, since they may be waiting
//! for blocks that haven't started. When it can take no more, it looks for a deadlock.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::{Failure, Worker};
use crate::FaultKind;

impl Worker<'_, '_> {
    /// Rounds of spinning before the worker suspects that it waits for a block that hasn't started.
    const PATIENCE: u32 = 4096;
    /// What a round counts for if it changed nothing in global memory. One that did may be a lock changing hands.
    const IDLE_ROUND: u32 = 16;

    /// Follows a round in which some lanes spun.
    #[inline(never)]
    pub(super) fn spin(&mut self) -> Result<(), Failure> {
        let (running, shape) = (self.running.len() as u64, &self.grid.shape);
        let share = if shape.cooperative { self.queue.fair_share() } else { 0 };
        let progressed = std::mem::take(&mut self.bench.progressed);
        self.spins += if progressed { 1 } else { Self::IDLE_ROUND };
        self.progressed |= progressed;
        // It may be waiting for a block that waits for its turn to go deeper.
        if u64::from(self.spins) * running >= Self::PATIENCE.into() {
            self.grid.descent.make_way();
        }
        if self.spins < Self::PATIENCE && running >= share {
            return Ok(());
        }
        let wanted = if running < share { share } else { (2 * running).min(shape.resident_clusters()) };
        while (self.running.len() as u64) < wanted && self.admit() {}
        if self.spins < Self::PATIENCE {
            return Ok(());
        }
        self.spins = 0;
        if self.queue.has_failed() {
            // They may be waiting for the block that faulted.
            self.abandon(0);
        } else if self.is_deadlocked() {
            return Err(
                self.standstill(FaultKind::Deadlock, "threads spin on memory that nothing is left to change")
            );
        }
        std::thread::yield_now();
        Ok(())
    }

    fn is_deadlocked(&mut self) -> bool {
        let (progressed, options) = (std::mem::take(&mut self.progressed), self.grid.options);
        let host_busy = options.progress.host_busy.load(Relaxed);
        if progressed || host_busy {
            self.stalled_since = None;
        }
        if !self.queue.stalls.is_deadlocked(&mut self.watch, &self.running, progressed || host_busy) {
            return false;
        }
        // The host may have written something since the circle was seen, so a later verdict needs a new one.
        let out_of_patience =
            self.stalled_since.get_or_insert_with(Instant::now).elapsed() >= options.patience;
        if !out_of_patience {
            self.queue.stalls.change_workers(0);
        }
        out_of_patience
    }
}
