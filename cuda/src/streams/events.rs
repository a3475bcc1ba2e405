//! Events: points in a stream that the host and other streams can wait for, and time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;

use super::{Mark, Marks, Stream, Work, scheduler};
use crate::contexts::Context;
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::Out;
use crate::objects::Handle;

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;

static NEXT_ID: AtomicU64 = AtomicU64::new(1);

pub(crate) struct Event {
    pub id: u64,
    pub context: Arc<Context>,
    timed: bool,
    /// An event that was never recorded counts as complete.
    latest: Mutex<Option<Recording>>,
}

#[derive(Clone)]
struct Recording {
    mark: Mark,
    time: Arc<OnceLock<Instant>>,
}

impl Event {
    pub(crate) fn get(handle: Handle<Self>) -> Result<Arc<Self>> {
        let event = handle.get()?;
        event.context.usable().map(|()| event)
    }

    pub(crate) fn record(&self, stream: &Arc<Stream>) -> Result<()> {
        require_or(stream.context.id == self.context.id, Error::INVALID_HANDLE)?;
        let time = Arc::<OnceLock<_>>::default();
        let mark = stream.enqueue(Work::Stamp(time.clone()), Marks::new(), false);
        *self.latest.lock() = Some(Recording { mark, time });
        Ok(())
    }

    /// Has a stream's later work wait for the latest recording.
    pub(crate) fn hold(&self, stream: &Arc<Stream>) -> Result<()> {
        stream.enqueue(Work::Nothing, self.unfinished(), false);
        Ok(())
    }

    fn unfinished(&self) -> Marks {
        self.latest.lock().iter().map(|it| it.mark.clone()).filter(|mark| !mark.is_reached()).collect()
    }

    fn time(&self) -> Result<Option<Instant>> {
        let latest = self.latest.lock();
        Ok(latest.as_ref().filter(|_| self.timed).ok_or(Error::INVALID_HANDLE)?.time.get().copied())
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
            require(flags == 0)?;
            Event::get(event)?.hold(&Stream::get(stream)?)
        },
    );
    table.add("cuEventQuery cudaEventQuery", |event: Handle<Event>| {
        let event = Event::get(event)?;
        require_or(event.unfinished().is_empty(), Error::NOT_READY)?;
        event.context.observe()
    });
    table.add("cuEventSynchronize cudaEventSynchronize", |event: Handle<Event>| {
        let event = Event::get(event)?;
        scheduler::wait(&event.unfinished());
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
    let make = |_| Event {
        id: NEXT_ID.fetch_add(1, Relaxed),
        context: context.clone(),
        timed,
        latest: Mutex::default(),
    };
    to.fill(|| Ok(Handle::create(Some(&context), make).0))
}

fn record(event: Handle<Event>, stream: Handle<Stream>, flags: u32) -> Result<()> {
    require(flags == 0)?;
    Event::get(event)?.record(&Stream::get(stream)?)
}

fn elapsed(milliseconds: Out<f32>, start: Handle<Event>, end: Handle<Event>) -> Result<()> {
    let (start, end) = Event::get(start)?.time()?.zip(Event::get(end)?.time()?).ok_or(Error::NOT_READY)?;
    milliseconds
        .set(1e3 * (end.duration_since(start).as_secs_f32() - start.duration_since(end).as_secs_f32()))
}
