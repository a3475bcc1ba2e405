//! A thread asks for a buffer, writes the child's arguments there, and launches with it.

use ptxemu_trace::{Access, Dim3};

use super::{Answer, Call, Code, Failure, require, streams};
use crate::device::{ChildWork, Configuration, reason_to_stop};
use crate::memory::{Aperture, Request};
use crate::{FaultKind, Launch, limits};

/// `cudaGetParameterBuffer(alignment, size)`
pub(super) fn buffer(call: &Call<'_, '_>) -> Answer {
    new_buffer(call, call.arguments[1], None)
}

/// `cudaGetParameterBufferV2(function, grid, block, shared bytes)`. The sizes are judged only at the launch.
pub(super) fn buffer_with_shape(call: &Call<'_, '_>) -> Answer {
    let configuration = configure(call, &call.arguments[1..])?;
    new_buffer(call, configuration.kernel.parameter_bytes(), Some(configuration))
}

/// `cudaLaunchDevice(function, buffer, grid, block, shared bytes, stream)`
pub(super) fn launch_with_shape(call: &Call<'_, '_>) -> Answer {
    queue(call, configure(call, &call.arguments[2..])?, call.arguments[1], call.arguments[9])
}

/// `cudaLaunchDeviceV2(buffer, stream)`
pub(super) fn launch(call: &Call<'_, '_>) -> Answer {
    let buffer = call.arguments[0];
    let configuration = call.cx.grid.family.state().buffers.get_mut(&buffer).and_then(Option::take);
    let unknown = || {
        let message =
            format!("{buffer:#x} isn't a buffer from `cudaGetParameterBufferV2`, or was launched before");
        call.stop(FaultKind::OutOfBounds, message)
    };
    queue(call, configuration.ok_or_else(unknown)?, buffer, call.arguments[1])
}

/// `shape` is the grid, the block and the bytes of shared memory.
fn configure(call: &Call<'_, '_>, shape: &[u64]) -> Result<Configuration, Failure> {
    let address = call.arguments[0];
    let Some(kernel) = call.cx.grid.family.root.relative(address) else {
        let kind = if address == 0 { FaultKind::OutOfBounds } else { FaultKind::Unsupported };
        return Err(
            call.stop(kind, format!("a child must be a kernel of this module, and {address:#x} isn't one"))
        );
    };
    let size = |at: usize| Dim3::new(shape[at] as u32, shape[at + 1] as u32, shape[at + 2] as u32);
    Ok(Configuration { kernel, grid: size(0), block: size(3), shared_bytes: shape[6] as u32 })
}

fn new_buffer(call: &Call<'_, '_>, size: u64, configuration: Option<Configuration>) -> Answer {
    let buffer = reserve(call, size)?;
    call.cx.grid.family.state().buffers.insert(buffer, configuration);
    Ok(buffer)
}

/// Memory of the runtime's own.
pub(super) fn reserve(call: &Call<'_, '_>, size: u64) -> Answer {
    call.cx.memory.device.heap.reserve(size).ok_or_else(|| {
        let most = limits::PARAMETER_BUFFER_BYTES >> 20;
        call.stop(
            FaultKind::Unsupported,
            format!("children's parameter buffers are over the limit of {most} MiB"),
        )
    })
}

fn queue(call: &Call<'_, '_>, configuration: Configuration, buffer: u64, stream: u64) -> Answer {
    let (Configuration { kernel, grid, block, shared_bytes }, family) = (configuration, call.cx.grid.family);
    let mut launch = Launch::new(grid, block);
    (launch.shared_bytes, launch.caller) = (shared_bytes, family.caller.clone());
    for place in kernel.parameters() {
        let size = (place.end - place.start).min(limits::PARAMETER_BYTES) as u32;
        let request = Request { aperture: Aperture::Generic, access: Access::Load, size, align: 1 };
        let mut argument = vec![0; size as usize];
        call.cx
            .memory
            .check(request, buffer.wrapping_add(place.start), call.thread)?
            .read_bytes(0, &mut argument);
        launch.arguments.push(argument);
    }
    if family.state().buffers.remove(&buffer).is_some() {
        call.cx.memory.device.heap.free(buffer);
    }
    require(launch.cluster_size(&kernel).is_ok(), Code::InvalidClusterSize)?;
    let fits = launch.check(&kernel).is_ok() && u64::from(shared_bytes) <= kernel.child_shared_bytes();
    require(fits, Code::InvalidConfiguration)?;
    submit(call, ChildWork::Launch(kernel, launch), stream)
}

pub(super) fn submit(call: &Call<'_, '_>, work: ChildWork, stream: u64) -> Answer {
    let (family, options, is_tail) = (call.cx.grid.family, call.cx.grid.options, stream == streams::TAIL);
    require(is_tail || family.depth < options.launch_depth, Code::LaunchPendingCountExceeded)?;
    if let Some((kind, message)) = reason_to_stop(options, family.started) {
        return Err(call.stop(kind, message));
    } else if let Some(message) = family.limit_reached(options) {
        return Err(call.stop(FaultKind::Unsupported, message));
    }
    family.adopt(work, is_tail, call.caller());
    Ok(0)
}
