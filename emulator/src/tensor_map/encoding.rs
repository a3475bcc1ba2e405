//! Where each field lies in a map's bytes.
//!
//! The places are our own, but each field keeps as many bits as the GPU's, and sizes are stored less one as there.
//! So `tensormap.replace` cuts a value as the GPU does, and a map that starts as zeros has sizes of one.

use super::TensorMap;

/// A field, or the first of a list of them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    at: usize,
    /// The bits that it keeps, of a value less `least`.
    mask: u64,
    least: u64,
}

impl Field {
    pub(crate) const ADDRESS: Self = Self::new(0, !0, 0);
    pub(crate) const LAST_DIMENSION: Self = Self::new(8, 7, 0);
    pub(crate) const ELEMENT: Self = Self::new(9, 0xf, 0);
    // Byte 10 stays free: CUTLASS and Triton clear a bit of it, to get round a fault in some drivers.
    pub(crate) const INTERLEAVE: Self = Self::new(11, 3, 0);
    pub(crate) const SWIZZLE: Self = Self::new(12, 3, 0);
    pub(crate) const NAN_FILL: Self = Self::new(13, 1, 0);
    pub(super) const IM2COL: Self = Self::new(14, 1, 0);
    pub(crate) const DIM: Self = Self::new(16, 0xffff_ffff, 1);
    pub(crate) const BOX: Self = Self::new(36, 0xff, 1);
    pub(crate) const STEP: Self = Self::new(41, 7, 1);
    pub(super) const PIXELS: Self = Self::new(46, 0x3ff, 1);
    pub(crate) const STRIDE: Self = Self::new(48, 0xff_ffff_fff0, 0);
    pub(super) const LOWER: Self = Self::new(74, 0xffff, 0);
    pub(super) const UPPER: Self = Self::new(80, 0xffff, 0);
    /// The bytes from here on are zeros.
    const END: usize = 86;

    const fn new(at: usize, mask: u64, least: u64) -> Self {
        Self { at, mask, least }
    }

    fn bytes(self) -> usize {
        self.mask.ilog2() as usize / 8 + 1
    }

    pub(crate) fn nth(self, nth: usize) -> Self {
        Self { at: self.at + nth * self.bytes(), ..self }
    }

    /// Gives `write` the offset and the bytes that make the field hold a value.
    pub(crate) fn encode(self, value: u64, write: impl FnOnce(usize, &[u8])) {
        write(self.at, &(value.wrapping_sub(self.least) & self.mask).to_le_bytes()[..self.bytes()]);
    }
}

impl TensorMap {
    /// Bytes from guest memory, which may be anything.
    pub(crate) fn unchecked(bytes: [u8; Self::BYTES]) -> Self {
        Self(bytes)
    }

    pub(super) fn get(&self, field: Field) -> u64 {
        let mut bytes = [0; 8];
        bytes.copy_from_slice(&self.0[field.at..][..8]);
        (u64::from_le_bytes(bytes) & field.mask) + field.least
    }

    pub(super) fn set(&mut self, field: Field, value: u64) {
        field.encode(value, |at, bytes| self.0[at..][..bytes.len()].copy_from_slice(bytes));
    }

    pub(super) fn has_stray_bytes(&self) -> bool {
        self.0[Field::END..].iter().any(|&byte| byte != 0)
    }
}
