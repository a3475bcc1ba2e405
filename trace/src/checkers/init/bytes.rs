//! The undefined bits of a stretch of memory.

use rustc_hash::FxHashMap;

use super::registers::{Origin, Taint};

/// Bytes beyond those that it holds have never been written.
#[derive(Debug, Default)]
pub(super) struct Bytes {
    undefined: Vec<u8>,
    /// How many of those have a bit set.
    count: usize,
    /// For bytes that were given an undefined value. The others are undefined for want of any write.
    origins: FxHashMap<usize, Origin>,
}

impl Bytes {
    /// Makes it hold a copy of these.
    pub(super) fn reset(&mut self, to: &Self) {
        self.undefined.clone_from(&to.undefined);
        self.count = to.count;
        self.origins.clear();
    }

    /// Whether all that it holds is defined.
    #[inline]
    pub(super) fn is_complete(&self) -> bool {
        self.count == 0
    }

    #[inline]
    pub(super) fn is_defined(&self, offset: usize, size: usize) -> bool {
        match self.undefined.get(offset..offset + size) {
            Some(&[a, b, c, d]) => [a, b, c, d] == [0; 4],
            Some(bytes) => bytes.iter().fold(0, |all, byte| all | byte) == 0,
            None => false,
        }
    }

    /// The undefined bits of up to eight bytes, and their origin if they were stored so.
    pub(super) fn read(&self, offset: usize, size: usize) -> (u64, Option<Origin>) {
        let byte = |nth: usize| self.undefined.get(offset + nth).map_or(0xff, |&byte| u64::from(byte));
        let bits = (0..size).fold(0, |bits, nth| bits | byte(nth) << (8 * nth));
        let first = offset + bits.trailing_zeros() as usize / 8;
        (bits, if bits == 0 { None } else { self.origins.get(&first).copied() })
    }

    /// Up to eight bytes.
    pub(super) fn write(&mut self, offset: usize, size: usize, taint: Taint) {
        self.set_bits(offset, size, taint.bits);
        for nth in (0..size).filter(|nth| (taint.bits >> (8 * nth)) as u8 != 0) {
            self.origins.insert(offset + nth, taint.origin);
        }
    }

    /// As [`write`](Self::write), leaving the origins as they are.
    pub(super) fn set_bits(&mut self, offset: usize, size: usize, bits: u64) {
        self.define(offset, size);
        for (byte, bits) in self.undefined[offset..][..size].iter_mut().zip(bits.to_le_bytes()) {
            *byte = bits;
            self.count += usize::from(bits != 0);
        }
    }

    #[inline]
    pub(super) fn define(&mut self, offset: usize, size: usize) {
        if offset + size > self.undefined.len() {
            self.count += offset + size - self.undefined.len();
            self.undefined.resize(offset + size, 0xff);
        }
        let bytes = &mut self.undefined[offset..][..size];
        if let Ok(word @ [0xff, 0xff, 0xff, 0xff]) = <&mut [u8; 4]>::try_from(&mut *bytes) {
            (*word, self.count) = ([0; 4], self.count - 4);
        } else {
            bytes.iter_mut().for_each(|byte| self.count -= usize::from(std::mem::take(byte) != 0));
        }
    }

    /// Makes all from that offset on unwritten again.
    pub(super) fn truncate(&mut self, offset: usize) {
        if offset < self.undefined.len() {
            self.count -= self.undefined.drain(offset..).filter(|&byte| byte != 0).count();
            self.origins.retain(|&byte, _| byte < offset);
        }
    }
}
