//! What a program mustn't do during a capture. Doing it spoils the capture, which can then only be ended.

use std::cell::Cell;

use super::{Capture, find, with_all};
use crate::contexts::Context;
use crate::error::{Error, Result};
use crate::streams::Stream;

/// `CUstreamCaptureMode`: which threads a capture keeps from calls that act at once, and can't be replayed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Global,
    ThreadLocal,
    Relaxed,
}

thread_local! {
    /// Which captures hold this thread back.
    pub(super) static THREAD_MODE: Cell<Mode> = const { Cell::new(Mode::Global) };
}

impl Mode {
    pub(super) fn from_code(code: u32) -> Result<Self> {
        [Self::Global, Self::ThreadLocal, Self::Relaxed]
            .get(code as usize)
            .copied()
            .ok_or(Error::INVALID_VALUE)
    }
}

pub(super) fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

impl Capture {
    /// Programs tend to look only at the capture's end, whose error doesn't tell the cause.
    pub(super) fn spoil(&mut self, error: Error, cause: &str) -> Error {
        self.is_spoilt = true;
        error.because(format!("a stream capture was invalidated by {cause}"))
    }

    /// Whether work in a stream would have to wait for captured work, as the legacy stream's does.
    pub(super) fn holds_up(&self, stream: &Stream) -> bool {
        self.members.iter().any(|member| stream.follows(&member.stream))
    }
}

/// Fails if there is any capture of some kind, and spoils all of those.
fn refuse(
    captures: &mut [Capture],
    is_in_the_way: impl Fn(&Capture) -> bool,
    error: Error,
    cause: &str,
) -> Option<Error> {
    captures
        .iter_mut()
        .filter(|capture| is_in_the_way(capture))
        .fold(None, |_, it| Some(it.spoil(error, cause)))
}

pub(super) fn check_legacy(captures: &mut [Capture], stream: &Stream) -> Result<()> {
    let cause = "a use of the legacy stream, which waits for every blocking stream";
    refuse(captures, |capture| capture.holds_up(stream), Error::CAPTURE_IMPLICIT, cause).map_or(Ok(()), Err)
}

/// For a call about a stream that can't be captured.
pub(crate) fn forbid(stream: &Stream) -> Result<()> {
    let cause = "a call that waits for a capturing stream, asks about it, or launches a graph in it";
    let error = with_all(|captures| {
        let has_it = |capture: &Capture| capture.place_of(stream).is_some();
        check_legacy(captures, stream)
            .err()
            .or_else(|| refuse(captures, has_it, Error::CAPTURE_UNSUPPORTED, cause))
    });
    error.map_or(Ok(()), Err)
}

/// For a call that waits for all of a context's streams.
pub(crate) fn forbid_in(context: &Context) -> Result<()> {
    let is_inside = |capture: &Capture| capture.members[0].stream.context.id == context.id;
    let cause = "a synchronisation of the whole device";
    with_all(|captures| refuse(captures, is_inside, Error::CAPTURE_UNSUPPORTED, cause)).map_or(Ok(()), Err)
}

/// For a call that the modes of the captures and of the thread may rule out.
pub(crate) fn check_thread() -> Result<()> {
    let rules_out = |capture: &Capture| match (THREAD_MODE.get(), capture.mode) {
        (Mode::Relaxed, _) | (_, Mode::Relaxed) => false,
        (Mode::Global, Mode::Global) => true,
        _ => capture.thread == this_thread(),
    };
    let cause = "an allocation, a free, a synchronisation or a like call, which only the relaxed mode allows";
    with_all(|captures| refuse(captures, rules_out, Error::CAPTURE_UNSUPPORTED, cause)).map_or(Ok(()), Err)
}

/// Gives back the error of a call that was to become part of a stream's capture, if there is one.
pub(crate) fn spoil(stream: &Stream, error: Error, cause: &str) -> Error {
    with_all(|captures| find(captures, stream).map(|(capture, _)| capture.spoil(error, cause)))
        .unwrap_or(error)
}
