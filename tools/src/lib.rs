//! Run, trace and profile CUDA kernels on a CPU.
//!
//! A [`LaunchFile`] says what to run. Running it gives a [`Run`], which holds the results.
//!
//! ```
//! use ptxemu::{LaunchFile, Options, Ptx};
//!
//! let ptx = Ptx::parse("count.ptx", "
//!     .version 8.0
//!     .target sm_90
//!     .address_size 64
//!     .entry count(.param .u64 total) {
//!         .reg .u64 address;
//!         ld.param.u64 address, [total];
//!         red.global.add.u32 [address], 1;
//!     }")?;
//! let file = LaunchFile::with_module(ptx, r#"
//!     buffers.total = { type = "u32", len = 1 }
//!     launch = [{ grid = [3], block = [40], args = ["total"] }]
//!     expect.total.values = [120]"#)?;
//!
//! let run = file.run(Options::default(), &mut [])?;
//! assert_eq!(run.buffer("total")?.to_vec::<u32>()?, [120]);
//! assert!(run.mismatches()?.is_empty());
//! # Ok::<(), ptxemu::Error>(())
//! ```

mod atomic_file;
#[doc(hidden)]
pub mod cli;
mod data;
mod debugger;
mod encoding;
mod error;
mod fault;
mod guess;
mod html;
mod launch_file;
mod modules;
mod names;
mod plugin;
mod ptx;
mod report;
mod run;
mod source;
mod timeline;
pub mod traces;

pub use ptxemu_emulator as emulator;
pub use ptxemu_parser as parser;
pub use ptxemu_trace as trace;

pub use data::{Array, Element, ElementType};
pub use emulator::{Options, Policy};
pub use error::{Error, ErrorKind, Result};
pub use html::HtmlReport;
pub use launch_file::LaunchFile;
#[doc(hidden)]
pub use modules::Modules;
pub use names::demangle;
pub use plugin::LoadedPlugin;
pub use ptx::Ptx;
pub use report::{Report, diff};
pub use run::{Launched, Run};
pub use timeline::Timeline;

use atomic_file::AtomicFile;
use guess::Guess;
use launch_file::Flags;
use names::nearest;
