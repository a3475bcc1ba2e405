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
mod symbols;
mod textures;
mod tree;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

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
use ptxemu_trace::{LaunchInfo, Space, Subscription, TraceGenerator, WantedOperands};
pub(crate) use symbols::{Symbols, constant_bits};
pub use tree::{GridTree, PendingGrid};

use crate::execute::{Audience, Counts, Grid, Shape};
use crate::lanes::{GANG_WARPS, Geometry};
use crate::lower::{Variant, frame_variables};
use crate::memory::{DeviceMemory, GlobalMemory, Heap, Unwritten};
use crate::{Error, Options, Policy, limits, texture};

/// An emulated GPU, with its memory.
#[derive(Debug)]
pub struct Device {
    options: Options,
    global: GlobalMemory,
    heap: Heap,
    unwritten: Unwritten,
    textures: texture::Objects,
    pool: Pool,
    workspace: Option<u64>,
    next_function_address: u64,
    grids: Grids,
}

impl Default for Device {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl Device {
    /// What cooperative groups keeps its grid barrier in.
    const WORKSPACE_BYTES: u64 = 256;

    /// A device with no memory in use. It starts no thread until a launch is large enough to need one.
    pub fn new(options: Options) -> Self {
        let (heap, pool) = (Heap::new(options.heap_bytes), Pool::new(options.threads));
        let global = GlobalMemory::new(options.unified_memory);
        let next_function_address = Symbols::FIRST_FUNCTION_ADDRESS;
        Self {
            options,
            global,
            heap,
            unwritten: Unwritten::default(),
            textures: texture::Objects::default(),
            pool,
            workspace: None,
            next_function_address,
            grids: Grids::default(),
        }
    }

    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Changes them for the launches to come, and ends its worker threads. The heap keeps its size.
    pub fn set_options(&mut self, options: Options) {
        self.pool = Pool::new(options.threads);
        self.options = Options { heap_bytes: self.options.heap_bytes, ..options };
    }

    /// Gives the address of a new buffer of zeros, aligned to 256 bytes. Faults call the buffer by `name`.
    ///
    /// # Errors
    /// If the device or the host has no room.
    pub fn allocate(&mut self, name: &str, size: u64) -> Result<u64, Error> {
        Ok(self.global.allocate(name, Space::Global, size)?.address)
    }

    /// As [`allocate`](Self::allocate), but like `cudaMalloc` it promises no contents. Until they are written, its bytes
    /// are [poisoned](Options::poison) on request, and are [`LaunchInfo::unwritten`] to generators.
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

    /// Gives a module's variables their memory and first values. Kernels are lowered when they are first launched.
    ///
    /// # Errors
    /// If the module has 32-bit addresses, or a variable is too large or can't be initialised.
    pub fn load(&mut self, module: Arc<Module>) -> Result<LoadedModule, Error> {
        let symbols = Symbols::allocate(&module, &mut self.global, &mut self.next_function_address)?;
        Ok(LoadedModule::new(module, symbols))
    }

