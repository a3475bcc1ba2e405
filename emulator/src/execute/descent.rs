//! Lets one cluster at a time go on into a recursion that takes much memory. If it is endless, all of those that run at
//! once would otherwise reach the limit together, and take that many times as much.
//!
//! A worker waits inside a call, so the order in which its own lanes run doesn't change.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use crate::limits;

/// What the workers of a launch know of its recursions. Clusters are named by their number in the grid.
pub(crate) struct Descent {
    state: Mutex<State>,
    changed: Condvar,
    /// The cluster whose turn it is, to be had without the lock.
    leader: AtomicU64,
    /// What may be at stake in all.
    limit: usize,
}

struct State {
    /// The bytes that any gang may hold, since one has come back from half as many.
    allowance: usize,
    /// What all gangs together have taken while over the allowance.
    at_stake: usize,
    turn: Option<Turn>,
    waiting: BTreeSet<u64>,
    first_fault: u64,
}

struct Turn {
    worker: ThreadId,
    /// The most that one of the leader's gangs holds.
    bytes: usize,
}

/// A gang's registers and stacks, as it goes a call deeper.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub bytes: usize,
    /// How many of those it hasn't asked for before.
    pub new: usize,
}

/// Why a cluster can't go deeper.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    /// An earlier one has faulted.
    Unwanted,
    /// The blocks of a cooperative launch have all the memory that calls may have.
    NoRoom,
}

impl State {
    fn needs_turn(&self, need: Need) -> bool {
        need.bytes > self.allowance && self.at_stake + need.new > Descent::FREE_BYTES
    }
}

impl Descent {
    const NOBODY: u64 = u64::MAX;
    /// What may be at stake before clusters take turns.
    const FREE_BYTES: usize = 64 << 20;

    /// The blocks of a cooperative launch share one limit. Those of another launch mustn't, since how many of them run
    /// at once depends on the workers.
    pub(crate) fn new(cooperative: bool) -> Self {
        let state = State {
            allowance: 0,
            at_stake: 0,
            turn: None,
            waiting: BTreeSet::new(),
            first_fault: Self::NOBODY,
        };
        let limit = if cooperative { Self::FREE_BYTES + limits::CALL_BYTES } else { usize::MAX };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
            leader: AtomicU64::new(Self::NOBODY),
            limit,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until a gang may go deeper. The lowest cluster that waits goes first, since its fault would be the one that
    /// is told.
    pub(super) fn wait_for_turn(&self, cluster: u64, need: Need) -> Result<(), Refusal> {
        let (mut state, worker) = (self.state(), thread::current().id());
        if state.needs_turn(need) && state.turn.as_ref().is_none_or(|turn| turn.worker != worker) {
            state.waiting.insert(cluster);
            let must_wait = |state: &mut State| {
                let is_next = state.turn.is_none() && state.waiting.first() == Some(&cluster);
                cluster < state.first_fault && state.needs_turn(need) && !is_next
            };
            state = self.changed.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
            state.waiting.remove(&cluster);
            self.changed.notify_all();
            if cluster >= state.first_fault {
                return Err(Refusal::Unwanted);
            }
        }
        if state.needs_turn(need) {
            let was_leader = self.leader.swap(cluster, Relaxed) == cluster;
            let held = state.turn.take().filter(|_| was_leader).map_or(0, |turn| turn.bytes);
            state.turn = Some(Turn { worker, bytes: held.max(need.bytes) });
        }
        if need.bytes > state.allowance {
            state.at_stake += need.new;
            if state.at_stake > self.limit {
                return Err(Refusal::NoRoom);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn is_led_by(&self, cluster: u64) -> bool {
        self.leader.load(Relaxed) == cluster
    }

    /// The leader is out of its recursion. One so deep is seen to end, so all may go that far.
    pub(super) fn come_back(&self) {
        self.end_turn(|state, turn| {
            state.allowance = state.allowance.max(2 * turn.bytes);
            state.at_stake = state.at_stake.min(Self::FREE_BYTES);
        });
    }

    /// This worker has dropped its clusters, and so their memory.
    pub(super) fn give_up(&self) {
        self.end_turn(|state, _| state.at_stake = state.at_stake.min(Self::FREE_BYTES));
    }

    /// Lets another worker have the turn, if it is this one's. What its clusters hold stays at stake.
    pub(super) fn make_way(&self) {
        self.end_turn(|_, _| {});
    }

    /// A cluster has faulted, so later ones needn't go on.
    pub(super) fn fail(&self, cluster: u64) {
        let mut state = self.state();
        state.first_fault = state.first_fault.min(cluster);
        self.changed.notify_all();
    }

    #[cold]
    fn end_turn(&self, learn: impl FnOnce(&mut State, Turn)) {
        if self.is_led_by(Self::NOBODY) {
            return;
        }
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

    fn mebibytes(count: usize) -> Need {
        Need { bytes: count << 20, new: count << 20 }
    }

    /// Gives cluster 5 the turn with 400 MiB, has `event` happen while 3 and 7 wait for 450, and gives their answers.
    fn answers(event: impl FnOnce(&Descent)) -> [Result<(), Refusal>; 2] {
        let descent = Descent::new(true);
        assert_eq!(descent.wait_for_turn(5, mebibytes(400)), Ok(()));
        thread::scope(|scope| {
            let descent = &descent;
            let waiters = [3, 7].map(|cluster| {
                scope.spawn(move || {
                    let answer = descent.wait_for_turn(cluster, mebibytes(450));
                    descent.make_way();
                    answer
                })
            });
            while descent.state().waiting.len() < 2 {
                thread::yield_now();
            }
            event(descent);
            waiters.map(|waiter| waiter.join().unwrap())
        })
    }

    #[test]
    fn all_may_follow_a_cluster_that_came_back() {
        assert_eq!(answers(Descent::come_back), [Ok(()), Ok(())]);
    }

    #[test]
    fn after_a_fault_only_earlier_clusters_go_on() {
        let fault = |descent: &Descent| {
            descent.fail(5);
            descent.give_up();
        };
        assert_eq!(answers(fault), [Ok(()), Err(Refusal::Unwanted)]);
    }

    #[test]
    fn cooperating_clusters_that_make_way_share_the_limit() {
        assert_eq!(answers(Descent::make_way), [Err(Refusal::NoRoom), Err(Refusal::NoRoom)]);
    }
}
