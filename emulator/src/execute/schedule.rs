//! Other orders in which to run blocks and warps, as [`Options::schedule`](crate::Options::schedule) asks for.

use super::Shape;

/// A launch's order, which follows from its seed alone.
pub(super) struct Schedule {
    state: u64,
    /// The clusters of the current wave, in the order in which they start.
    wave: Vec<u64>,
    /// The order of a cluster's gangs in this round, as a rank and an index.
    pub turns: Vec<(usize, usize)>,
}

impl Schedule {
    pub(super) fn new(seed: u64, blocks: usize, gangs: usize) -> Self {
        let turns = (0..blocks).flat_map(|rank| (0..gangs).map(move |gang| (rank, gang))).collect();
        Self { state: seed, wave: Vec::new(), turns }
    }

    /// The cluster to start as the nth. Only those that a GPU would hold at once change places, so a block that waits
    /// for an earlier one still gets it.
    #[cold]
    pub(super) fn cluster(&mut self, nth: u64, shape: &Shape) -> u64 {
        if self.wave.is_empty() {
            self.wave.extend(nth..shape.units().volume().min(nth + shape.resident_clusters().max(1)));
            shuffle(&mut self.wave, &mut self.state);
        }
        self.wave.pop().unwrap_or(nth)
    }

    #[cold]
    pub(super) fn begin_round(&mut self) {
        shuffle(&mut self.turns, &mut self.state);
    }
}

fn shuffle<T>(items: &mut [T], state: &mut u64) {
    for last in (1..items.len()).rev() {
        // SplitMix64.
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        items.swap(last, ((mixed ^ mixed >> 31) % (last as u64 + 1)) as usize);
    }
}
