//! Kernel launches.

mod arguments;
pub(crate) mod attribute;
mod occupancy;

use std::sync::Arc;

pub(crate) use arguments::Arguments;
use attribute::Attribute;
pub(crate) use attribute::AttributeValue;
use ptxemu_emulator::{Dim3, Launch};

use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::graphs::capture;
use crate::modules::Function;
use crate::modules::attribute::{LARGE_CLUSTERS, MAX_DYNAMIC_SHARED_BYTES};
use crate::objects::Handle;
use crate::streams::{Event, Stream, Work};
use crate::thread;

/// `dim3`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Sizes(pub [u32; 3]);

/// What stands between `<<<` and `>>>`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Configuration {
    pub grid: Sizes,
    pub block: Sizes,
    pub shared_bytes: u64,
    pub stream: Handle<Stream>,
}

/// `cudaLaunchConfig_t`. `CUlaunchConfig` has 32 bits of shared bytes and then padding, but is otherwise the same.
#[derive(Clone, Copy)]
#[repr(C)]
struct FullConfiguration {
    basic: Configuration,
    attributes: In<Attribute>,
    attribute_count: u32,
}

impl FullConfiguration {
    fn read(from: In<Self>) -> Result<(Configuration, Vec<Attribute>)> {
        let Self { mut basic, attributes, attribute_count } = from.get()?;
        if !thread::call().runtime {
            basic.shared_bytes &= u64::from(u32::MAX);
        }
        Ok((basic, attributes.list(attribute_count as usize)?))
    }
}

impl Configuration {
    /// The launch that it asks for, as yet without arguments.
    pub(crate) fn shape(&self, function: &Function, attributes: &[Attribute]) -> Result<Launch> {
        let mut launch = Launch::new(self.grid.0, self.block.0);
        launch.shared_bytes = self.shared_bytes.try_into().map_err(|_| Error::INVALID_VALUE)?;
        launch.cluster = function.required_cluster();
        for Attribute { id, value } in attributes {
            match (*id, value.words()) {
                (attribute::COOPERATIVE, [on, ..]) => launch.cooperative = *on != 0,
                (attribute::CLUSTER, &[x, y, z, ..]) if x | y | z != 0 => {
                    launch.cluster = Some(Dim3::new(x, y, z))
                }
                (attribute::DEVICE_UPDATABLE, [on, ..]) if *on != 0 => {
                    return Err(Error::unsupported("a kernel node that the device updates"));
                }
                // The rest are hints, or let kernels overlap, which they never have to.
                (id, _) => require((attribute::IGNORE..=attribute::LAST).contains(&id))?,
            }
        }
        Ok(launch)
    }
}

/// A launch that the device will accept.
#[derive(Clone)]
pub(crate) struct KernelLaunch {
    pub function: Arc<Function>,
    pub launch: Launch,
    pub attributes: Vec<Attribute>,
    /// Whether its arguments came in one buffer.
    is_packed: bool,
}

impl KernelLaunch {
    pub(crate) fn new(
        function: Arc<Function>,
        how: Configuration,
        attributes: &[Attribute],
        arguments: Arguments,
    ) -> Result<Self> {
        let mut launch = how.shape(&function, attributes)?;
        check(&function, &launch)?;
        launch.arguments = arguments.read(&function.kernel)?;
        let is_packed = matches!(arguments, Arguments::Extra(_));
        Ok(Self { function, launch, attributes: attributes.to_vec(), is_packed })
    }

    pub(crate) fn configuration(&self) -> Configuration {
        let Launch { grid, block, shared_bytes, .. } = self.launch;
        let [grid, block] = [grid, block].map(|Dim3 { x, y, z }| Sizes([x, y, z]));
        Configuration { grid, block, shared_bytes: shared_bytes.into(), stream: Stream::DEFAULT }
    }

    /// After a change to its attributes.
    pub(crate) fn reshaped(self) -> Result<Self> {
        let mut launch = self.configuration().shape(&self.function, &self.attributes)?;
        check(&self.function, &launch)?;
        launch.arguments = self.launch.arguments;
        Ok(Self { launch, ..self })
    }

    pub(crate) fn attribute(&self, id: u32) -> AttributeValue {
        self.attributes
            .iter()
            .rfind(|it| it.id == id)
            .map_or_else(|| AttributeValue::default_of(id), |it| it.value)
    }

    /// Whether it needn't wait for the whole of the kernel before it.
    pub(crate) fn may_start_early(&self) -> bool {
        self.attribute(attribute::EARLY_START).words()[0] != 0
    }
}

/// The most blocks in a cluster.
fn cluster_limit(function: &Function) -> u64 {
    if function.attribute(LARGE_CLUSTERS) == 0 { 8 } else { 16 }
}