    #[allow(clippy::type_complexity)]
    fn try_launch(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        family: &Family<'_>,
        generators: &mut [&mut dyn TraceGenerator],
    ) -> Result<(Counts, Vec<u8>, Result<(), Error>), Error> {
        let (mut shape, parameters) = (launch.shape(kernel)?, launch.parameters(kernel)?);
        let only_clusters = launch.partial_clusters(&shape)?;
        if only_clusters.is_some() && self.options.schedule.is_some() {
            return Err(Error::Invalid("a shuffled schedule can't run only some of the blocks".to_owned()));
        }
        if generators.len() > limits::GENERATORS {
            return Err(Error::Invalid(format!(
                "a launch can have at most {} trace generators",
                limits::GENERATORS
            )));
        }
        let shared = kernel.layout().shared(launch.shared_bytes);
        let workspace = if launch.cooperative { self.fresh_workspace()? } else { 0 };
        if !generators.is_empty() {
            let mut info = LaunchInfo::new(kernel.code().clone(), shape.grid, shape.block);
            (info.cluster_dim, info.shared_bytes) = (shape.cluster, shape.shared_bytes);
            (info.only_blocks, info.caller) = (launch.partial_blocks(), launch.caller.clone());
            info.allocations = self.global.allocations().chain(&shared.variables).cloned().collect();
            info.variables = kernel
                .layout()
                .shared_variables(launch.shared_bytes)
                .chain(frame_variables(kernel.code()))
                .collect();
            info.lineage = family.lineage;
            info.unwritten = self.unwritten.ranges();
            generators.iter_mut().for_each(|generator| generator.begin_launch(&info));
        }
        let (variant, audiences) = self.variant(kernel, &shape, generators);
        let ran = kernel.program(&variant).map(|program| {
            let (options, progress) = (&self.options, &self.options.progress);
            let warps = if options.gangs && options.schedule.is_none() && options.policy == Policy::Frontier {
                GANG_WARPS
            } else {
                1
            };
            if warps == GANG_WARPS && program.allows_packs && generators.is_empty() && only_clusters.is_none()
            {
                shape.pack_blocks();
            }
            let grid = Grid {
                program: &program,
                code: kernel.code(),
                link: kernel.link(&variant),
                options,
                shape,
                memory: DeviceMemory { global: &self.global, heap: &self.heap, parameters, shared },
                textures: &self.textures,
                geometries: if shape.pack == 1 {
                    Geometry::of_block(shape.block, warps)
                } else {
                    vec![Geometry::of_pack(shape.block.x)]
                },
                audiences,
                register_values: variant.register_values,
                family,
                workspace,
                printed_bytes: family.printed_bytes.into(),
                descent: Default::default(),
            };
            progress.blocks_done.store(0, Relaxed);
            progress
                .blocks
                .store(launch.partial_blocks().map_or(shape.grid.volume(), |it| it.end - it.start), Relaxed);
            let units = only_clusters.unwrap_or(0..shape.units().volume());
            let (counts, printed, fault) = grid.run(units, &self.pool, generators);
            if fault.as_ref().is_some_and(|fault| fault.kind == crate::FaultKind::Interrupted) {
                progress.interrupted.store(false, Relaxed);
            }
            (counts, printed, fault.map_or(Ok(()), |fault| Err(Error::Fault(fault))))
        });
        generators.iter_mut().for_each(|generator| generator.end_launch());
        ran
    }

    /// One buffer serves every launch, since addresses are never used again and would run out.
    fn fresh_workspace(&mut self) -> Result<u64, Error> {
        let address = match self.workspace {
            Some(address) => address,
            None => self.allocate("the grid's workspace", Self::WORKSPACE_BYTES)?,
        };
        self.workspace = Some(address);
        self.bytes_mut(address, Self::WORKSPACE_BYTES).map(|bytes| bytes.fill(0)).map(|()| address)
    }

    /// How to lower the kernel for these generators, and who gets which events.
    fn variant(
        &self,
        kernel: &Kernel,
        shape: &Shape,
        generators: &[&mut dyn TraceGenerator],
    ) -> (Variant, Vec<Audience>) {
        let sites = || kernel.code().sites().take(if generators.is_empty() { 0 } else { usize::MAX });
        let audience = |site| {
            (0..).zip(generators).fold(Audience::default(), |audience, (nth, generator)| {
                let Subscription { before, after } = generator.subscribe(&site);
                Audience {
                    before: audience.before | u64::from(before) << nth,
                    after: audience.after | u64::from(after) << nth,
                }
            })
        };
        let audiences: Vec<_> = sites().map(audience).collect();
        let variant = Variant {
            fast_paths: self.options.fast_paths,
            poison: self.options.poison,
            checkpoints: crate::debug::Attached::is_among(generators),
            clustered: shape.cluster.volume() > 1,
            subscriptions: audiences
                .iter()
                .map(|it| Subscription { before: it.before != 0, after: it.after != 0 })
                .collect(),
            operands: sites()
                .map(|site| generators.iter().fold(WantedOperands::NONE, |all, it| all | it.operands(&site)))
                .collect(),
            register_values: generators.iter().any(|generator| generator.needs().register_values),
        };
        (variant, audiences)
    }
}
