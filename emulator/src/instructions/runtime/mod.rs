//! CUDA's device runtime: the functions by which a kernel launches others. Error codes are a Hopper GPU's.

mod launches;
mod memory;
mod queries;
mod streams;

use std::sync::Arc;

use ptxemu_trace::{Access, Dim3, Space, Transfer};

use super::system;
use crate::FaultKind;
use crate::device::Copying;
use crate::execute::{Context, Stop};
use crate::lanes::Class::{self, Narrow, Wide};
use crate::lanes::WARP;
use crate::lower::{Decoded, Decoder, Value, Values, refuse};
use crate::memory::{Aperture, Request, Thread};

/// A `cudaError_t`.
#[derive(Clone, Copy)]
enum Code {
    InvalidValue = 1,
    MemoryAllocation = 2,
    InvalidConfiguration = 9,
    InvalidPitchValue = 12,
    InvalidMemcpyDirection = 21,
    LaunchPendingCountExceeded = 69,
    UnsupportedLimit = 215,
    InvalidClusterSize = 912,
}

enum Failure {
    /// The call returns it, and the thread keeps it as its last error.
    Code(Code),
    Stop(Stop),
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

fn require(holds: bool, otherwise: Code) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure::Code(otherwise)) }
}

/// What a function returns. For most that is 0, for success.
type Answer = Result<u64, Failure>;

/// One thread's call.
struct Call<'c, 'a> {
    cx: &'c Context<'a>,
    thread: Thread,
    arguments: &'c [u64],
}

/// What a function writes through its first argument. Generators are told.
#[derive(Clone, Copy)]
enum Writes {
    Nothing,
    Bytes(u32),
    /// Later, in a stream.
    Rows(fn(&[u64]) -> Copying),
}

struct Service {
    run: fn(&Call<'_, '_>) -> Answer,
    returns: Class,
    parameters: &'static [Class],
    writes: Writes,
}

#[rustfmt::skip]
fn service(name: &str) -> Option<Service> {
    use Writes::{Bytes, Nothing, Rows};
    const N: Class = Narrow;
    const W: Class = Wide;
    let service = |run, returns, parameters, writes| Some(Service { run, returns, parameters, writes });
    match name {
        "GetParameterBuffer" => service(launches::buffer, W, &[W, W], Nothing),
        "GetParameterBufferV2" => service(launches::buffer_with_shape, W, &[W, N, N, N, N, N, N, N], Nothing),
        "LaunchDevice" => service(launches::launch_with_shape, N, &[W, W, N, N, N, N, N, N, N, W], Nothing),
        "LaunchDeviceV2" => service(launches::launch, N, &[W, W], Nothing),
        "StreamCreateWithFlags" => service(streams::create_stream, N, &[W, N], Bytes(8)),
        "EventCreateWithFlags" => service(streams::create_event, N, &[W, N], Bytes(8)),
        "StreamDestroy" | "EventDestroy" => service(streams::destroy, N, &[W], Nothing),
        "EventRecord" => service(streams::record, N, &[W, W], Nothing),
        "StreamWaitEvent" => service(streams::wait, N, &[W, W, N], Nothing),
        "Malloc" => service(memory::allocate, N, &[W, W], Bytes(8)),
        "Free" => service(memory::free, N, &[W], Nothing),
        "MemcpyAsync" => service(memory::copy, N, &[W, W, W, N, W], Rows(memory::copied)),
        "Memcpy2DAsync" => service(memory::copy_2d, N, &[W, W, W, W, W, W, N, W], Rows(memory::copied_2d)),
        "MemsetAsync" => service(memory::set, N, &[W, N, W, W], Rows(memory::filled)),
        "Memset2DAsync" => service(memory::set_2d, N, &[W, W, N, W, W, W], Rows(memory::filled_2d)),
        "GetLastError" => service(queries::take_last_error, N, &[], Nothing),
        "PeekAtLastError" => service(queries::last_error, N, &[], Nothing),
        "GetErrorName" => service(queries::error_name, W, &[N], Nothing),
        "GetErrorString" => service(queries::error_string, W, &[N], Nothing),
        "GetDevice" | "DeviceGetCacheConfig" => service(|call| call.give(0u32.to_le_bytes()), N, &[W], Bytes(4)),
        "GetDeviceCount" => service(|call| call.give(1u32.to_le_bytes()), N, &[W], Bytes(4)),
        "RuntimeGetVersion" => service(|call| call.give(queries::VERSION.to_le_bytes()), N, &[W], Bytes(4)),
        "DeviceGetAttribute" => service(queries::attribute, N, &[W, N, N], Bytes(4)),
        "DeviceGetLimit" => service(queries::limit, N, &[W, N], Bytes(8)),
        _ => None,
    }
}