/// Programs often don't look at a launch's error, so its cause is told.
fn check(function: &Function, launch: &Launch) -> Result<()> {
    let kernel = &function.kernel;
    let refuse = |code: Error, why: String| {
        Err(code.because(format!("`{}` wasn't launched: {why}", kernel.function().name)))
    };
    let (shared, most_shared) = (launch.shared_bytes, function.attribute(MAX_DYNAMIC_SHARED_BYTES));
    if i64::from(shared) > most_shared.into() {
        let why = format!("{shared} bytes of dynamic shared memory are over its attribute's {most_shared}");
        return refuse(Error::INVALID_VALUE, why);
    }
    if let Some(blocks) = launch.cluster.map(Dim3::volume).filter(|&blocks| blocks > cluster_limit(function))
    {
        let why = format!("a cluster of {blocks} blocks is over its limit of {}", cluster_limit(function));
        return refuse(Error::INVALID_CLUSTER_SIZE, why);
    }
    let Err(error) = launch.check(kernel) else { return Ok(()) };

    // The code is that of the first feature without which the launch would do.
    let mut plainer = launch.clone();
    plainer.cooperative = false;
    if plainer.check(kernel).is_ok() {
        return refuse(Error::COOPERATIVE_LAUNCH_TOO_LARGE, error.to_string());
    }
    let cluster = kernel.function().tuning.required_cluster.map_or(Dim3::ONE, Dim3::from);
    let grid_is_valid =
        launch.grid.volume() != 0 && (launch.cluster.is_some() || kernel.function().tuning.explicit_cluster);
    (plainer.grid, plainer.cluster) = (cluster, Some(cluster));
    let is_clusters_fault = grid_is_valid && plainer.check(kernel).is_ok();
    refuse(
        if is_clusters_fault { Error::INVALID_CLUSTER_SIZE } else { Error::INVALID_VALUE },
        error.to_string(),
    )
}

fn launch(
    function: Handle<Function>,
    how: Configuration,
    attributes: &[Attribute],
    arguments: Arguments,
) -> Result<()> {
    let (function, stream) = (Function::get(function)?, Stream::get(how.stream)?);
    require_or(function.context.id == stream.context.id, Error::INVALID_HANDLE)?;
    let launch = KernelLaunch::new(function, how, attributes, arguments)
        .map_err(|error| capture::spoil(&stream, error, "a launch that was refused"))?;
    let is_event =
        |it: &&Attribute| matches!(it.id, attribute::PROGRAMMATIC_EVENT | attribute::COMPLETION_EVENT);
    let events =
        attributes.iter().filter(is_event).map(|it| Event::get(Handle::from_bits(it.value.pointer())));
    let events = events.collect::<Result<Vec<_>>>()?;
    stream.submit(Work::Kernel(launch))?;
    events.iter().try_for_each(|event| event.record(&stream))
}

fn cooperative() -> [Attribute; 1] {
    [Attribute { id: attribute::COOPERATIVE, value: AttributeValue::of(1) }]
}

pub(crate) fn export(table: &mut Table) {
    table.add(
        "cuLaunchKernel",
        |function, x, y, z, width, height, depth, shared: u32, stream, each, extra| {
            let how = Configuration {
                grid: Sizes([x, y, z]),
                block: Sizes([width, height, depth]),
                shared_bytes: shared.into(),
                stream,
            };
            launch(function, how, &[], Arguments::either(each, extra)?)
        },
    );
    table.add(
        "cuLaunchCooperativeKernel",
        |function, x, y, z, width, height, depth, shared: u32, stream, each| {
            let how = Configuration {
                grid: Sizes([x, y, z]),
                block: Sizes([width, height, depth]),
                shared_bytes: shared.into(),
                stream,
            };
            launch(function, how, &cooperative(), Arguments::Each(each))
        },
    );
    table.add("cuLaunchKernelEx", |how, function, each, extra| {
        let (how, attributes) = FullConfiguration::read(how)?;
        launch(function, how, &attributes, Arguments::either(each, extra)?)
    });

    table.add("cudaLaunchKernel __cudaLaunchKernel", |function, grid, block, each, shared_bytes, stream| {
        launch(function, Configuration { grid, block, shared_bytes, stream }, &[], Arguments::Each(each))
    });
    table.add("cudaLaunchCooperativeKernel", |function, grid, block, each, shared_bytes, stream| {
        launch(
            function,
            Configuration { grid, block, shared_bytes, stream },
            &cooperative(),
            Arguments::Each(each),
        )
    });
    table.add("cudaLaunchKernelExC", |how, function, each| {
        let (how, attributes) = FullConfiguration::read(how)?;
        launch(function, how, &attributes, Arguments::Each(each))
    });
    table.add("__cudaPushCallConfiguration", |grid, block, shared_bytes, stream| {
        thread::with(|thread| {
            thread.configurations.borrow_mut().push(Configuration { grid, block, shared_bytes, stream })
        });
        Ok(())
    });
    table.add(
        "__cudaPopCallConfiguration",
        |grid: Out<Sizes>, block: Out<Sizes>, shared: Out<u64>, stream: Out<Handle<Stream>>| {
            let how = thread::with(|thread| thread.configurations.borrow_mut().pop())
                .ok_or(Error::MISSING_CONFIGURATION)?;
            grid.set(how.grid)
                .and(block.set(how.block))
                .and(shared.set(how.shared_bytes))
                .and(stream.set(how.stream))
        },
    );
    occupancy::export(table);
}
