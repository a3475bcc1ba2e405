//! Which global bytes have no value yet, for the checkers.

use std::collections::BTreeMap;
use std::ops::Range;

/// The parts of buffers that began with no contents, and that the host hasn't written since.
#[derive(Debug, Default)]
pub(crate) struct Unwritten {
    /// From the end of each range to its start.
    starts: BTreeMap<u64, u64>,
}

impl Unwritten {
    pub(crate) fn insert(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.starts.insert(range.end, range.start);
        }
    }

    pub(crate) fn remove(&mut self, range: Range<u64>) {
        while let Some((&end, &start)) = self.starts.range(range.start + 1..).next()
            && start < range.end
            && !range.is_empty()
        {
            self.starts.remove(&end);
            self.insert(start..range.start);
            self.insert(range.end..end);
        }
    }

    pub(crate) fn ranges(&self) -> Vec<Range<u64>> {
        self.starts.iter().map(|(&end, &start)| start..end).collect()
    }
}

#[test]
fn writes_cut_ranges() {
    let mut unwritten = Unwritten::default();
    [0..10, 20..30, 40..50].into_iter().for_each(|range| unwritten.insert(range));
    [2..4, 8..42, 45..45].into_iter().for_each(|range| unwritten.remove(range));
    assert_eq!(unwritten.ranges(), [0..2, 4..8, 42..50]);
}
