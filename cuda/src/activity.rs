//! Makes the records of the work that streams do.

pub(crate) use ptxemu_trace::activity::CopyDirection;
use ptxemu_trace::activity::{Caller, Interval, Operation, Record, Work, now};

use crate::tool::tool;

/// The host's side of work that the calling thread is asking for.
pub(crate) fn caller(context: u32, stream: u32, blocking: bool) -> Caller {
    let mut caller = Caller::default();
    (caller.context, caller.stream, caller.blocking) = (context, stream, blocking);
    // SAFETY: `gettid` has no preconditions.
    caller.thread = unsafe { libc::gettid() } as u32;
    caller.time = now();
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
