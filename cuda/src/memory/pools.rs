//! Stream-ordered allocation. A pool only keeps the books: every buffer gets new addresses, so a stale pointer faults.

use std::sync::LazyLock;

use parking_lot::Mutex;

use super::advice::Location;
use super::allocation::at_device_address;
use super::{Buffer, Kind};
use crate::device;
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::graphs::{Allocation, capture};
use crate::objects::Handle;
use crate::streams::{Stream, Work};

/// A GPU's pool grows in steps of this size.
pub(crate) const CHUNK_BYTES: u64 = 32 << 20;
const PINNED: u32 = 1;
const READ_AND_WRITE: u32 = 3;

static DEFAULT: LazyLock<Handle<Pool>> = LazyLock::new(|| Pool::create(0));
/// Null for the default one.
static CURRENT: Mutex<Handle<Pool>> = Mutex::new(Handle::NULL);

pub(crate) struct Pool {
    /// 0 for no limit.
    most_bytes: u64,
    books: Mutex<Books>,
}

#[derive(Default)]
struct Books {
    /// The three ways of reusing memory, in the order of their attributes.
    forbidden: [bool; 3],
    release_threshold: u64,
    used: u64,
    used_peak: u64,
    reserved: u64,
    reserved_peak: u64,
}

/// `CUmemPoolProps`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct PoolProperties {
    kind: u32,
    handle_types: u32,
    location: Location,
    security: u64,
    most_bytes: u64,
    reserved: [u64; 7],
}

impl PoolProperties {
    pub(crate) const OF_DEVICE: Self = Self {
        kind: PINNED,
        handle_types: 0,
        location: Location::of(0),
        security: 0,
        most_bytes: 0,
        reserved: [0; 7],
    };

    pub(crate) fn check(&self) -> Result<()> {
        check_place(self.location, self.kind)
            .map_err(|error| error.refined(Error::INVALID_DEVICE, Error::INVALID_VALUE))
    }
}

/// `CUmemAccessDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Access {
    pub location: Location,
    pub flags: u32,
}

impl Pool {
    fn create(most_bytes: u64) -> Handle<Self> {
        Handle::create(None, |_| Self { most_bytes, books: Mutex::default() }).0
    }

    fn current() -> Handle<Self> {
        Some(*CURRENT.lock()).filter(|pool| pool.get().is_ok()).unwrap_or(*DEFAULT)
    }
}

impl Books {
    fn trim_to(&mut self, bytes: u64) {
        self.reserved =
            self.reserved.min(bytes.max(self.used).min(self.reserved).next_multiple_of(CHUNK_BYTES));
    }
}

pub(super) fn export(table: &mut Table) {
    table.add("cuMemAllocAsync cudaMallocAsync", |to: Out<u64>, size: u64, stream: Handle<Stream>| {
        allocate(to, size, Pool::current(), stream)
    });
    table.add("cuMemAllocFromPoolAsync cudaMallocFromPoolAsync", allocate);
    table.add("cuMemFreeAsync cudaFreeAsync", free);

    table.add(
        "cuDeviceGetDefaultMemPool cudaDeviceGetDefaultMemPool",
        |to: Out<Handle<Pool>>, device: i32| device::check(device).and_then(|()| to.set(*DEFAULT)),
    );
    table.add("cuDeviceGetMemPool cudaDeviceGetMemPool", |to: Out<Handle<Pool>>, device: i32| {
        device::check(device).and_then(|()| to.set(Pool::current()))
    });
    table.add("cuDeviceSetMemPool cudaDeviceSetMemPool", |device: i32, pool: Handle<Pool>| {
        device::check(device).and_then(|()| set_current(pool))
    });
    table.add(
        "cuMemGetDefaultMemPool cudaMemGetDefaultMemPool@13",
        |to: Out<Handle<Pool>>, at: In<Location>, kind: u32| {
            check_place(at.get()?, kind).and_then(|()| to.set(*DEFAULT))
        },
    );
    table.add(
        "cuMemGetMemPool cudaMemGetMemPool@13",
        |to: Out<Handle<Pool>>, at: In<Location>, kind: u32| {
            check_place(at.get()?, kind).and_then(|()| to.set(Pool::current()))
        },
    );
    table.add("cuMemSetMemPool cudaMemSetMemPool@13", |at: In<Location>, kind: u32, pool: Handle<Pool>| {
        check_place(at.get()?, kind).and_then(|()| set_current(pool))
    });

    table.add(
        "cuMemPoolCreate cudaMemPoolCreate",
        |to: Out<Handle<Pool>>, properties: In<PoolProperties>| {
            let properties = properties.get()?;
            properties.check().and_then(|()| to.fill(|| Ok(Pool::create(properties.most_bytes))))
        },
    );
    table.add("cuMemPoolDestroy cudaMemPoolDestroy", |pool: Handle<Pool>| {
        require(pool != *DEFAULT && pool.remove().is_ok())
    });
    table.add("cuMemPoolTrimTo cudaMemPoolTrimTo", |pool: Handle<Pool>, bytes: u64| {
        pool.argument().map(|pool| pool.books.lock().trim_to(bytes))
    });
    table.add("cuMemPoolGetAttribute cudaMemPoolGetAttribute", get_attribute);
    table.add("cuMemPoolSetAttribute cudaMemPoolSetAttribute", set_attribute);
    // The device that a pool is on always has full access.
    table.add(
        "cuMemPoolSetAccess cudaMemPoolSetAccess",
        |pool: Handle<Pool>, list: In<Access>, count: usize| {
            pool.argument()?;
            list.list(count)?.into_iter().try_for_each(|Access { location, flags }| {
                location
                    .check_is_device()
                    .and_then(|()| require_or(flags == READ_AND_WRITE, Error::INVALID_DEVICE))
            })
        },
    );
    table.add(
        "cuMemPoolGetAccess cudaMemPoolGetAccess",
        |to: Out<u32>, pool: Handle<Pool>, at: In<Location>| {
            pool.argument().and(at.get()?.check_is_device()).and_then(|()| to.set(READ_AND_WRITE))
        },
    );
}

