//! Streams: queues of work that runs after the call that asked for it has returned.

mod events;
mod functions;
mod scheduler;
mod values;
mod work;

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Acquire, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

pub(crate) use events::Event;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
pub(crate) use scheduler::finish;
use smallvec::SmallVec;
pub(crate) use values::ValueOperation;
pub(crate) use work::{HostCall, Work};

use crate::contexts::Context;
use crate::error::Result;
use crate::exports::Table;
use crate::graphs::capture;
use crate::launches::AttributeValue;
use crate::objects::Handle;
use crate::{activity, thread};

/// From the most urgent. They change nothing here, since work runs in the order in which it was asked for.
pub(crate) const PRIORITIES: RangeInclusive<i32> = -5..=0;
const NON_BLOCKING: u32 = 1;

pub(crate) struct Stream {
    pub handle: Handle<Stream>,
    pub id: u32,
    pub context: Arc<Context>,
    kind: Kind,
    attributes: Mutex<FxHashMap<u32, AttributeValue>>,
    /// The number of the last job that it was given, and of the last that has ended.
    last_given: AtomicU64,
    last_done: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Legacy,
    /// It waits for the legacy stream, and that for it.
    Blocking,
    NonBlocking,
}

/// A point in a stream.
#[derive(Clone)]
pub(crate) struct Mark {
    stream: Arc<Stream>,
    job: u64,
}

type Marks = SmallVec<[Mark; 1]>;

impl Mark {
    pub(crate) fn is_reached(&self) -> bool {
        self.stream.last_done.load(Acquire) >= self.job
    }
}

impl Stream {
    /// The default stream, which the `_ptsz` functions take to be the thread's own.
    pub(crate) const DEFAULT: Handle<Self> = Handle::NULL;
    const LEGACY: Handle<Self> = Handle::from_bits(1);
    const PER_THREAD: Handle<Self> = Handle::from_bits(2);

    fn create(context: &Arc<Context>, kind: Kind) -> Arc<Self> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let make = |handle| Self {
            handle,
            id: NEXT_ID.fetch_add(1, Relaxed),
            context: context.clone(),
            kind,
            attributes: Mutex::default(),
            last_given: 0.into(),
            last_done: 0.into(),
        };
        Handle::create(Some(context), make).1
    }

    /// The stream that a handle means to this thread and this call, if its context can be used.
    pub(crate) fn get(handle: Handle<Self>) -> Result<Arc<Self>> {
        if ![Self::DEFAULT, Self::LEGACY, Self::PER_THREAD].contains(&handle) {
            let stream = handle.get()?;
            return stream.context.usable().map(|()| stream);
        }
        let context = Context::current()?;
        let at_first_use = |handle: &mut Handle<Self>, kind| {
            let stream = handle.get().unwrap_or_else(|_| Self::create(&context, kind));
            *handle = stream.handle;
            stream
        };
        if handle == Self::LEGACY || handle == Self::DEFAULT && !thread::call().per_thread {
            return Ok(at_first_use(&mut context.legacy_stream.lock(), Kind::Legacy));
        }
        thread::with(|thread| {
            let mut streams = thread.streams.borrow_mut();
            let nth = streams.iter().position(|(owner, _)| *owner == context.id).unwrap_or_else(|| {
                streams.push((context.id, Handle::NULL));
                streams.len() - 1
            });
            Ok(at_first_use(&mut streams[nth].1, Kind::Blocking))
        })
    }

    pub(crate) fn is_legacy(&self) -> bool {
        self.kind == Kind::Legacy
    }

    /// Whether its work waits for that of another stream, with no event between them.
    pub(crate) fn follows(&self, other: &Self) -> bool {
        let kinds = (self.kind, other.kind);
        self.context.id == other.context.id
            && matches!(kinds, (Kind::Legacy, Kind::Blocking) | (Kind::Blocking, Kind::Legacy))
    }

    pub(crate) fn submit(self: &Arc<Self>, work: Work) -> Result<()> {
        static BLOCKING: LazyLock<bool> =
            LazyLock::new(|| std::env::var("CUDA_LAUNCH_BLOCKING").is_ok_and(|value| value == "1"));
        if capture::take(self, &work)? {
            return Ok(());
        }
        if *BLOCKING && matches!(work, Work::Kernel(_)) {
            return self.submit_and_wait(work);
        }
        self.enqueue(work, Marks::new(), false);
        Ok(())
    }

    pub(crate) fn submit_and_wait(self: &Arc<Self>, work: Work) -> Result<()> {
        scheduler::wait(&[self.enqueue(work, Marks::new(), true)]);
        self.context.observe()
    }

    /// For a stream that isn't capturing. The work waits for a point in any stream too.
    pub(crate) fn submit_after(self: &Arc<Self>, point: Option<Mark>, work: Work) -> Mark {
        self.enqueue(work, point.into_iter().collect(), false)
    }

    fn enqueue(self: &Arc<Self>, work: Work, after: Marks, blocking: bool) -> Mark {
        scheduler::enqueue(self, work, after, activity::caller(self.context.id, self.id, blocking))
    }

    /// The ends of the work that a synchronisation with it waits for.
    fn unfinished(&self) -> Result<Marks> {
        capture::forbid(self).and_then(|()| capture::check_thread())?;
        Ok(scheduler::ends(|other| other.id == self.id || self.is_legacy() && self.follows(other)))
    }

    /// Whether work that it was given now would start at once.
    pub(crate) fn is_idle(&self) -> bool {
        scheduler::ends(|other| other.id == self.id || self.follows(other)).is_empty()
    }

    pub(crate) fn synchronise(&self) -> Result<()> {
        scheduler::wait(&self.unfinished()?);
        self.context.observe()
    }
}

pub(crate) fn wait_for_all(context: &Context) {
    scheduler::wait(&scheduler::ends(|stream| stream.context.id == context.id));
}

pub(crate) fn export(table: &mut Table) {
    functions::export(table);
    events::export(table);
    values::export(table);
}
