//! Generators in shared libraries, which `ptxemu --plugin` loads.
//!
//! Only C types cross the boundary, so a plugin needn't be built by the compiler that built ptxemu.

#[doc(hidden)]
pub mod abi;
#[doc(hidden)]
pub mod describer;
mod export;
mod guard;
mod mirror;
mod records;

use crate::TraceGenerator;

/// A generator that [`export_plugin!`](crate::export_plugin) can export.
pub trait Plugin: TraceGenerator + Sized {
    /// Makes one from what follows `=` in `--plugin LIBRARY=ARGUMENTS`, which may be nothing.
    ///
    /// # Errors
    /// A message for the user. Nothing is run then.
    fn new(arguments: &str) -> Result<Self, String>;

    /// Text for ptxemu to print after the last launch, even if that faulted.
    ///
    /// # Errors
    /// A message for the user, which fails the run.
    fn finish(&mut self) -> Result<String, String> {
        Ok(String::new())
    }
}

/// Makes a `cdylib` crate a ptxemu plugin, given its type that implements [`Plugin`](crate::plugin::Plugin).
#[macro_export]
macro_rules! export_plugin {
    ($plugin:ty) => {
        /// What ptxemu looks for in this library.
        #[unsafe(no_mangle)]
        pub extern "C" fn ptxemu_plugin_entry() -> *const $crate::plugin::abi::Table {
            static TABLE: $crate::plugin::abi::Table = $crate::plugin::abi::Table::of::<$plugin>();
            &TABLE
        }
    };
}
