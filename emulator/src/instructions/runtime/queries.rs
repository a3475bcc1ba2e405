//! Errors, attributes and limits.

use ptxemu_trace::Access;

use super::{Answer, Call, Code, Failure, launches};
use crate::lanes::WARP;
use crate::memory::{Aperture, Request};
use crate::{FaultKind, limits};

/// What the device runtime of CUDA 13 gives as its version.
pub(super) const VERSION: u32 = 6000;

pub(super) fn take_last_error(call: &Call<'_, '_>) -> Answer {
    Ok(call.cx.grid.family.state().last_errors.remove(&call.caller()).unwrap_or(0).into())
}

pub(super) fn last_error(call: &Call<'_, '_>) -> Answer {
    Ok(call.cx.grid.family.state().last_errors.get(&call.caller()).map_or(0, |&code| code.into()))
}

pub(super) fn error_name(call: &Call<'_, '_>) -> Answer {
    string(call, texts(call)?.0)
}

pub(super) fn error_string(call: &Call<'_, '_>) -> Answer {
    string(call, texts(call)?.1)
}

/// Of the errors that the runtime can return.
fn texts(call: &Call<'_, '_>) -> Result<(&'static str, &'static str), Failure> {
    Ok(match call.arguments[0] {
        0 => ("cudaSuccess", "no error"),
        1 => ("cudaErrorInvalidValue", "invalid argument"),
        2 => ("cudaErrorMemoryAllocation", "out of memory"),
        9 => ("cudaErrorInvalidConfiguration", "invalid configuration argument"),
        12 => ("cudaErrorInvalidPitchValue", "invalid pitch argument"),
        21 => ("cudaErrorInvalidMemcpyDirection", "invalid copy direction for memcpy"),
        69 => (
            "cudaErrorLaunchPendingCountExceeded",
            "launch failed because launch would exceed cudaLimitDevRuntimePendingLaunchCount",
        ),
        215 => ("cudaErrorUnsupportedLimit", "limit is not supported on this architecture"),
        912 => (
            "cudaErrorInvalidClusterSize",
            "a kernel launch error has occurred due to cluster misconfiguration",
        ),
        code => return Err(unknown(call, format!("the text of error {code}"))),
    })
}

fn string(call: &Call<'_, '_>, text: &'static str) -> Answer {
    let mut strings = call.cx.memory.device.heap.strings();
    if let Some(&address) = strings.get(text) {
        return Ok(address);
    }
    let (bytes, size) = ([text.as_bytes(), &[0]].concat(), text.len() as u32 + 1);
    let address = launches::reserve(call, size.into())?;
    let request = Request { aperture: Aperture::Generic, access: Access::Store, size, align: 1 };
    call.cx.memory.check(request, address, call.thread)?.write_bytes(0, &bytes);
    strings.insert(text, address);
    Ok(address)
}

/// `cudaDeviceGetAttribute`, for the attributes that bear on the shape of a launch.
pub(super) fn attribute(call: &Call<'_, '_>) -> Answer {
    let reserved = u64::from(limits::RESERVED_SHARED_BYTES);
    let value = match call.arguments[1] as usize {
        1 => limits::BLOCK_THREADS, // MaxThreadsPerBlock
        nth @ 2..=4 => <[u32; 3]>::from(limits::BLOCK)[nth - 2].into(), // MaxBlockDimX to Z
        nth @ 5..=7 => <[u32; 3]>::from(limits::GRID)[nth - 5].into(), // MaxGridDimX to Z
        8 => limits::DEFAULT_SHARED_BYTES, // MaxSharedMemoryPerBlock
        9 => limits::CONST_BYTES,   // TotalConstantMemory
        10 => WARP as u64,          // WarpSize
        12 | 82 => 64 << 10,        // MaxRegistersPerBlock and PerMultiprocessor
        16 => limits::MULTIPROCESSORS, // MultiProcessorCount
        39 => limits::MULTIPROCESSOR_WARPS * WARP as u64, // MaxThreadsPerMultiProcessor
        75 => 9,                    // ComputeCapabilityMajor
        76 => 0,                    // ComputeCapabilityMinor
        81 => limits::SHARED_BYTES + reserved, // MaxSharedMemoryPerMultiprocessor
        97 => limits::SHARED_BYTES, // MaxSharedMemoryPerBlockOptin
        106 => limits::MULTIPROCESSOR_BLOCKS, // MaxBlocksPerMultiprocessor
        111 => reserved,            // ReservedSharedMemoryPerBlock
        149.. => return Err(Failure::Code(Code::InvalidValue)), // Past the last
        other => return Err(unknown(call, format!("device attribute {other}"))),
    };
    call.give((value as u32).to_le_bytes())
}

/// `cudaDeviceGetLimit`
pub(super) fn limit(call: &Call<'_, '_>) -> Answer {
    const HEAP: u64 = 2;
    const SYNC_DEPTH: u64 = 3;
    const PENDING_LAUNCHES: u64 = 4;
    let options = call.cx.grid.options;
    match call.arguments[1] {
        HEAP => call.give(options.heap_bytes.to_le_bytes()),
        SYNC_DEPTH => call.give(u64::MAX.to_le_bytes()).and(Err(Failure::Code(Code::UnsupportedLimit))),
        PENDING_LAUNCHES => call.give(u64::from(options.launch_depth).to_le_bytes()),
        other => Err(unknown(call, format!("device limit {other}"))),
    }
}

fn unknown(call: &Call<'_, '_>, what: String) -> Failure {
    call.stop(FaultKind::Unsupported, format!("a kernel can't ask for {what}"))
}
