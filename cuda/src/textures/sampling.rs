//! How the driver and the runtime say that a texture is to be read.

use std::ffi::c_int;

use ptxemu_emulator::texture::{AddressMode, Channel, Filter, Layout, Sampler};

use super::formats::{Format, is_normalized};
use crate::error::{Error, Result, require};

const AS_INTEGER: u32 = 0x01;
const NORMALIZED: u32 = 0x02;
const SRGB: u32 = 0x10;
const EXACT_LEVELS: u32 = 0x20;
const SEAMLESS: u32 = 0x40;

/// The fields that both have together.
#[derive(Clone, Copy)]
#[repr(C)]
struct Levels {
    anisotropy: u32,
    filter: u32,
    bias: f32,
    least: f32,
    greatest: f32,
}

/// `CUDA_TEXTURE_DESC`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Sampling {
    address_modes: [u32; 3],
    filter: u32,
    flags: u32,
    levels: Levels,
    border: [u32; 4],
    reserved: [c_int; 12],
}

/// `cudaTextureDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct RuntimeSampling {
    address_modes: [u32; 3],
    filter: u32,
    read_mode: u32,
    srgb: c_int,
    border: [u32; 4],
    normalized: c_int,
    levels: Levels,
    exact_levels: c_int,
    seamless: c_int,
}

impl Sampling {
    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub(super) fn of_runtime(given: RuntimeSampling, format: Format) -> Result<Self> {
        let RuntimeSampling { address_modes, filter, read_mode, border, levels, .. } = given;
        format.check_reading(read_mode == 1, filter == 1)?;
        let flags = [
            (AS_INTEGER, read_mode != 1),
            (NORMALIZED, given.normalized != 0),
            (SRGB, given.srgb != 0),
            (EXACT_LEVELS, given.exact_levels != 0),
            (SEAMLESS, given.seamless != 0),
        ];
        let flags = flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).sum();
        Ok(Self { address_modes, filter, flags, levels, border, reserved: [0; 12] })
    }

    /// The GPU's runtime doesn't give the border back.
    pub(super) fn for_runtime(self, format: Format) -> RuntimeSampling {
        RuntimeSampling {
            address_modes: self.address_modes,
            filter: self.filter,
            read_mode: is_normalized(format.read_as(self.has(AS_INTEGER), false)).into(),
            srgb: self.has(SRGB).into(),
            border: [0; 4],
            normalized: self.has(NORMALIZED).into(),
            levels: self.levels,
            exact_levels: self.has(EXACT_LEVELS).into(),
            seamless: self.has(SEAMLESS).into(),
        }
    }

    pub(super) fn channel(&self, format: Format) -> Channel {
        format.read_as(self.has(AS_INTEGER), self.has(SRGB))
    }

    pub(super) fn sampler(&self, layout: Layout, has_levels: bool) -> Result<Sampler> {
        use AddressMode::{Border, Clamp, Mirror, Wrap};
        let is_cube = matches!(layout, Layout::Cube | Layout::LayeredCube);
        let seamless = if is_cube { SEAMLESS } else { 0 };
        let modes = if is_cube || self.has(NORMALIZED) {
            [Wrap, Clamp, Mirror, Border]
        } else {
            [Clamp, Clamp, Clamp, Border]
        };
        require(!self.has(!(AS_INTEGER | NORMALIZED | SRGB | EXACT_LEVELS | seamless)))?;
        let mut sampler = Sampler::default();
        for (mode, code) in sampler.address_modes.iter_mut().zip(self.address_modes) {
            *mode = nth(&modes, code)?;
        }
        sampler.filter = nth(&[Filter::Point, Filter::Linear], self.filter)?;
        sampler.level_filter = nth(&[Filter::Point, Filter::Linear], self.levels.filter)?;
        let Levels { anisotropy, bias, least, greatest, .. } = self.levels;
        (sampler.level_bias, sampler.least_level, sampler.greatest_level) = (bias, least, greatest);
        // Coordinates are normalized even in a view of one level out of several.
        (sampler.normalized, sampler.seamless) = (self.has(NORMALIZED) || has_levels, self.has(SEAMLESS));
        (sampler.border, sampler.anisotropic) = (self.border, anisotropy > 1);
        Ok(sampler)
    }
}

fn nth<T: Copy>(choices: &[T], code: u32) -> Result<T> {
    choices.get(code as usize).copied().ok_or(Error::INVALID_VALUE)
}
