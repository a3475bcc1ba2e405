//! What a launch asks for, checked against the limits, and what comes of it.

use std::ops::Range;

use ptxemu_trace::activity::Caller;
use ptxemu_trace::{Dim3, Lineage};

use super::Kernel;
use crate::error::require;
use crate::execute::Shape;
use crate::memory::Storage;
use crate::{Error, limits};

/// How to run a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// Blocks in the grid.
    pub grid: Dim3,
    /// Threads in a block.
    pub block: Dim3,
    /// Blocks in a cluster. With `None` it is what the kernel requires, if anything.
    pub cluster: Option<Dim3>,
    /// Bytes of dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// Whether all blocks run together, as grid-wide barriers need.
    pub cooperative: bool,
    /// For each parameter, exactly its bytes.
    pub arguments: Vec<Vec<u8>>,
    /// Run only the blocks with these numbers, as far as the grid has them. Blocks are numbered with x
    /// fastest; with clusters, cluster after cluster, and the range must hold whole ones.
    pub only_blocks: Option<Range<u64>>,
    /// Who asks for it. Generators are told.
    pub caller: Caller,
}

/// What came of a launch.
#[derive(Debug)]
#[must_use]
#[non_exhaustive]
pub struct Outcome {
    /// Whether it ran to its end.
    pub result: Result<(), Error>,
    /// Its grid's id, origin and parent.
    pub lineage: Lineage,
    /// What its threads printed, block after block.
    pub printed: Vec<u8>,
    /// PTX instructions, each counted once for every warp that reached it.
    pub warp_instructions: u64,
    /// PTX instructions, each counted once for every thread that reached it, whatever its guard.
    pub thread_instructions: u64,
}

impl Launch {
    /// A launch with no arguments yet.
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Self {
        Self {
            grid: grid.into(),
            block: block.into(),
            cluster: None,
            shared_bytes: 0,
            cooperative: false,
            arguments: Vec::new(),
            only_blocks: None,
            caller: Caller::default(),
        }
    }

    /// Adds the next argument, as little-endian bytes.
    #[must_use]
    pub fn argument(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.arguments.push(bytes.as_ref().to_vec());
        self
    }

    /// Whether a device would accept its sizes for that kernel.
    ///
    /// # Errors
    /// With the limit or the directive that they break.
    pub fn check(&self, kernel: &Kernel) -> Result<(), Error> {
        self.shape(kernel).map(drop)
    }

    /// Checks the sizes against the device's limits and the kernel's directives.
    pub(super) fn shape(&self, kernel: &Kernel) -> Result<Shape, Error> {
        self.check_sizes(kernel)?;
        let (grid, block) = (self.grid, self.block);
        let (fixed, dynamic) = (kernel.static_shared_bytes(), self.shared_bytes);
        let shared_bytes = fixed.saturating_add(dynamic.into());
        require!(
            shared_bytes <= limits::SHARED_BYTES,
            "{fixed} static and {dynamic} dynamic bytes of shared memory are over the limit of {}",
            limits::SHARED_BYTES
        );
        let cluster = self.cluster_size(kernel)?;
        let shape = Shape {
            grid,
            block,
            cluster: cluster.unwrap_or(Dim3::ONE),
            explicit_cluster: cluster.is_some(),
            dynamic_shared_bytes: dynamic,
            shared_bytes: shared_bytes as u32,
            cooperative: self.cooperative,
            pack: 1,
        };
        let (blocks, most) = (grid.volume(), limits::resident_blocks(block, shape.shared_bytes));
        require!(
            !self.cooperative || blocks <= most,
            "a cooperative launch of {blocks} blocks is over the limit of {most} of this size"
        );
        Ok(shape)
    }

