//! Keeps a plugin's panics from unwinding into its host, and holds the text that it hands over.

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::abi::{Text, c_string};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
    static PANIC_PLACE: Cell<Option<String>> = const { Cell::new(None) };
    static HANDED_OVER: RefCell<CString> = RefCell::default();
}

/// Has guarded panics leave their place behind, and print nothing unless a backtrace is asked for.
/// A `cdylib` has its own standard library, so this doesn't touch the host's hook.
pub(super) fn watch_panics() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PANIC_PLACE.set(info.location().map(|place| format!(" at {place}")));
            if !GUARDED.get() || std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0") {
                usual(info);
            }
        }));
    });
}

/// Runs the plugin's code. Gives null, or its error or panic as text.
#[inline]
pub(super) fn guard(work: impl FnOnce() -> Result<(), String>) -> Text {
    GUARDED.set(true);
    // After a panic the host makes no other call than `destroy`.
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    GUARDED.set(false);
    match outcome {
        Ok(Ok(())) => std::ptr::null(),
        Ok(Err(message)) => hand_over(&message),
        Err(payload) => {
            let message = payload
                .downcast_ref::<&str>()
                .copied()
                .or(payload.downcast_ref::<String>().map(String::as_str));
            let place = PANIC_PLACE.take().unwrap_or_default();
            hand_over(&format!("panicked{place}: {}", message.unwrap_or("no message")))
        }
    }
}

/// The text, where it stays until this thread hands over another.
pub(super) fn hand_over(text: &str) -> Text {
    HANDED_OVER.with_borrow_mut(|kept| {
        *kept = c_string(text);
        kept.as_ptr()
    })
}
