//! A pool's counts of bytes, and its other attributes.

use crate::error::{Error, Result};
use crate::ffi::{In, Out};

/// A GPU's pool grows in steps of this size.
pub(crate) const CHUNK_BYTES: u64 = 32 << 20;

/// The `CUmemPool_attribute`s.
const FIRST_REUSE: u32 = 1;
const LAST_REUSE: u32 = 3;
const RELEASE_THRESHOLD: u32 = 4;
const RESERVED: u32 = 5;
const RESERVED_PEAK: u32 = 6;
const USED: u32 = 7;
const USED_PEAK: u32 = 8;

#[derive(Default)]
pub(super) struct Books {
    /// The three ways of reusing memory, in the order of their attributes.
    forbidden: [bool; 3],
    release_threshold: u64,
    used: u64,
    used_peak: u64,
    reserved: u64,
    reserved_peak: u64,
}

impl Books {
    pub(super) fn used(&self) -> u64 {
        self.used
    }

    pub(super) fn take(&mut self, bytes: u64) {
        self.used += bytes;
        self.used_peak = self.used_peak.max(self.used);
        self.reserved = self.reserved.max(self.used.next_multiple_of(CHUNK_BYTES));
        self.reserved_peak = self.reserved_peak.max(self.reserved);
    }

    pub(super) fn give_back(&mut self, bytes: u64) {
        self.used -= bytes;
        self.trim_to(self.release_threshold);
    }

    pub(super) fn trim_to(&mut self, bytes: u64) {
        self.reserved = bytes.max(self.used).min(self.reserved).next_multiple_of(CHUNK_BYTES);
    }

    pub(super) fn get_attribute(&self, which: u32, to: Out<u64>) -> Result<()> {
        match which {
            FIRST_REUSE..=LAST_REUSE => {
                to.cast().set(i32::from(!self.forbidden[(which - FIRST_REUSE) as usize]))
            }
            RELEASE_THRESHOLD => to.set(self.release_threshold),
            RESERVED => to.set(self.reserved),
            RESERVED_PEAK => to.set(self.reserved_peak),
            USED => to.set(self.used),
            USED_PEAK => to.set(self.used_peak),
            _ => Err(Error::INVALID_VALUE),
        }
    }

    pub(super) fn set_attribute(&mut self, which: u32, value: In<u64>) -> Result<()> {
        match which {
            FIRST_REUSE..=LAST_REUSE => {
                self.forbidden[(which - FIRST_REUSE) as usize] = value.cast::<i32>().get()? == 0
            }
            RELEASE_THRESHOLD => self.release_threshold = value.get()?,
            RESERVED_PEAK if value.get()? == 0 => self.reserved_peak = self.reserved,
            USED_PEAK if value.get()? == 0 => self.used_peak = self.used,
            _ => return Err(Error::INVALID_VALUE),
        }
        Ok(())
    }
}
