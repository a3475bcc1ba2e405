//! What only our CUDA driver needs: memory that the host owns or reaches while kernels run, and limits that change.
//! None of it is part of the stable interface.

use std::ptr::NonNull;

use super::Device;
use crate::Error;
use crate::memory::Heap;

impl Device {
    /// Lets kernels reach the host's `bytes` as a buffer at `address`, until that is [freed](Self::free). The address
    /// lies in [`MAPPED`](ptxemu_trace::address::MAPPED), or is the bytes' own.
    ///
    /// # Errors
    /// If those addresses are taken, or differ from the host's in the lowest six bits.
    ///
    /// # Safety
    /// The bytes must stay valid for reads and writes while they are mapped. Nothing may write them while a slice from
    /// [`bytes`](Self::bytes) or [`bytes_mut`](Self::bytes_mut) is in use.
    #[doc(hidden)]
    pub unsafe fn map(&mut self, name: &str, address: u64, bytes: NonNull<[u8]>) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.global.map(name, address, bytes) }
    }

    /// Where the host keeps part of a buffer or a variable. The bytes stay there until they are freed.
    ///
    /// # Errors
    /// If they aren't all in one buffer or variable.
    #[doc(hidden)]
    pub fn host_bytes(&self, address: u64, size: u64) -> Result<NonNull<[u8]>, Error> {
        self.global.host_bytes(address, size)
    }

    /// Says whether the host has given these bytes contents, if it didn't go through [`bytes_mut`](Self::bytes_mut).
    #[doc(hidden)]
    pub fn set_written(&mut self, bytes: std::ops::Range<u64>, written: bool) {
        if written { self.unwritten.remove(bytes) } else { self.unwritten.insert(bytes) }
    }

    /// Whether a kernel has called `malloc` since the heap was made or reset.
    #[doc(hidden)]
    pub fn has_used_heap(&self) -> bool {
        self.heap.is_used()
    }

    /// Empties the heap of device `malloc`, and gives it a new size.
    #[doc(hidden)]
    pub fn reset_heap(&mut self, bytes: u64) {
        (self.heap, self.options.heap_bytes) = (Heap::new(bytes), bytes);
    }

    /// Changes [`Options::launch_depth`](crate::Options::launch_depth).
    #[doc(hidden)]
    pub fn set_launch_depth(&mut self, depth: u32) {
        self.options.launch_depth = depth;
    }
}
