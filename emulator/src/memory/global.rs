//! The global and constant spaces.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::ptr::NonNull;

use ptxemu_trace::{Allocation, Allocations, Space, address};

use super::{Region, Storage};
use crate::{Error, limits};

/// The kind of memory that a variable lives in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    Global,
    Const,
    /// Global memory that the host may use in place.
    Managed,
}

/// A device's buffers and its modules' `.global` and `.const` variables.
///
/// Each has unmapped addresses on both sides, so that an overrun faults and can be traced to it, and no
/// address is used twice, so that a stale pointer faults too.
#[derive(Debug)]
pub(crate) struct GlobalMemory {
    buffers: BTreeMap<u64, (Allocation, Storage)>,
    /// The same, in a form that each launch can share with its generators.
    allocations: Allocations,
    lately_freed: VecDeque<Allocation>,
    next_global: u64,
    next_const: u64,
    bytes_in_use: u64,
    /// Whether managed variables lie at their host addresses.
    unified: bool,
    /// How many buffers do, so that the host's threads may use them while a kernel runs.
    shared_with_host: usize,
}

impl GlobalMemory {
    /// Buffers start on different multiples of two to this power.
    pub(super) const GLOBAL_SPACING_BITS: u32 = 24;
    pub(super) const CONST_SPACING_BITS: u32 = 12;
    const FREES_REMEMBERED: usize = 1024;
    /// Buffers up to this size get their host pages at once, so that no launch pays for them.
    const TOUCHED_BYTES: u64 = 64 << 20;
    const HOST_PAGE: usize = 4096;

    pub(crate) fn new(unified: bool) -> Self {
        Self {
            buffers: BTreeMap::new(),
            allocations: Allocations::default(),
            lately_freed: VecDeque::new(),
            next_global: address::GLOBAL.start,
            next_const: address::CONST.start,
            bytes_in_use: 0,
            unified,
            shared_with_host: 0,
        }
    }

    /// Zeroed memory in the global space.
    pub(crate) fn allocate(&mut self, name: &str, size: u64) -> Result<Allocation, Error> {
        self.allocate_in(Home::Global, name, size, 1)
    }

    /// Zeroed memory on a multiple of `align`, a power of two.
    pub(crate) fn allocate_in(
        &mut self,
        home: Home,
        name: &str,
        size: u64,
        align: u64,
    ) -> Result<Allocation, Error> {
        let refuse = |why: &str| Error::Invalid(format!("can't allocate {size} bytes for `{name}`: {why}"));
        if size > limits::GLOBAL_BYTES - self.bytes_in_use {
            return Err(refuse(&format!("the limit on device memory is {} GiB", limits::GLOBAL_BYTES >> 30)));
        }
        let (space, next, end, spacing) = match home {
            Home::Const => {
                (Space::Const, &mut self.next_const, address::CONST.end, 1 << Self::CONST_SPACING_BITS)
            }
            _ => {
                (Space::Global, &mut self.next_global, address::MAPPED.start, 1 << Self::GLOBAL_SPACING_BITS)
            }
        };
        let start = (*next + spacing).next_multiple_of(align);
        if start + size > end {
            return Err(refuse("the device has used up its addresses"));
        }
        let at_host_address = self.unified && home == Home::Managed;
        let storage = Storage::try_aligned(size, if at_host_address { align as usize } else { 1 });
        let mut storage = storage.ok_or_else(|| refuse("the host is out of memory"))?;
        if size <= Self::TOUCHED_BYTES {
            storage
                .bytes_mut()
                .iter_mut()
                .step_by(Self::HOST_PAGE)
                .for_each(|byte| *byte = std::hint::black_box(0));
        }
        *next = (start + size).next_multiple_of(spacing);
        self.bytes_in_use += size;
        let address = if at_host_address { storage.start().addr() as u64 } else { start };
        Ok(self.insert(Allocation::new(name.into(), space, address, size), storage))
    }

