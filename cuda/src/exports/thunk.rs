//! Turns a Rust function that gives a `Result` into a C function that gives an error code.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::device;
use crate::error::{Error, Result};
use crate::thread::{self, Call};

/// A function item, or a closure that captures nothing, with these parameters.
pub(crate) trait Exported<Parameters>: Copy {
    fn thunk<const RUNTIME: bool, const PER_THREAD: bool>() -> *const ();
}

fn enter(call: Call, function: &mut dyn FnMut() -> Result<()>) -> c_int {
    thread::with(|thread| {
        let outer = thread.call.replace(call);
        let result = if device::is_forked() {
            Err(Error::NOT_INITIALIZED.because("a process that was forked after CUDA began can't use it"))
        } else if thread.in_callback.get() {
            Err(Error::NOT_PERMITTED.because("a host function or stream callback can't call CUDA"))
        } else {
            catch_unwind(AssertUnwindSafe(function)).unwrap_or(Err(Error::UNKNOWN))
        };
        thread.call.set(outer);
        let Err(error) = result else { return 0 };
        if call.runtime && error != Error::NOT_READY {
            thread.last_error.set(error.code());
        }
        error.code()
    })
}

macro_rules! exported {
    ($($parameter:ident)*) => {
        impl<Function, $($parameter: Copy),*> Exported<($($parameter,)*)> for Function
        where
            Function: Fn($($parameter),*) -> Result<()> + Copy,
        {
            fn thunk<const RUNTIME: bool, const PER_THREAD: bool>() -> *const () {
                #[allow(non_snake_case)]
                extern "C" fn thunk<const RUNTIME: bool, const PER_THREAD: bool, Function, $($parameter: Copy),*>(
                    $($parameter: $parameter),*
                ) -> c_int
                where
                    Function: Fn($($parameter),*) -> Result<()> + Copy,
                {
                    const { assert!(size_of::<Function>() == 0, "an exported closure captures nothing") };
                    // SAFETY: the table was given a value of this type, which has no bytes and may be copied.
                    let function: Function = unsafe { std::mem::zeroed() };
                    enter(Call { runtime: RUNTIME, per_thread: PER_THREAD }, &mut || function($($parameter),*))
                }
                thunk::<RUNTIME, PER_THREAD, Function, $($parameter),*> as *const ()
            }
        }
    };
}

macro_rules! exported_up_to {
    () => { exported!(); };
    ($first:ident $($rest:ident)*) => { exported!($first $($rest)*); exported_up_to!($($rest)*); };
}

exported_up_to!(A B C D E F G H I J K L M N O);
