//! The functions that the driver supplies: `vprintf`, `malloc`, `free` and `__assertfail`.

use std::sync::atomic::Ordering::Relaxed;

use ptxemu_trace::Access;

use super::printf::{self, Arguments};
use super::runtime;
use crate::execute::{Context, Stop, scalar};
use crate::lanes::{Class, GANG_WARPS, Row, WARP};
use crate::lower::{Decoded, Decoder, Effect, Value, Values, refuse};
use crate::memory::{Aperture, Memory, Request, Thread};
use crate::{FaultKind, limits};

/// What one thread's call does, given its arguments.
type Service = fn(&mut Context<'_>, Thread, &[u64]) -> Result<u64, Stop>;

/// `inputs` are the top of the stack and then the arguments.
pub(super) fn call(
    d: &mut Decoder<'_, '_>,
    name: &str,
    results: &[Class],
    inputs: &[Value],
) -> Decoded<Values> {
    use Class::{Narrow, Wide};
    let (service, returns, parameters): (Service, &[Class], &[Class]) = match name {
        "vprintf" => (vprintf, &[Narrow], &[Wide, Wide]),
        "malloc" => (|cx, thread, arguments| malloc(cx, thread, arguments), &[Wide], &[Wide]),
        "free" => (|cx, thread, arguments| free(cx, thread, arguments), &[], &[Wide]),
        "__assertfail" => (assert_failed, &[], &[Wide, Wide, Narrow, Wide, Wide]),
        _ => {
            let undefined = || refuse(format!("`{name}` is declared but not defined in this module"));
            return runtime::call(d, name, results, inputs).unwrap_or_else(undefined);
        }
    };
    emit(d, name, (returns, parameters), service, results, inputs)
}

/// Adds the step that serves each thread's call, if the function is declared with these classes.
pub(super) fn emit(
    d: &mut Decoder<'_, '_>,
    name: &str,
    (returns, parameters): (&[Class], &[Class]),
    service: impl Fn(&mut Context<'_>, Thread, &[u64]) -> Result<u64, Stop> + Send + Sync + 'static,
    results: &[Class],
    inputs: &[Value],
) -> Decoded<Values> {
    if !(results.is_empty() || results == returns)
        || !inputs[1..].iter().map(|it| it.class()).eq(parameters.iter().copied())
    {
        return refuse(format!("`{name}` is declared with other parameters than the driver's"));
    }
    let handler = scalar(move |cx, operands| {
        let mut results = [Row::default(); GANG_WARPS];
        for lane in cx.lanes.active().lanes() {
            let values: Vec<_> = operands.inputs().iter().map(|&slot| cx.lanes.get(slot, lane)).collect();
            results[lane / WARP][lane % WARP] =
                service(cx, Thread { lane, stack_top: values[0] as u32 }, &values[1..])?;
        }
        operands.outputs().iter().for_each(|&slot| cx.lanes.write_bits(slot, |warp| results[warp.index()]));
        Ok(())
    });
    d.forbid_packs();
    Ok(d.emit(handler, Effect::Writes, results, inputs))
}

pub(super) fn malloc(cx: &Context<'_>, _: Thread, arguments: &[u64]) -> Result<u64, Stop> {
    let (heap, options) = (cx.memory.device.heap, cx.grid.options);
    let Some(address) = heap.allocate(arguments[0]) else { return Ok(0) };
    if options.poison {
        heap.fill(address, options.filler());
    }
    Ok(address)
}

pub(super) fn free(cx: &Context<'_>, thread: Thread, arguments: &[u64]) -> Result<u64, Stop> {
    let address = arguments[0];
    cx.memory.progressed.set(true);
    if address == 0 || cx.memory.device.heap.free(address) {
        return Ok(0);
    }
    let message = format!("`free` of {address:#x}, which was freed before, or which `malloc` didn't return");
    Err(Stop::new(FaultKind::InvalidFree, thread.lane, message))
}

fn assert_failed(cx: &mut Context<'_>, thread: Thread, arguments: &[u64]) -> Result<u64, Stop> {
    let reader = Reader { memory: &cx.memory, thread, next: 0 };
    let text = |nth: usize| {
        reader.string(arguments[nth], usize::MAX).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    let message = format!("{}:{}: {}: assertion `{}` failed", text(1)?, arguments[2], text(3)?, text(0)?);
    Err(Stop::new(FaultKind::Assert, thread.lane, message))
}

/// Gives the number of arguments that it used, or -1 if there is no format.
fn vprintf(cx: &mut Context<'_>, thread: Thread, arguments: &[u64]) -> Result<u64, Stop> {
    if arguments[0] == 0 {
        return Ok(u64::MAX);
    }
    let (mut reader, before) = (Reader { memory: &cx.memory, thread, next: arguments[1] }, cx.printed.len());
    let format = reader.string(arguments[0], usize::MAX)?;
    let used = printf::format(&format, &mut reader, cx.printed, limits::PRINTED_BYTES as usize)?;
    let added = (cx.printed.len() - before) as u64;
    if cx.grid.printed_bytes.fetch_add(added, Relaxed) + added > limits::PRINTED_BYTES {
        let message =
            format!("the launch printed more than the limit of {} MiB", limits::PRINTED_BYTES >> 20);
        return Err(Stop::new(FaultKind::Unsupported, thread.lane, message));
    }
    Ok(used.into())
}

/// Reads a thread's memory through generic addresses.
struct Reader<'a, 'm> {
    memory: &'a Memory<'m>,
    thread: Thread,
    /// Where the next variadic argument is, but for its alignment.
    next: u64,
}

impl Reader<'_, '_> {
    fn read(&self, address: u64, size: u32) -> Result<u64, Stop> {
        let mut bytes = [0; 8];
        let place = self.memory.check(
            Request::natural(Aperture::Generic, Access::Load, size),
            address,
            self.thread,
        )?;
        place.read_bytes(0, &mut bytes[..size as usize]);
        Ok(u64::from_le_bytes(bytes))
    }
}

impl Arguments for Reader<'_, '_> {
    type Error = Stop;

    fn next(&mut self, size: u32) -> Result<u64, Stop> {
        let address = self.next.wrapping_add(u64::from(size) - 1) & !(u64::from(size) - 1);
        self.next = address.wrapping_add(size.into());
        self.read(address, size)
    }

    fn string(&self, address: u64, most: usize) -> Result<Vec<u8>, Stop> {
        let bytes =
            (0..most as u64).map(|nth| self.read(address.wrapping_add(nth), 1).map(|byte| byte as u8));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }

    fn refusal(&self, why: String) -> Stop {
        Stop::new(FaultKind::Unsupported, self.thread.lane, why)
    }
}
