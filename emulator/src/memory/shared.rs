//! The shared space.

use std::ops::Range;

use ptxemu_trace::Allocation;
use ptxemu_trace::address::CLUSTER_RANK_SHIFT;

use super::{Region, Storage};

/// What each block of a launch has in shared memory.
#[derive(Debug)]
pub(crate) struct SharedLayout {
    /// The addresses that the kernel may use.
    pub usable: Range<u32>,
    pub variables: Vec<Allocation>,
}

/// The shared memory of a cluster's blocks, or of a pack's.
#[derive(Debug)]
pub(crate) struct SharedMemory {
    storage: Storage,
    usable: Range<u32>,
    /// Host bytes for each block.
    pub(super) pitch: usize,
    blocks: u32,
}

impl SharedMemory {
    pub(crate) fn new(layout: &SharedLayout, blocks: u32, pack: u32) -> Self {
        let pitch = layout.usable.len().next_multiple_of(64);
        Self {
            storage: Storage::new(pitch * (blocks * pack) as usize),
            usable: layout.usable.clone(),
            pitch,
            blocks,
        }
    }

    /// A GPU leaves old bytes here. The filler keeps a run from depending on which worker got which block.
    #[inline]
    pub(crate) fn clear(&mut self, filler: u8) {
        if self.pitch != 0 {
            self.storage.bytes_mut().fill(filler);
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.storage.bytes()
    }

    pub(crate) fn blocks(&self) -> u32 {
        self.blocks
    }

    /// The memory of the block with that rank, at its addresses in the cluster.
    #[inline]
    pub(super) fn region(&self, rank: u32) -> Region {
        if rank >= self.blocks {
            return Region::EMPTY;
        }
        let start = u64::from(rank << CLUSTER_RANK_SHIFT | self.usable.start);
        self.storage.region(rank as usize * self.pitch, self.usable.len(), start, true)
    }
}
