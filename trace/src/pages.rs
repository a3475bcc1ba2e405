//! Cuts memory into pages, for generators that remember something of each byte that was touched.

use std::ops::Range;

use crate::address::HEAP;

const BYTES: u64 = 1024;
/// The heap's blocks are often tiny. They lie further apart than this, so no two share a page.
const HEAP_BYTES: u64 = 64;

/// The addresses that a page covers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    pub start: u64,
    /// A power of two that divides `start`.
    pub bytes: u64,
}

impl Extent {
    #[inline(always)]
    pub(crate) fn around(address: u64) -> Self {
        let bytes = if HEAP.contains(&address) { HEAP_BYTES } else { BYTES };
        Self { start: address & !(bytes - 1), bytes }
    }

    /// Tells it from every other page.
    #[inline(always)]
    pub(crate) fn key(self) -> u64 {
        self.start / HEAP_BYTES
    }

    #[inline(always)]
    pub(crate) fn last(self) -> u64 {
        self.start + (self.bytes - 1)
    }
}

/// The keys of the pages that a block of the heap lies in.
pub(crate) fn keys_of_block(block: Range<u64>) -> Range<u64> {
    block.start / HEAP_BYTES..block.end.div_ceil(HEAP_BYTES)
}
