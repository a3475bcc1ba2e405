//! What a stream can be asked to do.

use std::any::Any;
use std::ffi::c_int;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use ptxemu_emulator::{GridTree, SystemGrid};
use ptxemu_trace::activity::Caller;

use super::values::ValueOperation;
use super::{Stream, scheduler};
use crate::copies::{Fill, Transfer};
use crate::error::{Error, Result};
use crate::launches::KernelLaunch;
use crate::objects::Handle;
use crate::tool::tool;
use crate::{device, memory, thread};

#[derive(Clone)]
pub(crate) enum Work {
    Kernel(KernelLaunch),
    Copy(Transfer),
    Fill(Fill),
    Host(HostCall),
    /// Notes the time, for an event.
    Stamp(Arc<OnceLock<Instant>>),
    /// Frees the buffer at that address.
    Free(u64),
    Values(Arc<[ValueOperation]>),
    /// Keeps something alive until its turn.
    Keep(Arc<dyn Any + Send + Sync>),
    /// It only takes its turn.
    Nothing,
}

/// A function of the program's, and its argument.
#[derive(Clone, Copy)]
pub(crate) enum HostCall {
    Function(extern "C" fn(u64), u64),
    /// It is called even after a fault, and is told of that and of the stream as the program named it.
    Callback(extern "C" fn(Handle<Stream>, c_int, u64), Handle<Stream>, u64),
}

/// Work that a stream has been given. Launches and memsets are the device's pending grids from then on.
pub(super) enum Task {
    Kernel(GridTree),
    Fill(SystemGrid, Fill),
    Other(Work),
}

/// What a job keeps busy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Multiprocessors,
    CopyEngine,
    Host,
    None,
}

impl Unit {
    /// A copy may pass a running kernel, which may be waiting for it. A kernel never passes a running copy, so that a
    /// program which counts on a short copy to win that race works as it does on a GPU.
    pub(super) fn waits_for(self, busy: Self) -> bool {
        self != Self::None && self == busy || (self, busy) == (Self::Multiprocessors, Self::CopyEngine)
    }
}

impl Work {
    pub(super) fn unit(&self) -> Unit {
        match self {
            Self::Kernel(_) => Unit::Multiprocessors,
            Self::Copy(_) | Self::Fill(_) => Unit::CopyEngine,
            Self::Host(_) => Unit::Host,
            Self::Stamp(_) | Self::Free(_) | Self::Values(_) | Self::Keep(_) | Self::Nothing => Unit::None,
        }
    }

    pub(super) fn queue(self, caller: &Caller) -> Task {
        match self {
            Self::Kernel(KernelLaunch { function, mut launch, .. }) => {
                launch.caller = caller.clone();
                Task::Kernel(device::grids().queue(function.kernel.clone(), launch))
            }
            Self::Fill(fill) => Task::Fill(device::grids().queue_memset(caller), fill),
            other => Task::Other(other),
        }
    }
}

impl Task {
    /// An error is a fault of the stream's context.
    pub(super) fn run(self, stream: &Stream, caller: &Caller) -> Result<()> {
        let fault = stream.context.fault();
        match self {
            Self::Other(Work::Stamp(time)) => _ = time.set(Instant::now()),
            Self::Other(Work::Free(address)) => memory::remove(address),
            Self::Other(Work::Keep(kept)) => drop(kept),
            Self::Other(Work::Host(call)) => call.run(fault),
            _ if fault.is_some() => {}
            Self::Kernel(mut grids) => {
                device::with(|device| tool().launch(device, &mut grids))
                    .map_err(|error| Error::of_launch(&error))?;
            }
            Self::Fill(grid, fill) => grid.run(|| fill.run(caller))?,
            Self::Other(Work::Copy(transfer)) => transfer.run(caller)?,
            Self::Other(Work::Values(operations)) => operations.iter().try_for_each(ValueOperation::run)?,
            Self::Other(Work::Kernel(_) | Work::Fill(_) | Work::Nothing) => {}
        }
        Ok(())
    }
}

impl HostCall {
    fn run(self, fault: Option<Error>) {
        // What the function would use may have been destroyed.
        if scheduler::is_exiting() {
            return;
        }
        tool().flush();
        thread::with(|thread| thread.in_callback.set(true));
        match self {
            Self::Function(_, _) if fault.is_some() => {}
            Self::Function(function, argument) => function(argument),
            Self::Callback(function, stream, argument) => {
                function(stream, fault.map_or(0, Error::code), argument)
            }
        }
        thread::with(|thread| thread.in_callback.set(false));
    }
}
