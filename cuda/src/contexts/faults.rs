//! Sticky errors. As on a GPU, a kernel's fault ends the use of every context, and no reset or new context helps.

use parking_lot::Mutex;

use super::Context;
use crate::error::{Error, Result};
use crate::tool::tool;

#[derive(Clone, Copy)]
struct Fault {
    error: Error,
    /// Calls fail only once the host has waited or asked, so that which one fails first doesn't depend on timing.
    seen: bool,
}

static FAULT: Mutex<Option<Fault>> = Mutex::new(None);

/// Fails if the host knows of a fault.
pub(super) fn check() -> Result<()> {
    FAULT.lock().filter(|fault| fault.seen).map_or(Ok(()), |fault| Err(fault.error))
}

impl Context {
    pub(crate) fn usable(&self) -> Result<()> {
        check()
    }

    /// The first fault, whether or not the host knows of it.
    pub(crate) fn fault(&self) -> Option<Error> {
        FAULT.lock().map(|fault| fault.error)
    }

    pub(crate) fn fail(&self, error: Error) {
        FAULT.lock().get_or_insert(Fault { error, seen: false });
    }

    /// The host has waited for work or asked about it, and learns what became of it.
    pub(crate) fn observe(&self) -> Result<()> {
        tool().flush();
        FAULT.lock().iter_mut().for_each(|fault| fault.seen = true);
        check()
    }
}
