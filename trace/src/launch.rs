//! What a generator is told of a launch.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ptxemu_parser::ir::VariableId;

use crate::activity::Caller;
use crate::{Allocation, Allocations, KernelCode, Lineage, Unwritten};

/// Sizes or coordinates in three dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dim3 {
    /// The dimension that varies fastest.
    pub x: u32,
    /// The second dimension.
    pub y: u32,
    /// The dimension that varies slowest.
    pub z: u32,
}

impl Dim3 {
    /// The size of a single thing.
    pub const ONE: Self = Self::new(1, 1, 1);

    /// From its three parts.
    #[inline]
    pub const fn new(x: u32, y: u32, z: u32) -> Self {
        Self { x, y, z }
    }

    /// How many points a box of this size holds, or `u64::MAX` if it is more.
    #[inline]
    pub fn volume(self) -> u64 {
        (u64::from(self.x) * u64::from(self.y)).saturating_mul(u64::from(self.z))
    }

    /// The coordinates of the point with that index in a box of this size.
    ///
    /// # Panics
    /// If the box is empty.
    pub fn point(self, index: u64) -> Self {
        let (x, y) = (u64::from(self.x), u64::from(self.y));
        Self::new((index % x) as u32, (index / x % y) as u32, (index / x / y) as u32)
    }

    /// The index of that point in a box of this size.
    pub fn index(self, point: Self) -> u64 {
        (u64::from(point.z) * u64::from(self.y) + u64::from(point.y)) * u64::from(self.x) + u64::from(point.x)
    }
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self::new(x, 1, 1)
    }
}

impl From<[u32; 2]> for Dim3 {
    fn from([x, y]: [u32; 2]) -> Self {
        Self::new(x, y, 1)
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from([x, y, z]: [u32; 3]) -> Self {
        Self::new(x, y, z)
    }
}

impl From<Dim3> for [u32; 3] {
    fn from(Dim3 { x, y, z }: Dim3) -> Self {
        [x, y, z]
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({},{},{})", self.x, self.y, self.z)
    }
}

/// What a generator learns when a launch begins.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LaunchInfo {
    /// The kernel's instructions, by PC.
    pub code: Arc<KernelCode>,
    /// Blocks in the grid.
    pub grid_dim: Dim3,
    /// Threads in a block.
    pub block_dim: Dim3,
    /// Blocks in a cluster.
    pub cluster_dim: Dim3,
    /// Bytes of shared memory for each block, static and dynamic together.
    pub shared_bytes: u32,
    /// The global, constant and shared memory that the kernel can reach.
    pub allocations: Allocations,
    /// Where each shared variable lies, and each variable in a function's frame. The address of the latter is its
    /// offset from the [frame's start](crate::TraceEvent::stack).
    pub variables: Vec<(VariableId, Allocation)>,
    /// The global memory that was allocated without contents and that the host hasn't written since.
    pub unwritten: Unwritten,
    /// The numbers of the blocks that run, unless the whole grid does.
    pub only_blocks: Option<Range<u64>>,
    /// Its grid's id, origin and parent.
    pub lineage: Lineage,
    /// Who asked for the launch.
    pub caller: Caller,
}

impl LaunchInfo {
    /// A launch with no clusters and no memory.
    pub fn new(code: Arc<KernelCode>, grid_dim: Dim3, block_dim: Dim3) -> Self {
        Self {
            code,
            grid_dim,
            block_dim,
            cluster_dim: Dim3::ONE,
            shared_bytes: 0,
            allocations: Allocations::default(),
            variables: Vec::new(),
            unwritten: Unwritten::default(),
            only_blocks: None,
            lineage: Lineage::default(),
            caller: Caller::default(),
        }
    }
}
