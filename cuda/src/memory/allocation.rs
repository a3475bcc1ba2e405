//! Allocating and freeing device, pinned, registered and managed memory.

use std::ptr::NonNull;
use std::sync::Arc;

use super::advice::{ATTACH_GLOBAL, ATTACH_HOST};
use super::backing::{self, ALIGN, Backing, Claim};
use super::span::may_be_hosts;
use super::{Buffer, Kind, addresses, pools};
use crate::contexts::Context;
use crate::copies::{Extent, PitchedPointer};
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::Out;
use crate::graphs::{Allocation, capture};
use crate::objects::Handle;
use crate::{device, thread};

const HOST_FLAGS: u32 = 7;
const REGISTER_FLAGS: u32 = 15;
const PORTABLE: u32 = 1;
const DEVICE_MAP: u32 = 2;

pub(super) fn export(table: &mut Table) {
    table.add("cuMemAlloc_v2 cudaMalloc", allocate);
    table.add("cudaMallocPitch", allocate_pitched);
    table.add(
        "cuMemAllocPitch_v2",
        |to: Out<u64>, pitch: Out<u64>, width: u64, height: u64, element: u32| {
            require(matches!(element, 4 | 8 | 16))?;
            allocate_pitched(to, pitch, width, height)
        },
    );
    table.add("cudaMalloc3D", |to: Out<PitchedPointer>, Extent { width, height, depth }: Extent| {
        let pitch = pitch_of(width)?;
        let size = pitch.saturating_mul(height).saturating_mul(depth);
        to.fill(|| Ok(PitchedPointer { address: made(size, allocate_on_device)?, pitch, width, height }))
    });
    table.add("cuMemAllocManaged cudaMallocManaged", |to: Out<u64>, size: u64, flags: u32| {
        require(matches!(flags, ATTACH_GLOBAL | ATTACH_HOST))?;
        to.fill(|| made(size, |context, size| at_host_address(context.handle, Kind::Managed, size)))
    });
    table.add("cuMemFree_v2 cudaFree", |address: u64| {
        free(address, Error::INVALID_VALUE, |kind| {
            matches!(kind, Kind::Device | Kind::Pooled(..) | Kind::Managed)
        })
    });
    table.add("cuMemGetInfo_v2 cudaMemGetInfo", |free: Out<u64>, total: Out<u64>| {
        Context::current()?;
        free.set_if_given(Claim::unclaimed());
        total.set_if_given(device::MEMORY_BYTES);
        Ok(())
    });
    export_host_memory(table);
}

fn export_host_memory(table: &mut Table) {
    table.add("cuMemAllocHost_v2 cudaMallocHost", |to: Out<u64>, size: u64| allocate_pinned(to, size, 0));
    table.add("cuMemHostAlloc cudaHostAlloc", allocate_pinned);
    table.add("cuMemFreeHost cudaFreeHost", |address: u64| {
        free(address, Error::INVALID_VALUE, |kind| matches!(kind, Kind::Pinned(_)))
    });
    table.add("cuMemHostRegister cuMemHostRegister_v2 cudaHostRegister", register);
    table.add("cuMemHostUnregister cudaHostUnregister", |address: u64| {
        require(address != 0)?;
        let if_unknown =
            if Buffer::at(address).is_some() { Error::INVALID_VALUE } else { Error::NOT_REGISTERED };
        free(address, if_unknown, |kind| matches!(kind, Kind::Registered(_)))?;
        // The program may free the bytes next, so the device must have let go of them.
        device::with(|_| Ok(()))
    });
    table.add(
        "cuMemHostGetDevicePointer_v2 cudaHostGetDevicePointer",
        |to: Out<u64>, address: u64, flags: u32| {
            Context::current()?;
            require(flags == 0 && Buffer::at(address).is_some_and(|it| it.is_on_host() || it.is_managed()))?;
            to.set(address)
        },
    );
    table.add("cuMemHostGetFlags cudaHostGetFlags", |to: Out<u32>, address: u64| {
        Context::current()?;
        match Buffer::at(address).map(|buffer| buffer.kind) {
            Some(Kind::Pinned(flags) | Kind::Registered(flags)) => to.set(flags & !PORTABLE | DEVICE_MAP),
            _ => Err(Error::INVALID_VALUE),
        }
    });
}