    /// # Safety
    /// As [`Storage::borrowed`].
    pub(crate) unsafe fn map(&mut self, name: &str, start: u64, bytes: NonNull<[u8]>) -> Result<(), Error> {
        let (size, host) = (bytes.len() as u64, bytes.addr().get() as u64);
        let refuse =
            |why| Err(Error::Invalid(format!("can't map {size} bytes at {start:#x} for `{name}`: {why}")));
        let end = start.saturating_add(size);
        let meets = |taken: &Range<u64>| taken.start < end && start < taken.end;
        let windows = [address::PARAM, address::CONST, address::SHARED, address::LOCAL, address::HEAP];
        let neighbour = self.buffers.range(..end).next_back().map(|(&at, (it, _))| at..at + it.size.max(1));
        if size == 0 || windows.iter().chain(&neighbour).any(meets) {
            return refuse("those addresses are taken");
        } else if start != host && !(address::MAPPED.contains(&start) && end <= address::MAPPED.end) {
            return refuse("those addresses are the device's to give out");
        } else if !(start ^ host).is_multiple_of(Storage::ALIGN as u64) {
            return refuse("the host's bytes are aligned otherwise");
        }
        // SAFETY: the caller's promise.
        let storage = unsafe { Storage::borrowed(bytes) };
        self.insert(Allocation::new(name.into(), Space::Global, start, size), storage);
        Ok(())
    }

    fn insert(&mut self, allocation: Allocation, storage: Storage) -> Allocation {
        self.shared_with_host += usize::from(storage.is_at(allocation.address));
        self.allocations.insert(allocation.clone());
        self.buffers.insert(allocation.address, (allocation.clone(), storage));
        allocation
    }

    pub(crate) fn is_shared_with_host(&self) -> bool {
        self.shared_with_host != 0
    }

    pub(crate) fn free(&mut self, address: u64) -> Result<Range<u64>, Error> {
        let unknown = || Error::Invalid(format!("{address:#x} isn't the start of a buffer"));
        let (allocation, storage) = self.buffers.remove(&address).ok_or_else(unknown)?;
        self.allocations.remove(address);
        self.bytes_in_use -= if storage.is_borrowed() { 0 } else { allocation.size };
        self.shared_with_host -= usize::from(storage.is_at(address));
        self.lately_freed.truncate(Self::FREES_REMEMBERED - 1);
        let freed = address..address + allocation.size;
        self.lately_freed.push_front(allocation);
        Ok(freed)
    }

    pub(crate) fn bytes(&self, address: u64, size: u64) -> Result<&[u8], Error> {
        let (start, (_, storage)) =
            self.buffers.range(..=address).next_back().ok_or_else(|| outside(address, size))?;
        let rest = storage.bytes().get((address - start) as usize..);
        rest.and_then(|rest| rest.get(..size as usize)).ok_or_else(|| outside(address, size))
    }

    pub(crate) fn bytes_mut(&mut self, address: u64, size: u64) -> Result<&mut [u8], Error> {
        let nearest = self.buffers.range_mut(..=address).next_back();
        let (start, (_, storage)) = nearest.ok_or_else(|| outside(address, size))?;
        let rest = storage.bytes_mut().get_mut((address - start) as usize..);
        rest.and_then(|rest| rest.get_mut(..size as usize)).ok_or_else(|| outside(address, size))
    }

    pub(crate) fn host_bytes(&self, address: u64, size: u64) -> Result<NonNull<[u8]>, Error> {
        let region = self.region(address).filter(|region| region.holds(address, size));
        let start = region.and_then(|region| NonNull::new(region.host_of(address)));
        Ok(NonNull::slice_from_raw_parts(start.ok_or_else(|| outside(address, size))?, size as usize))
    }

    pub(crate) fn allocation(&self, address: u64) -> Option<&Allocation> {
        let (start, (allocation, _)) = self.buffers.range(..=address).next_back()?;
        (address - start < allocation.size).then_some(allocation)
    }

    pub(crate) fn allocations(&self) -> &Allocations {
        &self.allocations
    }

    pub(super) fn lately_freed(&self) -> impl Iterator<Item = &Allocation> {
        self.lately_freed.iter()
    }

    /// The last buffer that starts at or before the address.
    pub(super) fn region(&self, address: u64) -> Option<Region> {
        let (&start, (allocation, storage)) = self.buffers.range(..=address).next_back()?;
        Some(storage.region(0, storage.len(), start, allocation.space != Space::Const))
    }
}

fn outside(address: u64, size: u64) -> Error {
    Error::Invalid(format!("the {size} bytes at {address:#x} aren't inside one buffer"))
}
