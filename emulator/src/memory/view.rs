//! Memory as one gang sees it, and the check of one lane's access: the only one that reports faults.

use std::cell::Cell;

use ptxemu_trace::address::{self, CLUSTER_RANK_SHIFT};
use ptxemu_trace::{Access, Space};

use super::{Checked, GlobalMemory, Heap, LocalMemory, Region, Request, SharedLayout, SharedMemory, Storage};
use crate::execute::Stop;
use crate::lanes::Geometry;

/// The addresses that an instruction uses, by its state space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aperture {
    Generic,
    Global,
    Const,
    /// The kernel's parameters; or a function's, which are in local memory if their address is taken.
    Param,
    Local,
    /// The block's own shared memory.
    Shared,
    /// The shared memory of any block in the cluster.
    Cluster,
}

impl Aperture {
    /// The space that an address reaches, and the address there. Windows have 32-bit addresses.
    #[inline(always)]
    pub(crate) fn resolve(self, address: u64) -> (Space, u64) {
        let low = u64::from(address as u32);
        match self {
            Self::Generic => address::resolve(address),
            Self::Global => (Space::Global, address),
            Self::Const => (Space::Const, low),
            Self::Param if low >= address::PARAM.start => (Space::Param, low),
            Self::Param | Self::Local => (Space::Local, low),
            Self::Shared | Self::Cluster => (Space::Shared, low),
        }
    }

    /// Whether an access may reach local memory, and so must know how deep the thread's stack is.
    pub(crate) fn reaches_stack(self) -> bool {
        matches!(self, Self::Generic | Self::Param | Self::Local)
    }
}

/// The thread that makes an access.
#[derive(Clone, Copy)]
pub(crate) struct Thread {
    /// Its lane in the gang.
    pub lane: usize,
    /// The end of its stack.
    pub stack_top: u32,
}

impl Thread {
    /// For an instruction that can't use local memory.
    pub(crate) fn without_stack(lane: usize) -> Self {
        Self { lane, stack_top: 0 }
    }
}

/// The memory that every block of a launch sees alike.
pub(crate) struct DeviceMemory<'a> {
    pub global: &'a GlobalMemory,
    pub heap: &'a Heap,
    pub parameters: Storage,
    pub shared: SharedLayout,
}

/// The buffers that a worker used lately.
pub(crate) struct RegionCache([Cell<Region>; 32]);

impl RegionCache {
    pub(crate) fn new() -> Self {
        Self([const { Cell::new(Region::EMPTY) }; 32])
    }
}

pub(crate) struct Memory<'a> {
    pub device: &'a DeviceMemory<'a>,
    cache: &'a RegionCache,
    pub shared: &'a SharedMemory,
    pub(super) own_shared: Region,
    /// In a pack, `own_shared` is the first block's, and each lane's lies this much further for each `y`.
    pub(super) pack_pitch: u32,
    geometry: &'a Geometry,
    /// The block's rank in its cluster.
    pub rank: u32,
    pub local: &'a mut LocalMemory,
    /// Whether this is the launch's only worker.
    pub(super) alone: bool,
    /// Set by whatever may end a spin in another block, so that it isn't taken for a deadlock.
    pub progressed: Cell<bool>,
}

impl<'a> Memory<'a> {
    #[inline(always)]
    pub(crate) fn new(
        device: &'a DeviceMemory<'a>,
        cache: &'a RegionCache,
        (shared, rank, geometry): (&'a SharedMemory, u32, &'a Geometry),
        local: &'a mut LocalMemory,
        alone: bool,
    ) -> Self {
        let (own_shared, pack_pitch) =
            (shared.region(rank), if geometry.is_pack { shared.pitch as u32 } else { 0 });
        Self {
            device,
            cache,
            shared,
            own_shared,
            pack_pitch,
            geometry,
            rank,
            local,
            alone,
            progressed: Cell::new(false),
        }
    }

    #[inline(always)]
    fn cache_entry(&self, address: u64) -> &Cell<Region> {
        let spacing = if address >> 32 == 0 {
            GlobalMemory::CONST_SPACING_BITS
        } else {
            GlobalMemory::GLOBAL_SPACING_BITS
        };
        &self.cache.0[(address >> spacing) as usize / 2 % self.cache.0.len()]
    }

    /// A region that may hold an address of the global space, if it was used lately.
    #[inline(always)]
    pub(super) fn cached_region(&self, address: u64) -> Region {
        self.cache_entry(address | 1 << 32).get()
    }

    /// The only region that might hold an address of the global, constant or parameter space.
    #[inline(always)]
    pub(super) fn device_region(&self, address: u64) -> Region {
        let cached = self.cache_entry(address);
        if cached.get().contains(address) { cached.get() } else { self.look_up(address, cached) }
    }

    #[cold]
    fn look_up(&self, address: u64, cached: &Cell<Region>) -> Region {
        let parameters = &self.device.parameters;
        if address::HEAP.contains(&address) {
            // Never cached: another worker may free it.
            return self.device.heap.region(address).unwrap_or(Region::EMPTY);
        }
        cached.set(match address::PARAM.contains(&address) {
            true => parameters.region(0, parameters.len(), address::PARAM.start, false),
            false => self.device.global.region(address).unwrap_or(Region::EMPTY),
        });
        cached.get()
    }

    /// The only region that might hold a shared address.
    #[inline(always)]
    pub(super) fn shared_region(&self, aperture: Aperture, address: u64) -> Region {
        match (address >> CLUSTER_RANK_SHIFT) as u32 {
            rank if rank == self.rank => self.own_shared,
            rank if aperture != Aperture::Shared => self.shared.region(rank),
            _ => Region::EMPTY,
        }
    }

    /// Checks one thread's access.
    #[inline]
    pub(crate) fn check(&self, request: Request, address: u64, thread: Thread) -> Result<Checked<'_>, Stop> {
        let (space, within) = request.aperture.resolve(address);
        let size = u64::from(request.size);
        let host = match space {
            Space::Local => self.stack_place(request, within, thread),
            _ => {
                let region = match space {
                    Space::Shared => self.shared_region(request.aperture, within),
                    _ => self.device_region(within),
                };
                let allowed = region.writable || request.access == Access::Load;
                let block = if space == Space::Shared {
                    self.pack_pitch * self.geometry.thread(thread.lane).0
                } else {
                    0
                };
                (allowed && region.holds(within, size)).then(|| region.host_of(within + u64::from(block)))
            }
        };
        match host {
            Some(host) if within & u64::from(request.align - 1) == 0 => {
                if (space, request.access) == (Space::Global, Access::Store) {
                    self.progressed.set(true);
                }
                // SAFETY: the bytes are inside a region or a stack, and those can't change while `self` is borrowed.
                Ok(unsafe { Checked::new(host, size as usize, space, self.alone || space != Space::Global) })
            }
            _ => Err(self.blame(request, (space, within), thread, host.is_some())),
        }
    }

    fn stack_place(&self, request: Request, address: u64, thread: Thread) -> Option<*mut u8> {
        let (size, cell) = (u64::from(request.size), u64::from(LocalMemory::CELL));
        let top = thread.stack_top.min(self.local.depth());
        let inside = address >= LocalMemory::FLOOR.into() && address + size <= top.into();
        // One that leaves its cell is misaligned, and is reported as that.
        let in_one_cell = size <= cell
            && (address % cell + size <= cell || !address.is_multiple_of(u64::from(request.align)));
        let offset = || self.local.offset(thread.lane as u32, address as u32) as usize;
        (inside && in_one_cell && request.access != Access::Atomic)
            .then(|| self.local.start().wrapping_add(offset()))
    }
}
