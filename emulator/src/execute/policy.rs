//! The `ipdom` and `barrier` policies. Each lane has a key that grows when its path splits, and only paths with
//! equal keys merge. A gang is a single warp under these policies, so every split is a split of that warp.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::frames::FrameId;
use super::paths::Path;
use crate::Policy;
use crate::lanes::{Mask, Row};
use crate::program::BlockId;

/// One split, as the lanes on one side of it remember it.
#[derive(Clone, Copy)]
pub(super) struct Fork {
    /// Tells the sides apart; the lowest runs first.
    pub side: u32,
    pub frame: FrameId,
    /// Where `ipdom` brings the sides together, unless that is the function's end.
    pub join: Option<BlockId>,
}

pub(super) struct Keys {
    policy: Policy,
    forks: Row<SmallVec<[Fork; 2]>>,
}

impl Keys {
    pub(super) fn for_policy(policy: Policy) -> Option<Box<Self>> {
        (policy != Policy::Frontier).then(|| Box::new(Self { policy, forks: Default::default() }))
    }

    pub(super) fn clear(&mut self) {
        self.forks.iter_mut().for_each(SmallVec::clear);
    }

    pub(super) fn split(&mut self, side: Mask, fork: Fork) {
        side.lanes().for_each(|lane| self.forks[lane].push(fork));
    }

    fn forget(&mut self, policy: Policy, lanes: Mask, over: impl Fn(&Fork) -> bool) {
        for lane in lanes.lanes().filter(|_| self.policy == policy) {
            while self.forks[lane].last().is_some_and(&over) {
                self.forks[lane].pop();
            }
        }
    }

    pub(super) fn arrive(&mut self, path: &Path) {
        self.forget(Policy::Ipdom, path.mask, |fork| {
            (fork.frame, fork.join) == (path.frame, Some(path.block))
        });
    }

    pub(super) fn leave_frame(&mut self, path: &Path) {
        self.forget(Policy::Ipdom, path.mask, |fork| fork.frame == path.frame);
    }

    pub(super) fn pass_barrier(&mut self, lanes: Mask) {
        self.forget(Policy::Barrier, lanes, |_| true);
    }

    /// Which of two paths runs first, by their keys alone. One that is still inside a split goes before one that
    /// has reached its end.
    pub(super) fn order(&self, first: Mask, second: Mask) -> Ordering {
        let key = |mask: Mask| self.forks[mask.first()].iter().map(|fork| fork.side).chain([u32::MAX]);
        key(first).cmp(key(second))
    }
}
