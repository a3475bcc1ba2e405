//! The host bytes behind guest memory.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;

use memmap2::MmapMut;

/// Zeroed host bytes that stand for guest memory, aligned for any access.
#[derive(Debug)]
pub(crate) struct Storage {
    start: NonNull<u8>,
    source: Source,
    len: usize,
}

#[derive(Debug)]
enum Source {
    Allocator(NonNull<u8>, Layout),
    /// Held to be unmapped when it is dropped.
    System {
        _pages: MmapMut,
    },
    Borrowed,
}

// SAFETY: it owns its bytes, or was promised them; see the module's note for workers that share them.
unsafe impl Send for Storage {}
// SAFETY: as above.
unsafe impl Sync for Storage {}

impl Storage {
    pub(super) const ALIGN: usize = 64;

    /// `None` if the host has no room.
    pub(crate) fn try_new(len: u64) -> Option<Self> {
        Self::try_aligned(len, 1)
    }

    /// As [`try_new`](Self::try_new), on a multiple of a power of two.
    pub(super) fn try_aligned(len: u64, align: usize) -> Option<Self> {
        let (len, align) = (usize::try_from(len).ok()?, align.max(Self::ALIGN));
        // Aligning by hand lets the allocator hand out untouched pages, where it would otherwise clear them.
        let layout = Layout::array::<u8>(len.checked_add(align)?).ok()?;
        // SAFETY: the layout is never empty.
        let allocation = NonNull::new(unsafe { alloc_zeroed(layout) })?;
        let start = allocation.map_addr(|first| first.saturating_add(first.get().wrapping_neg() % align));
        Some(Self { start, source: Source::Allocator(allocation, layout), len })
    }

    /// # Safety
    /// The bytes must be valid for reads and writes while it lives, and unchanged while a slice of them is in use.
    pub(super) unsafe fn borrowed(bytes: NonNull<[u8]>) -> Self {
        Self { start: bytes.cast(), source: Source::Borrowed, len: bytes.len() }
    }

    pub(super) fn is_borrowed(&self) -> bool {
        matches!(self.source, Source::Borrowed)
    }

    /// Whether the host has it at that address.
    pub(super) fn is_at(&self, address: u64) -> bool {
        self.start.addr().get() as u64 == address
    }

    /// For sizes that the device's limits keep small.
    pub(crate) fn new(len: usize) -> Self {
        Self::try_new(len as u64).unwrap_or_else(|| std::alloc::handle_alloc_error(Layout::new::<u8>()))
    }

    /// As [`new`](Self::new), for bytes that may soon be outgrown. Large ones go back to the system then, where an
    /// allocator would hold them for the thread that had them.
    pub(super) fn returnable(len: usize) -> Self {
        const LARGE: usize = 1 << 20;
        match (len >= LARGE).then(|| MmapMut::map_anon(len)) {
            Some(Ok(mut pages)) => Self {
                start: NonNull::from(&mut pages[..]).cast(),
                source: Source::System { _pages: pages },
                len,
            },
            _ => Self::new(len),
        }
    }

    #[inline(always)]
    pub(super) fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The bytes. No launch may be writing them: callers hold the device or the cluster that owns them.
    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: they are allocated and initialised.
        unsafe { std::slice::from_raw_parts(self.start(), self.len) }
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: they are allocated and initialised, and `self` is borrowed uniquely.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.len) }
    }

    /// Bytes `from..from + len` as the guest sees them at `start`.
    ///
    /// # Panics
    /// If they aren't all here.
    pub(super) fn region(&self, from: usize, len: usize, start: u64, writable: bool) -> Region {
        assert!(from + len <= self.len);
        Region { start, len: len as u64, host: self.start().wrapping_add(from), writable }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Source::Allocator(allocation, layout) = self.source {
            // SAFETY: `try_aligned` allocated it with this layout.
            unsafe { dealloc(allocation.as_ptr(), layout) }
        }
    }
}

/// A run of guest addresses, and the host bytes behind it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Region {
    pub start: u64,
    pub len: u64,
    pub host: *mut u8,
    pub writable: bool,
}

impl Region {
    pub(super) const EMPTY: Self = Self { start: 0, len: 0, host: std::ptr::null_mut(), writable: false };

    #[inline(always)]
    pub(super) fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.len
    }

    /// Whether all of `size` bytes at `address` are inside.
    #[inline(always)]
    pub(super) fn holds(&self, address: u64, size: u64) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset < self.len && size <= self.len - offset
    }

    /// Where an address is on the host. It may be used only if the region holds it.
    #[inline(always)]
    pub(super) fn host_of(&self, address: u64) -> *mut u8 {
        self.host.wrapping_add(address.wrapping_sub(self.start) as usize)
    }

    /// The same bytes, seen through a window of the generic space.
    #[inline(always)]
    pub(super) fn through(self, window: u64) -> Self {
        Self { start: self.start + window, ..self }
    }
}
