//! The CUDA driver, runtime and NVTX interfaces, as C functions over one emulated device.
//!
//! The crate exports no C symbol. Small libraries with NVIDIA's names [`install`] a [`Tool`] and then ask
//! [`function`] where each of their symbols leads.

#![cfg(target_os = "linux")]

mod activity;
mod exports;
mod tool;

pub use exports::{Library, finish, function, unsupported};
pub use tool::{Tool, install};
