//! Launches run on a thread of their own, so that the calling one can let go of the GIL and still handle signals.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use ptxemu::emulator::Progress;
use pyo3::prelude::*;

const SIGNAL_PERIOD: Duration = Duration::from_millis(50);
const THREAD_NAME: &str = "ptxemu-launch";
/// What a main thread has, since generators run Python on it.
const STACK_BYTES: usize = 8 << 20;

/// The first exception that a generator or a signal handler raised, which stops the launch.
#[derive(Default)]
pub(crate) struct Halt {
    pub(crate) progress: Arc<Progress>,
    cause: OnceLock<PyErr>,
}

impl Halt {
    pub(crate) fn raise(&self, error: PyErr) {
        _ = self.cause.set(error);
        self.progress.interrupt();
    }

    pub(crate) fn cause(&self) -> Option<&PyErr> {
        self.cause.get()
    }
}

/// Whether this is a generator's code that is running.
#[pyfunction]
pub(crate) fn is_in_launch() -> bool {
    thread::current().name() == Some(THREAD_NAME)
}

/// Takes back an interruption that was meant for a generator which has returned by itself.
pub(crate) fn forget_interruption(py: Python<'_>) -> PyResult<()> {
    // SAFETY: this thread is attached, and a null exception clears the pending one.
    unsafe { pyo3::ffi::PyThreadState_SetAsyncExc(thread_identity(py)? as _, std::ptr::null_mut()) };
    Ok(())
}

fn thread_identity(py: Python<'_>) -> PyResult<u64> {
    py.import("_thread")?.call_method0("get_ident")?.extract()
}

/// Does the work on another thread, and halts it if a signal's handler raises an exception.
pub(crate) fn supervise<T: Send>(
    py: Python<'_>,
    halt: &Halt,
    work: impl FnOnce() -> T + Send,
) -> PyResult<T> {
    let (identity, (done, finished)) = (&OnceLock::new(), mpsc::channel::<()>());
    let attached = move || {
        let _done = done;
        // Attaching once keeps the thread's Python state, which every callback would otherwise make anew.
        Python::attach(|py| {
            _ = identity.set(thread_identity(py)?);
            Ok(py.detach(work))
        })
    };
    let check_signals = move |py: Python<'_>| {
        let Err(error) = py.check_signals() else { return };
        if let Some(&identity) = identity.get() {
            // A generator may be stuck in a loop of its own.
            // SAFETY: this thread is attached, and the exception's type is alive. An unknown identity is ignored.
            unsafe {
                pyo3::ffi::PyThreadState_SetAsyncExc(identity as _, pyo3::ffi::PyExc_KeyboardInterrupt)
            };
        }
        halt.raise(error);
    };
    py.detach(move || {
        thread::scope(|scope| {
            let builder = thread::Builder::new().name(THREAD_NAME.to_owned()).stack_size(STACK_BYTES);
            let worker = builder.spawn_scoped(scope, attached)?;
            while finished.recv_timeout(SIGNAL_PERIOD) == Err(RecvTimeoutError::Timeout) {
                Python::try_attach(check_signals);
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}
