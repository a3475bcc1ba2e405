//! What CUDA keeps for each host thread.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use smallvec::SmallVec;

use crate::contexts::Context;
use crate::launches::Configuration;
use crate::objects::Handle;
use crate::streams::Stream;

/// The symbol through which the running function was called.
#[derive(Clone, Copy, Default)]
pub(crate) struct Call {
    /// The runtime's functions make a context when they need one.
    pub runtime: bool,
    /// Whether stream 0 is the thread's own.
    pub per_thread: bool,
}

#[derive(Default)]
pub(crate) struct Thread {
    pub call: Cell<Call>,
    pub last_error: Cell<i32>,
    pub in_callback: Cell<bool>,
    /// The current one last.
    pub contexts: RefCell<SmallVec<[Handle<Context>; 4]>>,
    /// Its default stream in each context, by the context's id.
    pub streams: RefCell<Vec<(u32, Handle<Stream>)>>,
    /// Those of the `<<<>>>` whose arguments are being worked out.
    pub configurations: RefCell<SmallVec<[Configuration; 2]>>,
}

thread_local! {
    /// Never dropped, since programs call CUDA from destructors that would run later.
    static THREAD: ManuallyDrop<Thread> = ManuallyDrop::default();
}

pub(crate) fn with<R>(act: impl FnOnce(&Thread) -> R) -> R {
    THREAD.with(|thread| act(thread))
}

/// Acts as a function of the driver or the runtime does, for one that the table didn't make.
pub(crate) fn during<R>(call: Call, act: impl FnOnce() -> R) -> R {
    let outer = with(|thread| thread.call.replace(call));
    let result = act();
    with(|thread| thread.call.set(outer));
    result
}

pub(crate) fn call() -> Call {
    with(|thread| thread.call.get())
}
