//! The three ways in which programs name a texel's format.

use std::ffi::c_int;
use std::ops::RangeInclusive;

use ptxemu_emulator::texture::Channel::{self, *};

use crate::device;
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out};

/// Each channel type, with its `CUarray_format` and its `cudaChannelFormatKind`. The normalized ones have three codes
/// in a row, for 1, 2 and 4 channels.
const CODES: [(Channel, u32, u32); 12] = [
    (U8, 0x01, 1),
    (S8, 0x08, 0),
    (U16, 0x02, 1),
    (S16, 0x09, 0),
    (U32, 0x03, 1),
    (S32, 0x0a, 0),
    (F16, 0x10, 2),
    (F32, 0x20, 2),
    (Unorm8, 0xc0, 5),
    (Unorm16, 0xc3, 8),
    (Snorm8, 0xc6, 11),
    (Snorm16, 0xc9, 14),
];

/// The `CUarray_format`s and `cudaChannelFormatKind`s that are block-compressed, packed or for video.
const EXOTIC_CODES: [RangeInclusive<u32>; 4] = [0x50..=0x50, 0x91..=0x9f, 0xa1..=0xa9, 0xb0..=0xb5];
const EXOTIC_KINDS: [RangeInclusive<u32>; 2] = [4..=4, 17..=31];

/// The driver's `Format` and `NumChannels`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct DriverFormat {
    code: u32,
    channels: u32,
}

/// `cudaChannelFormatDesc`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub(super) struct RuntimeFormat {
    bits: [c_int; 4],
    kind: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Format {
    pub channel: Channel,
    pub channels: u32,
    /// Its `CUarray_format`.
    code: u32,
    /// Its `cudaChannelFormatKind`.
    kind: u32,
}

impl Format {
    /// In the order of the formats of views, which stop after the floats.
    fn all() -> impl Iterator<Item = Self> {
        CODES.into_iter().flat_map(|(channel, code, kind)| {
            (0..3).map(move |nth| {
                let step = if is_normalized(channel) { nth } else { 0 };
                Self { channel, channels: 1 << nth, code: code + step, kind: kind + step }
            })
        })
    }

    pub(super) fn of_driver(DriverFormat { code, channels }: DriverFormat) -> Result<Self> {
        if EXOTIC_CODES.iter().any(|codes| codes.contains(&code)) {
            return Err(exotic());
        }
        Self::all().find(|it| (it.code, it.channels) == (code, channels)).ok_or(Error::INVALID_VALUE)
    }

    pub(super) fn of_runtime(format: RuntimeFormat) -> Result<Self> {
        if EXOTIC_KINDS.iter().any(|kinds| kinds.contains(&format.kind)) {
            return Err(exotic());
        }
        Self::all().find(|it| it.for_runtime() == format).ok_or(Error::INVALID_CHANNEL_DESCRIPTOR)
    }

    /// `code` is a `CUresourceViewFormat`.
    pub(super) fn of_view(code: u32) -> Result<Self> {
        match code {
            0x01..=0x18 => Self::all().nth(code as usize - 1).ok_or(Error::INVALID_VALUE),
            0x19..=0x22 => Err(exotic()),
            _ => Err(Error::INVALID_VALUE),
        }
    }

    pub(super) fn for_driver(self) -> DriverFormat {
        DriverFormat { code: self.code, channels: self.channels }
    }

    pub(super) fn for_runtime(self) -> RuntimeFormat {
        let bits =
            [0, 1, 2, 3].map(|nth| if nth < self.channels { 8 * self.channel.bytes() as c_int } else { 0 });
        RuntimeFormat { bits, kind: self.kind }
    }

    pub(super) fn bytes(self) -> u64 {
        (self.channel.bytes() * self.channels).into()
    }

    /// How its channels are read.
    pub(super) fn read_as(self, integers: bool, srgb: bool) -> Channel {
        match self.channel {
            U8 | S8 | U16 | S16 if integers => self.channel,
            U8 | Unorm8 if srgb => Srgb8,
            U8 => Unorm8,
            S8 => Snorm8,
            U16 => Unorm16,
            S16 => Snorm16,
            other => other,
        }
    }

    /// The runtime checks a read mode, and the driver doesn't.
    pub(super) fn check_reading(self, normalizes: bool, filters: bool) -> Result<()> {
        let read = self.read_as(!normalizes, false);
        require_or(
            !filters || is_normalized(read) || matches!(read, F16 | F32),
            Error::INVALID_FILTER_SETTING,
        )?;
        require_or(normalizes == is_normalized(read), Error::INVALID_NORM_SETTING)
    }

    /// The most texels of a texture in linear memory.
    pub(super) fn widest_buffer(self) -> u64 {
        ((1 << 32) / self.bytes()).min(1 << 30)
    }
}

pub(super) fn is_normalized(channel: Channel) -> bool {
    matches!(channel, Unorm8 | Unorm16 | Snorm8 | Snorm16)
}

fn exotic() -> Error {
    Error::unsupported("a block-compressed, packed or video format")
}

pub(super) fn export(table: &mut Table) {
    extern "C" fn describe(x: c_int, y: c_int, z: c_int, w: c_int, kind: u32) -> RuntimeFormat {
        RuntimeFormat { bits: [x, y, z, w], kind }
    }
    table.add_plain("cudaCreateChannelDesc", describe as _);
    table.add(
        "cuDeviceGetTexture1DLinearMaxWidth",
        |to: Out<u64>, code: u32, channels: u32, ordinal: i32| {
            device::check(ordinal)?;
            to.set(Format::of_driver(DriverFormat { code, channels })?.widest_buffer())
        },
    );
    table.add(
        "cudaDeviceGetTexture1DLinearMaxWidth",
        |to: Out<u64>, format: In<RuntimeFormat>, ordinal: i32| {
            device::check(ordinal).and(require(!to.is_null()))?;
            to.set(Format::of_runtime(format.get()?)?.widest_buffer())
        },
    );
}
