//! The sizes of a launch, and the units in which workers take its blocks.

use ptxemu_trace::Dim3;

use crate::lanes::{GANG_LANES, WARP};
use crate::limits;

/// The sizes of a launch, checked against the limits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub grid: Dim3,
    pub block: Dim3,
    pub cluster: Dim3,
    /// Whether the launch or the kernel gave the cluster's size.
    pub explicit_cluster: bool,
    pub dynamic_shared_bytes: u32,
    /// Static and dynamic together.
    pub shared_bytes: u32,
    pub cooperative: bool,
    /// How many neighbouring blocks share a gang, and count as one cluster for the workers.
    pub pack: u32,
}

impl Shape {
    /// The grid, counted in clusters.
    #[inline(always)]
    pub(crate) fn clusters(&self) -> Dim3 {
        let Self { grid, cluster, .. } = *self;
        if cluster == Dim3::ONE {
            grid
        } else {
            Dim3::new(grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z)
        }
    }

    /// The grid, counted in what workers take: clusters or packs.
    #[inline(always)]
    pub(crate) fn units(&self) -> Dim3 {
        if self.pack == 1 {
            self.clusters()
        } else {
            Dim3 { x: self.grid.x.div_ceil(self.pack), ..self.grid }
        }
    }

    /// The number of the cluster or the pack that a block is in.
    pub(super) fn unit_of(&self, block: Dim3) -> u64 {
        let Self { cluster, pack, .. } = *self;
        self.units().index(Dim3::new(block.x / (cluster.x * pack), block.y / cluster.y, block.z / cluster.z))
    }

    /// Has small blocks share a gang, if that is worth it.
    pub(crate) fn pack_blocks(&mut self) {
        let (threads, lanes) = (self.block.volume(), self.block.x.next_multiple_of(WARP as u32));
        if threads == self.block.x.into()
            && lanes <= 2 * WARP as u32
            && self.grid.x > 1
            && self.cluster == Dim3::ONE
        {
            self.pack = GANG_LANES as u32 / lanes;
        }
    }

    pub(crate) fn resident_clusters(&self) -> u64 {
        limits::resident_blocks(self.block, self.shared_bytes) / self.cluster.volume()
    }
}
