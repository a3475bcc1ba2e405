//! Virtual memory management, done with the host's: addresses are reserved there, and physical memory is a file.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;

use super::backing::{Backing, Claim, map_pages};
use super::location::{Access, Location, NO_ACCESS, READ, READ_AND_WRITE};
use super::pools::Place;
use super::{Buffer, Kind};
use crate::device;
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::objects::Handle;

const GRANULE_BYTES: u64 = 2 << 20;

/// `CUmemAllocationProp`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Properties {
    kind: u32,
    handle_types: u32,
    location: Location,
    rest: [u64; 2],
}

/// Its handle lasts while the program or a mapping refers to it.
struct Physical {
    handle: Handle<Physical>,
    references: Mutex<u64>,
    file: File,
    size: u64,
    properties: Properties,
    _claim: Claim,
}

struct Mapping {
    size: u64,
    physical: Arc<Physical>,
    access: u32,
}

/// Both by their first address.
struct Space {
    reserved: BTreeMap<u64, u64>,
    mapped: BTreeMap<u64, Mapping>,
}

static SPACE: Mutex<Space> = Mutex::new(Space { reserved: BTreeMap::new(), mapped: BTreeMap::new() });

impl Physical {
    fn retain(&self) -> Handle<Self> {
        *self.references.lock() += 1;
        self.handle
    }

    fn release(&self) {
        let mut references = self.references.lock();
        *references = references.saturating_sub(1);
        if *references == 0 {
            _ = self.handle.remove();
        }
    }
}

impl Space {
    fn mapping_at(&self, address: u64) -> Result<&Mapping> {
        let holder =
            self.mapped.range(..=address).next_back().filter(|(start, it)| address - **start < it.size);
        holder.map(|(_, mapping)| mapping).ok_or(Error::INVALID_VALUE)
    }

    fn is_reserved(&self, range: &Range<u64>) -> bool {
        let mut next =
            self.reserved.range(..=range.start).next_back().map_or(0, |(start, size)| start + size);
        while let Some(size) = self.reserved.get(&next).filter(|_| next > range.start && next < range.end) {
            next += size;
        }
        next >= range.end
    }

    fn is_unmapped(&self, range: &Range<u64>) -> bool {
        self.mapped
            .range(..range.end)
            .next_back()
            .is_none_or(|(start, mapping)| start + mapping.size <= range.start)
    }

    /// The starts of the mappings that make up exactly these addresses.
    fn tiling(&self, range: Range<u64>) -> Result<Vec<u64>> {
        let (mut starts, mut next) = (Vec::new(), range.start);
        while next < range.end {
            starts.push(next);
            next += self.mapped.get(&next).ok_or(Error::INVALID_VALUE)?.size;
        }
        require(next == range.end).map(|()| starts)
    }
}

pub(super) fn is_reserved(address: u64) -> bool {
    reservation_of(address).is_some()
}

/// The start and size of the reserved range that holds an address.
pub(super) fn reservation_of(address: u64) -> Option<(u64, u64)> {
    let space = SPACE.lock();
    let (&start, &size) = space.reserved.range(..=address).next_back()?;
    (address - start < size).then_some((start, size))
}

pub(super) fn export(table: &mut Table) {
    table.add("cuMemGetAllocationGranularity", |to: Out<u64>, properties: In<Properties>, which: u32| {
        properties.get().and(require(which <= 1)).and_then(|()| to.set(GRANULE_BYTES))
    });
    table.add("cuMemAddressReserve", reserve);
    table.add("cuMemAddressFree", unreserve);
    table.add("cuMemCreate", create);
    table.add("cuMemRelease", |physical: Handle<Physical>| physical.argument().map(|it| it.release()));
    table.add("cuMemGetAllocationPropertiesFromHandle", |to: Out<Properties>, physical: Handle<Physical>| {
        to.set(physical.argument()?.properties)
    });
    table.add("cuMemMap", map);
    table.add("cuMemUnmap", unmap);
    table.add("cuMemSetAccess", set_access);
    table.add("cuMemGetAccess", |to: Out<u64>, at: In<Location>, address: u64| {
        at.get()?.check_is_device()?;
        to.set(SPACE.lock().mapping_at(address)?.access.into())
    });
    table.add("cuMemRetainAllocationHandle", |to: Out<Handle<Physical>>, address: u64| {
        to.fill(|| Ok(SPACE.lock().mapping_at(address)?.physical.retain()))
    });
}

fn granules(address: u64, size: u64) -> Result<Range<u64>> {
    device::ready()?;
    require(size != 0 && (address | size).is_multiple_of(GRANULE_BYTES))?;
    Ok(address..address.checked_add(size).ok_or(Error::INVALID_VALUE)?)
}

