//! The local space.

use super::Storage;
use crate::lanes::{Geometry, WARP};

/// The stacks of a gang's threads. They grow upwards, interleaved in cells that hold any one access, so that all
/// of them grow as one.
#[derive(Debug)]
pub(crate) struct LocalMemory {
    storage: Option<Storage>,
    /// The bytes of each stack that are in use, and held `filler` when the block began.
    depth: u32,
    filler: u8,
    /// There are two to this power stacks: enough for every lane of the gang's warps.
    lane_bits: u32,
}

impl LocalMemory {
    pub(super) const CELL: u32 = 16;
    /// Stacks start here, so that no variable has the address 0.
    pub(crate) const FLOOR: u32 = Self::CELL;

    pub(crate) fn new(geometry: &Geometry, filler: u8) -> Self {
        let lanes = geometry.threads.warps().count_ones() * WARP as u32;
        Self { storage: None, depth: 0, filler, lane_bits: lanes.next_power_of_two().ilog2() }
    }

    /// Where a lane's byte lies in the storage.
    #[inline(always)]
    pub(super) fn offset(&self, lane: u32, address: u32) -> u32 {
        (((address / Self::CELL) << self.lane_bits) + lane) * Self::CELL + address % Self::CELL
    }

    #[inline(always)]
    pub(super) fn depth(&self) -> u32 {
        self.depth
    }

    #[inline(always)]
    pub(super) fn start(&self) -> *mut u8 {
        self.storage.as_ref().map_or(std::ptr::null_mut(), Storage::start)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.storage
            .as_ref()
            .map_or(&[], |storage| &storage.bytes()[..(self.depth as usize) << self.lane_bits])
    }

    pub(crate) fn clear(&mut self) {
        self.depth = 0;
    }

    /// Makes every stack at least this deep.
    pub(crate) fn reserve(&mut self, depth: u32) {
        let depth = depth.next_multiple_of(Self::CELL);
        if depth <= self.depth {
            return;
        }
        let (used, needed) = ((self.depth as usize) << self.lane_bits, (depth as usize) << self.lane_bits);
        match &mut self.storage {
            Some(storage) if storage.len() >= needed => storage.bytes_mut()[used..needed].fill(self.filler),
            _ => {
                // Doubling would ask the host for twice the limit on calls.
                let len = needed.max(used + used / 4);
                let mut larger = if used == 0 { Storage::new(len) } else { Storage::returnable(len) };
                larger.bytes_mut()[..used].copy_from_slice(self.bytes());
                if self.filler != 0 {
                    larger.bytes_mut()[used..needed].fill(self.filler);
                }
                self.storage = Some(larger);
            }
        }
        self.depth = depth;
    }
}
