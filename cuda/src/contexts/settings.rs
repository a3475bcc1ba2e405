//! A context's flags, limits and preferences. Only the heap's size and the count of pending launches
//! change what kernels do.

use super::{Context, primary};
use crate::device;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::Out;
use crate::streams::PRIORITIES;

const STACK_BYTES: usize = 0;
const PRINTF_BYTES: usize = 1;
const HEAP_BYTES: usize = 2;
/// Child launches have had no way to synchronise since CUDA 12.
const SYNCHRONISATION_DEPTH: usize = 3;
const PENDING_LAUNCHES: usize = 4;
const FETCH_BYTES: usize = 5;
const SHARED_BYTES: usize = 7;
/// By `CUlimit`.
const DEFAULT_LIMITS: [u64; 8] = [1024, 8_650_752, 8 << 20, 0, 2048, 64, 11_796_480, 232_448];
const MOST_STACK_BYTES: u64 = 512 << 10;
/// The primary context has this flag, whatever it was given.
pub(super) const MAP_HOST: u32 = 8;
const FOUR_BYTE_BANKS: u32 = 1;
const EIGHT_BYTE_BANKS: u32 = 2;

pub(super) struct Settings {
    pub flags: u32,
    limits: [u64; DEFAULT_LIMITS.len()],
    cache: u32,
}

impl Settings {
    pub(super) fn new(flags: u32) -> Self {
        Self { flags, limits: DEFAULT_LIMITS, cache: 0 }
    }

    pub(super) fn reset(&mut self, is_primary: bool) {
        // Contexts share the heap, so one that has had no say in it leaves it alone.
        if is_primary || self.limits[HEAP_BYTES] != DEFAULT_LIMITS[HEAP_BYTES] {
            device::soon(|device| device.reset_heap(DEFAULT_LIMITS[HEAP_BYTES]));
        }
        if self.limits[PENDING_LAUNCHES] != DEFAULT_LIMITS[PENDING_LAUNCHES] {
            set_launch_depth(DEFAULT_LIMITS[PENDING_LAUNCHES]);
        }
        *self = Self::new(0);
    }
}

/// At most one way of waiting, and no unknown bit.
pub(super) fn check_flags(flags: u32) -> Result<()> {
    const KNOWN: u32 = 0xff;
    const WAYS_OF_WAITING: u32 = 7;
    require(flags <= KNOWN && (flags & WAYS_OF_WAITING).count_ones() <= 1)
}

/// It must be a `CUfunc_cache`.
pub(crate) fn check_cache_preference(preference: u32) -> Result<()> {
    const PREFER_EQUAL: u32 = 3;
    require(preference <= PREFER_EQUAL)
}

/// It must be a `CUsharedconfig`.
pub(crate) fn check_bank_size(size: u32) -> Result<()> {
    require(size <= EIGHT_BYTE_BANKS)
}

pub(super) fn export(table: &mut Table) {
    table.add("cuCtxGetFlags", |to: Out<u32>| {
        let context = Context::current()?;
        to.set(context.settings.lock().flags | if primary::is(&context) { MAP_HOST } else { 0 })
    });
    table.add("cuCtxSetFlags", |flags: u32| {
        check_flags(flags)?;
        Context::current()?.settings.lock().flags = flags;
        Ok(())
    });
    table.add("cuCtxGetLimit cudaDeviceGetLimit cudaThreadGetLimit@12", |to: Out<u64>, which: u32| {
        to.set(Context::current()?.settings.lock().limits[limit(which)?])
    });
    table.add("cuCtxSetLimit cudaDeviceSetLimit cudaThreadSetLimit@12", set_limit);
    table.add("cuCtxGetCacheConfig cudaDeviceGetCacheConfig cudaThreadGetCacheConfig@12", |to: Out<u32>| {
        to.set(Context::current()?.settings.lock().cache)
    });
    table.add("cuCtxSetCacheConfig cudaDeviceSetCacheConfig cudaThreadSetCacheConfig@12", |cache: u32| {
        check_cache_preference(cache)?;
        Context::current()?.settings.lock().cache = cache;
        Ok(())
    });
    // Hopper's banks have one size, whatever is asked for.
    table.add("cuCtxGetSharedMemConfig cudaDeviceGetSharedMemConfig", |to: Out<u32>| {
        Context::current().and_then(|_| to.set(FOUR_BYTE_BANKS))
    });
    table.add("cuCtxSetSharedMemConfig cudaDeviceSetSharedMemConfig", |banks: u32| {
        Context::current().and_then(|_| check_bank_size(banks))
    });
    table.add("cuCtxResetPersistingL2Cache cudaCtxResetPersistingL2Cache", || Context::current().map(drop));
    table.add(
        "cuCtxGetStreamPriorityRange cudaDeviceGetStreamPriorityRange",
        |least: Out<i32>, greatest: Out<i32>| {
            Context::current()?;
            least.set_if_given(*PRIORITIES.end());
            greatest.set_if_given(*PRIORITIES.start());
            Ok(())
        },
    );
}

fn limit(which: u32) -> Result<usize> {
    match which as usize {
        SYNCHRONISATION_DEPTH => Err(Error::UNSUPPORTED_LIMIT),
        which => require(which < DEFAULT_LIMITS.len()).map(|()| which),
    }
}

fn set_launch_depth(depth: u64) {
    device::soon(move |device| device.set_launch_depth(depth.try_into().unwrap_or(u32::MAX)));
}

fn set_limit(which: u32, value: u64) -> Result<()> {
    let (context, which) = (Context::current_outside_capture()?, limit(which)?);
    context.synchronise()?;
    let rounded = |least: u64, unit| {
        value
            .max(least)
            .checked_next_multiple_of(unit)
            .filter(|&size| size <= device::MEMORY_BYTES)
            .ok_or(Error::OUT_OF_MEMORY)
    };
    let value = match which {
        STACK_BYTES => require(value <= MOST_STACK_BYTES).and(rounded(0, 16))?,
        PRINTF_BYTES => rounded(512 << 10, 256)?,
        HEAP_BYTES => rounded(4 << 20, 64 << 10)?,
        FETCH_BYTES => require(value <= 128).map(|()| value)?,
        _ => require(which != SHARED_BYTES).map(|()| value)?,
    };
    let limits = &mut context.settings.lock().limits;
    if which == HEAP_BYTES && value != limits[which] {
        device::with(|device| require(!device.has_used_heap()).map(|()| device.reset_heap(value)))?;
    } else if which == PENDING_LAUNCHES {
        set_launch_depth(value);
    }
    limits[which] = value;
    Ok(())
}
