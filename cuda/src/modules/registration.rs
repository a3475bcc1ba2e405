//! What nvcc's generated code tells the runtime before `main`: each fatbin, and which host address stands for which
//! kernel or variable in it.

use std::sync::LazyLock;

use parking_lot::RwLock;
use ptxemu_emulator::Allocation;
use ptxemu_trace::Space;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Function;
use super::images::Image;
use super::libraries::{Kernel, Library};
use super::log::Log;
use crate::contexts::Context;
use crate::error::{Error, Result};
use crate::exports::Table;
use crate::ffi::{In, Out, Text};
use crate::memory::{Buffer, Kind};
use crate::objects::Handle;
use crate::thread::{self, Call};

#[derive(Clone)]
enum Symbol {
    Kernel(Handle<Kernel>),
    Variable(String),
}

/// By the host's address. Files that instantiate the same template may each register it under one address, and
/// as on a GPU the first counts for as long as it is there.
type Symbols = FxHashMap<u64, SmallVec<[(Handle<Library>, Symbol); 1]>>;

static SYMBOLS: LazyLock<RwLock<Symbols>> = LazyLock::new(RwLock::default);

pub(super) fn export(table: &mut Table) {
    table.add_plain("__cudaRegisterFatBinary", register_fatbin as _);
    table.add_plain("__cudaInitModule", initialise_module as _);
    // The results of these aren't looked at, and neither are their further arguments.
    table.add("__cudaRegisterFatBinaryEnd", || Ok(()));
    table.add("__cudaRegisterFunction", |library: Handle<Library>, stub: u64, _: u64, name: Text| {
        let kernel = library.get()?.kernel(name.get()?);
        _ = kernel.get()?.stub.set(stub);
        register(library, stub, Symbol::Kernel(kernel))
    });
    table.add("__cudaRegisterVar", |library, shadow: u64, _: u64, name: Text| {
        register(library, shadow, Symbol::Variable(name.get()?.to_owned()))
    });
    table.add("__cudaRegisterManagedVar", |library: Handle<Library>, pointer: u64, _: u64, name: Text| {
        library.get()?.managed.lock().push((pointer, name.get()?.to_owned()));
        register(library, pointer, Symbol::Variable(name.get()?.to_owned()))
    });
    table.add_plain("__cudaUnregisterFatBinary", unregister_fatbin as _);

    table.add("__cudaGetKernel cudaGetKernel", |to: Out<Handle<Kernel>>, stub: u64| {
        to.set(kernel_of(stub).ok_or(Error::INVALID_DEVICE_FUNCTION)?)
    });
    table.add("cudaGetFuncBySymbol", |to: Out<Handle<Function>>, stub: u64| {
        to.set(Function::get(kernel_of(stub).ok_or(Error::INVALID_DEVICE_FUNCTION)?.cast())?.handle)
    });
    table.add("cudaGetSymbolAddress", |to: Out<u64>, symbol: u64| to.set(variable_of(symbol)?.address));
    table.add("cudaGetSymbolSize", |to: Out<u64>, symbol: u64| to.set(variable_of(symbol)?.size));
}

/// Part of the program's file, which stays until it is unregistered.
struct Embedded(In<u8>);

// SAFETY: it is only read.
unsafe impl Send for Embedded {}
// SAFETY: as above.
unsafe impl Sync for Embedded {}

impl Embedded {
    fn image(&self) -> Result<Image> {
        Image::at(self.0)
    }
}

extern "C" fn register_fatbin(wrapper: In<u8>) -> Handle<Library> {
    let fatbin = Embedded(wrapper);
    Library::create(Box::new(move || fatbin.image()?.parse(Log::NONE))).handle
}

/// Its kernels may still be queued, and a forked child's locks may never come free.
extern "C" fn unregister_fatbin(handle: Handle<Library>) {
    if !crate::device::is_forked()
        && let Ok(library) = handle.get()
    {
        SYMBOLS.write().retain(|_, copies| {
            copies.retain(|(owner, _)| *owner != handle);
            !copies.is_empty()
        });
        library.forget();
    }
}

/// The host is about to use a managed variable.
extern "C" fn initialise_module(library: Handle<Library>) -> bool {
    let load = || library.get()?.module(&Context::current()?);
    thread::during(Call { runtime: true, per_thread: false }, load).is_ok()
}

fn register(library: Handle<Library>, address: u64, symbol: Symbol) -> Result<()> {
    SYMBOLS.write().entry(address).or_default().push((library, symbol));
    Ok(())
}

pub(super) fn kernel_of(stub: u64) -> Option<Handle<Kernel>> {
    match SYMBOLS.read().get(&stub)?.first()? {
        (_, Symbol::Kernel(kernel)) => Some(*kernel),
        _ => None,
    }
}

/// The variable that a host address stands for. A managed one has just the one address.
pub(crate) fn variable_of(symbol: u64) -> Result<Allocation> {
    let registered = SYMBOLS.read().get(&symbol).and_then(|copies| copies.first().cloned());
    if let Some((library, Symbol::Variable(name))) = registered {
        return library
            .get()?
            .variable(&name)
            .map_err(|error| error.refined(Error::NOT_FOUND, Error::INVALID_SYMBOL));
    }
    Context::current()?;
    let managed = Buffer::at(symbol).filter(|it| it.kind == Kind::ManagedVariable && it.address == symbol);
    managed.map(|it| Allocation::new("".into(), Space::Global, symbol, it.size)).ok_or(Error::INVALID_SYMBOL)
}
