//! How many blocks and clusters a Hopper GPU would hold at once.

use ptxemu_trace::analyzers::Occupancy;

use super::FullConfiguration;
use super::checks::cluster_limit;
use crate::device;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::modules::Function;
use crate::modules::attribute::{
    MAX_DYNAMIC_SHARED_BYTES, MAX_THREADS, REGISTERS, SHARED_CARVEOUT, STATIC_SHARED_BYTES,
};
use crate::objects::Handle;

const WARP: u64 = 32;
/// The sizes, in KiB, that a multiprocessor's shared memory can be given.
const CARVEOUTS: [u64; 10] = [0, 8, 16, 32, 64, 100, 132, 164, 196, 228];
const SHARED_UNIT: u64 = 128;

type SharedForBlock = Option<extern "C" fn(i32) -> u64>;

pub(super) fn export(table: &mut Table) {
    table.add(
        "cuOccupancyMaxActiveBlocksPerMultiprocessor cudaOccupancyMaxActiveBlocksPerMultiprocessor",
        |to, function, threads, shared| active_blocks(to, function, threads, shared, 0),
    );
    table.add(
        "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
        active_blocks,
    );
    table.add("cuOccupancyMaxPotentialBlockSize cuOccupancyMaxPotentialBlockSizeWithFlags", best_block);
    table.add(
        "cuOccupancyAvailableDynamicSMemPerBlock cudaOccupancyAvailableDynamicSMemPerBlock",
        available_shared,
    );
    table.add("cuOccupancyMaxActiveClusters cudaOccupancyMaxActiveClusters", active_clusters);
    table.add(
        "cuOccupancyMaxPotentialClusterSize cudaOccupancyMaxPotentialClusterSize",
        |to: Out<i32>, function| {
            let function = Function::get(function)?;
            to.set(function.required_cluster().map_or(cluster_limit(&function), |cluster| cluster.volume())
                as i32)
        },
    );
}

fn limit(name: &str) -> u64 {
    device::attribute(name) as u64
}

fn resident_blocks(function: &Function, threads: u64, dynamic_bytes: u64) -> u64 {
    if threads > limit("max_threads_per_block")
        || dynamic_bytes > function.attribute(MAX_DYNAMIC_SHARED_BYTES) as u64
    {
        return 0;
    }
    let shared = function.attribute(STATIC_SHARED_BYTES) as u64 + dynamic_bytes;
    let blocks = Occupancy::resident_blocks(threads, function.attribute(REGISTERS) as u32, shared as u32);
    let Ok(percent) = u64::try_from(function.attribute(SHARED_CARVEOUT)) else { return blocks };
    let each = (shared + limit("reserved_shared_memory_per_block")).next_multiple_of(SHARED_UNIT);
    let wanted = each.max(limit("max_shared_memory_per_multiprocessor") * percent / 100);
    CARVEOUTS
        .iter()
        .map(|size| size << 10)
        .find(|&size| size >= wanted)
        .map_or(0, |size| blocks.min(size / each))
}

fn positive(count: i32) -> Result<u64> {
    require(count > 0).map(|()| count as u64)
}

fn active_blocks(
    to: Out<i32>,
    function: Handle<Function>,
    threads: i32,
    shared: u64,
    flags: u32,
) -> Result<()> {
    require(flags <= 1)?;
    to.set(resident_blocks(&*Function::get(function)?, positive(threads)?, shared) as i32)
}

/// The largest of the block sizes that keep the most threads resident.
fn best_block(
    grid: Out<i32>,
    block: Out<i32>,
    function: Handle<Function>,
    shared_for: SharedForBlock,
    shared: u64,
    most: i32,
) -> Result<()> {
    let function = Function::get(function)?;
    require(most >= 0)?;
    let most = function.attribute(MAX_THREADS).min(if most == 0 { i32::MAX } else { most }) as u64;
    let sizes = (1..=most.div_ceil(WARP)).map(|warps| most.min(warps * WARP));
    let blocks =
        |threads| resident_blocks(&function, threads, shared_for.map_or(shared, |it| it(threads as i32)));
    let best =
        sizes.map(|threads| (threads, blocks(threads))).max_by_key(|(threads, blocks)| threads * blocks);
    let (threads, blocks) = best.filter(|&(_, blocks)| blocks != 0).unwrap_or_default();
    grid.set((blocks * limit("multiprocessor_count")) as i32).and(block.set(threads as i32))
}

fn available_shared(to: Out<u64>, function: Handle<Function>, blocks: i32, threads: i32) -> Result<()> {
    let (function, blocks) = (Function::get(function)?, positive(blocks)?);
    require(blocks <= resident_blocks(&function, positive(threads)?, 0))?;
    // The GPU's driver doesn't count the reserved bytes here.
    let each = limit("max_shared_memory_per_multiprocessor") / blocks / SHARED_UNIT * SHARED_UNIT;
    let free = each.saturating_sub(function.attribute(STATIC_SHARED_BYTES) as u64);
    to.set(free.min(function.attribute(MAX_DYNAMIC_SHARED_BYTES) as u64))
}

fn active_clusters(to: Out<i32>, function: Handle<Function>, how: In<FullConfiguration>) -> Result<()> {
    let (function, (how, attributes)) = (Function::get(function)?, FullConfiguration::read(how)?);
    let launch = how.shape(&function, &attributes)?;
    if launch.cluster.is_none() {
        return to.set(0);
    }
    let size = launch
        .cluster
        .map(|cluster| cluster.volume())
        .filter(|size| (1..=cluster_limit(&function)).contains(size));
    let blocks = resident_blocks(&function, launch.block.volume(), launch.shared_bytes.into())
        * limit("multiprocessor_count");
    to.set((blocks / size.ok_or(Error::INVALID_CLUSTER_SIZE)?) as i32)
}
