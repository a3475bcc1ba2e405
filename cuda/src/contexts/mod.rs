//! Contexts, which own memory, modules and streams.

mod current;
mod faults;
mod primary;
mod settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;
use settings::Settings;
pub(crate) use settings::{check_bank_size, check_cache_preference};

use crate::error::{Error, Result, require_or};
use crate::exports::Table;
use crate::graphs::capture;
use crate::objects::{self, Handle};
use crate::streams::{self, Stream};
use crate::{device, memory, thread};

pub(crate) struct Context {
    pub handle: Handle<Context>,
    pub id: u32,
    /// Null until it is used.
    pub legacy_stream: Mutex<Handle<Stream>>,
    /// Only the primary context is ever inactive, between its last release or a reset and its next use.
    active: AtomicBool,
    settings: Mutex<Settings>,
}

impl Context {
    fn create(flags: u32, active: bool) -> Arc<Self> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let make = |handle| Self {
            handle,
            id: NEXT_ID.fetch_add(1, Relaxed),
            legacy_stream: Mutex::default(),
            active: active.into(),
            settings: Mutex::new(Settings::new(flags)),
        };
        Handle::create(None, make).1
    }

    /// The calling thread's context, if it can be used.
    pub(crate) fn current() -> Result<Arc<Self>> {
        let context = Self::current_even_if_faulty()?;
        context.usable().map(|()| context)
    }

    /// The same for a call that acts at once, which a capture may rule out.
    pub(crate) fn current_outside_capture() -> Result<Arc<Self>> {
        Self::current().and_then(|context| capture::check_thread().map(|()| context))
    }

    fn current_even_if_faulty() -> Result<Arc<Self>> {
        device::ready()?;
        let (handle, runtime) = (current::handle(), thread::call().runtime);
        if handle.is_null() {
            return if runtime { primary::make_current() } else { Err(Error::INVALID_CONTEXT) };
        }
        let context = handle.get().map_err(|_| Error::CONTEXT_IS_DESTROYED)?;
        if context.active.load(Relaxed) {
            return Ok(context);
        }
        require_or(runtime, Error::CONTEXT_IS_DESTROYED).and_then(|()| primary::make_current())
    }

    /// For the functions that take a device in place of a context.
    pub(crate) fn current_or_primary() -> Result<Arc<Self>> {
        device::ready()?;
        if current::handle().is_null() { primary::activate() } else { Self::current() }
    }

    /// The context with that handle, or the current one for null.
    pub(crate) fn get(handle: Handle<Self>) -> Result<Arc<Self>> {
        device::ready()?;
        if handle.is_null() {
            Self::current_even_if_faulty()
        } else {
            handle.get().map_err(|_| Error::INVALID_CONTEXT)
        }
    }

    pub(crate) fn synchronise(&self) -> Result<()> {
        streams::wait_for_all(self);
        self.observe()
    }

    /// Lets its work end, and destroys all that it owns.
    fn reset(&self) {
        _ = self.synchronise();
        capture::abandon(|stream| stream.context.id == self.id);
        objects::remove_all_of(self);
        memory::free_all_of(self);
        self.settings.lock().reset(primary::is(self));
        self.active.store(false, Relaxed);
    }
}

pub(crate) fn export(table: &mut Table) {
    current::export(table);
    primary::export(table);
    settings::export(table);
}