/// As [`system::call`]; `None` if the name is none of the runtime's.
pub(super) fn call(
    d: &mut Decoder<'_, '_>,
    name: &str,
    results: &[Class],
    inputs: &[Value],
) -> Option<Decoded<Values>> {
    let modern = name.strip_prefix("__cudaCDP2");
    let bare = modern.or(name.strip_prefix("cuda"))?;
    let Some(Service { run, returns, parameters, writes }) = service(bare.trim_end_matches("_ptsz")) else {
        return modern.map(|_| refuse(format!("the device runtime's `cuda{bare}` isn't supported")));
    };
    d.use_device_runtime();
    let is_declared_well = inputs.len() == parameters.len() + 1;
    if !matches!(writes, Writes::Nothing) && is_declared_well && d.is_preparing() {
        let describe = move |cx: &Context<'_>, slots: &[_], lane, transfers: &mut Vec<Transfer>| {
            let values: Vec<_> = slots.iter().map(|&slot| cx.lanes.get(slot, lane)).collect();
            let thread = Thread { lane, stack_top: values[0] as u32 };
            Call { cx, thread, arguments: &values[1..] }.describe(writes, transfers);
        };
        d.trace_transfers(Arc::new(describe), inputs);
    }
    let serve = move |cx: &mut Context<'_>, thread, arguments: &[u64]| {
        let call = Call { cx, thread, arguments };
        match run(&call) {
            Ok(value) => Ok(value),
            Err(Failure::Stop(stop)) => Err(stop),
            Err(Failure::Code(code)) => {
                cx.grid.family.state().last_errors.insert(call.caller(), code as u32);
                Ok(code as u64)
            }
        }
    };
    Some(system::emit(d, name, (&[returns], parameters), serve, results, inputs))
}

impl Call<'_, '_> {
    /// The thread's block, and its place there.
    fn caller(&self) -> (Dim3, Dim3) {
        let (_, number) = self.cx.lanes.geometry.thread(self.thread.lane);
        (self.cx.block_id, self.cx.grid.shape.block.point(number.into()))
    }

    fn stop(&self, kind: FaultKind, message: String) -> Failure {
        Stop::new(kind, self.thread.lane, message).into()
    }

    /// Writes the function's result where its first argument points.
    fn give<const SIZE: usize>(&self, bytes: [u8; SIZE]) -> Answer {
        require(self.arguments[0] != 0, Code::InvalidValue)?;
        let request = Request::natural(Aperture::Generic, Access::Store, SIZE as u32);
        self.cx.memory.check(request, self.arguments[0], self.thread)?.write_bytes(0, &bytes);
        Ok(0)
    }

    fn describe(&self, writes: Writes, transfers: &mut Vec<Transfer>) {
        let (space, address) = Aperture::Generic.resolve(self.arguments[0]);
        let lane = (self.thread.lane % WARP) as u32;
        let store = |space, address, size| Transfer::new(lane, space, Access::Store, address, size);
        match writes {
            Writes::Bytes(size) if self.arguments[0] != 0 => transfers.push(store(space, address, size)),
            Writes::Rows(parse) => {
                let copying = parse(self.arguments);
                if matches!(memory::check(self, &copying), Ok(true)) {
                    let starts = (0..copying.height).map(|row| copying.target.row(row));
                    transfers.extend(starts.map(|start| store(Space::Global, start, copying.width as u32)));
                }
            }
            _ => {}
        }
    }
}
