//! The limits of the emulated device: a Hopper GPU's where it has one, and otherwise our own.

use ptxemu_trace::Dim3;

pub(crate) const BLOCK_THREADS: u64 = 1024;
pub(crate) const BLOCK: Dim3 = Dim3::new(1024, 1024, 64);
pub(crate) const GRID: Dim3 = Dim3::new(i32::MAX as u32, 65_535, 65_535);
/// The named barriers of a block.
pub(crate) const BARRIERS: u32 = 16;
pub(crate) const CLUSTER_BLOCKS: u64 = 16;
pub(crate) const PARAMETER_BYTES: u64 = 32_764;
pub(crate) const CONST_BYTES: u64 = 64 << 10;
pub(crate) const GLOBAL_BYTES: u64 = 80 << 30;
pub(crate) const LOCAL_BYTES: u32 = 512 << 10;
/// Static and dynamic together, the reserved bytes apart.
pub(crate) const SHARED_BYTES: u64 = 232_448;
/// What a kernel may have unless the host opts in to more.
pub(crate) const DEFAULT_SHARED_BYTES: u64 = 48 << 10;
/// The start of each block's shared memory, which belongs to the system.
pub(crate) const RESERVED_SHARED_BYTES: u32 = 1024;

pub(crate) const MULTIPROCESSORS: u64 = 132;
pub(crate) const MULTIPROCESSOR_BLOCKS: u64 = 32;
pub(crate) const MULTIPROCESSOR_WARPS: u64 = 64;

pub(crate) const CALL_DEPTH: u32 = 4096;
/// The registers and stacks of a cluster in all of its calls, and of a cooperative launch in an unfinished recursion.
pub(crate) const CALL_BYTES: usize = 512 << 20;
/// The register file of one function.
pub(crate) const REGISTER_BYTES: usize = 512 << 20;
/// A call's parameter up to this size costs no more to lower than its text suggests.
pub(crate) const SMALL_PARAMETER_BYTES: u64 = 64;
/// The larger ones of a kernel and its callees, each counted again wherever it is passed.
pub(crate) const PASSED_BYTES: u64 = 8 << 20;
/// What one launch may print.
pub(crate) const PRINTED_BYTES: u64 = 256 << 20;
/// Children's parameter buffers that have been asked for and not yet launched.
pub(crate) const PARAMETER_BUFFER_BYTES: u64 = 64 << 20;
/// The arguments of children that have been launched and haven't begun.
pub(crate) const WAITING_ARGUMENT_BYTES: u64 = 256 << 20;
pub(crate) const GENERATORS: usize = 64;

/// How many blocks the GPU can hold at once, if registers are no limit.
pub(crate) fn resident_blocks(block: Dim3, shared_bytes: u32) -> u64 {
    let reserved = u64::from(RESERVED_SHARED_BYTES);
    let by_shared = (SHARED_BYTES + reserved) / (u64::from(shared_bytes) + reserved).next_multiple_of(128);
    MULTIPROCESSORS
        * MULTIPROCESSOR_BLOCKS.min(MULTIPROCESSOR_WARPS / block.volume().div_ceil(32)).min(by_shared)
}
