//! Follows one of a block's barriers, to see that either all of its warps reduce or none does.

use super::report::Reporter;
use crate::checkers::Spot;
use crate::lanes::first_lane;
use crate::{TraceEvent, WARP_SIZE};

/// The arrivals since the barrier last let its warps go.
#[derive(Default)]
pub(super) struct Phase {
    /// For each warp, the lanes that have come.
    came: [u32; 32],
    first: Option<Spot>,
    /// Part of a warp came to a barrier with a count, so it is no longer known where its phases end.
    is_lost: bool,
}

impl Phase {
    pub(super) fn arrive(&mut self, event: &TraceEvent<'_>, count: Option<u32>, reporter: &mut Reporter) {
        let (warp, lanes) = (event.warp as usize, event.active.data);
        self.is_lost |= count.is_some() && lanes != !0;
        if self.is_lost {
            return;
        }
        if self.came[warp] & lanes != 0 {
            *self = Self::default();
        }
        self.came[warp] |= lanes;
        let here = reporter.stacks.spot(event, first_lane(lanes));
        let first = *self.first.get_or_insert(here);
        let [mine, theirs] = [here, first].map(|spot| &reporter.plans[spot.pc]);
        let is_told_as_mismatch = count.is_none() && mine.is_aligned && theirs.is_aligned;
        if mine.reduces != theirs.reduces && !is_told_as_mismatch {
            reporter.mixed(here, first);
        }
        let warps = self.came.iter().filter(|&&lanes| lanes != 0).count();
        if count.is_some_and(|count| warps * WARP_SIZE >= count as usize) {
            *self = Self::default();
        }
    }
}
