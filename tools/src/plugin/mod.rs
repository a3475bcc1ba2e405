//! Generators from shared libraries.

mod describe;
mod generator;

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::{Arc, OnceLock};

use describe::{Code, Launch};
use libloading::Library;

use crate::emulator::Progress;
use crate::trace::plugin::abi::{self, State, Table, Text};
use crate::{Error, Result};

/// A [`TraceGenerator`](crate::trace::TraceGenerator) that lives in a shared library. `docs/plugins.md` says
/// how to write one.
///
/// Once it has failed or panicked it is called no more, and [`check`](Self::check) says why.
pub struct LoadedPlugin {
    shared: Arc<Shared>,
    state: State,
    /// Whether `create` succeeded, so that there is something to destroy.
    created: bool,
    launch: Option<Arc<Launch>>,
    /// The kernels of the last few launches, the latest first.
    codes: Vec<Arc<Code>>,
    needs: u32,
}

/// What a plugin and its forks have in common.
struct Shared {
    path: PathBuf,
    table: Table,
    failure: OnceLock<Error>,
    progress: Arc<Progress>,
}

// SAFETY: the header tells plugins that a state may move between threads.
unsafe impl Send for LoadedPlugin {}

impl LoadedPlugin {
    /// Loads the library, which then stays loaded, and creates its generator. If that fails during a launch,
    /// the launch is interrupted through `progress`.
    ///
    /// # Errors
    /// If the file isn't a plugin, has another version of the interface, or refuses the arguments.
    ///
    /// # Safety
    /// The library's code runs in this process, and must keep to `ptxemu_plugin.h`.
    pub unsafe fn load(path: impl AsRef<Path>, arguments: &str, progress: Arc<Progress>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        // SAFETY: the caller vouches for the library.
        let table = unsafe { table(&path) }?;
        let shared = Arc::new(Shared { path, table, failure: OnceLock::new(), progress });
        let mut plugin = Self {
            shared,
            state: ptr::null_mut(),
            created: false,
            launch: None,
            codes: Vec::new(),
            needs: 0,
        };
        let (arguments, mut state) = (abi::c_string(arguments), ptr::null_mut());
        // SAFETY: both pointers are valid during the call.
        plugin.call("create", table.create, |create| unsafe { create(arguments.as_ptr(), &mut state) });
        plugin.check()?;
        (plugin.state, plugin.created) = (state, true);
        Ok(plugin)
    }

    /// Whether all has gone well so far.
    ///
    /// # Errors
    /// The first error or panic of the plugin or its forks. It names the library.
    pub fn check(&self) -> Result<()> {
        self.shared.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Ends the plugin's work, and gives the text that it wants printed.
    ///
    /// # Errors
    /// As for [`check`](Self::check).
    pub fn finish(self) -> Result<String> {
        let mut text = ptr::null();
        // SAFETY: the state is the plugin's own, and `text` is valid during the call.
        self.call("finish", self.shared.table.finish, |finish| unsafe { finish(self.state, &mut text) });
        self.check()?;
        // SAFETY: this thread has made no call since.
        Ok(unsafe { copy(text) }.unwrap_or_default())
    }

    /// Calls one of its functions, if it has that one and hasn't failed.
    #[inline]
    fn call<F>(&self, name: &str, function: Option<F>, call: impl FnOnce(F) -> Text) {
        let Some(function) = function.filter(|_| self.shared.failure.get().is_none()) else { return };
        // SAFETY: what a plugin returns is null, or text that lasts until this thread's next call.
        if let Some(message) = unsafe { copy(call(function)) } {
            let Shared { path, failure, progress, .. } = &*self.shared;
            failure.get_or_init(|| {
                Error::new(format!("plugin {} failed in `{name}`: {message}", path.display()))
            });
            if self.launch.is_some() {
                progress.interrupt();
            }
        }
    }
}

impl Drop for LoadedPlugin {
    fn drop(&mut self) {
        if let Some(destroy) = self.shared.table.destroy.filter(|_| self.created) {
            // SAFETY: this is the state's last use.
            unsafe { destroy(self.state) };
        }
    }
}

impl std::fmt::Debug for LoadedPlugin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LoadedPlugin").field("path", &self.shared.path).finish_non_exhaustive()
    }
}

/// # Safety
/// As for [`LoadedPlugin::load`].
pub(crate) unsafe fn table(path: &Path) -> Result<Table> {
    let shown = path.display();
    // A bare name would be looked for in the system's folders, and not here.
    let file = path.canonicalize().map_err(|error| Error::reading(path, error))?;
    // SAFETY: the caller vouches for the library's initialisers.
    let library = unsafe { Library::new(&file) }.map_err(|error| {
        let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
        Error::new(format!("can't load the plugin {shown}")).note(cause)
    })?;
    // Unloading would pull the code from under the destructors of its thread-local variables.
    let library = Box::leak(Box::new(library));
    let not_a_plugin =
        |why: &str| Error::new(format!("{shown} is not a ptxemu plugin: `{}` {why}", abi::ENTRY));
    // SAFETY: the header gives a symbol of this name this type.
    let entry = unsafe { library.get::<abi::Entry>(abi::ENTRY) }.map_err(|_| {
        not_a_plugin("is missing").help("define it as ptxemu_plugin.h says, or in Rust with `export_plugin!`")
    })?;
    // SAFETY: every version's table starts with its version. The rest is read only if that is ours.
    unsafe {
        let table = entry();
        match table.cast::<u32>().as_ref() {
            None => Err(not_a_plugin("returned NULL")),
            Some(&abi::VERSION) => Ok(*table),
            Some(version) => Err(Error::new(format!(
                "plugin {shown} has version {version} of the interface, and this ptxemu needs version {}",
                abi::VERSION
            ))
            .help("rebuild it with the ptxemu_plugin.h or ptxemu-trace that came with this ptxemu")),
        }
    }
}

/// # Safety
/// It is null, or ends in a NUL.
#[inline]
unsafe fn copy(text: Text) -> Option<String> {
    // SAFETY: the caller vouches for it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}
