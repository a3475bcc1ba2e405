//! Exact reuse distances, in memory that grows with the footprint and not with the trace.

use rustc_hash::FxHashMap;

#[derive(Clone, Debug, Default)]
pub(super) struct Reuse {
    /// The time of each sector's latest use, and its latest reader.
    latest: FxHashMap<u64, (usize, Option<u64>)>,
    /// A Fenwick tree over time, with a 1 at each time that is no longer a sector's latest use.
    stale: Vec<u32>,
    now: usize,
}

/// An access to a sector that has been used before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Revisit {
    /// The other sectors that were used in between.
    pub distance: u64,
    pub last_reader: Option<u64>,
}

impl Reuse {
    pub(super) fn sectors(&self) -> impl Iterator<Item = u64> {
        self.latest.keys().copied()
    }

    /// Uses a sector, as `reader` if it is a load.
    pub(super) fn access(&mut self, sector: u64, reader: Option<u64>) -> Option<Revisit> {
        if self.now + 1 >= self.stale.len() {
            self.renumber();
        }
        self.now += 1;
        let sectors = self.latest.len();
        let entry = self.latest.entry(sector).or_default();
        let (then, last_reader) = *entry;
        *entry = (self.now, reader.or(last_reader));
        if then == 0 {
            return None;
        }
        let distance = (sectors - self.rank(then)) as u64;
        let mut at = then;
        while let Some(count) = self.stale.get_mut(at) {
            *count += 1;
            at += at & at.wrapping_neg();
        }
        Some(Revisit { distance, last_reader })
    }

    /// The sectors whose latest use is no later than `time`.
    fn rank(&self, time: usize) -> usize {
        let nodes = std::iter::successors(Some(time), |&at| Some(at & (at - 1)).filter(|&next| next != 0));
        time - nodes.map(|at| self.stale[at] as usize).sum::<usize>()
    }

    /// Closes the gaps that stale times have left, and makes room for more.
    fn renumber(&mut self) {
        let mut latest = std::mem::take(&mut self.latest);
        latest.values_mut().for_each(|(time, _)| *time = self.rank(*time));
        (self.now, self.stale) = (latest.len(), vec![0; 4 * latest.len() + 1024]);
        self.latest = latest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_are_depths_in_a_stack_of_recent_sectors() {
        let (mut reuse, mut stack, mut state) = (Reuse::default(), Vec::new(), 1u64);
        for step in 0..20_000 {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let sector = (state >> 33) % (1 + step / 50);
            let depth = stack.iter().position(|&known| known == sector);
            stack.retain(|&known| known != sector);
            stack.insert(0, sector);
            assert_eq!(reuse.access(sector, None).map(|revisit| revisit.distance as usize), depth);
        }
    }
}
