//! Who last wrote each byte of a memory.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::pages::{Extent, keys_of_block};

const WORD: u64 = 4;

/// A thread, and the instruction with which it wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Writer {
    pub block: u64,
    pub thread: u32,
    pub pc: u32,
}

/// A page has a cell for each word, until something writes part of a word; then it has one for each byte.
#[derive(Clone, Debug, Default)]
pub(super) struct Writers(FxHashMap<u64, Vec<Option<Writer>>>);

/// Cuts a run of bytes into pages, each with its first and last offset there.
#[inline]
fn pages(first: u64, last: u64) -> impl Iterator<Item = (Extent, u64, u64)> {
    let next = move |page: &Extent| (page.last() < last).then(|| Extent::around(page.last() + 1));
    std::iter::successors(Some(Extent::around(first)), next)
        .map(move |page| (page, first.saturating_sub(page.start), last.min(page.last()) - page.start))
}

impl Writers {
    pub(super) fn write(&mut self, first: u64, last: u64, writer: Writer) {
        for (page, first, last) in pages(first, last) {
            let cells = self.0.entry(page.key()).or_insert_with(|| vec![None; (page.bytes / WORD) as usize]);
            if (first | (last + 1)) % WORD != 0 && cells.len() as u64 != page.bytes {
                *cells = cells.iter().flat_map(|&cell| [cell; WORD as usize]).collect();
            }
            let shift = cell_shift(page, cells);
            cells[(first >> shift) as usize..=(last >> shift) as usize].fill(Some(writer));
        }
    }

    /// Drops the pages of a block of the heap.
    pub(super) fn forget(&mut self, block: Range<u64>) {
        keys_of_block(block).for_each(|key| drop(self.0.remove(&key)));
    }

    /// Visits the writers of these bytes, each with some number of the bytes that it wrote.
    #[inline]
    pub(super) fn read(&self, first: u64, last: u64, mut visit: impl FnMut(Writer, u64)) {
        for (page, first, last) in pages(first, last) {
            let Some(cells) = self.0.get(&page.key()) else { continue };
            let shift = cell_shift(page, cells);
            for cell in first >> shift..(last >> shift) + 1 {
                if let Some(writer) = cells[cell as usize] {
                    visit(writer, ((cell + 1) << shift).min(last + 1) - (cell << shift).max(first));
                }
            }
        }
    }
}

#[inline]
fn cell_shift(page: Extent, cells: &[Option<Writer>]) -> u32 {
    page.bytes.trailing_zeros() - cells.len().trailing_zeros()
}
