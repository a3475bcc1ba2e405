//! Makes the records of the work that streams do.

use std::cell::Cell;
use std::sync::Once;

pub(crate) use ptxemu_trace::activity::CopyDirection;
use ptxemu_trace::activity::{Caller, Interval, Operation, Record, Work, now};

use crate::nvtx::open_ranges;
use crate::tool::tool;

thread_local! {
    /// Kept, since asking takes two system calls.
    static IDS: Cell<Option<(u32, u32)>> = const { Cell::new(None) };
}

/// The ids of the process and of the calling thread.
pub(crate) fn this_thread() -> (u32, u32) {
    static WATCHING_FORKS: Once = Once::new();
    extern "C" fn forget() {
        IDS.set(None);
    }
    IDS.get().unwrap_or_else(|| {
        // SAFETY: the handler only clears a cell, and the library is never unloaded.
        WATCHING_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(forget)) });
        // SAFETY: it has no preconditions.
        let ids = (std::process::id(), unsafe { libc::gettid() } as u32);
        IDS.set(Some(ids));
        ids
    })
}

/// The host's side of work that the calling thread is asking for.
pub(crate) fn caller(context: u32, stream: u32, blocking: bool) -> Caller {
    let mut caller = Caller::default();
    (caller.context, caller.stream, caller.blocking) = (context, stream, blocking);
    (caller.process, caller.thread) = this_thread();
    (caller.time, caller.ranges) = (now(), open_ranges());
    caller
}

/// Does the `work` of a copy, and records it.
pub(crate) fn copy<R>(caller: &Caller, direction: CopyDirection, bytes: u64, work: impl FnOnce() -> R) -> R {
    recorded(caller, Operation::Copy { direction, bytes }, work)
}

/// Does the `work` of a memset, and records it.
pub(crate) fn memset<R>(caller: &Caller, bytes: u64, value: u32, work: impl FnOnce() -> R) -> R {
    recorded(caller, Operation::Memset { bytes, value }, work)
}

fn recorded<R>(caller: &Caller, operation: Operation, work: impl FnOnce() -> R) -> R {
    let (result, interval) = Interval::of(work);
    tool().record(Record::Work(Work::new(operation, caller.clone(), interval)));
    result
}
