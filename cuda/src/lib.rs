//! The CUDA driver, runtime and NVTX interfaces, as C functions over one emulated device.
//!
//! **This crate is a part of the `ptxemu` command, and has no Rust API.** Whatever it exports may change in any
//! release. Programs reach it through CUDA's own C interfaces, under `ptxemu exec`; for a device in Rust, see
//! `ptxemu-emulator`.

#![cfg(target_os = "linux")]

mod activity;
mod contexts;
mod copies;
mod device;
mod error;
mod exports;
mod ffi;
mod graphs;
mod launches;
mod memory;
mod modules;
mod nvtx;
mod objects;
mod streams;
mod tensor_maps;
mod textures;
mod thread;
mod tool;

/// For `ptxemu` alone. There is no C symbol here: small libraries with NVIDIA's names `install` a `Tool`, and then ask
/// `function` where each of their symbols leads.
#[doc(hidden)]
pub mod internal {
    pub use crate::exports::{Library, finish, function, unsupported};
    pub use crate::nvtx::{GetExportTable, inject_nvtx};
    pub use crate::tool::{Tool, install};
}
