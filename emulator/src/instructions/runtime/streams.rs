//! Streams and events. Children run in the order of their launches, which is one that every stream and event
//! allows, so these need only be told apart from the special streams.

use super::{Answer, Call, Code, require};

pub(super) const TAIL: u64 = 3;
const FIRE_AND_FORGET: u64 = 4;
const FIRST_HANDLE: u64 = 0x100;

pub(super) fn create_stream(call: &Call<'_, '_>) -> Answer {
    const NON_BLOCKING: u64 = 1;
    require(call.arguments[1] & !NON_BLOCKING == 0, Code::InvalidValue)?;
    new_handle(call)
}

pub(super) fn create_event(call: &Call<'_, '_>) -> Answer {
    const BLOCKING_SYNC: u64 = 1;
    const DISABLE_TIMING: u64 = 2;
    require(call.arguments[1] & !BLOCKING_SYNC == DISABLE_TIMING, Code::InvalidValue)?;
    new_handle(call)
}

fn new_handle(call: &Call<'_, '_>) -> Answer {
    let mut state = call.cx.grid.family.state();
    state.handles += 1;
    call.give((FIRST_HANDLE * state.handles).to_le_bytes())
}

pub(super) fn destroy(call: &Call<'_, '_>) -> Answer {
    require(call.arguments[0] >= FIRST_HANDLE, Code::InvalidValue).map(|()| 0)
}

pub(super) fn record(call: &Call<'_, '_>) -> Answer {
    join(call.arguments[0], call.arguments[1])
}

pub(super) fn wait(call: &Call<'_, '_>) -> Answer {
    join(call.arguments[1], call.arguments[0])
}

fn join(event: u64, stream: u64) -> Answer {
    require(event >= FIRST_HANDLE && !matches!(stream, TAIL | FIRE_AND_FORGET), Code::InvalidValue)
        .map(|()| 0)
}