fn reserve(to: Out<u64>, size: u64, align: u64, wish: u64, flags: u64) -> Result<()> {
    granules(wish, size)?;
    require(flags == 0 && (align == 0 || align.is_power_of_two()) && !to.is_null())?;
    // Room above it, which is given back, lets a program ask for the next addresses later.
    let (align, slack) = (align.max(GRANULE_BYTES), if wish == 0 { device::MEMORY_BYTES } else { 0 });
    let total = size.saturating_add(align).saturating_add(slack);
    let first = map_pages(wish, total as usize, libc::PROT_NONE)?.expose_provenance().get() as u64;
    let start = first.next_multiple_of(align);
    [first..start, start + size..first + total].into_iter().for_each(unmap_pages);
    SPACE.lock().reserved.insert(start, size);
    to.set(start)
}

fn unreserve(address: u64, size: u64) -> Result<()> {
    let (range, mut space) = (granules(address, size)?, SPACE.lock());
    require(space.reserved.get(&address) == Some(&size) && space.is_unmapped(&range))?;
    space.reserved.remove(&address);
    unmap_pages(range);
    Ok(())
}

fn unmap_pages(range: Range<u64>) {
    // SAFETY: callers pass pages that `reserve` mapped, with nothing in them.
    unsafe { libc::munmap(pointer(range.start).cast(), (range.end - range.start) as usize) };
}

fn create(to: Out<Handle<Physical>>, size: u64, properties: In<Properties>, flags: u64) -> Result<()> {
    let properties = properties.get()?;
    granules(0, size).and(require(flags == 0))?;
    Place::of(properties.location, properties.kind)?.check_is_device()?;
    let _claim = Claim::new(size)?;
    // SAFETY: the name ends in a NUL.
    let descriptor = unsafe { libc::memfd_create(c"ptxemu".as_ptr(), libc::MFD_CLOEXEC) };
    require_or(descriptor >= 0, Error::OUT_OF_MEMORY)?;
    // SAFETY: the descriptor is new.
    let file = unsafe { File::from_raw_fd(descriptor) };
    file.set_len(size).map_err(|_| Error::OUT_OF_MEMORY)?;
    to.fill(|| {
        Ok(Handle::create(None, |handle| Physical {
            handle,
            references: Mutex::new(1),
            file,
            size,
            properties,
            _claim,
        })
        .0)
    })
}

fn map(address: u64, size: u64, offset: u64, physical: Handle<Physical>, flags: u64) -> Result<()> {
    let (range, mut space) = (granules(address, size)?, SPACE.lock());
    let physical = physical.argument()?;
    require(flags == 0 && space.is_reserved(&range) && space.is_unmapped(&range))?;
    require_or(offset == 0 && size <= physical.size, Error::NOT_SUPPORTED)?;
    replace_pages(range, libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED, physical.file.as_raw_fd())?;
    physical.retain();
    space.mapped.insert(address, Mapping { size, physical, access: NO_ACCESS });
    Ok(())
}

fn unmap(address: u64, size: u64) -> Result<()> {
    let range = granules(address, size)?;
    let starts = SPACE.lock().tiling(range.clone())?;
    _ = crate::contexts::Context::current().map(|context| context.synchronise());
    starts.iter().copied().for_each(super::remove);
    // The device must have let go of the pages before they go.
    device::with(|_| ());
    starts.iter().filter_map(|start| SPACE.lock().mapped.remove(start)).for_each(|it| it.physical.release());
    replace_pages(range, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1)
}

fn replace_pages(range: Range<u64>, protection: i32, flags: i32, file: i32) -> Result<()> {
    let (start, size) = (pointer(range.start).cast(), (range.end - range.start) as usize);
    // SAFETY: callers pass reserved pages that no buffer uses.
    let placed = unsafe { libc::mmap(start, size, protection, flags | libc::MAP_FIXED, file, 0) };
    require_or(placed == start, Error::OPERATING_SYSTEM)
}

/// Kernels and copies reach a mapping only once it has been given access.
fn set_access(address: u64, size: u64, list: In<Access>, count: usize) -> Result<()> {
    let (range, mut space) = (granules(address, size)?, SPACE.lock());
    let (list, _) = (list.list(count)?, space.tiling(range.clone())?);
    list.iter().try_for_each(|it| {
        it.location.check_is_device().and(require(matches!(it.flags, NO_ACCESS | READ | READ_AND_WRITE)))
    })?;
    let access = list.last().ok_or(Error::INVALID_VALUE)?.flags;
    for (&start, mapping) in space.mapped.range_mut(range) {
        match (std::mem::replace(&mut mapping.access, access), access, NonNull::new(pointer(start))) {
            (NO_ACCESS, READ.., Some(first)) => {
                let bytes = NonNull::slice_from_raw_parts(first, mapping.size as usize);
                Buffer::add(Handle::NULL, Kind::Mapped, start, Backing::Borrowed(bytes));
            }
            (READ.., NO_ACCESS, _) => super::remove(start),
            _ => {}
        }
    }
    Ok(())
}

fn pointer(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}
