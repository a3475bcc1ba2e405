//! Puts misused barriers and collectives into words.

use std::sync::Arc;

use super::plan::Plan;
use crate::WARP_SIZE;
use crate::checkers::{CallStacks, Finding, Findings, Spot};
use crate::lanes::first_lane;

const KIND: &str = "barrier";

pub(super) struct Reporter {
    /// By PC.
    pub plans: Arc<[Plan]>,
    pub stacks: CallStacks,
    pub findings: Findings,
}

impl Reporter {
    /// The PCs that show a lane to have passed by the meeting, or one of the calls that led to it.
    pub(super) fn rejoins(&self, meeting: Spot) -> impl Iterator<Item = usize> {
        let pcs = std::iter::once(meeting.pc).chain(self.stacks.calls(meeting.stack));
        pcs.flat_map(|pc| self.plans[pc].rejoins.iter().copied())
    }

    fn add(
        &mut self,
        parties: &[(&str, Spot)],
        count: u32,
        describe: impl FnOnce() -> (String, &'static str),
    ) {
        let pcs = [parties[0].1.pc, parties[parties.len() - 1].1.pc];
        self.findings.add(KIND, pcs, count.into(), || {
            let (message, advice) = describe();
            let involved = parties.iter().map(|&(role, spot)| self.stacks.involved(role, spot));
            Finding::new(KIND, message, involved).advise(advice)
        });
    }

    #[cold]
    pub(super) fn left_out(&mut self, caller: Spot, members: u32, lanes: u32) {
        self.add(&[("caller", caller)], lanes.count_ones(), || {
            let message = format!(
                "lane {} runs a collective whose mask, {members:#010x}, leaves it out",
                first_lane(lanes)
            );
            (message, "the mask must name every lane that runs the instruction")
        });
    }

    #[cold]
    pub(super) fn reads_absent(&mut self, reader: Spot, source: usize, why: &str) {
        self.add(&[("shuffle", reader)], 1, || {
            let message = format!("lane {} shuffles a value from lane {source}, which {why}", reader.thread as usize % WARP_SIZE);
            (message, "the value is undefined: have every lane that is read take part, with a neutral value if it has none")
        });
    }

    #[cold]
    pub(super) fn mismatch(&mut self, here: Spot, there: Spot, who: &str) {
        self.add(&[("barrier", here), ("other barrier", there)], 1, || {
            (
                format!("{who} meet at different barrier instructions"),
                "all threads must reach the same `__syncthreads` equally often; only `barrier.sync` without `.aligned` may be reached from different places",
            )
        });
    }

    #[cold]
    pub(super) fn mixed(&mut self, here: Spot, there: Spot) {
        self.add(&[("barrier", here), ("other barrier", there)], 1, || {
            (
                "only some of the threads that meet at this barrier reduce".to_owned(),
                "use `.red` in all of them, or give the reduction a barrier number of its own",
            )
        });
    }

    #[cold]
    pub(super) fn other_mask(
        &mut self,
        waiter: Spot,
        members: u32,
        (other, theirs): (Spot, u32),
        lanes: u32,
    ) {
        self.add(&[("waits", waiter), ("other mask", other)], lanes.count_ones(), || {
            (
                format!("this collective's mask, {members:#010x}, names lanes {lanes:#010x}, which run it with another, {theirs:#010x}"),
                "every lane that a mask names must give that same mask; groups with different masks mustn't overlap",
            )
        });
    }

    #[cold]
    pub(super) fn skipped_by_warp(&mut self, barrier: Spot, rejoin: Spot) {
        self.add(&[("waits", barrier), ("carries on", rejoin)], WARP_SIZE as u32, || {
            (
                format!("warp {} skips this barrier and carries on", rejoin.thread as usize / WARP_SIZE),
                "all threads that go on must reach a `__syncthreads` equally often: move it out of the branch or the uneven loop, or give a barrier for some warps their count",
            )
        });
    }

    #[cold]
    pub(super) fn skipped(&mut self, meeting: Spot, rejoin: Spot, lanes: u32) {
        let thread = rejoin.thread / WARP_SIZE as u32 * WARP_SIZE as u32 + first_lane(lanes) as u32;
        let is_barrier = self.plans[meeting.pc].is_aligned;
        self.add(&[("waits", meeting), ("carries on", Spot { thread, ..rejoin })], lanes.count_ones(), || {
            if is_barrier {
                (
                    format!("lanes {lanes:#010x} of the warp skip this barrier and carry on"),
                    "a warp must reach an aligned barrier as a whole: move it out of the branch or the uneven loop",
                )
            } else {
                (
                    format!("this collective waits for lanes {lanes:#010x}, which skip it and carry on"),
                    "move it out of the branch, or name only the lanes that come, with a mask from `__ballot_sync`",
                )
            }
        });
    }
}
