//! The one interface that every front uses: load a module, allocate, launch.

mod copies;
mod family;
mod grid_info;
mod grids;
mod host;
mod kernel;
mod launch;
mod layout;
mod module;
mod pool;
mod run;
mod symbols;
mod textures;
mod tree;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) use copies::{Copying, Rows, Source};
pub(crate) use family::{ChildWork, Configuration, Family};
pub use grid_info::{GridAttribute, GridInfo, GridKind, GridStatus};
pub use grids::{Grids, LaunchNotification, SystemGrid};
pub use kernel::Kernel;
pub use launch::{Launch, Outcome};
pub(crate) use layout::{KernelLayout, mentioned_variables};
pub use module::LoadedModule;
pub(crate) use pool::Pool;
use ptxemu_parser::ir::Module;
use ptxemu_trace::{Allocation, Unwritten, address::HEAP};
pub(crate) use symbols::{Symbols, constant_bits};
pub(crate) use tree::reason_to_stop;
pub use tree::{GridTree, PendingGrid};

use crate::memory::{GlobalMemory, Heap};
use crate::{Error, Options, texture};

/// An emulated GPU, with its memory.
#[derive(Debug)]
pub struct Device {
    id: DeviceId,
    options: Options,
    global: GlobalMemory,
    heap: Heap,
    unwritten: Unwritten,
    textures: texture::Objects,
    pool: Pool,
    /// The buffer of cooperative launches, once there has been one.
    workspace: Option<u64>,
    next_function_address: u64,
    grids: Grids,
}

/// Tells a device from the others in the process. They all give out the same addresses, so a kernel that strayed to
/// another would take that one's buffers for its variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct DeviceId(u64);

impl DeviceId {
    fn new() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self(MADE.fetch_add(1, Relaxed))
    }
}

impl Default for Device {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl Device {
    /// A device with no memory in use. It starts no thread until a launch is large enough to need one.
    pub fn new(options: Options) -> Self {
        Self {
            id: DeviceId::new(),
            global: GlobalMemory::new(options.unified_memory),
            heap: Heap::new(options.heap_bytes),
            unwritten: Unwritten::default(),
            textures: texture::Objects::default(),
            pool: Pool::new(options.threads),
            workspace: None,
            next_function_address: Symbols::FIRST_FUNCTION_ADDRESS,
            grids: Grids::default(),
            options,
        }
    }

    /// The options that its launches run with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Changes them for the launches to come, and ends its worker threads. The heap keeps its size.
    pub fn set_options(&mut self, options: Options) {
        self.pool = Pool::new(options.threads);
        let Options { heap_bytes, unified_memory, .. } = self.options;
        self.options = Options { heap_bytes, unified_memory, ..options };
    }

    /// Gives the address of a new buffer of zeros, aligned to 256 bytes. Faults call the buffer by `name`.
    ///
    /// # Errors
    /// If the device or the host has no room.
    pub fn allocate(&mut self, name: &str, size: u64) -> Result<u64, Error> {
        Ok(self.global.allocate(name, size)?.address)
    }

    /// As [`allocate`](Self::allocate), but like `cudaMalloc` it promises no contents. Until they are written, its bytes
    /// are [poisoned](Options::poison) on request, and are [unwritten](ptxemu_trace::LaunchInfo::unwritten) to generators.
    ///
    /// # Errors
    /// If the device or the host has no room.
    pub fn allocate_unwritten(&mut self, name: &str, size: u64) -> Result<u64, Error> {
        let address = self.allocate(name, size)?;
        if self.options.poison {
            self.global.bytes_mut(address, size)?.fill(self.options.filler());
        }
        self.unwritten.insert(address..address + size);
        Ok(address)
    }

    /// Frees a buffer. Its addresses are never used again.
    ///
    /// # Errors
    /// If no buffer starts at that address.
    pub fn free(&mut self, address: u64) -> Result<(), Error> {
        self.global.free(address).map(|freed| self.unwritten.remove(freed))
    }

    /// Part of a buffer, or of a `.global` or `.const` variable.
    ///
    /// # Errors
    /// If the bytes aren't all in one of those.
    pub fn bytes(&self, address: u64, size: u64) -> Result<&[u8], Error> {
        self.global.bytes(address, size)
    }

    /// As [`bytes`](Self::bytes), for writing. The bytes count as written from then on.
    ///
    /// # Errors
    /// If the bytes aren't all in one buffer or variable.
    pub fn bytes_mut(&mut self, address: u64, size: u64) -> Result<&mut [u8], Error> {
        self.global.bytes_mut(address, size).inspect(|_| self.unwritten.remove(address..address + size))
    }

    /// The buffer, variable or block from device `malloc` that holds an address.
    pub fn allocation(&self, address: u64) -> Option<Allocation> {
        match HEAP.contains(&address) {
            true => self.heap.block_beside(address).filter(|it| address.wrapping_sub(it.address) < it.size),
            false => self.global.allocation(address).cloned(),
        }
    }

    /// Gives a module's variables their memory and first values. Kernels are lowered when they are first launched.
    ///
    /// # Errors
    /// If the module has 32-bit addresses, or a variable is too large or can't be initialised.
    pub fn load(&mut self, module: Arc<Module>) -> Result<LoadedModule, Error> {
        let symbols = Symbols::allocate(&module, self)?;
        Ok(LoadedModule::new(module, symbols))
    }
}
