//! All that a process has told NVTX and not yet taken back.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use ptxemu_trace::activity::{Annotation, Edge, Marker, Name, Ranges, Record};
use rustc_hash::FxHashMap;

use super::attributes::Message;
use crate::activity::this_thread;
use crate::tool::tool;

/// The handle of the default domain.
pub(super) const DEFAULT: usize = 0;

#[derive(Default)]
pub(super) struct State {
    /// By handle.
    pub domains: FxHashMap<usize, Domain>,
    /// Registered strings by handle, each with its domain.
    pub strings: FxHashMap<usize, (usize, Arc<str>)>,
    /// Resources by handle, each with its domain.
    pub resources: BTreeMap<usize, (usize, Name)>,
    /// The push ranges of each [`stack_key`], of all domains together.
    pub pushed: FxHashMap<u64, Vec<Open>>,
    /// Start ranges by id.
    pub started: BTreeMap<u64, Open>,
    last_handle: usize,
    /// The process has just been forked, and has yet to record that the ranges it inherited are open.
    forked: bool,
}

#[derive(Default)]
pub(super) struct Domain {
    pub name: Option<Arc<str>>,
    /// How often it was created, less how often it was destroyed.
    pub holders: usize,
    pub categories: FxHashMap<u32, Arc<str>>,
    pub string_handles: FxHashMap<Arc<str>, usize>,
}

pub(super) struct Open {
    pub domain: usize,
    /// How many of the domain's ranges lie under a push range.
    pub depth: c_int,
    pub range: Arc<Annotation>,
}

impl State {
    /// A handle that was never given out.
    pub(super) fn new_handle(&mut self) -> usize {
        self.last_handle += 1;
        self.last_handle
    }

    pub(super) fn text(&self, message: Message) -> Option<Arc<str>> {
        match message {
            Message::Text(text) => Some(text),
            Message::Registered(handle) => self.strings.get(&handle).map(|(_, text)| Arc::clone(text)),
        }
    }

    /// The ranges that hold the calling thread's work.
    fn open(&self) -> Ranges {
        let pushed = self.pushed.get(&stack_key()).into_iter().flatten();
        pushed.chain(self.started.values()).map(|open| Arc::clone(&open.range)).collect()
    }
}

/// The standard library's lock, since a forked child can release that one without looking at other threads' queues.
static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
    // SAFETY: the handlers only take and release the lock, and the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork::<false>), Some(after_fork::<true>)) };
    USED.store(true, Relaxed);
    Mutex::new(State { domains: [(DEFAULT, Domain::default())].into_iter().collect(), ..State::default() })
});
static USED: AtomicBool = AtomicBool::new(false);

// These have no destructors, since C++ pops ranges in destructors that run after a thread's own.
thread_local! {
    static STACK_KEY: Cell<u64> = const { Cell::new(0) };
    static HELD_OVER_FORK: Cell<Option<ManuallyDrop<MutexGuard<'static, State>>>> = const { Cell::new(None) };
}

/// Locks the state. The tool is never called while it is locked, since a plugin may use NVTX too.
pub(super) fn state() -> MutexGuard<'static, State> {
    let mut state = lock();
    if !std::mem::take(&mut state.forked) {
        return state;
    }
    let inherited = state.open();
    drop(state);
    inherited.iter().for_each(|range| record(Edge::Start, Arc::clone(range)));
    lock()
}

/// The ranges that hold what the calling thread asks for now.
pub(crate) fn open_ranges() -> Ranges {
    if USED.load(Relaxed) { state().open() } else { Ranges::default() }
}

/// Tells the calling thread from every other that there has been, which the system's ids don't.
pub(super) fn stack_key() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    if STACK_KEY.get() == 0 {
        STACK_KEY.set(LAST.fetch_add(1, Relaxed) + 1);
    }
    STACK_KEY.get()
}

/// Tells the tool of a marker that the calling thread makes.
pub(super) fn record(edge: Edge, annotation: Arc<Annotation>) {
    let (process, thread) = this_thread();
    tool().record(Record::Marker(Marker::new(edge, annotation, process, thread)));
}

fn lock() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps the other threads out, so that the child gets the state whole and unlocked.
extern "C" fn before_fork() {
    HELD_OVER_FORK.set(Some(ManuallyDrop::new(lock())));
}

extern "C" fn after_fork<const IN_CHILD: bool>() {
    if let Some(mut state) = HELD_OVER_FORK.take().map(ManuallyDrop::into_inner).filter(|_| IN_CHILD) {
        state.pushed.retain(|&key, _| key == stack_key());
        state.forked = true;
    }
}
