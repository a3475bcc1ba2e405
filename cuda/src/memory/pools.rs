//! Stream-ordered allocation. A pool only keeps the books: every buffer gets new addresses, so a stale pointer faults.

use std::sync::LazyLock;

use parking_lot::Mutex;

use super::advice::Location;
use super::allocation::{at_device_address, at_host_address};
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
const MANAGED: u32 = 2;
const READ_AND_WRITE: u32 = 3;

static DEFAULTS: LazyLock<[Handle<Pool>; 3]> =
    LazyLock::new(|| [Place::Device, Place::Host, Place::Managed].map(|place| Pool::create(place, 0)));
/// Null for a place's default one.
static CURRENT: Mutex<[Handle<Pool>; 3]> = Mutex::new([Handle::NULL; 3]);

/// The kind of memory that a pool gives.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Device,
    Host,
    Managed,
}

impl Place {
    /// `kind` is a `CUmemAllocationType`.
    pub(super) fn of(location: Location, kind: u32) -> Result<Self> {
        match kind {
            PINNED => Ok(if location.checked()?.is_device() { Self::Device } else { Self::Host }),
            MANAGED if location.is_given() => location.checked().map(|_| Self::Managed),
            MANAGED => Ok(Self::Managed),
            _ => Err(Error::INVALID_VALUE),
        }
    }

    pub(crate) fn check_is_device(self) -> Result<()> {
        match self {
            Self::Device => Ok(()),
            _ => Err(Error::unsupported("host or managed memory in a mapping or a graph's allocation")),
        }
    }

    fn default_pool(self) -> Handle<Pool> {
        DEFAULTS[self as usize]
    }

    fn current_pool(self) -> Handle<Pool> {
        Some(CURRENT.lock()[self as usize]).filter(|pool| pool.get().is_ok()).unwrap_or(self.default_pool())
    }

    fn set_current_pool(self, pool: Handle<Pool>) -> Result<()> {
        require(pool.argument()?.place == self).map(|()| CURRENT.lock()[self as usize] = pool)
    }
}

pub(crate) struct Pool {
    place: Place,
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

    /// For a graph's allocation.
    pub(crate) fn check(&self) -> Result<()> {
        self.place()?.check_is_device()
    }

    fn place(&self) -> Result<Place> {
        Place::of(self.location, self.kind)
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
    fn create(place: Place, most_bytes: u64) -> Handle<Self> {
        Handle::create(None, |_| Self { place, most_bytes, books: Mutex::default() }).0
    }

    fn check_reaches(&self, from: Location) -> Result<()> {
        if self.place == Place::Device { from.check_is_device() } else { from.checked().map(drop) }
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
        allocate(to, size, Place::Device.current_pool(), stream)
    });
    table.add("cuMemAllocFromPoolAsync cudaMallocFromPoolAsync", allocate);
    table.add("cuMemFreeAsync cudaFreeAsync", free);

    table.add(
        "cuDeviceGetDefaultMemPool cudaDeviceGetDefaultMemPool",
        |to: Out<Handle<Pool>>, device: i32| {
            device::check(device).and_then(|()| to.set(Place::Device.default_pool()))
        },
    );
    table.add("cuDeviceGetMemPool cudaDeviceGetMemPool", |to: Out<Handle<Pool>>, device: i32| {
        device::check(device).and_then(|()| to.set(Place::Device.current_pool()))
    });
    table.add("cuDeviceSetMemPool cudaDeviceSetMemPool", |device: i32, pool: Handle<Pool>| {
        device::check(device).and_then(|()| Place::Device.set_current_pool(pool))
    });
    table.add(
        "cuMemGetDefaultMemPool cudaMemGetDefaultMemPool@13",
        |to: Out<Handle<Pool>>, at: In<Location>, kind: u32| {
            to.set(Place::of(at.get()?, kind)?.default_pool())
        },
    );
    table.add(
        "cuMemGetMemPool cudaMemGetMemPool@13",
        |to: Out<Handle<Pool>>, at: In<Location>, kind: u32| {
            to.set(Place::of(at.get()?, kind)?.current_pool())
        },
    );
    table.add("cuMemSetMemPool cudaMemSetMemPool@13", |at: In<Location>, kind: u32, pool: Handle<Pool>| {
        Place::of(at.get()?, kind)?.set_current_pool(pool)
    });

    table.add(
        "cuMemPoolCreate cudaMemPoolCreate",
        |to: Out<Handle<Pool>>, properties: In<PoolProperties>| {
            let properties = properties.get()?;
            to.fill(|| Ok(Pool::create(properties.place()?, properties.most_bytes)))
        },
    );
    table.add("cuMemPoolDestroy cudaMemPoolDestroy", |pool: Handle<Pool>| {
        require(!DEFAULTS.contains(&pool) && pool.remove().is_ok())
    });
    table.add("cuMemPoolTrimTo cudaMemPoolTrimTo", |pool: Handle<Pool>, bytes: u64| {
        pool.argument().map(|pool| pool.books.lock().trim_to(bytes))
    });
    table.add("cuMemPoolGetAttribute cudaMemPoolGetAttribute", get_attribute);
    table.add("cuMemPoolSetAttribute cudaMemPoolSetAttribute", set_attribute);
    // The device always has full access, and so has the host unless the pool is on the device.
    table.add(
        "cuMemPoolSetAccess cudaMemPoolSetAccess",
        |pool: Handle<Pool>, list: In<Access>, count: usize| {
            let pool = pool.argument()?;
            list.list(count)?.into_iter().try_for_each(|Access { location, flags }| {
                pool.check_reaches(location)
                    .and_then(|()| require_or(flags == READ_AND_WRITE, Error::INVALID_DEVICE))
            })
        },
    );
    table.add(
        "cuMemPoolGetAccess cudaMemPoolGetAccess",
        |to: Out<u32>, pool: Handle<Pool>, at: In<Location>| {
            pool.argument()?.check_reaches(at.get()?).and_then(|()| to.set(READ_AND_WRITE))
        },
    );
}

fn allocate(to: Out<u64>, size: u64, handle: Handle<Pool>, stream: Handle<Stream>) -> Result<()> {
    let (stream, pool) = (Stream::get(stream)?, handle.argument()?);
    to.fill(|| {
        if size == 0 {
            return Ok(0);
        }
        if let Some(address) = capture::take_allocation(&stream, size, pool.place)? {
            return Ok(address);
        }
        capture::check_thread()?;
        let mut books = pool.books.lock();
        let fits = pool.most_bytes == 0
            || books.used.saturating_add(size) <= pool.most_bytes.next_multiple_of(CHUNK_BYTES);
        require_or(fits, Error::OUT_OF_MEMORY)?;
        let make = if pool.place == Place::Device { at_device_address } else { at_host_address };
        let buffer = make(Handle::NULL, Kind::Pooled(handle, pool.place), size)?;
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
        .filter(|it| it.address == address && matches!(it.kind, Kind::Device | Kind::Pooled(..)));
    require(buffer.is_some_and(|buffer| give_back(&buffer)))?;
    stream.submit(Work::Free(address))
}

/// Takes a buffer that is to be freed off the books. False if that has been asked for before.
pub(super) fn give_back(buffer: &Buffer) -> bool {
    if std::mem::replace(&mut buffer.advice.lock().doomed, true) {
        return false;
    }
    if let Kind::Pooled(pool, _) = buffer.kind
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
