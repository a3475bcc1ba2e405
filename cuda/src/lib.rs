//! The CUDA driver, runtime and NVTX interfaces, as C functions over one emulated device.
//!
//! The crate exports no C symbol. Small libraries with NVIDIA's names [`install`] a [`Tool`] and then ask
//! [`function`] where each of their symbols leads.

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

pub use exports::{Library, finish, function, unsupported};
pub use nvtx::{GetExportTable, inject_nvtx};
pub use tool::{Tool, install};
