//! The guest's address map. It is the same on every host and in every run, but for memory that the host shares
//! with kernels, which keeps the host's addresses.
//!
//! Shared and local memory appear in the generic space through a window each. In the other spaces an
//! address is its own generic address.

use std::ops::Range;

use crate::Space;

/// The launch's parameters.
pub const PARAM: Range<u64> = 0x2000_0000..0x2001_0000;
/// `.const` variables. They lie below 4 GiB, since code may keep their addresses in 32 bits.
pub const CONST: Range<u64> = 0x4000_0000..0x8000_0000;
/// The window on shared memory.
pub const SHARED: Range<u64> = 0x0f00_0000_0000..0x0f01_0000_0000;
/// The window on the thread's local memory.
pub const LOCAL: Range<u64> = 0x0f10_0000_0000..0x0f11_0000_0000;
/// Buffers and `.global` variables.
pub const GLOBAL: Range<u64> = 0x1000_0000_0000..0x4000_0000_0000;
/// The part of that in which whoever drives a device chooses the addresses of its own buffers.
pub const MAPPED: Range<u64> = 0x3000_0000_0000..GLOBAL.end;
/// What device `malloc` hands out. It is global memory too.
pub const HEAP: Range<u64> = 0x4000_0000_0000..0x5000_0000_0000;

/// As on the GPU, the bits of a shared address from this one up hold its block's rank in the cluster.
pub const CLUSTER_RANK_SHIFT: u32 = 24;

/// The space that a generic address reaches, and the address within that space.
#[inline]
pub fn resolve(generic: u64) -> (Space, u64) {
    match generic {
        address if SHARED.contains(&address) => (Space::Shared, address - SHARED.start),
        address if LOCAL.contains(&address) => (Space::Local, address - LOCAL.start),
        address if CONST.contains(&address) => (Space::Const, address),
        address if PARAM.contains(&address) => (Space::Param, address),
        address => (Space::Global, address),
    }
}

/// A shared address without its block's rank: where it lies in that block's own memory.
#[inline]
pub fn offset_in_block(shared: u64) -> u64 {
    shared % (1 << CLUSTER_RANK_SHIFT)
}
