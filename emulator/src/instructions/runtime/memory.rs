//! The heap, copies and memsets.

use ptxemu_trace::{Access, Space};

use super::{Answer, Call, Code, Failure, launches, require, system};
use crate::FaultKind;
use crate::device::{ChildWork, Copying, Rows, Source};
use crate::memory::{Aperture, Request};

pub(super) fn allocate(call: &Call<'_, '_>) -> Answer {
    require(call.arguments[0] != 0 && call.arguments[1] != 0, Code::InvalidValue)?;
    let address = system::malloc(call.cx, call.thread, &call.arguments[1..])?;
    require(address != 0, Code::MemoryAllocation)?;
    call.give(address.to_le_bytes())
}

pub(super) fn free(call: &Call<'_, '_>) -> Answer {
    Ok(system::free(call.cx, call.thread, call.arguments)?)
}

/// `cudaMemcpyAsync(to, from, count, ...)`
pub(super) fn copied(arguments: &[u64]) -> Copying {
    let count = arguments[2];
    copied_2d(&[arguments[0], count, arguments[1], count, count, 1])
}

/// `cudaMemcpy2DAsync(to, its pitch, from, its pitch, width, height, ...)`
pub(super) fn copied_2d(arguments: &[u64]) -> Copying {
    let [target, source] = [0, 2].map(|at| Rows { start: arguments[at], pitch: arguments[at + 1] });
    Copying { target, source: Source::Rows(source), width: arguments[4], height: arguments[5] }
}

/// `cudaMemsetAsync(to, value, count, ...)`
pub(super) fn filled(arguments: &[u64]) -> Copying {
    let count = arguments[2];
    filled_2d(&[arguments[0], count, arguments[1], count, 1])
}

/// `cudaMemset2DAsync(to, its pitch, value, width, height, ...)`
pub(super) fn filled_2d(arguments: &[u64]) -> Copying {
    let (target, source) =
        (Rows { start: arguments[0], pitch: arguments[1] }, Source::Byte(arguments[2] as u8));
    Copying { target, source, width: arguments[3], height: arguments[4] }
}

pub(super) fn copy(call: &Call<'_, '_>) -> Answer {
    submit_copy(call, copied(call.arguments))
}

pub(super) fn copy_2d(call: &Call<'_, '_>) -> Answer {
    submit_copy(call, copied_2d(call.arguments))
}

pub(super) fn set(call: &Call<'_, '_>) -> Answer {
    submit(call, filled(call.arguments))
}

pub(super) fn set_2d(call: &Call<'_, '_>) -> Answer {
    submit(call, filled_2d(call.arguments))
}

/// The direction is the last argument but one.
fn submit_copy(call: &Call<'_, '_>, copying: Copying) -> Answer {
    const DEVICE_TO_DEVICE: u64 = 3;
    const DEFAULT: u64 = 4;
    require(matches!(call.arguments, [.., DEVICE_TO_DEVICE | DEFAULT, _]), Code::InvalidMemcpyDirection)?;
    submit(call, copying)
}

/// The stream is the last argument.
fn submit(call: &Call<'_, '_>, copying: Copying) -> Answer {
    if !check(call, &copying)? {
        return Ok(0);
    }
    launches::submit(call, ChildWork::Copy(copying), call.arguments[call.arguments.len() - 1])
}

/// Whether there is anything to do. Bytes that are out of bounds fault at once, where the thread is known.
pub(super) fn check(call: &Call<'_, '_>, copying: &Copying) -> Result<bool, Failure> {
    let Copying { target, source, width, height } = *copying;
    if width == 0 || height == 0 {
        return Ok(false);
    }
    let (source, bad_pitch) = match source {
        Source::Rows(rows) => (Some((rows, Access::Load)), Code::InvalidPitchValue),
        Source::Byte(_) => (None, Code::InvalidValue),
    };
    let sides = || source.into_iter().chain([(target, Access::Store)]);
    for (rows, _) in sides() {
        require(height == 1 || width <= rows.pitch, bad_pitch)?;
        require(
            matches!(Aperture::Generic.resolve(rows.start).0, Space::Global | Space::Const),
            Code::InvalidValue,
        )?;
    }
    for (rows, access) in sides() {
        let Ok(size) = rows.pitch.saturating_mul(height - 1).saturating_add(width).try_into() else {
            let message = "a kernel's copy or memset must span less than 4 GiB".to_owned();
            return Err(call.stop(FaultKind::Unsupported, message));
        };
        let request = Request { aperture: Aperture::Generic, access, size, align: 1 };
        call.cx.memory.check(request, rows.start, call.thread)?;
    }
    Ok(true)
}
