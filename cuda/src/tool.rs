//! The front that the libraries report to, since they print nothing themselves.

use std::sync::{Arc, OnceLock};

use ptxemu_emulator::{Device, Error, GridTree, Options};
use ptxemu_parser::ir::Module;
use ptxemu_trace::activity::Record;

/// Watches a program's use of the device. Any thread may call it, but only one at a time calls
/// [`launch`](Self::launch).
pub trait Tool: Send + Sync {
    /// How the device is to run launches.
    fn options(&self) -> Options;

    /// Parses PTX that the program loads. Messages call it `name`.
    ///
    /// # Errors
    /// If it isn't PTX. The text goes to the program's error log.
    fn parse(&self, name: &str, ptx: String) -> Result<Arc<Module>, String>;

    /// Runs a launch and its children, and shows what they print and what goes wrong.
    ///
    /// # Errors
    /// If the device refuses the launch, or it faults.
    fn launch(&self, device: &mut Device, grids: &mut GridTree) -> Result<(), Error>;

    /// Passes on what kernels have printed, at a point where a GPU does.
    fn flush(&self) {}

    /// Takes the record of a copy, a memset, a marker or a name. This may come during a launch on another thread.
    fn record(&self, _record: Record) {}

    /// Tells the user why a call failed, where its error code can't.
    fn warn(&self, message: &str);
}

static TOOL: OnceLock<Box<dyn Tool>> = OnceLock::new();

/// Sets the process's tool, unless it has one. This must come before any call of a [`function`](crate::exports::function).
pub fn install(tool: impl FnOnce() -> Box<dyn Tool>) {
    TOOL.get_or_init(tool);
}

pub(crate) fn tool() -> &'static dyn Tool {
    &**TOOL.get().expect("a tool is installed before any function is called")
}
