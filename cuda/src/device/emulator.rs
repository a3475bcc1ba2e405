//! The emulated device, which every context shares. A running kernel holds it, so changes that needn't wait for that
//! are kept until it is next taken.

use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use ptxemu_emulator::{Device, Grids, Options};

use crate::tool::tool;

type Change = Box<dyn FnOnce(&mut Device) + Send>;

/// While one host thread waits for a kernel that spins, another may still be about to release it.
const PATIENCE: Duration = Duration::from_secs(5);

static OPTIONS: LazyLock<Options> = LazyLock::new(|| {
    let mut options = tool().options();
    (options.unified_memory, options.patience) = (true, PATIENCE);
    options.progress.set_host_busy(true);
    options
});
static DEVICE: LazyLock<(Grids, Mutex<Device>)> = LazyLock::new(|| {
    let device = Device::new(OPTIONS.clone());
    (device.grids().clone(), Mutex::new(device))
});
static CHANGES: Mutex<Vec<Change>> = Mutex::new(Vec::new());

pub(crate) fn options() -> &'static Options {
    &OPTIONS
}

pub(crate) fn grids() -> &'static Grids {
    &DEVICE.0
}

/// Waits for any running kernel.
pub(crate) fn with<R>(act: impl FnOnce(&mut Device) -> R) -> R {
    let _floats = DefaultFloats::enter();
    act(&mut caught_up(DEVICE.1.lock()))
}

/// Makes a change before the next kernel starts, without waiting for a running one.
pub(crate) fn soon(change: impl FnOnce(&mut Device) + Send + 'static) {
    match DEVICE.1.try_lock() {
        Some(device) => change(&mut caught_up(device)),
        None => CHANGES.lock().push(Box::new(change)),
    }
}

fn caught_up(mut device: MutexGuard<'_, Device>) -> MutexGuard<'_, Device> {
    let changes = std::mem::take(&mut *CHANGES.lock());
    changes.into_iter().for_each(|change| change(&mut device));
    device
}

/// A program may have changed its thread's rounding, or flush subnormals as `-ffast-math` does. The emulator and the
/// threads that it starts must not inherit that.
struct DefaultFloats([u64; 8]);

unsafe extern "C" {
    fn fegetenv(environment: *mut [u64; 8]) -> i32;
    fn fesetenv(environment: *const [u64; 8]) -> i32;
}

impl DefaultFloats {
    fn enter() -> Self {
        const FE_DFL_ENV: *const [u64; 8] = std::ptr::without_provenance(usize::MAX);
        let mut saved = [0; 8];
        // SAFETY: no `fenv_t` is over 64 bytes, and the default environment is the one that Rust assumes.
        unsafe { (fegetenv(&mut saved), fesetenv(FE_DFL_ENV)) };
        Self(saved)
    }
}

impl Drop for DefaultFloats {
    fn drop(&mut self) {
        // SAFETY: it is what `fegetenv` saved on this thread.
        unsafe { fesetenv(&self.0) };
    }
}