pub(super) fn check_place(location: Location, kind: u32) -> Result<()> {
    require(kind != 0)?;
    if kind == PINNED {
        location.check_is_device()
    } else {
        Err(Error::unsupported("a pool of managed memory"))
    }
}

fn set_current(pool: Handle<Pool>) -> Result<()> {
    pool.argument().map(|_| *CURRENT.lock() = pool)
}

fn allocate(to: Out<u64>, size: u64, handle: Handle<Pool>, stream: Handle<Stream>) -> Result<()> {
    let (stream, pool) = (Stream::get(stream)?, handle.argument()?);
    to.fill(|| {
        if size == 0 {
            return Ok(0);
        }
        if let Some(address) = capture::take_allocation(&stream, size)? {
            return Ok(address);
        }
        capture::check_thread()?;
        let mut books = pool.books.lock();
        let fits = pool.most_bytes == 0
            || books.used.saturating_add(size) <= pool.most_bytes.next_multiple_of(CHUNK_BYTES);
        require_or(fits, Error::OUT_OF_MEMORY)?;
        let buffer = at_device_address(Handle::NULL, Kind::Pooled(handle), size)?;
        books.used += size;
        books.reserved = books.reserved.max(books.used.next_multiple_of(CHUNK_BYTES));
        (books.used_peak, books.reserved_peak) =
            (books.used_peak.max(books.used), books.reserved_peak.max(books.reserved));
        Ok(buffer.address)
    })
}

fn free(address: u64, stream: Handle<Stream>) -> Result<()> {
    let stream = Stream::get(stream)?;
    if address == 0 || capture::take_free(&stream, address)? {
        return Ok(());
    }
    capture::check_thread()?;
    if let Some(of_graph) = Allocation::at(address) {
        return of_graph.free().and_then(|()| stream.submit(Work::Keep(of_graph)));
    }
    let buffer = Buffer::at(address)
        .filter(|it| it.address == address && matches!(it.kind, Kind::Device | Kind::Pooled(_)));
    require(buffer.is_some_and(|buffer| give_back(&buffer)))?;
    stream.submit(Work::Free(address))
}

/// Takes a buffer that is to be freed off the books. False if that has been asked for before.
pub(super) fn give_back(buffer: &Buffer) -> bool {
    if std::mem::replace(&mut buffer.advice.lock().doomed, true) {
        return false;
    }
    if let Kind::Pooled(pool) = buffer.kind
        && let Ok(pool) = pool.get()
    {
        let mut books = pool.books.lock();
        books.used -= buffer.size;
        let kept = books.release_threshold;
        books.trim_to(kept);
    }
    true
}

/// `which` is a `CUmemPool_attribute`.
fn get_attribute(pool: Handle<Pool>, which: u32, to: Out<u64>) -> Result<()> {
    let pool = pool.argument()?;
    let books = pool.books.lock();
    match which {
        way @ 1..=3 => to.cast().set(i32::from(!books.forbidden[way as usize - 1])),
        4 => to.set(books.release_threshold),
        5 => to.set(books.reserved),
        6 => to.set(books.reserved_peak),
        7 => to.set(books.used),
        8 => to.set(books.used_peak),
        _ => Err(Error::INVALID_VALUE),
    }
}

fn set_attribute(pool: Handle<Pool>, which: u32, value: In<u64>) -> Result<()> {
    let pool = pool.argument()?;
    let mut books = pool.books.lock();
    match which {
        1..=3 => books.forbidden[which as usize - 1] = value.cast::<i32>().get()? == 0,
        4 => books.release_threshold = value.get()?,
        6 if value.get()? == 0 => books.reserved_peak = books.reserved,
        8 if value.get()? == 0 => books.used_peak = books.used,
        _ => return Err(Error::INVALID_VALUE),
    }
    Ok(())
}
