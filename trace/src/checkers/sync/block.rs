//! Follows the barriers that wait for a whole block, to see that all of its warps take the same ones.

use rustc_hash::FxHashMap;

use super::passed::Passed;
use super::reductions::Phase;
use super::report::Reporter;
use super::warp::Warp;
use crate::checkers::Spot;
use crate::checkers::meetings::lanes_of_warps;
use crate::lanes::first_lane;
use crate::{Dim3, TraceEvent};

pub(super) struct Block {
    pub warps: Vec<Warp>,
    /// By the barrier's number.
    pub phases: FxHashMap<u32, Phase>,
    /// By warp.
    progress: Vec<Progress>,
    /// The first thread to come to the present barrier at an aligned instruction with no count.
    first: Option<Spot>,
}

#[derive(Clone, Default)]
struct Progress {
    /// The lanes that have come to the present barrier.
    came: u32,
    /// The first aligned barrier that others have come to since the warp's last.
    owed: Option<Spot>,
    /// The rejoins that it has reached since its last barrier.
    passed: Passed,
}

impl Block {
    pub(super) fn new(size: Dim3) -> Self {
        let warps: Vec<_> = lanes_of_warps(size).map(Warp::new).collect();
        let progress = vec![Progress::default(); warps.len()];
        Self { warps, phases: FxHashMap::default(), progress, first: None }
    }

    #[inline]
    pub(super) fn rejoin(&mut self, event: &TraceEvent<'_>, reporter: &mut Reporter) {
        // The first to wait has been let go. A verdict now lets a debugger stop while the block still runs.
        let is_here =
            |it: Spot| it.thread / 32 == event.warp && event.present.data >> (it.thread % 32) & 1 != 0;
        if self.first.is_some_and(is_here) {
            self.judge_absent(reporter);
        }
        self.warps[event.warp as usize].rejoin(event, reporter);
        self.progress[event.warp as usize].passed.add(event, reporter);
    }

    /// Lanes come to a barrier that waits for all threads. With a count, warps may well come from different places.
    #[inline]
    pub(super) fn arrive(&mut self, event: &TraceEvent<'_>, reporter: &mut Reporter, uncounted: bool) {
        let (warp, lanes) = (event.warp as usize, event.active.data);
        if self.progress[warp].came & lanes != 0 {
            if self.first.take().is_some() {
                self.judge_absent(reporter);
            }
            self.progress.iter_mut().for_each(|progress| progress.came = 0);
        }
        if uncounted && reporter.plans[event.pc].is_aligned {
            let here = || reporter.stacks.spot(event, first_lane(lanes));
            match self.first {
                None => self.open(here(), warp, reporter),
                Some(first) if first.pc != event.pc && first.thread / 32 != event.warp => {
                    reporter.mismatch(here(), first, "warps of one block");
                }
                Some(_) => {}
            }
        }
        let progress = &mut self.progress[warp];
        (progress.came, progress.owed) = (progress.came | lanes, None);
        progress.passed.clear();
    }

    fn open(&mut self, barrier: Spot, warp: usize, reporter: &Reporter) {
        self.first = Some(barrier);
        // If this warp has gone round the barrier in an earlier call, the others may have done so too, and exited.
        if self.progress[warp].passed.round(barrier, !0, reporter).is_none() {
            for other in self.progress.iter_mut().filter(|other| other.came == 0) {
                other.owed.get_or_insert(barrier);
            }
        }
    }

    /// Every thread has exited.
    pub(super) fn end(mut self, reporter: &mut Reporter) {
        self.warps.iter_mut().for_each(|warp| warp.end(reporter));
        self.judge_absent(reporter);
    }

    /// The barrier is over, so the warps that didn't come have exited. What they passed counts against no later one.
    fn judge_absent(&mut self, reporter: &mut Reporter) {
        for absent in self.progress.iter_mut().filter(|progress| progress.came == 0) {
            let Progress { owed, passed, .. } = std::mem::take(absent);
            let Some(barrier) = owed else { continue };
            if let Some(rejoin) = passed.round(barrier, !0, reporter) {
                reporter.skipped_by_warp(barrier, rejoin.first);
            }
        }
    }
}
