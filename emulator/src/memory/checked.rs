//! One thread's guest bytes, once they have been checked.

use std::marker::PhantomData;

use portable_atomic::{AtomicU16, AtomicU32, AtomicU64, AtomicU128, Ordering};
use ptxemu_trace::Space;

/// A number that any bytes are a value of.
///
/// # Safety
/// It has no padding and no invalid values.
pub(crate) unsafe trait Plain: Copy + PartialEq + 'static {}

/// A number that the host can update in one step.
pub(crate) trait Atomic: Plain {
    /// # Safety
    /// `at` is valid and aligned to the type's size.
    unsafe fn update(at: *mut Self, change: impl FnMut(Self) -> Self) -> (Self, Self);
}

macro_rules! plain {
    ($($number:ty),*) => {$(
        // SAFETY: it is a primitive number.
        unsafe impl Plain for $number {}
    )*};
}

plain!(u8, i8, u16, i16, u32, i32, u64, u128);

// SAFETY: an array has no padding between its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

macro_rules! atomic {
    ($($number:ty: $atomic:ty),*) => {$(
        impl Atomic for $number {
            #[inline(always)]
            unsafe fn update(at: *mut Self, mut change: impl FnMut(Self) -> Self) -> (Self, Self) {
                // SAFETY: the caller vouches for `at`.
                let cell = unsafe { <$atomic>::from_ptr(at) };
                let mut old = cell.load(Ordering::Relaxed);
                loop {
                    let new = change(old);
                    match cell.compare_exchange_weak(old, new, Ordering::AcqRel, Ordering::Relaxed) {
                        Ok(_) => return (old, new),
                        Err(seen) => old = seen,
                    }
                }
            }
        }
    )*};
}

atomic!(u16: AtomicU16, u32: AtomicU32, u64: AtomicU64, u128: AtomicU128);

/// Guest bytes that passed their bounds check. Offsets count from the first, and one outside them panics.
#[derive(Clone, Copy)]
pub(crate) struct Checked<'a> {
    host: *mut u8,
    len: usize,
    space: Space,
    /// Whether no other worker can reach them.
    private: bool,
    memory: PhantomData<&'a [u8]>,
}

impl Checked<'_> {
    /// # Safety
    /// The `len` bytes at `host` are guest memory for as long as the result lives.
    #[inline(always)]
    pub(super) unsafe fn new(host: *mut u8, len: usize, space: Space, private: bool) -> Self {
        Self { host, len, space, private, memory: PhantomData }
    }

    pub(super) fn host(&self) -> *mut u8 {
        self.host
    }

    /// The space that they turned out to be in.
    #[inline(always)]
    pub(crate) fn space(&self) -> Space {
        self.space
    }

    #[inline(always)]
    fn at(&self, offset: usize, size: usize) -> *mut u8 {
        assert!(offset <= self.len && size <= self.len - offset);
        self.host.wrapping_add(offset)
    }

    #[inline(always)]
    pub(crate) fn read<T: Plain>(&self, offset: usize) -> T {
        // SAFETY: `at` checks the bounds.
        unsafe { self.at(offset, size_of::<T>()).cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    pub(crate) fn write<T: Plain>(&self, offset: usize, value: T) {
        // SAFETY: `at` checks the bounds.
        unsafe { self.at(offset, size_of::<T>()).cast::<T>().write_unaligned(value) }
    }

    #[inline(always)]
    pub(crate) fn read_bytes(&self, offset: usize, bytes: &mut [u8]) {
        // SAFETY: `at` checks the bounds, and no reference points into guest memory during a launch.
        unsafe { self.at(offset, bytes.len()).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) }
    }

    #[inline(always)]
    pub(crate) fn write_bytes(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: as in `read_bytes`.
        unsafe { self.at(offset, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    /// Replaces a value in one step, as other workers see it. Gives the old value and the new.
    #[inline(always)]
    pub(crate) fn update<T: Atomic>(&self, offset: usize, mut change: impl FnMut(T) -> T) -> (T, T) {
        if self.private {
            let old = self.read(offset);
            let new = change(old);
            self.write(offset, new);
            return (old, new);
        }
        let at = self.at(offset, size_of::<T>());
        assert!(at.addr().is_multiple_of(size_of::<T>()));
        // SAFETY: its bounds and alignment were just checked.
        unsafe { T::update(at.cast(), change) }
    }
}
