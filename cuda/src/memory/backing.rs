//! The host bytes behind a buffer.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::device::MEMORY_BYTES;
use crate::error::{Error, Result};

pub(super) const ALIGN: usize = 512;
/// From this size, pages cost nothing until they are touched.
const LEAST_PAGED_BYTES: usize = 128 << 10;

static DEVICE_BYTES: AtomicU64 = AtomicU64::new(0);

pub(super) enum Backing {
    Owned {
        bytes: NonNull<[u8]>,
        _claim: Option<Claim>,
    },
    /// The program's or the device's.
    Borrowed(NonNull<[u8]>),
}

// SAFETY: they are plain bytes, and are only reached through raw pointers.
unsafe impl Send for Backing {}
// SAFETY: as above.
unsafe impl Sync for Backing {}

impl Backing {
    /// Zeroed bytes, which count against the device's memory if they are its own.
    pub(super) fn new(size: u64, on_device: bool) -> Result<Self> {
        let claim = on_device.then(|| Claim::new(size)).transpose()?;
        let size = usize::try_from(size).ok().filter(|_| size <= MEMORY_BYTES).ok_or(Error::OUT_OF_MEMORY)?;
        let start = match small_layout(size) {
            // SAFETY: the layout isn't empty.
            Some(layout) => NonNull::new(unsafe { alloc_zeroed(layout) }).ok_or(Error::OUT_OF_MEMORY)?,
            None => map_pages(0, padded(size), libc::PROT_READ | libc::PROT_WRITE)?,
        };
        Ok(Self::Owned { bytes: NonNull::slice_from_raw_parts(start, size), _claim: claim })
    }

    pub(super) fn bytes(&self) -> NonNull<[u8]> {
        let (Self::Owned { bytes, .. } | Self::Borrowed(bytes)) = *self;
        bytes
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        let Self::Owned { bytes, .. } = *self else { return };
        // SAFETY: `new` got them in this way and with this size.
        unsafe {
            match small_layout(bytes.len()) {
                Some(layout) => dealloc(bytes.as_ptr().cast(), layout),
                None => _ = libc::munmap(bytes.as_ptr().cast(), padded(bytes.len())),
            }
        }
    }
}

/// A buffer at its host address is followed by bytes of none, so that a kernel's overrun faults.
fn padded(size: usize) -> usize {
    size + ALIGN
}

fn small_layout(size: usize) -> Option<Layout> {
    Layout::from_size_align(padded(size), ALIGN).ok().filter(|_| size < LEAST_PAGED_BYTES)
}

/// New pages, at `hint` if that is free.
pub(super) fn map_pages(hint: u64, size: usize, protection: i32) -> Result<NonNull<u8>> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: without `MAP_FIXED`, nothing that is mapped changes.
    let start = unsafe {
        libc::mmap(std::ptr::without_provenance_mut(hint as usize), size, protection, flags, -1, 0)
    };
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED).ok_or(Error::OUT_OF_MEMORY)
}

/// Whether the process has pages at all of these addresses.
pub(super) fn is_mapped(addresses: Range<u64>) -> bool {
    // SAFETY: neither call touches memory, and with `MS_ASYNC` the second only looks the pages up.
    unsafe {
        let start = addresses.start - addresses.start % libc::sysconf(libc::_SC_PAGESIZE) as u64;
        let first_page = std::ptr::without_provenance_mut(start as usize);
        libc::msync(first_page, (addresses.end - start) as usize, libc::MS_ASYNC) == 0
    }
}

/// A share of the device's memory.
pub(super) struct Claim(u64);

impl Claim {
    pub(super) fn new(size: u64) -> Result<Self> {
        let add = |used: u64| used.checked_add(size).filter(|&sum| sum <= MEMORY_BYTES);
        DEVICE_BYTES.fetch_update(Relaxed, Relaxed, add).map(|_| Self(size)).map_err(|_| Error::OUT_OF_MEMORY)
    }

    pub(super) fn unclaimed() -> u64 {
        MEMORY_BYTES - DEVICE_BYTES.load(Relaxed)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        DEVICE_BYTES.fetch_sub(self.0, Relaxed);
    }
}