    /// Those of the grid and the block.
    fn check_sizes(&self, kernel: &Kernel) -> Result<(), Error> {
        let (grid, block, name, tuning) =
            (self.grid, self.block, &kernel.function().name, &kernel.function().tuning);
        let fits = |size: Dim3, most: Dim3| {
            size.volume() != 0 && size.x <= most.x && size.y <= most.y && size.z <= most.z
        };
        require!(
            fits(grid, limits::GRID),
            "a grid of {grid} blocks is outside the limits, (1,1,1) to {}",
            limits::GRID
        );
        require!(
            fits(block, limits::BLOCK),
            "a block of {block} threads is outside the limits, (1,1,1) to {}",
            limits::BLOCK
        );
        let threads = block.volume();
        require!(
            threads <= limits::BLOCK_THREADS,
            "a block of {threads} threads is over the limit of {}",
            limits::BLOCK_THREADS
        );
        if let Some(required) = tuning.required_threads.map(Dim3::from) {
            require!(
                block == required,
                "`{name}` needs blocks of {required} threads (.reqntid), not {block}"
            );
        }
        if let Some(most) = tuning.max_threads.map(|most| Dim3::from(most).volume()) {
            require!(
                threads <= most,
                "`{name}` takes blocks of at most {most} threads (.maxntid), not {threads}"
            );
        }
        Ok(())
    }

    /// The blocks that will run, unless that is all of them.
    #[doc(hidden)]
    pub fn partial_blocks(&self) -> Option<Range<u64>> {
        let (range, blocks) = (self.only_blocks.as_ref()?, self.grid.volume());
        let end = range.end.min(blocks);
        Some(range.start.min(end)..end).filter(|range| *range != (0..blocks))
    }

    /// The clusters that will run, unless that is all of them.
    pub(super) fn partial_clusters(&self, shape: &Shape) -> Result<Option<Range<u64>>, Error> {
        let (Some(blocks), size) = (self.partial_blocks(), shape.cluster.volume()) else { return Ok(None) };
        require!(!self.cooperative, "a cooperative launch can't run only some of its blocks");
        require!(
            blocks.start % size == 0 && blocks.end % size == 0,
            "the chosen blocks must be whole clusters of {size}"
        );
        Ok(Some(blocks.start / size..blocks.end / size))
    }

    pub(crate) fn cluster_size(&self, kernel: &Kernel) -> Result<Option<Dim3>, Error> {
        let (grid, name, tuning) = (self.grid, &kernel.function().name, &kernel.function().tuning);
        require!(!tuning.blocks_are_clusters, "`{name}` has `.blocksareclusters`, which isn't supported");
        let required = tuning.required_cluster.map(Dim3::from);
        let Some(cluster) = self.cluster.or(required) else {
            require!(!tuning.explicit_cluster, "`{name}` needs a cluster size (.explicitcluster)");
            return Ok(None);
        };
        let required = required.unwrap_or(cluster);
        require!(
            cluster == required,
            "`{name}` needs clusters of {required} blocks (.reqnctapercluster), not {cluster}"
        );
        let most = tuning
            .max_cluster_rank
            .map_or(limits::CLUSTER_BLOCKS, |most| limits::CLUSTER_BLOCKS.min(most.into()));
        require!(
            (1..=most).contains(&cluster.volume()),
            "a cluster of {cluster} blocks is outside the limits, 1 to {most} in all"
        );
        let divides = grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0;
        require!(divides, "a grid of {grid} blocks can't be cut into clusters of {cluster}");
        Ok(Some(cluster))
    }

    /// The arguments, laid out as the kernel's parameter space.
    pub(super) fn parameters(&self, kernel: &Kernel) -> Result<Storage, Error> {
        let (function, layout, given) = (kernel.function(), kernel.layout(), self.arguments.len());
        let (name, wanted, bytes) = (&function.name, function.parameters.len(), layout.parameter_bytes);
        require!(
            bytes <= limits::PARAMETER_BYTES,
            "the parameters of `{name}` are over the limit of {} bytes",
            limits::PARAMETER_BYTES
        );
        require!(given == wanted, "`{name}` has {wanted} parameters, and the launch gives {given} arguments");
        let mut storage = Storage::new(bytes as usize);
        for (id, argument) in function.parameters.iter().zip(&self.arguments) {
            let (parameter, given) = (&kernel.code().module()[*id], argument.len());
            let (name, size) = (&parameter.name, parameter.size());
            require!(
                given as u64 == size,
                "parameter `{name}` has {size} bytes, and its argument has {given}"
            );
            storage.bytes_mut()[layout.parameters[id] as usize..][..given].copy_from_slice(argument);
        }
        Ok(storage)
    }
}
