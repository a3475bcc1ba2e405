//! Hints about managed memory. Nothing has to move here, so they are only checked and remembered.

use std::sync::Arc;

use super::Buffer;
use crate::contexts::Context;
use crate::device;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::objects::Handle;
use crate::streams::{Stream, Work};

const CPU: i32 = -1;
const NOWHERE: i32 = -2;

/// `CUmemLocation`.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub(super) struct Location {
    kind: u32,
    id: i32,
}

impl Location {
    const DEVICE: u32 = 1;
    const HOST: u32 = 2;
    const CURRENT_NUMA_NODE: u32 = 4;

    pub(super) const fn of(device: i32) -> Self {
        if device == CPU { Self { kind: Self::HOST, id: 0 } } else { Self { kind: Self::DEVICE, id: device } }
    }

    pub(super) fn is_given(self) -> bool {
        self.kind != 0
    }

    pub(super) fn is_device(self) -> bool {
        self.kind == Self::DEVICE
    }

    pub(super) fn checked(self) -> Result<Self> {
        require((Self::DEVICE..=Self::CURRENT_NUMA_NODE).contains(&self.kind))?;
        if self.kind == Self::DEVICE { device::check(self.id).map(|()| self) } else { Ok(self) }
    }

    /// For the functions that take memory of the device alone.
    pub(super) fn check_is_device(self) -> Result<()> {
        if self.checked()?.is_device() {
            Ok(())
        } else {
            Err(Error::unsupported("the host's access to a device's pool or to a mapping"))
        }
    }

    fn device(self) -> i32 {
        match self.kind {
            0 => NOWHERE,
            Self::DEVICE => self.id,
            _ => CPU,
        }
    }
}

/// What was last said about any part of a buffer.
#[derive(Default)]
pub(super) struct Advice {
    read_mostly: bool,
    preferred: Location,
    accessed_by: Vec<i32>,
    prefetched: Location,
    /// Whether the program has asked for copies of the buffer to be synchronous.
    pub is_synchronous: bool,
    /// Whether a stream has been asked to free the buffer.
    pub doomed: bool,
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
    table.add(
        "cuStreamAttachMemAsync cudaStreamAttachMemAsync",
        |stream: Handle<Stream>, address: u64, size: u64, flags: u32| {
            let buffer = managed(address, 1)?;
            require(
                matches!(flags, 1 | 2 | 4) && address == buffer.address && (size == 0 || size == buffer.size),
            )?;
            // Memory can't be given to the legacy stream alone.
            let stream = Stream::get(stream)?;
            require(flags != 4 || !stream.is_legacy()).and_then(|()| stream.submit(Work::Nothing))
        },
    );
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

fn advise(address: u64, size: u64, which: u32, location: Location) -> Result<()> {
    let buffer = managed(address, size)?;
    let mut advice = buffer.advice.lock();
    match which {
        1 | 2 => advice.read_mostly = which == 1,
        3 => advice.preferred = location.checked()?,
        4 => advice.preferred = Location::default(),
        5 | 6 => {
            let device = location.checked()?.device();
            advice.accessed_by.retain(|&other| other != device);
            advice.accessed_by.extend((which == 5).then_some(device));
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

/// `which` is a `CUmem_range_attribute`.
fn recall(to: Out<i32>, room: usize, which: u32, address: u64, size: u64) -> Result<()> {
    const ACCESSED_BY: u32 = 3;
    let buffer = managed(address, size)?;
    let Advice { read_mostly, preferred, accessed_by, prefetched, .. } = &*buffer.advice.lock();
    require(room == 4 || which == ACCESSED_BY && room != 0 && room.is_multiple_of(4))?;
    match which {
        1 => to.set((*read_mostly).into()),
        2 => to.set(preferred.device()),
        ACCESSED_BY => {
            to.set_list(accessed_by.iter().copied().chain(std::iter::repeat(NOWHERE)).take(room / 4))
        }
        4 => to.set(prefetched.device()),
        5 => to.set(preferred.kind as i32),
        6 => to.set(preferred.id),
        7 => to.set(prefetched.kind as i32),
        8 => to.set(prefetched.id),
        _ => Err(Error::INVALID_VALUE),
    }
}
