//! Which function stands behind each symbol.

mod entry_points;
mod thunk;

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use thunk::Exported;

use crate::error::Error;
use crate::{
    contexts, copies, device, error, graphs, launches, memory, modules, streams, tensor_maps, thread,
};

/// One of the libraries that a program can be linked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Library {
    /// `libcuda.so.1`.
    Driver,
    /// The runtime of CUDA 12.
    Runtime12,
    /// The runtime of CUDA 13.
    Runtime13,
}

impl Library {
    /// Those that have a symbol, by its prefix and any `@12` or `@13`; and the symbol without that.
    fn having(symbol: &str) -> (&'static [Self], &str) {
        match symbol.split_once('@') {
            Some((name, "12")) => (&[Self::Runtime12], name),
            Some((name, _)) => (&[Self::Runtime13], name),
            None if symbol.trim_start_matches('_').starts_with("cuda") => {
                (&[Self::Runtime12, Self::Runtime13], symbol)
            }
            None => (&[Self::Driver], symbol),
        }
    }
}

/// Each symbol's address, and that of its variant in which stream 0 is the thread's own.
#[derive(Default)]
pub(crate) struct Table(FxHashMap<(Library, &'static str), [usize; 2]>);

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let areas = [
        entry_points::export,
        error::export,
        device::export,
        contexts::export,
        memory::export,
        copies::export,
        streams::export,
        modules::export,
        launches::export,
        graphs::export,
        tensor_maps::export,
        crate::textures::export,
    ];
    let mut table = Table::default();
    areas.iter().for_each(|export| export(&mut table));
    table
});

impl Table {
    /// Makes a Rust function, whose parameters are those of the C prototype, stand behind some symbols. They are
    /// parted by spaces, and `@12` or `@13` keeps one to that runtime.
    pub(crate) fn add<A, F: Exported<A>>(&mut self, symbols: &'static str, _function: F) {
        self.insert(symbols, |library| match library {
            Library::Driver => [F::thunk::<false, false>(), F::thunk::<false, true>()],
            _ => [F::thunk::<true, false>(), F::thunk::<true, true>()],
        });
    }

    /// The same for an `extern "C"` function, which gives something other than an error code.
    pub(crate) fn add_plain(&mut self, symbols: &'static str, function: *const ()) {
        self.insert(symbols, |_| [function; 2]);
    }

    fn insert(&mut self, symbols: &'static str, addresses: impl Fn(Library) -> [*const (); 2]) {
        for (libraries, name) in symbols.split_whitespace().map(Library::having) {
            for &library in libraries {
                let earlier =
                    self.0.insert((library, name), addresses(library).map(|it| it.expose_provenance()));
                debug_assert!(earlier.is_none(), "{name} is exported twice");
            }
        }
    }
}

/// The C function behind a library's symbol, unless it is one that ptxemu lacks.
pub fn function(library: Library, symbol: &str) -> Option<NonNull<c_void>> {
    let per_thread = symbol.strip_suffix("_ptsz").or_else(|| symbol.strip_suffix("_ptds"));
    let addresses = TABLE.0.get(&(library, per_thread.unwrap_or(symbol)))?;
    NonNull::new(std::ptr::with_exposed_provenance_mut(addresses[usize::from(per_thread.is_some())]))
}

/// Stands in for a function that ptxemu lacks: says its name once, and gives `NOT_SUPPORTED`.
pub fn unsupported(symbol: &str) -> c_int {
    let error = Error::unsupported(symbol);
    if Library::having(symbol).0 != [Library::Driver] {
        thread::with(|thread| thread.last_error.set(error.code()));
    }
    error.code()
}

/// Runs the work that streams still hold, as the process ends.
pub fn finish() {
    if device::is_initialised() {
        streams::finish();
    }
}
