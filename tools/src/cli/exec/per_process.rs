//! State that a fork doesn't inherit.

use std::sync::atomic::{AtomicPtr, Ordering::AcqRel, Ordering::Acquire};

use parking_lot::{Mutex, MutexGuard};

/// A value under a lock, both of which a forked child gets anew. The parent's lock may be held by a thread that the
/// child doesn't have. Nothing is ever freed, since this is for what lasts as long as the process.
#[derive(Default)]
pub(super) struct PerProcess<T: Send>(AtomicPtr<(u32, Mutex<T>)>);

impl<T: Default + Send> PerProcess<T> {
    pub(super) fn lock(&self) -> MutexGuard<'_, T> {
        let process = std::process::id();
        loop {
            let known = self.0.load(Acquire);
            // SAFETY: it is null, or a box that was leaked below.
            if let Some((_, value)) = unsafe { known.as_ref() }.filter(|(owner, _)| *owner == process) {
                return value.lock();
            }
            let new = Box::into_raw(Box::new((process, Mutex::default())));
            _ = self.0.compare_exchange(known, new, AcqRel, Acquire);
        }
    }
}
