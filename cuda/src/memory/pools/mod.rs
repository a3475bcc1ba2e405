//! Stream-ordered allocation. A pool only keeps the books: every buffer gets new addresses, so a stale pointer faults.

mod books;
mod places;

use std::sync::atomic::Ordering::Relaxed;

use books::Books;
pub(crate) use books::CHUNK_BYTES;
use parking_lot::Mutex;
pub(crate) use places::{Place, PoolProperties};

use super::allocation::{at_device_address, at_host_address};
use super::location::{Access, Location, READ_AND_WRITE};
use super::{Buffer, Kind};
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::graphs::{Allocation, capture};
use crate::objects::Handle;
use crate::streams::{Stream, Work};

pub(crate) struct Pool {
    place: Place,
    most_bytes: Option<u64>,
    books: Mutex<Books>,
}

impl Pool {
    fn create(place: Place, most_bytes: Option<u64>) -> Handle<Self> {
        Handle::create(None, |_| Self { place, most_bytes, books: Mutex::default() }).0
    }

    fn check_reaches(&self, from: Location) -> Result<()> {
        if self.place == Place::Device { from.check_is_device() } else { from.checked().map(drop) }
    }
}

pub(super) fn export(table: &mut Table) {
    table.add("cuMemAllocAsync cudaMallocAsync", |to: Out<u64>, size: u64, stream: Handle<Stream>| {
        allocate(to, size, Place::Device.current_pool(), stream)
    });
    table.add("cuMemAllocFromPoolAsync cudaMallocFromPoolAsync", allocate);
    table.add("cuMemFreeAsync cudaFreeAsync", free);

    places::export(table);

    table.add(
        "cuMemPoolCreate cudaMemPoolCreate",
        |to: Out<Handle<Pool>>, properties: In<PoolProperties>| {
            let properties = properties.get()?;
            to.fill(|| Ok(Pool::create(properties.place()?, properties.limit())))
        },
    );
    table.add("cuMemPoolDestroy cudaMemPoolDestroy", |pool: Handle<Pool>| {
        require(pool != pool.argument()?.place.default_pool() && pool.remove().is_ok())
    });
    table.add("cuMemPoolTrimTo cudaMemPoolTrimTo", |pool: Handle<Pool>, bytes: u64| {
        pool.argument().map(|pool| pool.books.lock().trim_to(bytes))
    });
    table.add("cuMemPoolGetAttribute cudaMemPoolGetAttribute", |pool: Handle<Pool>, which, to| {
        pool.argument()?.books.lock().get_attribute(which, to)
    });
    table.add("cuMemPoolSetAttribute cudaMemPoolSetAttribute", |pool: Handle<Pool>, which, value| {
        pool.argument()?.books.lock().set_attribute(which, value)
    });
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
        let fits = pool.most_bytes.is_none_or(|most| books.used().saturating_add(size) <= most);
        require_or(fits, Error::OUT_OF_MEMORY)?;
        let make = if pool.place == Place::Device { at_device_address } else { at_host_address };
        let buffer = make(Handle::NULL, Kind::Pooled(handle, pool.place), size)?;
        books.take(size);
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
    if buffer.is_doomed.swap(true, Relaxed) {
        return false;
    }
    if let Kind::Pooled(pool, _) = buffer.kind
        && let Ok(pool) = pool.get()
    {
        pool.books.lock().give_back(buffer.size);
    }
    true
}
