//! The primary context, which the runtime shares with users of the driver.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use super::{Context, current, faults, settings};
use crate::device;
use crate::error::{Error, Result};
use crate::exports::Table;
use crate::ffi::Out;
use crate::objects::Handle;

static PRIMARY: LazyLock<Arc<Context>> = LazyLock::new(|| Context::create(0, false));
static USERS: Mutex<Users> = Mutex::new(Users { retained: 0, runtime: false });

struct Users {
    retained: u32,
    runtime: bool,
}

pub(super) fn export(table: &mut Table) {
    table.add("cuDevicePrimaryCtxRetain", retain);
    table.add("cuDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease_v2", release);
    table.add("cuDevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2", reset);
    table.add("cudaDeviceReset cudaThreadExit@12", || reset(0));
    table.add("cuDevicePrimaryCtxSetFlags cuDevicePrimaryCtxSetFlags_v2", set_flags);
    table.add("cuDevicePrimaryCtxGetState", |device: i32, flags: Out<u32>, active: Out<i32>| {
        device::check(device)?;
        flags.set(PRIMARY.settings.lock().flags)?;
        active.set(PRIMARY.active.load(Relaxed).into())
    });

    table.add("cudaSetDevice", |device: i32| device::check(device).and_then(|()| make_current().map(drop)));
    table.add("cudaInitDevice", |device: i32, device_flags: u32, flags_are_valid: u32| {
        if flags_are_valid == 0 { device::check(device) } else { set_flags(device, device_flags) }?;
        activate().map(drop)
    });
    table.add("cudaSetDeviceFlags", |flags: u32| set_flags(0, flags));
    table.add("cudaGetDeviceFlags", |to: Out<u32>| {
        device::ready()?;
        to.set(
            current::handle().get().unwrap_or_else(|_| PRIMARY.clone()).settings.lock().flags
                | settings::MAP_HOST,
        )
    });
}

pub(super) fn is(context: &Context) -> bool {
    context.handle == PRIMARY.handle
}

/// From now on the runtime keeps it alive.
pub(super) fn activate() -> Result<Arc<Context>> {
    let mut users = USERS.lock();
    if !PRIMARY.active.load(Relaxed) {
        faults::check().map_err(|_| {
            Error::DEVICES_UNAVAILABLE
                .because("after a kernel's fault, a reset doesn't bring the device back")
        })?;
    }
    users.runtime = true;
    PRIMARY.active.store(true, Relaxed);
    Ok(PRIMARY.clone())
}

pub(super) fn make_current() -> Result<Arc<Context>> {
    activate().inspect(|context| current::set(context.handle))
}

fn retain(to: Out<Handle<Context>>, device: i32) -> Result<()> {
    device::check(device)?;
    if !PRIMARY.active.load(Relaxed) {
        faults::check()?;
    }
    to.set(PRIMARY.handle)?;
    let mut users = USERS.lock();
    users.retained += 1;
    PRIMARY.active.store(true, Relaxed);
    Ok(())
}

fn release(device: i32) -> Result<()> {
    device::check(device)?;
    let mut users = USERS.lock();
    users.retained = users.retained.checked_sub(1).ok_or(Error::INVALID_CONTEXT)?;
    if users.retained == 0 && !users.runtime {
        PRIMARY.reset();
    }
    Ok(())
}

fn reset(device: i32) -> Result<()> {
    device::check(device)?;
    let mut users = USERS.lock();
    users.runtime = false;
    PRIMARY.reset();
    Ok(())
}

fn set_flags(device: i32, flags: u32) -> Result<()> {
    device::check(device)?;
    settings::check_flags(flags)?;
    PRIMARY.settings.lock().flags = flags;
    Ok(())
}
