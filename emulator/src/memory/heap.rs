//! The device's heap.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use ptxemu_trace::{Allocation, Space, address};

use super::{Region, Storage};
use crate::limits;

/// What device `malloc` hands out.
///
/// Host bytes come from one arena and are used again, so a pointer that a worker has checked stays safe while
/// another frees its block. Guest addresses are never used again, so a stale one always faults.
///
/// The device runtime has a second arena, so that launching children leaves `malloc` all of its own.
#[derive(Debug)]
pub(crate) struct Heap {
    capacity: u64,
    /// `malloc`'s and the runtime's. Places in the second count from [`Self::RESERVE`].
    arenas: [OnceLock<Option<Storage>>; 2],
    strings: Mutex<BTreeMap<&'static str, u64>>,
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

    /// Where the places of the runtime's arena begin.
    const RESERVE: u64 = 1 << 63;

    pub(crate) fn new(capacity: u64) -> Self {
        let holes = BTreeMap::from([
            (0, capacity.min(Self::RESERVE - 1)),
            (Self::RESERVE, limits::PARAMETER_BUFFER_BYTES),
        ]);
        let books = Books { blocks: BTreeMap::new(), holes, next_address: address::HEAP.start };
        Self { capacity, arenas: Default::default(), strings: Mutex::default(), books: Mutex::new(books) }
    }

    pub(crate) fn is_used(&self) -> bool {
        self.arenas[0].get().is_some()
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn footprint(size: u64) -> Option<u64> {
        size.max(1).checked_next_multiple_of(Self::ALIGN)
    }

    /// The new block's address, or `None` if there is no room.
    pub(crate) fn allocate(&self, size: u64) -> Option<u64> {
        self.arenas[0].get_or_init(|| Storage::try_new(self.capacity)).as_ref()?;
        self.take(0..Self::RESERVE, size)
    }

    /// As [`allocate`](Self::allocate), for the device runtime.
    pub(crate) fn reserve(&self, size: u64) -> Option<u64> {
        self.arenas[1].get_or_init(|| Storage::try_new(limits::PARAMETER_BUFFER_BYTES)).as_ref()?;
        self.take(Self::RESERVE..u64::MAX, size)
    }

    /// The address of each text that the runtime has handed out.
    pub(crate) fn strings(&self) -> MutexGuard<'_, BTreeMap<&'static str, u64>> {
        self.strings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, places: Range<u64>, size: u64) -> Option<u64> {
        let (footprint, mut books) = (Self::footprint(size)?, self.books());
        let (&at, &room) = books.holes.range(places).find(|&(_, &room)| room >= footprint)?;
        // The host and guest addresses agree in every bit that an access can be aligned to.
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
        let arena = self.arenas[(at / Self::RESERVE) as usize].get()?.as_ref()?;
        Some(arena.region((at % Self::RESERVE) as usize, size as usize, start, true))
    }

    /// Part of one live block.
    pub(crate) fn bytes_mut(&mut self, address: u64, size: u64) -> Option<&mut [u8]> {
        let (&start, &(at, room)) = self.books().blocks.range(..=address).next_back()?;
        let arena = self.arenas[(at / Self::RESERVE) as usize].get_mut()?.as_mut()?;
        let block = &mut arena.bytes_mut()[(at % Self::RESERVE) as usize..][..room as usize];
        block.get_mut((address - start) as usize..)?.get_mut(..size as usize)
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
