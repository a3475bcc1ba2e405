//! Moves values to and from checked places, and between their own type and a register's words.

use super::Plain;
use crate::lanes::Lane;

/// # Safety
/// A whole `T` of guest memory is there.
#[inline(always)]
pub(super) unsafe fn read<T: Plain>(place: *mut u8) -> T {
    // SAFETY: the caller vouches for the place.
    unsafe { place.cast::<T>().read_unaligned() }
}

/// # Safety
/// A whole `T` of guest memory is there.
#[inline(always)]
pub(super) unsafe fn write<T: Plain>(place: *mut u8, value: T) {
    // SAFETY: the caller vouches for the place.
    unsafe { place.cast::<T>().write_unaligned(value) }
}

#[inline(always)]
pub(super) fn words<T: Lane, const N: usize>(values: [T; N]) -> [T::Word; N] {
    let mut words = [T::Word::default(); N];
    for lane in 0..N {
        words[lane] = values[lane].into_word();
    }
    words
}

#[inline(always)]
pub(super) fn values<T: Lane, const N: usize>(words: [T::Word; N]) -> [T; N] {
    let mut values = [T::from_word(words[0]); N];
    for lane in 0..N {
        values[lane] = T::from_word(words[lane]);
    }
    values
}