pub(crate) fn allocate_on_device(context: &Context, size: u64) -> Result<Arc<Buffer>> {
    at_device_address(context.handle, Kind::Device, size)
}

/// It belongs to no pool and no context, and lasts until it is removed.
pub(crate) fn allocate_for_graph(size: u64) -> Result<u64> {
    Ok(at_device_address(Handle::NULL, Kind::Pooled(Handle::NULL, pools::Place::Device), size)?.address)
}

pub(super) fn at_device_address(context: Handle<Context>, kind: Kind, size: u64) -> Result<Arc<Buffer>> {
    let backing = unwritten(size, true)?;
    Ok(Buffer::add(context, kind, addresses::take(size)?, backing))
}

pub(super) fn at_host_address(context: Handle<Context>, kind: Kind, size: u64) -> Result<Arc<Buffer>> {
    let backing = unwritten(size, false)?;
    Ok(Buffer::add(context, kind, backing.bytes().cast::<u8>().expose_provenance().get() as u64, backing))
}

fn unwritten(size: u64, on_device: bool) -> Result<Backing> {
    let backing = Backing::new(size, on_device)?;
    if device::options().poison {
        // SAFETY: the bytes are new, and nobody else has them.
        unsafe { backing.bytes().as_mut().fill(0xff) };
    }
    Ok(backing)
}

/// For no bytes, the runtime gives a null pointer and the driver an error.
fn made(size: u64, make: impl FnOnce(&Context, u64) -> Result<Arc<Buffer>>) -> Result<u64> {
    let context = Context::current_outside_capture()?;
    if size == 0 { require(thread::call().runtime).map(|()| 0) } else { Ok(make(&context, size)?.address) }
}

fn allocate(to: Out<u64>, size: u64) -> Result<()> {
    to.fill(|| made(size, allocate_on_device))
}

fn pitch_of(width: u64) -> Result<u64> {
    width.checked_next_multiple_of(ALIGN as u64).ok_or(Error::OUT_OF_MEMORY)
}

fn allocate_pitched(to: Out<u64>, pitch: Out<u64>, width: u64, height: u64) -> Result<()> {
    pitch.set(if height == 0 { 0 } else { pitch_of(width)? })?;
    allocate(to, pitch_of(width)?.saturating_mul(height))
}

fn allocate_pinned(to: Out<u64>, size: u64, flags: u32) -> Result<()> {
    require(flags <= HOST_FLAGS)?;
    let context = Context::current_outside_capture()?;
    to.fill(|| {
        Ok(if size == 0 { 0 } else { at_host_address(context.handle, Kind::Pinned(flags), size)?.address })
    })
}

fn register(start: *mut u8, size: usize, flags: u32) -> Result<()> {
    let (context, address) = (Context::current_outside_capture()?, start.expose_provenance() as u64);
    let start =
        NonNull::new(start).filter(|_| size != 0 && flags <= REGISTER_FLAGS).ok_or(Error::INVALID_VALUE)?;
    let end = address.checked_add(size as u64).ok_or(Error::INVALID_VALUE)?;
    if let Some(taken) = Buffer::meeting(address..end) {
        require(matches!(taken.kind, Kind::Registered(_)))?;
        return Err(Error::ALREADY_REGISTERED);
    }
    // Kernels will use the bytes with no further check.
    require(may_be_hosts(address) && backing::is_mapped(address..end))?;
    let backing = Backing::Borrowed(NonNull::slice_from_raw_parts(start, size));
    Buffer::add(context.handle, Kind::Registered(flags), address, backing);
    Ok(())
}

/// Work that is still queued may use the buffer, so that runs first.
fn free(address: u64, if_unknown: Error, is_right_kind: impl Fn(Kind) -> bool) -> Result<()> {
    // The driver frees memory even for a thread that has no context.
    let owner = Buffer::at(address).and_then(|buffer| buffer.context.get().ok());
    let context = owner.map_or_else(Context::current, Ok)?;
    context.usable().and_then(|()| capture::check_thread())?;
    if address == 0 {
        return Ok(());
    }
    let buffer =
        Buffer::at(address).filter(|it| it.address == address && is_right_kind(it.kind)).ok_or(if_unknown)?;
    context.synchronise()?;
    if let Some(of_graph) = Allocation::at(address) {
        return of_graph.free();
    }
    require_or(pools::give_back(&buffer), if_unknown)?;
    super::remove(address);
    Ok(())
}
