//! Hints about managed memory. Nothing has to move here, so they are only checked and remembered.

use std::sync::Arc;

use super::Buffer;
use super::location::{Location, NOWHERE};
use crate::contexts::Context;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::objects::Handle;
use crate::streams::{Stream, Work};

/// The `CUmem_advise`s.
const SET_READ_MOSTLY: u32 = 1;
const UNSET_READ_MOSTLY: u32 = 2;
const SET_PREFERRED: u32 = 3;
const UNSET_PREFERRED: u32 = 4;
const SET_ACCESSED_BY: u32 = 5;
const UNSET_ACCESSED_BY: u32 = 6;

/// The `CUmem_range_attribute`s.
const READ_MOSTLY: u32 = 1;
const PREFERRED_DEVICE: u32 = 2;
const ACCESSED_BY: u32 = 3;
const PREFETCHED_DEVICE: u32 = 4;
const PREFERRED_KIND: u32 = 5;
const PREFERRED_ID: u32 = 6;
const PREFETCHED_KIND: u32 = 7;
const PREFETCHED_ID: u32 = 8;

/// The `CUmemAttach_flags`.
pub(super) const ATTACH_GLOBAL: u32 = 1;
pub(super) const ATTACH_HOST: u32 = 2;
const ATTACH_SINGLE: u32 = 4;

/// What was last said about any part of a buffer.
#[derive(Default)]
pub(super) struct Advice {
    read_mostly: bool,
    preferred: Location,
    accessed_by: Vec<i32>,
    prefetched: Location,
}

pub(super) fn export(table: &mut Table) {
    table.add("cuMemAdvise_v2 cudaMemAdvise_v2@12 cudaMemAdvise@13", advise);
    table.add("cuMemAdvise cudaMemAdvise@12", |address: u64, size: u64, advice: u32, device: i32| {
        advise(address, size, advice, Location::of(device))
    });
    table.add("cuMemPrefetchAsync_v2 cudaMemPrefetchAsync_v2@12 cudaMemPrefetchAsync@13", prefetch);
    table.add(
        "cuMemPrefetchAsync cudaMemPrefetchAsync@12",
        |address: u64, size: u64, device: i32, stream: Handle<Stream>| {
            prefetch(address, size, Location::of(device), 0, stream)
        },
    );
    table.add("cuStreamAttachMemAsync cudaStreamAttachMemAsync", attach);
    table.add("cuMemRangeGetAttribute cudaMemRangeGetAttribute", recall);
    table.add(
        "cuMemRangeGetAttributes cudaMemRangeGetAttributes",
        |to: In<Out<i32>>, rooms: In<usize>, which: In<u32>, count: usize, address: u64, size: u64| {
            (0..count).try_for_each(|nth| {
                recall(to.nth(nth).get()?, rooms.nth(nth).get()?, which.nth(nth).get()?, address, size)
            })
        },
    );
}

fn managed(address: u64, size: u64) -> Result<Arc<Buffer>> {
    Context::current()?;
    let holds =
        |buffer: &Arc<Buffer>| buffer.is_managed() && (1..=buffer.range().end - address).contains(&size);
    Buffer::at(address).filter(holds).ok_or(Error::INVALID_VALUE)
}

fn attach(stream: Handle<Stream>, address: u64, size: u64, flags: u32) -> Result<()> {
    let buffer = managed(address, 1)?;
    require(matches!(flags, ATTACH_GLOBAL | ATTACH_HOST | ATTACH_SINGLE))?;
    require(address == buffer.address && (size == 0 || size == buffer.size))?;
    // Memory can't be given to the legacy stream alone.
    let stream = Stream::get(stream)?;
    require(flags != ATTACH_SINGLE || !stream.is_legacy()).and_then(|()| stream.submit(Work::Nothing))
}

fn advise(address: u64, size: u64, which: u32, location: Location) -> Result<()> {
    let buffer = managed(address, size)?;
    let mut advice = buffer.advice.lock();
    match which {
        SET_READ_MOSTLY | UNSET_READ_MOSTLY => advice.read_mostly = which == SET_READ_MOSTLY,
        SET_PREFERRED => advice.preferred = location.checked()?,
        UNSET_PREFERRED => advice.preferred = Location::default(),
        SET_ACCESSED_BY | UNSET_ACCESSED_BY => {
            let device = location.checked()?.device();
            advice.accessed_by.retain(|&other| other != device);
            advice.accessed_by.extend((which == SET_ACCESSED_BY).then_some(device));
        }
        _ => return Err(Error::INVALID_VALUE),
    }
    Ok(())
}

fn prefetch(address: u64, size: u64, location: Location, flags: u32, stream: Handle<Stream>) -> Result<()> {
    require(flags == 0)?;
    managed(address, size)?.advice.lock().prefetched = location.checked()?;
    Stream::get(stream)?.submit(Work::Nothing)
}

fn recall(to: Out<i32>, room: usize, which: u32, address: u64, size: u64) -> Result<()> {
    let buffer = managed(address, size)?;
    let Advice { read_mostly, preferred, accessed_by, prefetched } = &*buffer.advice.lock();
    require(room == 4 || which == ACCESSED_BY && room != 0 && room.is_multiple_of(4))?;
    match which {
        READ_MOSTLY => to.set((*read_mostly).into()),
        PREFERRED_DEVICE => to.set(preferred.device()),
        ACCESSED_BY => {
            to.set_list(accessed_by.iter().copied().chain(std::iter::repeat(NOWHERE)).take(room / 4))
        }
        PREFETCHED_DEVICE => to.set(prefetched.device()),
        PREFERRED_KIND => to.set(preferred.kind as i32),
        PREFERRED_ID => to.set(preferred.id),
        PREFETCHED_KIND => to.set(prefetched.kind as i32),
        PREFETCHED_ID => to.set(prefetched.id),
        _ => Err(Error::INVALID_VALUE),
    }
}
