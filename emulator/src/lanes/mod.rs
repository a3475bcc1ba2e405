//! A gang is up to eight warps of one block that run side by side. This module has its masks and registers.

mod affine;
#[cfg(target_arch = "x86_64")]
mod avx2;
mod eight;
mod geometry;
mod halves;
mod lane;
mod mask;
mod open;
mod registers;
mod simd;
mod slot;

pub(crate) use affine::Affine;
#[cfg(target_arch = "x86_64")]
pub(crate) use avx2::Avx2;
pub(crate) use eight::Eight;
pub(crate) use geometry::{Extent, Geometry};
pub(crate) use halves::{narrow_f16, widen_f16};
pub(crate) use lane::{Lane, Word};
pub(crate) use mask::{Bits, GANG_LANES, GANG_WARPS, Mask, Row, WARP};
use open::Dest;
pub(crate) use open::Source;
pub(crate) use registers::{Activation, Lanes, RegisterFile, Shape, Warp};
pub(crate) use simd::{Portable, Simd};
pub(crate) use slot::{Class, LiveSet, Slot};
