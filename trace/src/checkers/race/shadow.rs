//! The records of each piece of memory, in pages that exist only where something was touched.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::record::Record;
use crate::pages::{Extent, keys_of_block};

/// A cell covers at most 2 to this power bytes.
const COARSEST: u32 = 4;

/// A short list of records for each cell of a page. All the first records lie together, then all the second ones, so
/// that a page pays only for its longest list.
#[derive(Default)]
pub(super) struct Lists {
    records: Vec<Record>,
    cells: usize,
}

impl Lists {
    #[inline(always)]
    pub(super) fn get(&self, cell: usize, nth: usize) -> Option<Record> {
        self.records.get(nth * self.cells + cell).copied().filter(|record| record.lanes != 0)
    }

    #[inline(always)]
    pub(super) fn iter(&self, cell: usize) -> impl Iterator<Item = Record> {
        (0..).map_while(move |nth| self.get(cell, nth))
    }

    /// Replaces a record, or adds one just past the end.
    #[inline(always)]
    pub(super) fn set(&mut self, cell: usize, nth: usize, record: Record) {
        let at = nth * self.cells + cell;
        if at >= self.records.len() {
            self.deepen();
        }
        self.records[at] = record;
    }

    #[cold]
    fn deepen(&mut self) {
        self.records.reserve_exact(self.cells);
        self.records.resize(self.records.len() + self.cells, Record::default());
    }

    #[inline(always)]
    pub(super) fn truncate(&mut self, cell: usize, len: usize) {
        let mut at = len * self.cells + cell;
        while let Some(record) = self.records.get_mut(at).filter(|record| record.lanes != 0) {
            record.lanes = 0;
            at += self.cells;
        }
    }

    /// Puts what `change` gives in place of each record, drops those that it leaves without lanes, and says how many
    /// are left.
    #[inline(always)]
    pub(super) fn rewrite(&mut self, cell: usize, mut change: impl FnMut(Record) -> Record) -> usize {
        let (mut from, mut to, mut kept) = (cell, cell, 0);
        while let Some(record) = self.records.get_mut(from).filter(|record| record.lanes != 0) {
            let changed = change(*record);
            record.lanes = 0;
            if changed.lanes != 0 {
                self.records[to] = changed;
                (to, kept) = (to + self.cells, kept + 1);
            }
            from += self.cells;
        }
        kept
    }

    fn refine(&mut self, factor: usize) {
        self.cells *= factor;
        self.records = repeat_each(&self.records, factor);
    }
}

fn repeat_each<T: Copy>(items: &[T], times: usize) -> Vec<T> {
    items.iter().flat_map(|&item| std::iter::repeat_n(item, times)).collect()
}

/// Its cells are as large as the smallest access to it, so neighbouring bytes never share one by mistake.
#[derive(Default)]
pub(super) struct Page {
    pub extent: Extent,
    /// A cell covers 2 to this power bytes.
    pub grain: u32,
    pub reads: Lists,
    pub writes: Lists,
    /// For each cell, a digest of what its last weak write stored.
    pub stored: Vec<u32>,
}

impl Page {
    #[inline(always)]
    pub(super) fn store(&mut self, cell: usize, digest: u32) {
        if self.stored.is_empty() {
            self.stored.resize(self.writes.cells, 0);
        }
        self.stored[cell] = digest;
    }
}

#[derive(Default)]
pub(super) struct Shadow {
    places: FxHashMap<u64, usize>,
    /// The places of pages that were dropped.
    vacant: Vec<usize>,
    /// Those past the number of `places` and `vacant` together are spare.
    pages: Vec<Page>,
}

impl Shadow {
    /// Forgets everything, and keeps the room.
    pub(super) fn clear(&mut self) {
        self.places.clear();
        self.vacant.clear();
    }

    /// Drops the pages of a block of the heap, and keeps their room.
    pub(super) fn forget(&mut self, block: Range<u64>) {
        self.vacant.extend(keys_of_block(block).filter_map(|key| self.places.remove(&key)));
    }

    /// The page of an address, with cells of at most 2 to the power `grain` bytes.
    #[inline(always)]
    pub(super) fn page(&mut self, address: u64, grain: u32) -> &mut Page {
        let extent = Extent::around(address);
        let place = match self.places.get(&extent.key()) {
            Some(&place) => place,
            None => self.add(extent, grain.min(COARSEST)),
        };
        let page = &mut self.pages[place];
        if grain < page.grain {
            let factor = 1 << (page.grain - grain);
            page.grain = grain;
            page.reads.refine(factor);
            page.writes.refine(factor);
            page.stored = repeat_each(&page.stored, factor);
        }
        page
    }

    #[inline(never)]
    fn add(&mut self, extent: Extent, grain: u32) -> usize {
        let place = self.vacant.pop().unwrap_or(self.places.len());
        self.places.insert(extent.key(), place);
        if place == self.pages.len() {
            self.pages.push(Page::default());
        }
        let page = &mut self.pages[place];
        (page.extent, page.grain) = (extent, grain);
        page.stored.clear();
        for lists in [&mut page.reads, &mut page.writes] {
            lists.records.clear();
            lists.cells = (extent.bytes >> grain) as usize;
        }
        place
    }
}
