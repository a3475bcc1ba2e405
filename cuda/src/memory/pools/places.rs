//! The kinds of memory that pools give, and which pool serves each.

use std::sync::LazyLock;

use parking_lot::Mutex;

use super::{CHUNK_BYTES, Pool};
use crate::device;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::memory::location::Location;
use crate::objects::Handle;

/// The `CUmemAllocationType`s.
const PINNED: u32 = 1;
const MANAGED: u32 = 2;

static DEFAULTS: LazyLock<[Handle<Pool>; 3]> =
    LazyLock::new(|| [Place::Device, Place::Host, Place::Managed].map(|place| Pool::create(place, None)));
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
    pub(in crate::memory) fn of(location: Location, kind: u32) -> Result<Self> {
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

    pub(super) fn default_pool(self) -> Handle<Pool> {
        DEFAULTS[self as usize]
    }

    pub(super) fn current_pool(self) -> Handle<Pool> {
        Some(CURRENT.lock()[self as usize]).filter(|pool| pool.get().is_ok()).unwrap_or(self.default_pool())
    }

    fn set_current_pool(self, pool: Handle<Pool>) -> Result<()> {
        require(pool.argument()?.place == self).map(|()| CURRENT.lock()[self as usize] = pool)
    }
}

/// `CUmemPoolProps`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct PoolProperties {
    kind: u32,
    handle_types: u32,
    location: Location,
    security: u64,
    /// 0 for no limit.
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

    /// The most bytes that a pool may give out.
    pub(super) fn limit(&self) -> Option<u64> {
        self.most_bytes.checked_next_multiple_of(CHUNK_BYTES).filter(|&limit| limit != 0)
    }

    pub(super) fn place(&self) -> Result<Place> {
        Place::of(self.location, self.kind)
            .map_err(|error| error.refined(Error::INVALID_DEVICE, Error::INVALID_VALUE))
    }
}

pub(super) fn export(table: &mut Table) {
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
}
