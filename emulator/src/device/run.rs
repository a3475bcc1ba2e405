//! Runs one grid: checks its launch, tells the generators, picks a program for them, and starts the workers.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use ptxemu_trace::{LaunchInfo, Subscription, TraceGenerator, WantedOperands};

use super::{Device, Family, Kernel, Launch};
use crate::error::require;
use crate::execute::{Audience, Counts, Descent, Grid, Shape};
use crate::lanes::{GANG_WARPS, Geometry};
use crate::lower::{Variant, frame_variables};
use crate::memory::{DeviceMemory, SharedLayout, Storage};
use crate::{Error, Policy, limits};

/// What came of a grid, without its descendants.
pub(super) struct Ran {
    pub counts: Counts,
    pub printed: Vec<u8>,
    pub result: Result<(), Error>,
}

/// A launch that the device has accepted.
struct Plan<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch,
    family: &'a Family<'a>,
    shape: Shape,
    parameters: Storage,
    shared: SharedLayout,
    only_clusters: Option<Range<u64>>,
    /// The address of the workspace, or 0 unless the launch is cooperative.
    workspace: u64,
}

impl Device {
    /// What cooperative groups keeps its grid barrier in.
    const WORKSPACE_BYTES: u64 = 256;

    pub(super) fn run_grid(
        &mut self,
        launch: &Launch,
        family: &Family<'_>,
        generators: &mut [&mut dyn TraceGenerator],
    ) -> Ran {
        let ran = self.plan(launch, family, generators.len()).and_then(|plan| {
            if !generators.is_empty() {
                let info = self.launch_info(&plan);
                generators.iter_mut().for_each(|generator| generator.begin_launch(&info));
            }
            let ran = self.execute(plan, generators);
            generators.iter_mut().for_each(|generator| generator.end_launch());
            ran
        });
        ran.unwrap_or_else(|error| Ran { counts: Counts::default(), printed: Vec::new(), result: Err(error) })
    }

    fn plan<'a>(
        &mut self,
        launch: &'a Launch,
        family: &'a Family<'a>,
        generators: usize,
    ) -> Result<Plan<'a>, Error> {
        let kernel = family.kernel;
        require!(kernel.device() == self.id, "`{}` was loaded on another device", kernel.function().name);
        let (shape, parameters) = (launch.shape(kernel)?, launch.parameters(kernel)?);
        let only_clusters = launch.partial_clusters(&shape)?;
        require!(
            only_clusters.is_none() || self.options.schedule.is_none(),
            "a shuffled schedule can't run only some of the blocks"
        );
        require!(
            generators <= limits::GENERATORS,
            "a launch can have at most {} trace generators",
            limits::GENERATORS
        );
        let shared = kernel.layout().shared(launch.shared_bytes);
        let workspace = if launch.cooperative { self.fresh_workspace()? } else { 0 };
        Ok(Plan { kernel, launch, family, shape, parameters, shared, only_clusters, workspace })
    }

    /// One buffer serves every launch, since addresses are never used again and would run out.
    fn fresh_workspace(&mut self) -> Result<u64, Error> {
        let address = match self.workspace {
            Some(address) => address,
            None => self.allocate("the grid's workspace", Self::WORKSPACE_BYTES)?,
        };
        self.workspace = Some(address);
        self.bytes_mut(address, Self::WORKSPACE_BYTES)?.fill(0);
        Ok(address)
    }

    fn launch_info(&self, plan: &Plan<'_>) -> LaunchInfo {
        let Plan { kernel, launch, family, shape, shared, .. } = plan;
        let mut info = LaunchInfo::new(kernel.code().clone(), shape.grid, shape.block);
        info.cluster_dim = shape.cluster;
        info.shared_bytes = shape.shared_bytes;
        info.only_blocks = launch.partial_blocks();
        info.caller = launch.caller.clone();
        info.lineage = family.lineage;
        info.allocations = self.global.allocations().clone();
        info.allocations.extend(shared.variables.iter().cloned());
        let shared_variables = kernel.layout().shared_variables(launch.shared_bytes);
        info.variables = shared_variables.chain(frame_variables(kernel.code())).collect();
        info.unwritten = self.unwritten.clone();
        info
    }

    /// An error means that the kernel couldn't be lowered.
    fn execute(&self, plan: Plan<'_>, generators: &mut [&mut dyn TraceGenerator]) -> Result<Ran, Error> {
        let Plan { kernel, launch, family, mut shape, parameters, shared, only_clusters, workspace } = plan;
        let options = &self.options;
        let audiences = audiences(kernel, generators);
        let variant = self.variant(kernel, &shape, &audiences, generators);
        let program = kernel.program(&variant)?;

        let in_gangs = options.gangs && options.schedule.is_none() && options.policy == Policy::Frontier;
        if in_gangs && program.allows_packs && generators.is_empty() && only_clusters.is_none() {
            shape.pack_blocks();
        }
        let geometries = match shape.pack {
            1 => Geometry::of_block(shape.block, if in_gangs { GANG_WARPS } else { 1 }),
            _ => vec![Geometry::of_pack(shape.block.x)],
        };
        let grid = Grid {
            program: &program,
            code: kernel.code(),
            link: kernel.link(&variant),
            options,
            shape,
            memory: DeviceMemory { global: &self.global, heap: &self.heap, parameters, shared },
            textures: &self.textures,
            geometries,
            audiences,
            register_values: variant.register_values,
            family,
            workspace,
            printed_bytes: family.printed_bytes.into(),
            descent: Descent::new(shape.cooperative),
        };

        let blocks = launch.partial_blocks().map_or(shape.grid.volume(), |it| it.end - it.start);
        options.progress.blocks_done.store(0, Relaxed);
        options.progress.blocks.store(blocks, Relaxed);
        let units = only_clusters.unwrap_or(0..shape.units().volume());
        let (counts, printed, fault) = grid.run(units, &self.pool, generators);
        Ok(Ran { counts, printed, result: fault.map_or(Ok(()), |fault| Err(Error::Fault(fault))) })
    }

    /// How to lower the kernel for these generators.
    fn variant(
        &self,
        kernel: &Kernel,
        shape: &Shape,
        audiences: &[Audience],
        generators: &[&mut dyn TraceGenerator],
    ) -> Variant {
        let subscription = |it: &Audience| Subscription { before: it.before != 0, after: it.after != 0 };
        let operands =
            |site| generators.iter().fold(WantedOperands::NONE, |all, it| all | it.operands(&site));
        Variant {
            fast_paths: self.options.fast_paths,
            poison: self.options.poison,
            checkpoints: crate::debug::Attached::is_among(generators),
            clustered: shape.cluster.volume() > 1,
            subscriptions: audiences.iter().map(subscription).collect(),
            operands: kernel.code().sites().take(audiences.len()).map(operands).collect(),
            register_values: generators.iter().any(|generator| generator.needs().register_values),
        }
    }
}

/// Who gets the events of each instruction. Without generators it is empty, so that a launch takes no time for them.
fn audiences(kernel: &Kernel, generators: &[&mut dyn TraceGenerator]) -> Vec<Audience> {
    if generators.is_empty() {
        return Vec::new();
    }
    let audience = |site| {
        let mut audience = Audience::default();
        for (nth, generator) in generators.iter().enumerate() {
            let Subscription { before, after } = generator.subscribe(&site);
            audience.before |= u64::from(before) << nth;
            audience.after |= u64::from(after) << nth;
        }
        audience
    };
    kernel.code().sites().map(audience).collect()
}
