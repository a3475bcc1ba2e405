//! A block's warps and its barriers. A barrier takes effect when its last warp arrives.

use super::view::View;
use super::warp::Warp;
use crate::checkers::meetings::lanes_of_warps;
use crate::lanes::each_lane;
use crate::{Dim3, WARP_SIZE};

/// What a warp asks of a barrier.
#[derive(Clone, Copy, Default)]
pub(super) struct Arrival {
    pub id: u32,
    /// The threads expected, or 0 for all.
    pub threads: u32,
    pub waits: bool,
}

/// Sets of warps are bits.
#[derive(Default)]
struct Barrier {
    id: u32,
    expected: u32,
    arrivals: u32,
    arrived: u32,
    waiting: u32,
    /// What those that went on without waiting left behind.
    left: Option<View>,
}

pub(super) struct Block {
    pub warps: Vec<Warp>,
    /// For each warp, the lanes that are at a barrier, and what they ask of it.
    parked: Vec<(u32, Arrival)>,
    /// The warps that haven't exited.
    live: u32,
    /// Those that some warp has arrived at.
    barriers: Vec<Barrier>,
}

impl Block {
    pub(super) fn new(number: u32, size: Dim3) -> Self {
        let warps: Vec<_> =
            (0..).zip(lanes_of_warps(size)).map(|(nth, lanes)| Warp::new(number, nth, lanes)).collect();
        let (parked, live) = (vec![Default::default(); warps.len()], u32::MAX >> (32 - warps.len()));
        Self { warps, parked, live, barriers: Vec::new() }
    }

    /// These lanes are running. If they were waiting, it was for threads that ended without an `exit` or a `ret`.
    #[inline]
    pub(super) fn wake(&mut self, warp: usize, lanes: u32) {
        self.warps[warp].wake(lanes);
        if self.parked[warp].0 & lanes != 0 {
            self.barriers.retain(|barrier| barrier.id != self.parked[warp].1.id);
            self.pass_together();
        }
    }

    #[inline]
    pub(super) fn arrive(&mut self, warp: usize, lanes: u32, arrival: Arrival) {
        self.parked[warp] = (self.parked[warp].0 | lanes, arrival);
        if self.warps[warp].alive & !self.parked[warp].0 == 0 {
            self.count(warp);
        }
    }

    pub(super) fn exit(&mut self, warp: usize, lanes: u32) {
        let alive = self.warps[warp].alive & !lanes;
        self.warps[warp].alive = alive;
        if alive == 0 {
            self.live &= !(1 << warp);
            (0..self.barriers.len()).rev().for_each(|at| self.complete(at));
        } else if alive & !self.parked[warp].0 == 0 {
            self.count(warp);
        }
    }

    /// Counts a warp whose lanes have all come.
    #[inline]
    fn count(&mut self, warp: usize) {
        let Arrival { id, threads, waits } = self.parked[warp].1;
        let at = self.barriers.iter().position(|barrier| barrier.id == id).unwrap_or_else(|| {
            let expected = if threads == 0 { self.warps.len() as u32 } else { threads / WARP_SIZE as u32 };
            self.barriers.push(Barrier { id, expected, ..Barrier::default() });
            self.barriers.len() - 1
        });
        let barrier = &mut self.barriers[at];
        (barrier.arrivals, barrier.arrived) = (barrier.arrivals + 1, barrier.arrived | 1 << warp);
        if waits {
            barrier.waiting |= 1 << warp;
        } else {
            barrier.left.get_or_insert_default().join(&self.warps[warp].release(!0));
            self.parked[warp].0 = 0;
        }
        self.complete(at);
    }

    #[inline]
    fn complete(&mut self, at: usize) {
        let Barrier { expected, arrivals, arrived, waiting, .. } = self.barriers[at];
        let whole = expected as usize == self.warps.len();
        if arrivals < expected && (expected as usize > self.warps.len() || self.live & !arrived != 0) {
            return;
        }
        match self.barriers.swap_remove(at).left {
            None if whole => self.pass_together(),
            left => {
                let mut pooled = left.unwrap_or_default();
                // A barrier that is short of arrivals has waited for the other warps to exit.
                let exited =
                    if arrivals < expected { !self.live & u32::MAX >> (32 - self.warps.len()) } else { 0 };
                each_lane(waiting | exited).for_each(|warp| pooled.join(&self.warps[warp].release(!0)));
                for warp in each_lane(waiting) {
                    self.warps[warp].views.set(!0, pooled.clone());
                    self.warps[warp].floor = self.warps[warp].tick();
                    self.parked[warp].0 = 0;
                }
            }
        }
    }

    /// The common case, which needs no clock: all threads that haven't exited wait at one barrier.
    fn pass_together(&mut self) {
        if self.warps.iter().any(Warp::has_learnt) {
            let pooled = self.pooled();
            self.warps.iter_mut().for_each(|warp| warp.views.set(!0, pooled.clone()));
        }
        let now = self.warps.iter().map(|warp| warp.time).max().unwrap_or(0);
        for (warp, parked) in self.warps.iter_mut().zip(&mut self.parked) {
            (warp.block_floor, warp.time, parked.0) = (now, now.saturating_add(1), 0);
        }
    }

    /// What any of its threads has learnt.
    pub(super) fn pooled(&self) -> View {
        let mut pooled = View::default();
        self.warps.iter().for_each(|warp| pooled.join(&warp.pooled(!0)));
        pooled
    }
}
