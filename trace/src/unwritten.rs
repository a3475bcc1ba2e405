//! The device memory that has no contents yet.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};
use std::sync::Arc;

/// The parts of buffers that began with no contents, and that the host hasn't written since.
///
/// A clone costs nothing, but like one of [`Allocations`](crate::Allocations) it is best dropped with its launch.
#[derive(Clone, Debug, Default)]
pub struct Unwritten {
    /// From the end of each range to its start.
    starts: Arc<BTreeMap<u64, u64>>,
}

impl Unwritten {
    /// Whether everything is written.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// Every range of global addresses, in order. None is empty, and no two overlap.
    pub fn iter(&self) -> impl Iterator<Item = Range<u64>> + Clone {
        self.overlapping(0..u64::MAX)
    }

    /// The ranges that hold any of these addresses, whole and in order.
    pub fn overlapping(&self, addresses: Range<u64>) -> impl Iterator<Item = Range<u64>> + Clone {
        let onwards = self.starts.range((Bound::Excluded(addresses.start), Bound::Unbounded));
        onwards
            .map(|(&end, &start)| start..end)
            .take_while(move |range| range.start < addresses.end && !addresses.is_empty())
    }

    /// Makes these addresses unwritten.
    pub fn insert(&mut self, addresses: Range<u64>) {
        self.remove(addresses.clone());
        if !addresses.is_empty() {
            Arc::make_mut(&mut self.starts).insert(addresses.end, addresses.start);
        }
    }

    /// Makes them written.
    pub fn remove(&mut self, addresses: Range<u64>) {
        for cut in Vec::from_iter(self.overlapping(addresses.clone())) {
            let starts = Arc::make_mut(&mut self.starts);
            starts.remove(&cut.end);
            let rests = [cut.start..addresses.start, addresses.end..cut.end];
            starts
                .extend(rests.into_iter().filter(|rest| !rest.is_empty()).map(|rest| (rest.end, rest.start)));
        }
    }
}

#[test]
fn writes_cut_ranges() {
    let mut unwritten = Unwritten::default();
    [0..10, 20..30, 40..50].into_iter().for_each(|range| unwritten.insert(range));
    let before = unwritten.clone();
    [2..4, 8..42, 45..45].into_iter().for_each(|range| unwritten.remove(range));
    assert_eq!(Vec::from_iter(unwritten.iter()), [0..2, 4..8, 42..50]);
    assert_eq!(Vec::from_iter(before.overlapping(10..41)), [20..30, 40..50]);
}
