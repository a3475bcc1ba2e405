use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use ptxemu_trace::{Allocation, Space, address};

use super::{Region, Storage};

/// What device `malloc` hands out.
///
/// Host bytes come from one arena and are used again, so a pointer that a worker has checked stays safe while
/// another frees its block. Guest addresses are never used again, so a stale one always faults.
#[derive(Debug)]
pub(crate) struct Heap {
    capacity: u64,
    arena: OnceLock<Option<Storage>>,
    books: Mutex<Books>,
}

#[derive(Debug)]
struct Books {
    /// By guest address: each block's place in the arena, and its size.
    blocks: BTreeMap<u64, (u64, u64)>,
    /// The arena's free runs, as start and length.
    holes: BTreeMap<u64, u64>,
    next_address: u64,
}

impl Heap {
    const ALIGN: u64 = 16;
    /// Unmapped addresses between blocks.
    const GAP: u64 = 256;

    pub(crate) fn new(capacity: u64) -> Self {
        let holes = BTreeMap::from([(0, capacity)]);
        let books = Books { blocks: BTreeMap::new(), holes, next_address: address::HEAP.start };
        Self { capacity, arena: OnceLock::new(), books: Mutex::new(books) }
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The host and guest addresses of a block agree in every bit that an access can be aligned to.
    fn footprint(size: u64) -> Option<u64> {
        size.max(1).checked_next_multiple_of(Self::ALIGN)
    }

    /// The new block's address, or `None` if there is no room.
    pub(crate) fn allocate(&self, size: u64) -> Option<u64> {
        self.arena.get_or_init(|| Storage::try_new(self.capacity)).as_ref()?;
        let (footprint, mut books) = (Self::footprint(size)?, self.books());
        let (&at, &room) = books.holes.iter().find(|&(_, &room)| room >= footprint)?;
        let address = books.next_address + Self::GAP + at % Self::GAP;
        if address + footprint > address::HEAP.end {
            return None;
        }
        books.holes.remove(&at);
        if room > footprint {
            books.holes.insert(at + footprint, room - footprint);
        }
        books.next_address = (address + footprint).next_multiple_of(Self::GAP);
        books.blocks.insert(address, (at, size));
        Some(address)
    }

    /// Fills a block that was just allocated, and that no other thread knows of yet.
    pub(crate) fn fill(&self, address: u64, filler: u8) {
        if let Some(block) = self.region(address) {
            // SAFETY: a region's bytes lie in the arena; see the module's note for workers that share them.
            unsafe { block.host.write_bytes(filler, block.len as usize) }
        }
    }

    /// Whether a block started at that address.
    pub(crate) fn free(&self, address: u64) -> bool {
        let mut books = self.books();
        let Some((mut at, size)) = books.blocks.remove(&address) else { return false };
        let mut end = at + Self::footprint(size).unwrap_or(size);
        end += books.holes.remove(&end).unwrap_or(0);
        if let Some((&before, _)) =
            books.holes.range(..at).next_back().filter(|&(start, len)| start + len == at)
        {
            at = before;
        }
        books.holes.insert(at, end - at);
        true
    }

    /// The last block that starts at or before the address.
    pub(super) fn region(&self, address: u64) -> Option<Region> {
        let (&start, &(at, size)) = self.books().blocks.range(..=address).next_back()?;
        Some(self.arena.get()?.as_ref()?.region(at as usize, size as usize, start, true))
    }

    /// A live block within half a gap of the address.
    pub(crate) fn block_beside(&self, address: u64) -> Option<Allocation> {
        let (&start, &(_, size)) = self.books().blocks.range(..=address + Self::GAP / 2).next_back()?;
        let block = Allocation::new("malloc".into(), Space::Global, start, size);
        (address < start + size + Self::GAP / 2).then_some(block)
    }

    /// Whether the heap has handed out addresses as far as this one.
    pub(super) fn has_reached(&self, address: u64) -> bool {
        (address::HEAP.start..self.books().next_address).contains(&address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_neighbours_join_up_and_addresses_are_never_reused() {
        let heap = Heap::new(96);
        let blocks = [(); 3].map(|()| heap.allocate(30).unwrap());
        assert_eq!(heap.allocate(1), None);
        assert!([0, 2, 1].iter().all(|&nth| heap.free(blocks[nth])));
        assert!(!heap.free(blocks[0]));
        assert!(heap.allocate(96).unwrap() > blocks[2]);
    }
}
