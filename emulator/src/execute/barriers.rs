//! The barriers of a block, which count warps, and of a cluster, which counts threads.

use crate::lanes::{Bits, WARP};

/// What a warp asks of a barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Arrival {
    /// PTX's sixteen, then one for each warpgroup.
    pub id: u32,
    /// The threads expected, or 0 for all of the block's.
    pub threads: u32,
    /// Whether the warp waits for them.
    pub blocks: bool,
}

#[derive(Clone, Copy, Default)]
struct Barrier {
    arrivals: u32,
    expected: u32,
    arrived: u32,
    blocked: u32,
    votes: u32,
}

/// Sets of warps are bits, by their number in the block.
pub(super) struct Barriers {
    barriers: [Barrier; Self::NAMED as usize + 8],
    /// The barriers that some warp has arrived at.
    pending: u32,
    warps: u32,
    live: u32,
    /// The warps that may go on, and haven't yet been told.
    released: u32,
    /// For each warp, the sum of the votes at the last barrier that released it and had any.
    votes: [u32; 32],
}

impl Barriers {
    pub(super) const NAMED: u32 = crate::limits::BARRIERS;

    pub(super) fn new(warps: u32) -> Self {
        Self { barriers: Default::default(), pending: 0, warps, live: 0, released: 0, votes: [0; 32] }
    }

    #[inline]
    pub(super) fn begin_block(&mut self) {
        Bits(self.pending).for_each(|id| self.barriers[id] = Barrier::default());
        (self.pending, self.live, self.released) = (0, u32::MAX >> (32 - self.warps), 0);
    }

    /// Whether these are all the warps left, and no barrier has anyone waiting.
    #[inline(always)]
    pub(super) fn only_need(&self, warps: u32) -> bool {
        self.pending | (self.live ^ warps) == 0
    }

    /// Several warps may arrive in one call only at a barrier that expects the whole block.
    ///
    /// # Errors
    /// The count that earlier arrivals gave, if this one's differs.
    #[inline(always)]
    pub(super) fn arrive(&mut self, warps: u32, arrival: Arrival, votes: u32) -> Result<(), u32> {
        let expected = if arrival.threads == 0 { self.warps } else { arrival.threads / WARP as u32 };
        let id = arrival.id as usize;
        let barrier = &mut self.barriers[id];
        if barrier.arrivals != 0 && barrier.expected != expected {
            return Err(barrier.expected * WARP as u32);
        }
        (barrier.arrivals, barrier.expected) = (barrier.arrivals + warps.count_ones(), expected);
        (barrier.arrived, barrier.votes) = (barrier.arrived | warps, barrier.votes + votes);
        *if arrival.blocks { &mut barrier.blocked } else { &mut self.released } |= warps;
        self.pending |= 1 << id;
        self.complete(id);
        Ok(())
    }

    /// These warps have exited, and nobody waits for them any more.
    #[inline]
    pub(super) fn retire(&mut self, warps: u32) {
        self.live &= !warps;
        Bits(self.pending).for_each(|id| self.complete(id));
    }

    #[inline]
    fn complete(&mut self, id: usize) {
        let barrier = &mut self.barriers[id];
        if barrier.arrivals >= barrier.expected
            || barrier.expected <= self.warps && self.live & !barrier.arrived == 0
        {
            Bits(if barrier.votes == 0 { 0 } else { barrier.blocked })
                .for_each(|warp| self.votes[warp] = barrier.votes);
            (self.released, self.pending) = (self.released | barrier.blocked, self.pending & !(1 << id));
            *barrier = Barrier::default();
        }
    }

    /// Which of these warps may go on.
    #[inline(always)]
    pub(super) fn take_released(&mut self, warps: u32) -> u32 {
        let released = self.released & warps;
        self.released &= !warps;
        released
    }

    pub(super) fn votes(&self, warp: usize) -> u32 {
        self.votes[warp % self.votes.len()]
    }

    /// How many more threads a barrier expects, of a block that has these warps.
    pub(super) fn missing(&self, id: u32, warps: u32) -> u32 {
        let Barrier { arrivals, expected, arrived, .. } = self.barriers[id as usize];
        let could_come =
            if expected <= self.warps { (self.live & warps & !arrived).count_ones() } else { expected };
        (expected - arrivals).min(could_come) * WARP as u32
    }
}

/// `barrier.cluster`. Threads that have exited count as arrived.
#[derive(Default)]
pub(super) struct ClusterBarrier {
    pub live: u32,
    arrived: u32,
    /// How many times it has completed.
    pub phase: u32,
}

impl ClusterBarrier {
    #[inline(always)]
    pub(super) fn has_arrivals(&self) -> bool {
        self.arrived != 0
    }

    pub(super) fn arrive(&mut self, threads: u32) {
        self.arrived += threads;
        self.complete();
    }

    /// Some threads exit, of which `arrived` had arrived in this phase.
    #[inline]
    pub(super) fn retire(&mut self, threads: u32, arrived: u32) {
        (self.live, self.arrived) = (self.live - threads, self.arrived - arrived);
        self.complete();
    }

    fn complete(&mut self) {
        if self.arrived != 0 && self.arrived >= self.live {
            (self.arrived, self.phase) = (0, self.phase.wrapping_add(1));
        }
    }
}
