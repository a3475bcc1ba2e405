//! The functions that launch a kernel.

use super::attribute::{self, Attribute, AttributeValue};
use super::{Arguments, Configuration, FullConfiguration, KernelLaunch, Sizes};
use crate::error::{Error, Result, require_or};
use crate::exports::Table;
use crate::ffi::Out;
use crate::graphs::capture;
use crate::modules::Function;
use crate::objects::Handle;
use crate::streams::{Event, Stream, Work};
use crate::thread;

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

fn of_driver(grid: [u32; 3], block: [u32; 3], shared_bytes: u32, stream: Handle<Stream>) -> Configuration {
    Configuration { grid: Sizes(grid), block: Sizes(block), shared_bytes: shared_bytes.into(), stream }
}

fn cooperative() -> [Attribute; 1] {
    [Attribute { id: attribute::COOPERATIVE, value: AttributeValue::of(1) }]
}

pub(super) fn export(table: &mut Table) {
    table.add("cuLaunchKernel", |function, x, y, z, width, height, depth, shared, stream, each, extra| {
        let how = of_driver([x, y, z], [width, height, depth], shared, stream);
        launch(function, how, &[], Arguments::either(each, extra)?)
    });
    table.add(
        "cuLaunchCooperativeKernel",
        |function, x, y, z, width, height, depth, shared, stream, each| {
            let how = of_driver([x, y, z], [width, height, depth], shared, stream);
            launch(function, how, &cooperative(), Arguments::Each(each))
        },
    );
    table.add("cuLaunchKernelEx", |how, function, each, extra| {
        let (how, attributes) = FullConfiguration::read(how)?;
        launch(function, how, &attributes, Arguments::either(each, extra)?)
    });
    export_runtime(table);
}

fn export_runtime(table: &mut Table) {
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
}
