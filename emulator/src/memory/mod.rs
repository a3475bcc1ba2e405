//! Guest memory. No address, however wrong, reaches host memory outside it.
//!
//! # Why the `unsafe` here is sound
//!
//! Every host pointer comes from a [`Region`], which describes part of a [`Storage`] that outlives the launch,
//! and is used only after a check against that region. Guest memory is reached through raw pointers alone while
//! a launch runs, and holds plain bytes. Workers race on it only where the kernel's blocks and the host do, and then read
//! some mixture of the bytes written; an address is copied out of it before it is checked, never after.

mod address;
mod blame;
mod checked;
mod global;
mod heap;
mod local;
mod locate;
mod places;
mod raw;
mod rows;
mod shared;
mod storage;
mod survey;
mod view;

pub(crate) use address::{AddressSlots, Addressing, Request};
pub(crate) use checked::{Atomic, Checked, Plain};
pub(crate) use global::{GlobalMemory, Home};
pub(crate) use heap::Heap;
pub(crate) use local::LocalMemory;
pub(crate) use places::Scratch;
pub(crate) use rows::Rows;
pub(crate) use shared::{SharedLayout, SharedMemory};
use storage::Region;
pub(crate) use storage::Storage;
pub(crate) use view::{Aperture, DeviceMemory, Memory, RegionCache, Thread};
