//! Lets one worker at a time go on into a recursion that takes much memory. If it is endless, all of them would otherwise
//! reach the limit together, and take that many times as much.
//!
//! A worker waits inside a call, so the order in which its own lanes run doesn't change.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

/// What the workers of a launch know of its recursions. Clusters are named by their number in the grid.
pub(crate) struct Descent {
    state: Mutex<State>,
    changed: Condvar,
    /// The cluster whose turn it is, to be had without the lock.
    leader: AtomicU64,
}

struct State {
    /// The bytes that a gang may take without waiting for its turn.
    allowance: usize,
    turn: Option<Turn>,
    waiting: BTreeSet<u64>,
    first_fault: u64,
}

struct Turn {
    worker: ThreadId,
    /// The most that one of its gangs has taken.
    bytes: usize,
}

/// The answer to a cluster that needn't go on, since an earlier one has faulted.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Unwanted;

impl Default for Descent {
    fn default() -> Self {
        let state = State { allowance: 0, turn: None, waiting: BTreeSet::new(), first_fault: Self::NOBODY };
        Self { state: Mutex::new(state), changed: Condvar::new(), leader: AtomicU64::new(Self::NOBODY) }
    }
}

impl Descent {
    const NOBODY: u64 = u64::MAX;
    /// What all of a launch's gangs together may take before any has come back from so deep.
    const FREE_BYTES: usize = 128 << 20;

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says how many gangs the workers run at once.
    pub(super) fn share_among(&self, gangs: usize) {
        self.state().allowance = Self::FREE_BYTES / gangs;
    }

    /// Waits until a gang that holds that many bytes may go deeper. The lowest cluster that waits goes first, since
    /// its fault would be the one that is told.
    pub(super) fn wait_for_turn(&self, cluster: u64, bytes: usize) -> Result<(), Unwanted> {
        let (mut state, worker) = (self.state(), thread::current().id());
        if let Some(turn) = state.turn.as_mut().filter(|turn| turn.worker == worker) {
            turn.bytes = turn.bytes.max(bytes);
            return Ok(());
        } else if bytes <= state.allowance {
            return Ok(());
        }
        state.waiting.insert(cluster);
        let must_wait = |state: &mut State| {
            let is_next = state.turn.is_none() && state.waiting.first() == Some(&cluster);
            cluster < state.first_fault && bytes > state.allowance && !is_next
        };
        let mut state = self.changed.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
        state.waiting.remove(&cluster);
        self.changed.notify_all();
        if cluster >= state.first_fault {
            return Err(Unwanted);
        } else if bytes > state.allowance {
            state.turn = Some(Turn { worker, bytes });
            self.leader.store(cluster, Relaxed);
        }
        Ok(())
    }

    /// A cluster has ended well. If the turn was its own, so deep a recursion is seen to end, and all may go that far.
    #[inline(always)]
    pub(super) fn finish(&self, cluster: u64) {
        if self.leader.load(Relaxed) == cluster {
            self.end_turn(|state, turn| state.allowance = state.allowance.max(2 * turn.bytes));
        }
    }

    /// A cluster has faulted, so later ones needn't go on.
    pub(super) fn fail(&self, cluster: u64) {
        let mut state = self.state();
        state.first_fault = state.first_fault.min(cluster);
        self.changed.notify_all();
    }

    /// Lets another worker have the turn, if it is this one's.
    pub(super) fn make_way(&self) {
        self.end_turn(|_, _| {});
    }

    #[cold]
    fn end_turn(&self, learn: impl FnOnce(&mut State, Turn)) {
        let mut state = self.state();
        if let Some(turn) = state.turn.take_if(|turn| turn.worker == thread::current().id()) {
            self.leader.store(Self::NOBODY, Relaxed);
            learn(&mut state, turn);
            self.changed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives cluster 5 the turn, has `event` happen while 3 and 7 wait, and gives their answers.
    fn answers(event: impl FnOnce(&Descent)) -> [Result<(), Unwanted>; 2] {
        let descent = Descent::default();
        assert_eq!(descent.wait_for_turn(5, 100), Ok(()));
        thread::scope(|scope| {
            let descent = &descent;
            let waiters = [3, 7].map(|cluster| scope.spawn(move || descent.wait_for_turn(cluster, 150)));
            while descent.state().waiting.len() < 2 {
                thread::yield_now();
            }
            event(descent);
            waiters.map(|waiter| waiter.join().unwrap())
        })
    }

    #[test]
    fn all_may_follow_a_cluster_that_came_back() {
        assert_eq!(answers(|descent| descent.finish(5)), [Ok(()), Ok(())]);
    }

    #[test]
    fn after_a_fault_only_earlier_clusters_go_on() {
        let fault = |descent: &Descent| {
            descent.fail(5);
            descent.make_way();
        };
        assert_eq!(answers(fault), [Ok(()), Err(Unwanted)]);
    }
}
