//! The shadow of global memory that began unwritten. It outlives launches.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::bytes::Bytes;
use crate::address::HEAP;
use crate::heap::Sizes;
use crate::{TraceEvent, Unwritten};

/// Pages are made as memory is touched.
#[derive(Default)]
pub(super) struct Pages {
    shadows: FxHashMap<u64, Bytes>,
    sizes: Sizes,
    /// How many pages were left when stale ones were last dropped.
    kept: usize,
}

impl Pages {
    /// Heap blocks lie further apart than this, so no two share a page.
    pub(super) const SIZE: u64 = 256;

    /// The page of an address, and the address's offset in it.
    #[inline]
    pub(super) fn find(&mut self, address: u64) -> (&mut Bytes, usize) {
        (self.shadows.entry(address / Self::SIZE).or_default(), (address % Self::SIZE) as usize)
    }

    /// Defines bytes that lie within one page.
    pub(super) fn define(&mut self, address: u64, size: usize) {
        let (page, offset) = self.find(address);
        page.define(offset, size);
    }

    /// Takes the event after a call of `malloc` or `free`.
    pub(super) fn follow(&mut self, event: &TraceEvent<'_>) {
        self.sizes.follow(event).for_each(|block| Self::forget(&mut self.shadows, block));
    }

    fn forget(shadows: &mut FxHashMap<u64, Bytes>, block: Range<u64>) {
        for page in block.start / Self::SIZE..block.end.div_ceil(Self::SIZE) {
            shadows.remove(&page);
        }
    }

    /// Drops the pages of buffers that the host has since freed or written. It looks only when their number has
    /// doubled, so that a launch doesn't pay for every page.
    pub(super) fn drop_stale(&mut self, unwritten: &Unwritten) {
        if self.shadows.len() <= 2 * self.kept {
            return;
        }
        self.shadows.retain(|&page, _| {
            let start = page * Self::SIZE;
            HEAP.contains(&start) || unwritten.overlapping(start..start + Self::SIZE).next().is_some()
        });
        self.shadows.shrink_to_fit();
        self.kept = self.shadows.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of six pages from `start` on are left after `change`.
    fn left(start: u64, change: impl FnOnce(&mut Pages)) -> Vec<u64> {
        let mut pages = Pages::default();
        (0..6).for_each(|nth| pages.define(start + nth * Pages::SIZE, 1));
        change(&mut pages);
        (0..6).filter(|nth| pages.shadows.contains_key(&(start / Pages::SIZE + nth))).collect()
    }

    #[test]
    fn freeing_a_block_drops_its_pages_and_no_others() {
        let address = HEAP.start + 256 + 16;
        let free = |pages: &mut Pages| Pages::forget(&mut pages.shadows, address..address + 512);
        assert_eq!(left(HEAP.start, free), [0, 4, 5]);
    }

    #[test]
    fn only_the_heap_and_unwritten_buffers_keep_their_pages() {
        let mut unwritten = Unwritten::default();
        unwritten.insert(511..768);
        assert_eq!(left(0, |pages| pages.drop_stale(&unwritten)), [1, 2]);
        assert_eq!(left(HEAP.start, |pages| pages.drop_stale(&unwritten)).len(), 6);
    }
}
