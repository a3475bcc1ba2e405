//! Events in a capture. They fork and join its streams, and become nodes only if they are said to be external.

use std::sync::Arc;

use super::{Capture, Member, find, spoil, with_all, with_capture};
use crate::error::{Error, Result};
use crate::graphs::graph::Edge;
use crate::graphs::operation::Operation;
use crate::streams::{Event, Stream};

/// What an event that was recorded in a capturing stream stands for.
#[derive(Clone)]
pub(crate) struct Point {
    capture: u64,
    after: Vec<Edge>,
}

impl Point {
    /// None if the stream isn't capturing.
    pub(crate) fn in_stream(stream: &Stream) -> Result<Option<Self>> {
        with_capture(stream, |capture, member| {
            Ok(Self { capture: capture.id, after: capture.members[member].edges() })
        })
    }

    fn capture<'a>(&self, captures: &'a mut [Capture]) -> Option<&'a mut Capture> {
        captures.iter_mut().find(|capture| capture.id == self.capture)
    }

    /// The error for asking when it was reached.
    pub(crate) fn refuse_timing(&self) -> Error {
        with_all(|captures| self.capture(captures).map(|_| Error::CAPTURED_EVENT))
            .unwrap_or(Error::INVALID_VALUE)
    }

    /// The error for waiting for it on the host, or asking whether it has been reached.
    pub(crate) fn refuse_waiting(&self) -> Error {
        let spoil = |capture: &mut Capture| {
            capture.spoil(Error::CAPTURED_EVENT, "a wait for an event in it, or a query")
        };
        with_all(|captures| self.capture(captures).map(spoil)).unwrap_or(Error::INVALID_VALUE)
    }

    /// Has a stream's next node depend on it, and so draws the stream into the capture.
    pub(crate) fn hold(&self, stream: &Arc<Stream>) -> Result<()> {
        let joined = with_all(|captures| {
            let other =
                find(captures, stream).map(|(capture, _)| capture.id).filter(|&id| id != self.capture);
            Some(self.join(self.capture(captures)?, stream, other.is_some()))
        });
        joined.unwrap_or(Err(Error::INVALID_VALUE)).map_err(|error| spoil(stream, error, FOREIGN_EVENT))
    }

    fn join(&self, capture: &mut Capture, stream: &Arc<Stream>, is_in_another: bool) -> Result<()> {
        if capture.is_spoilt {
            return Err(Error::CAPTURE_INVALIDATED);
        } else if stream.is_legacy() {
            return Err(capture.spoil(Error::CAPTURE_IMPLICIT, "the legacy stream's wait for an event in it"));
        } else if is_in_another {
            return Err(capture.spoil(Error::CAPTURE_MERGE, FOREIGN_EVENT));
        }
        let member = capture.place_of(stream).unwrap_or_else(|| {
            capture.members.push(Member::new(stream));
            capture.members.len() - 1
        });
        capture.members[member].extend(&self.after);
        Ok(())
    }
}

const FOREIGN_EVENT: &str =
    "a wait for an event that was recorded outside it, or in a part of it that has failed";

/// A capturing stream can't wait for an event's recording in a stream that really runs.
pub(crate) fn refuse_wait_for_outside(stream: &Stream) -> Result<()> {
    with_capture::<()>(stream, |capture, _| Err(capture.spoil(Error::CAPTURE_ISOLATION, FOREIGN_EVENT)))
        .map(drop)
}

pub(crate) fn take_record(stream: &Stream, event: Arc<Event>) -> Result<()> {
    take_external(stream, Operation::Record(event))
}

pub(crate) fn take_wait(stream: &Stream, event: Arc<Event>) -> Result<()> {
    take_external(stream, Operation::Wait(event))
}

fn take_external(stream: &Stream, operation: Operation) -> Result<()> {
    with_capture(stream, |capture, member| capture.add(member, operation))?.ok_or(Error::ILLEGAL_STATE)
}
