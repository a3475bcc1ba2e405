//! Events: points in a stream that the host and other streams can wait for, and time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;

use super::{Mark, Stream, Work, scheduler};
use crate::contexts::Context;
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::Out;
use crate::graphs::capture::{self, Point};
use crate::objects::Handle;

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;
/// In a capture, it makes a recording or a wait a node of the graph.
const EXTERNAL: u32 = 1;

static NEXT_ID: AtomicU64 = AtomicU64::new(1);

pub(crate) struct Event {
    pub handle: Handle<Event>,
    pub id: u64,
    pub context: Arc<Context>,
    timed: bool,
    latest: Mutex<Recording>,
}

#[derive(Clone, Default)]
enum Recording {
    /// The event counts as complete.
    #[default]
    Never,
    Queued {
        mark: Mark,
        time: Arc<OnceLock<Instant>>,
    },
    Captured(Point),
}

impl Event {
    pub(crate) fn get(handle: Handle<Self>) -> Result<Arc<Self>> {
        let event = handle.get()?;
        event.context.usable().map(|()| event)
    }

    pub(crate) fn record(&self, stream: &Arc<Stream>) -> Result<()> {
        require_or(stream.context.id == self.context.id, Error::INVALID_HANDLE)?;
        *self.latest.lock() = if let Some(point) = Point::in_stream(stream)? {
            Recording::Captured(point)
        } else {
            let time = Arc::<OnceLock<_>>::default();
            Recording::Queued { mark: stream.submit_after(None, Work::Stamp(time.clone())), time }
        };
        Ok(())
    }

    fn latest(&self) -> Recording {
        self.latest.lock().clone()
    }

    /// Has a stream's later work wait for the latest recording.
    pub(crate) fn hold(&self, stream: &Arc<Stream>) -> Result<()> {
        match self.latest() {
            Recording::Never => Ok(()),
            Recording::Queued { mark, .. } => capture::refuse_wait_for_outside(stream)
                .map(|()| _ = stream.submit_after(Some(mark), Work::Nothing)),
            Recording::Captured(point) => point.hold(stream),
        }
    }

    /// What the host would have to wait for.
    fn unfinished(&self) -> Result<Option<Mark>> {
        match self.latest() {
            Recording::Never => capture::check_thread().map(|()| None),
            Recording::Queued { mark, .. } => {
                capture::check_thread().map(|()| (!mark.is_reached()).then_some(mark))
            }
            Recording::Captured(point) => Err(point.refuse_waiting()),
        }
    }

    fn time(&self) -> Result<Option<Instant>> {
        match self.latest() {
            Recording::Queued { time, .. } if self.timed => Ok(time.get().copied()),
            Recording::Captured(point) => Err(point.refuse_timing()),
            _ => Err(Error::INVALID_HANDLE),
        }
    }
}

pub(super) fn export(table: &mut Table) {
    table.add("cudaEventCreate", |to: Out<Handle<Event>>| create(to, 0));
    table.add("cuEventCreate cudaEventCreateWithFlags", create);
    table.add("cuEventDestroy cuEventDestroy_v2 cudaEventDestroy", |event: Handle<Event>| {
        event.remove()?.context.usable()
    });
    table.add("cuEventRecord cudaEventRecord", |event: Handle<Event>, stream: Handle<Stream>| {
        record(event, stream, 0)
    });
    table.add("cuEventRecordWithFlags cudaEventRecordWithFlags", record);
    table.add(
        "cuStreamWaitEvent cudaStreamWaitEvent",
        |stream: Handle<Stream>, event: Handle<Event>, flags: u32| {
            let (event, stream) = (Event::get(event)?, Stream::get(stream)?);
            if flags == EXTERNAL {
                capture::take_wait(&stream, event)
            } else {
                require(flags == 0).and_then(|()| event.hold(&stream))
            }
        },
    );
    table.add("cuEventQuery cudaEventQuery", |event: Handle<Event>| {
        let event = Event::get(event)?;
        require_or(event.unfinished()?.is_none(), Error::NOT_READY)?;
        event.context.observe()
    });
    table.add("cuEventSynchronize cudaEventSynchronize", |event: Handle<Event>| {
        let event = Event::get(event)?;
        scheduler::wait(event.unfinished()?.as_slice());
        event.context.observe()
    });
    table.add(
        "cuEventElapsedTime cuEventElapsedTime_v2 cudaEventElapsedTime cudaEventElapsedTime_v2@12",
        elapsed,
    );
}

fn create(to: Out<Handle<Event>>, flags: u32) -> Result<()> {
    let (context, timed) = (Context::current()?, flags & DISABLE_TIMING == 0);
    require(flags < 2 * INTERPROCESS && !(timed && flags & INTERPROCESS != 0))?;
    let make = |handle| Event {
        handle,
        id: NEXT_ID.fetch_add(1, Relaxed),
        context: context.clone(),
        timed,
        latest: Mutex::default(),
    };
    to.fill(|| Ok(Handle::create(Some(&context), make).0))
}

fn record(event: Handle<Event>, stream: Handle<Stream>, flags: u32) -> Result<()> {
    let (event, stream) = (Event::get(event)?, Stream::get(stream)?);
    if flags == EXTERNAL {
        capture::take_record(&stream, event)
    } else {
        require(flags == 0).and_then(|()| event.record(&stream))
    }
}

fn elapsed(milliseconds: Out<f32>, start: Handle<Event>, end: Handle<Event>) -> Result<()> {
    let (start, end) = Event::get(start)?.time()?.zip(Event::get(end)?.time()?).ok_or(Error::NOT_READY)?;
    milliseconds
        .set(1e3 * (end.duration_since(start).as_secs_f32() - start.duration_since(end).as_secs_f32()))
}
