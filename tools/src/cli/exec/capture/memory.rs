//! The memory that a launch can reach: the variables that its code names, and the buffers that its arguments do.

use std::borrow::Cow;
use std::fmt::Write;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use crate::emulator::{Allocation, Device, Kernel};
use crate::launch_file::quoted;
use crate::parser::ir::{Initialiser, Variable};
use crate::trace::address::{GLOBAL, HEAP};
use crate::{Array, ElementType, Result};

/// A launch file's buffers start on such a boundary. The host's may not, and are padded to keep their alignment.
const ALIGN: u64 = 256;

pub(super) struct Memory {
    regions: Vec<Region>,
    doubts: Vec<String>,
    hasher: RandomState,
}

struct Region {
    allocation: Allocation,
    /// In the launch file.
    name: String,
    home: Home,
    /// Of its bytes before the launch.
    digest: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Buffer,
    Symbol,
    /// A variable that is left to its initialiser.
    Module,
}

/// The global memory that eight bytes point into, or to the end of. A constant's address is too easily a number.
pub(super) fn target(device: &Device, word: [u8; 8]) -> Option<Allocation> {
    let address = Some(u64::from_le_bytes(word)).filter(|&address| address >= GLOBAL.start)?;
    device.allocation(address).or_else(|| device.allocation(address - 1))
}

impl Memory {
    pub(super) fn of_variables(kernel: &Kernel) -> Self {
        let region = |(variable, allocation): (&Variable, &Allocation)| Region {
            allocation: allocation.clone(),
            name: variable.name.clone(),
            home: if is_left_to_module(variable) { Home::Module } else { Home::Symbol },
            digest: 0,
        };
        Self {
            regions: kernel.variables().map(region).collect(),
            doubts: Vec::new(),
            hasher: RandomState::new(),
        }
    }

    /// An address as a launch file has it. Its allocation gets that name, unless it has one.
    pub(super) fn refer(&mut self, allocation: &Allocation, address: u64, mut name: String) -> String {
        if HEAP.contains(&address) {
            self.doubt(format!("`{name}` points into the heap of device `malloc`"));
            return format!("u64:{address:#x}");
        }
        let index = self.regions.iter().position(|it| it.allocation == *allocation).unwrap_or_else(|| {
            while self.regions.iter().any(|it| it.name == name) {
                name.push('_');
            }
            self.regions.push(Region { allocation: allocation.clone(), name, home: Home::Buffer, digest: 0 });
            self.regions.len() - 1
        });
        let region = &mut self.regions[index];
        if region.home == Home::Module {
            region.home = Home::Symbol;
        }
        match (address + region.padding()).wrapping_sub(allocation.address) as i64 {
            0 => region.name.clone(),
            offset => format!("{}+{offset}", region.name),
        }
    }

    pub(super) fn doubt(&mut self, why: String) {
        self.doubts.push(why);
    }

    /// Why a replay, which has other addresses, would go wrong.
    pub(super) fn obstacles(&self, device: &Device) -> Vec<String> {
        let is_variable =
            |target| self.regions.iter().any(|it| it.home != Home::Buffer && it.allocation == target);
        let obstacle = |region: &Region| {
            let is_stale = |&word| {
                target(device, word).is_some_and(|it| region.home != Home::Module || !is_variable(it))
            };
            let word = region.contents(device).as_chunks().0.iter().position(is_stale)?;
            Some(format!(
                "`{}` holds a pointer at byte {}, and memory lies elsewhere in a replay",
                region.name,
                8 * word
            ))
        };
        self.doubts.iter().cloned().chain(self.regions.iter().filter_map(obstacle)).collect()
    }

    /// Saves what it holds, and gives the launch file's tables for that.
    pub(super) fn save(&mut self, device: &Device, folder: &Path) -> Result<String> {
        let mut text = String::new();
        for (table, home) in [("buffers", Home::Buffer), ("symbols", Home::Symbol)] {
            for (nth, region) in self.regions.iter_mut().filter(|it| it.home == home).enumerate() {
                let contents = region.contents(device);
                region.digest = self.hasher.hash_one(&contents);
                if nth == 0 {
                    _ = writeln!(text, "\n[{table}]");
                }
                let file = region.save(contents, folder, "")?;
                _ = writeln!(text, "{} = {{ file = {file} }}", region.key());
            }
        }
        Ok(text)
    }

    /// Saves what has changed since, and gives the expectations for that.
    pub(super) fn save_changes(&self, device: &Device, folder: &Path) -> Result<String> {
        let mut text = String::new();
        for region in self.regions.iter().filter(|it| it.home != Home::Module) {
            let contents = region.contents(device);
            if self.hasher.hash_one(&contents) != region.digest {
                let file = region.save(contents, folder, ".after")?;
                _ = writeln!(text, "\n[expect.{}]\nfile = {file}", region.key());
            }
        }
        Ok(text)
    }
}

/// One whose initialiser has addresses would get stale ones from a file, and the compiler's own strings never change.
fn is_left_to_module(variable: &Variable) -> bool {
    variable.initialiser.iter().flatten().any(|it| matches!(it, Initialiser::Address { .. }))
        || variable.owner.is_some()
        || ["$str", "__unnamed_"].iter().any(|start| variable.name.starts_with(start))
}

impl Region {
    fn padding(&self) -> u64 {
        if self.home == Home::Buffer { self.allocation.address % ALIGN } else { 0 }
    }

    fn contents<'a>(&self, device: &'a Device) -> Cow<'a, [u8]> {
        let bytes = device.bytes(self.allocation.address, self.allocation.size).unwrap_or_default();
        match self.padding() {
            0 => bytes.into(),
            padding => [&vec![0; padding as usize], bytes].concat().into(),
        }
    }

    fn key(&self) -> String {
        let is_bare = self.name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_');
        if is_bare { self.name.clone() } else { quoted(&self.name) }
    }

    /// Gives the file's name, quoted. Memory has no type, so the elements are words where they can be.
    fn save(&self, contents: Cow<'_, [u8]>, folder: &Path, suffix: &str) -> Result<String> {
        /// A mangled name may be too long for a file.
        const MAX_NAME_BYTES: usize = 200;
        let ty = if contents.len().is_multiple_of(4) { ElementType::U32 } else { ElementType::U8 };
        let file = match self.name.len() {
            ..=MAX_NAME_BYTES => format!("{}{suffix}.npy", self.name),
            _ => format!("{:x}{suffix}.npy", self.allocation.address),
        };
        Array::new(ty, contents).save(folder.join(&file)).map(|()| quoted(&file))
    }
}
