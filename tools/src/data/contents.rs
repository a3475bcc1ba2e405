//! What a buffer holds before the first launch. Generated contents are made straight in guest memory.

use super::{Array, ElementType, Number};
use crate::{Error, Result};

/// The most that the buffers of one launch file may hold together.
pub(crate) const MAX_MEMORY_BYTES: u64 = 64 << 30;

#[derive(Debug)]
pub(crate) struct Contents {
    pub(crate) ty: ElementType,
    pub(crate) size: u64,
    pattern: Pattern,
}

#[derive(Debug)]
enum Pattern {
    Bytes(Vec<u8>),
    Constant(u64),
    Iota,
    /// A `count` of 0 stands for 2^64.
    RandomIntegers {
        seed: u64,
        min: u64,
        count: u64,
    },
    RandomFloats {
        seed: u64,
        min: f64,
        max: f64,
    },
}

impl From<Array<'_>> for Contents {
    fn from(Array { ty, bytes }: Array<'_>) -> Self {
        Self { ty, size: bytes.len() as u64, pattern: Pattern::Bytes(bytes.into_owned()) }
    }
}

impl Contents {
    pub(crate) fn zeros(ty: ElementType, len: u64) -> Result<Self> {
        let size = len.checked_mul(ty.size() as u64).filter(|&size| size <= MAX_MEMORY_BYTES);
        let too_large =
            || Error::new(format!("{ty}[{len}] is past the limit of {} GiB", MAX_MEMORY_BYTES >> 30));
        Ok(Self { ty, size: size.ok_or_else(too_large)?, pattern: Pattern::Constant(0) })
    }

    pub(crate) fn constant(self, value: Number) -> Result<Self> {
        Ok(Self { pattern: Pattern::Constant(self.ty.encode(value)?), ..self })
    }

    pub(crate) fn iota(self) -> Self {
        Self { pattern: Pattern::Iota, ..self }
    }

    pub(crate) fn random(self, seed: u64, min: Option<Number>, max: Option<Number>) -> Result<Self> {
        for bound in min.into_iter().chain(max) {
            self.ty.encode(bound)?;
        }
        let (low, high) = (min.unwrap_or(Number::Integer(0)), max.unwrap_or(Number::Integer(1)));
        let backwards = || Err(Error::new(format!("`min` is {low}, which is above `max`, {high}")));
        let pattern = match (low.to_integer(), high.to_integer()) {
            (Some(_), _) if !self.ty.is_float() && max.is_none() => match min {
                None => Pattern::RandomIntegers { seed, min: 0, count: 0 },
                Some(_) => return Err(Error::new("random integers with a `min` need a `max` too")),
            },
            (Some(min), Some(max)) if !self.ty.is_float() => match min <= max {
                true => Pattern::RandomIntegers { seed, min: min as u64, count: (max - min + 1) as u64 },
                false => return backwards(),
            },
            _ => match (low.to_f64(), high.to_f64()) {
                (min, max) if min > max => return backwards(),
                (min, max) if (max - min).is_finite() => Pattern::RandomFloats { seed, min, max },
                _ => return Err(Error::new(format!("the range from {low} to {high} is not finite"))),
            },
        };
        Ok(Self { pattern, ..self })
    }

    /// Whether fresh memory holds it already, so that its pages needn't be touched.
    pub(crate) fn is_zeros(&self) -> bool {
        matches!(self.pattern, Pattern::Constant(0))
    }

    /// Whether `memory` holds just this.
    pub(crate) fn is_in(&self, memory: &[u8]) -> bool {
        const CHUNK: usize = 4096;
        let mut fresh = [0; CHUNK];
        memory.chunks(CHUNK).enumerate().all(|(index, chunk)| {
            self.write(&mut fresh[..chunk.len()], index * CHUNK);
            *chunk == fresh[..chunk.len()]
        })
    }

    /// Fills `memory` with the bytes from `offset` on.
    pub(crate) fn write(&self, memory: &mut [u8], offset: usize) {
        let ty = self.ty;
        let part = Part { first: (offset / ty.size()) as u64, size: ty.size(), memory };
        match self.pattern {
            Pattern::Bytes(ref bytes) => part.memory.copy_from_slice(&bytes[offset..][..part.memory.len()]),
            Pattern::Constant(bits) => part.fill(|_| bits),
            Pattern::Iota if ty.is_float() => part.fill(|index| ty.round(index as f64)),
            Pattern::Iota => part.fill(|index| index),
            Pattern::RandomFloats { seed, min, max } => part.fill(|index| {
                let unit = (splitmix64(seed, index) >> 11) as f64 / (1u64 << 53) as f64;
                ty.round(min + unit * (max - min))
            }),
            // A division costs several times the rest, and a power of two needs none.
            Pattern::RandomIntegers { seed, min, count } if count.count_ones() <= 1 => {
                part.fill(|index| min.wrapping_add(splitmix64(seed, index) & count.wrapping_sub(1)));
            }
            Pattern::RandomIntegers { seed, min, count } => {
                part.fill(|index| min.wrapping_add(splitmix64(seed, index) % count));
            }
        }
    }
}

/// Memory for elements of `size` bytes, from element number `first` on.
struct Part<'a> {
    memory: &'a mut [u8],
    first: u64,
    size: usize,
}

impl Part<'_> {
    fn fill(self, bits: impl Fn(u64) -> u64) {
        match self.size {
            1 => self.fill_sized::<1>(bits),
            2 => self.fill_sized::<2>(bits),
            4 => self.fill_sized::<4>(bits),
            _ => self.fill_sized::<8>(bits),
        }
    }

    fn fill_sized<const SIZE: usize>(self, bits: impl Fn(u64) -> u64) {
        for (element, index) in self.memory.as_chunks_mut::<SIZE>().0.iter_mut().zip(self.first..) {
            element.copy_from_slice(&bits(index).to_le_bytes()[..SIZE]);
        }
    }
}

/// The generator's output number `index`, counting from 0.
fn splitmix64(seed: u64, index: u64) -> u64 {
    let z = seed.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}
