//! All that is kept only while a cluster runs. A block that is in no cluster counts as a cluster of one.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::block::Block;
use super::flags::Flags;
use super::mbarrier::Mbarrier;
use super::record::Record;
use super::shadow::Shadow;
use super::view::View;
use crate::checkers::Spot;
use crate::{Dim3, LaunchInfo};

/// Numbers blocks so that those of a cluster are neighbours, in order of rank.
#[derive(Clone, Copy)]
pub(super) struct Numbering {
    clusters: Dim3,
    cluster: Dim3,
    /// Blocks in a cluster.
    pub size: u32,
}

impl Numbering {
    pub(super) fn new(launch: &LaunchInfo) -> Self {
        let (grid, cluster) = (launch.grid_dim, launch.cluster_dim);
        let clusters = Dim3::new(grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z);
        Self { clusters, cluster, size: cluster.volume() as u32 }
    }

    /// The number of the first block of its cluster, and its rank there.
    #[inline]
    pub(super) fn place(&self, id: Dim3) -> (u32, usize) {
        if self.size == 1 {
            return (self.clusters.index(id) as u32, 0);
        }
        let Dim3 { x, y, z } = self.cluster;
        let cluster = self.clusters.index(Dim3::new(id.x / x, id.y / y, id.z / z)) as u32;
        (
            cluster.wrapping_mul(self.size),
            self.cluster.index(Dim3::new(id.x % x, id.y % y, id.z % z)) as usize,
        )
    }

    #[inline]
    pub(super) fn first_block(&self, block: u32) -> u32 {
        if self.size == 1 { block } else { block - block % self.size }
    }

    pub(super) fn id(&self, block: u32) -> Dim3 {
        let outer = self.clusters.point((block / self.size).into());
        let (inner, Dim3 { x, y, z }) = (self.cluster.point((block % self.size).into()), self.cluster);
        Dim3::new(outer.x * x + inner.x, outer.y * y + inner.y, outer.z * z + inner.z)
    }
}

/// `barrier.cluster`
#[derive(Default)]
pub(super) struct ClusterBarrier {
    /// By block and warp, the lanes that have arrived in this phase.
    arrived: FxHashMap<(usize, u32), u32>,
    gathered: View,
    /// What the phases that are over gathered.
    passed: View,
}

impl ClusterBarrier {
    /// Lanes get past their wait, or to their next arrival, only once the phase that they arrived in is over.
    pub(super) fn pass(&mut self, warp: (usize, u32), lanes: u32) -> &View {
        if self.arrived.get(&warp).is_some_and(|arrived| arrived & lanes != 0) {
            self.arrived.clear();
            self.passed = self.gathered.clone();
        }
        &self.passed
    }

    pub(super) fn arrive(&mut self, warp: (usize, u32), lanes: u32, view: &View) {
        self.pass(warp, lanes);
        *self.arrived.entry(warp).or_default() |= lanes;
        self.gathered.join(view);
    }

    pub(super) fn leave(&mut self, view: &View) {
        self.gathered.join(view);
    }
}

/// Who uses a block's shared memory from outside, which is gone once its last thread has exited.
#[derive(Default)]
pub(super) struct Guests {
    /// By block, warp and origin: the latest access, with its address and whether it writes.
    pub accesses: BTreeMap<(u32, u32, u32), (Record, u64, bool)>,
    /// Where the host's last thread exited.
    pub exit: Option<Spot>,
}

#[derive(Default)]
pub(super) struct Cluster {
    pub first_block: u32,
    pub blocks: Vec<Block>,
    /// How many of them haven't ended.
    pub running: u32,
    pub shared: Shadow,
    pub flags: Flags,
    pub mbarriers: FxHashMap<u32, Mbarrier>,
    pub barrier: ClusterBarrier,
    /// By rank. Empty in a cluster of one.
    pub guests: Vec<Guests>,
}

/// The clusters that are running.
#[derive(Default)]
pub(super) struct Clusters {
    /// Those with no running blocks are spare.
    all: Vec<Cluster>,
    places: FxHashMap<u32, usize>,
    latest: usize,
}

impl Clusters {
    pub(super) fn begin(&mut self, first_block: u32, size: u32, block_dim: Dim3) {
        if self.places.contains_key(&first_block) {
            return;
        }
        let place = self.all.iter().position(|cluster| cluster.running == 0).unwrap_or_else(|| {
            self.all.push(Cluster::default());
            self.all.len() - 1
        });
        let mut shared = std::mem::take(&mut self.all[place].shared);
        shared.clear();
        self.all[place] = Cluster {
            first_block,
            blocks: (0..size).map(|rank| Block::new(first_block.wrapping_add(rank), block_dim)).collect(),
            running: size,
            shared,
            guests: (0..if size > 1 { size } else { 0 }).map(|_| Guests::default()).collect(),
            ..Cluster::default()
        };
        self.places.insert(first_block, place);
        self.latest = place;
    }

    #[inline]
    pub(super) fn get(&mut self, first_block: u32) -> Option<&mut Cluster> {
        if self.all.get(self.latest)?.first_block != first_block {
            self.latest = *self.places.get(&first_block)?;
        }
        Some(&mut self.all[self.latest])
    }

    /// Says whether it was the last of its cluster.
    pub(super) fn end_block(&mut self, first_block: u32) -> bool {
        let Some(cluster) = self.get(first_block) else { return false };
        cluster.running -= 1;
        cluster.running == 0 && self.places.remove(&first_block).is_some()
    }
}
