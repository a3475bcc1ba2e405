//! A SIMT interpreter for PTX.
//!
//! ```
//! use std::sync::Arc;
//!
//! use ptxemu_emulator::{Device, Launch};
//!
//! let module = ptxemu_parser::parse(
//!     ".version 8.0 .target sm_90 .address_size 64
//!      .entry count(.param .u64 total) {
//!          .reg .b64 at;
//!          ld.param.u64 at, [total];
//!          red.global.add.u32 [at], 1;
//!      }",
//! )?;
//! let mut device = Device::default();
//! let kernel = device.load(Arc::new(module))?.kernel("count").unwrap();
//! let total = device.allocate("total", 4)?;
//! device.launch(&kernel, &Launch::new(3, 50).argument(total.to_le_bytes()), &mut []).result?;
//! assert_eq!(device.bytes(total, 4)?, 150u32.to_le_bytes());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Items that these pages leave out serve the other crates of ptxemu, and may change in any release.

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("guest memory is used in place, which takes a 64-bit little-endian host");

mod device;
mod error;
mod execute;
mod instructions;
mod lanes;
mod limits;
mod lower;
mod memory;
mod numeric;
mod options;
mod program;
mod tensor_map;
pub mod texture;

#[doc(hidden)]
pub use device::SystemGrid;
pub use device::{Device, Kernel, Launch, LoadedModule, Outcome};
pub use device::{
    GridAttribute, GridInfo, GridKind, GridStatus, GridTree, Grids, LaunchNotification, PendingGrid,
};
pub use error::{CodePlace, Error, Fault, FaultKind, Waiting};
#[doc(hidden)]
pub use execute::debug;
pub use options::{Options, Policy, Progress};
pub use ptxemu_trace::{Allocation, Dim3};
pub use tensor_map::{TensorMap, TensorMapBuilder};
