//! Kernel launches, as programs describe them and as the device takes them.

mod arguments;
pub(crate) mod attribute;
mod checks;
mod functions;
mod occupancy;

use std::sync::Arc;

pub(crate) use arguments::Arguments;
use attribute::Attribute;
pub(crate) use attribute::AttributeValue;
use checks::check;
use ptxemu_emulator::{Dim3, Launch};

use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::In;
use crate::modules::Function;
use crate::objects::Handle;
use crate::streams::Stream;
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

pub(crate) fn export(table: &mut Table) {
    functions::export(table);
    occupancy::export(table);
}
