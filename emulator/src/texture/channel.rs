//! What a texel's bits mean.

use super::srgb;
use crate::numeric::{Direction, Format};

/// The bits of each channel, or each component of a result. Those that a format lacks are zero.
pub(crate) type Texel = [u32; 4];

/// The type of each of a texel's channels, and how it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// An 8-bit unsigned integer.
    U8,
    /// An 8-bit signed integer.
    S8,
    /// A 16-bit unsigned integer.
    U16,
    /// A 16-bit signed integer.
    S16,
    /// A 32-bit unsigned integer.
    U32,
    /// A 32-bit signed integer.
    S32,
    /// A half, read as a float.
    F16,
    /// A float.
    F32,
    /// As `U8`, read as a float from 0 to 1.
    Unorm8,
    /// As `S8`, read as a float from -1 to 1.
    Snorm8,
    /// As `U16`, read as a float from 0 to 1.
    Unorm16,
    /// As `S16`, read as a float from -1 to 1.
    Snorm16,
    /// An sRGB code, read as a linear float. The last of two or four channels is `Unorm8`.
    Srgb8,
}

impl Channel {
    /// The size of one.
    pub fn bytes(self) -> u32 {
        match self {
            Self::U8 | Self::S8 | Self::Unorm8 | Self::Snorm8 | Self::Srgb8 => 1,
            Self::U16 | Self::S16 | Self::F16 | Self::Unorm16 | Self::Snorm16 => 2,
            Self::U32 | Self::S32 | Self::F32 => 4,
        }
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32 | Self::Snorm8 | Self::Snorm16)
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self, Self::U8 | Self::S8 | Self::U16 | Self::S16 | Self::U32 | Self::S32)
    }

    /// The type of one channel out of `count`.
    pub(super) fn nth(self, nth: usize, count: usize) -> Self {
        if self == Self::Srgb8 && nth > 0 && nth == count - 1 { Self::Unorm8 } else { self }
    }

    /// The bits that hold an integer's magnitude.
    fn magnitude_bits(self) -> u32 {
        8 * self.bytes() - u32::from(self.is_signed())
    }

    fn greatest(self) -> i64 {
        (1 << self.magnitude_bits()) - 1
    }

    /// The low bits, as an integer of this width and sign.
    pub(super) fn integer(self, bits: u32) -> i64 {
        let spare = 32 - 8 * self.bytes();
        if self.is_signed() {
            ((bits << spare) as i32 >> spare).into()
        } else {
            (bits << spare >> spare).into()
        }
    }

    /// What a fetch of a single texel gives.
    pub(super) fn read(self, bits: u32) -> u32 {
        match self {
            Self::F32 => bits,
            Self::F16 => Format::F16.widen(bits).to_bits(),
            Self::Srgb8 => (srgb::linear(bits) as f32 / (1 << -srgb::UNIT_EXPONENT) as f32).to_bits(),
            _ if self.is_integer() => self.integer(bits) as u32,
            _ => self.normalize(self.integer(bits)),
        }
    }

    pub(super) fn normalize(self, integer: i64) -> u32 {
        (integer as f32 / self.greatest() as f32).max(-1.0).to_bits()
    }

    /// What a formatted store makes of a value: an integer saturates, and a float is cut towards zero.
    pub(crate) fn write(self, value: u32) -> u32 {
        let (float, greatest) = (f32::from_bits(value), self.greatest());
        match self {
            Self::F32 => value,
            Self::F16 if float.is_nan() => value >> 16 & 0x8000 | 0x7c00 | (value >> 13 & 0x3ff).max(1),
            Self::F16 => Format::F16.round(float, Direction::Zero, false),
            Self::Srgb8 => srgb::encode(float),
            Self::U8 | Self::U16 | Self::U32 => value.min(greatest as u32),
            Self::S8 | Self::S16 | Self::S32 => i64::from(value as i32).clamp(!greatest, greatest) as u32,
            _ => {
                // It keeps four more bits than the result has, and a tie goes towards zero.
                let (bits, least) = (self.magnitude_bits() + 4, if self.is_signed() { -1.0 } else { 0.0 });
                let fixed = (float.clamp(least, 1.0) * (1 << bits) as f32) as i64;
                (fixed.signum() * ((fixed.abs() * greatest + (1 << (bits - 1)) - 1) >> bits)) as u32
            }
        }
    }

    /// The bits that stand for a border's value. Unlike a store, it keeps an integer's low bits.
    pub(super) fn border(self, value: u32) -> u32 {
        if self.is_integer() { value } else { self.write(value) }
    }
}
