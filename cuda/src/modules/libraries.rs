//! Libraries and their kernels, which belong to no context.

use std::ffi::{CString, c_char};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use ptxemu_emulator::Allocation;
use ptxemu_parser::ir;
use rustc_hash::FxHashMap;

use super::images::Image;
use super::log::Log;
use super::{Function, Module, describe};
use crate::contexts::Context;
use crate::device;
use crate::error::{Error, Result, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out, Text};
use crate::memory::Buffer;
use crate::objects::Handle;

type Parse = Box<dyn Fn() -> Result<Arc<ir::Module>> + Send + Sync>;

pub(super) struct Library {
    pub handle: Handle<Library>,
    /// A program may have hundreds of fatbins, and use few.
    parse: Parse,
    ir: OnceLock<Result<Arc<ir::Module>>>,
    modules: Mutex<Vec<Handle<Module>>>,
    kernels: Mutex<FxHashMap<String, Handle<Kernel>>>,
    /// The host's pointers to managed variables, which each new module sets, with the variables' names.
    pub managed: Mutex<Vec<(u64, String)>>,
}

/// A `CUkernel`.
pub(super) struct Kernel {
    handle: Handle<Kernel>,
    library: Handle<Library>,
    pub name: CString,
    /// The host's function that stands for it, if nvcc made one.
    pub stub: OnceLock<u64>,
    /// What it was in the context that it was last used in.
    latest: Mutex<Handle<Function>>,
}

impl Library {
    pub(super) fn create(parse: Parse) -> Arc<Self> {
        let (ir, modules, kernels, managed) = Default::default();
        Handle::create(None, |handle| Self { handle, parse, ir, modules, kernels, managed }).1
    }

    fn ir(&self) -> Result<Arc<ir::Module>> {
        self.ir.get_or_init(&self.parse).clone()
    }

    pub(super) fn module(&self, context: &Arc<Context>) -> Result<Arc<Module>> {
        let mut modules = self.modules.lock();
        modules.retain(|module| module.get().is_ok());
        if let Some(module) = modules.iter().flat_map(|it| it.get()).find(|it| it.context.id == context.id) {
            return Ok(module);
        }
        let module = Module::load(context, self.ir()?, true)?;
        modules.push(module.handle);
        for (pointer, name) in &*self.managed.lock() {
            if let Ok(variable) = module.variable(name) {
                // SAFETY: the program registered this pointer of its own, which lives as long as its fatbin does.
                unsafe {
                    std::ptr::with_exposed_provenance_mut::<u64>(*pointer as usize).write(variable.address)
                };
            }
        }
        Ok(module)
    }

    /// Whether it has a kernel of that name shows only when that is used.
    pub(super) fn kernel(&self, name: &str) -> Handle<Kernel> {
        let make = |handle| Kernel {
            handle,
            stub: OnceLock::new(),
            library: self.handle,
            name: CString::new(name).unwrap_or_default(),
            latest: Mutex::default(),
        };
        *self.kernels.lock().entry(name.to_owned()).or_insert_with(|| Handle::create(None, make).0)
    }

    pub(super) fn variable(&self, name: &str) -> Result<Allocation> {
        self.module(&Context::current()?)?.variable(name)
    }

    /// Its modules stay.
    pub(super) fn forget(&self) {
        self.kernels.lock().drain().for_each(|(_, kernel)| _ = kernel.remove());
        _ = self.handle.remove();
    }
}

impl Kernel {
    pub(super) fn function(&self, context: &Arc<Context>) -> Result<Arc<Function>> {
        let mut latest = self.latest.lock();
        if let Some(function) = latest.get().ok().filter(|function| function.context.id == context.id) {
            return Ok(function);
        }
        let function = self.library.get()?.module(context)?.function(&self.name.to_string_lossy())?;
        *latest = function.handle;
        _ = function.origin.set(self.handle);
        Ok(function)
    }
}

pub(super) fn export(table: &mut Table) {
    table.add("cuLibraryLoadData cudaLibraryLoadData", |to, image: In<u8>, options, values, count| {
        load(to, || Image::at(image), Log::from_options(count, options, values)?)
    });
    table.add("cuLibraryLoadFromFile cudaLibraryLoadFromFile", |to, path: Text, options, values, count| {
        load(to, || Image::in_file(path), Log::from_options(count, options, values)?)
    });
    table.add("cuLibraryUnload cudaLibraryUnload", |library: Handle<Library>| {
        let library = library.get()?;
        library.modules.lock().drain(..).flat_map(Handle::get).for_each(|module| module.unload());
        library.forget();
        Ok(())
    });
    table.add("cuLibraryGetModule", |to: Out<Handle<Module>>, library: Handle<Library>| {
        to.set(library.get()?.module(&Context::current()?)?.handle)
    });
    table.add(
        "cuLibraryGetGlobal cudaLibraryGetGlobal",
        |address, size, library: Handle<Library>, name: Text| {
            describe(&library.get()?.variable(name.get()?)?, address, size)
        },
    );
    table.add(
        "cuLibraryGetManaged cudaLibraryGetManaged",
        |address, size, library: Handle<Library>, name: Text| {
            let variable = library.get()?.module(&Context::current_or_primary()?)?.variable(name.get()?)?;
            require_or(
                Buffer::at(variable.address).is_some_and(|buffer| buffer.is_managed()),
                Error::NOT_FOUND,
            )?;
            describe(&variable, address, size)
        },
    );
    export_kernels(table);
}

fn export_kernels(table: &mut Table) {
    table.add(
        "cuLibraryGetKernel cudaLibraryGetKernel",
        |to: Out<Handle<Kernel>>, library: Handle<Library>, name: Text| {
            let (library, name) = (library.get()?, name.get()?);
            require_or(library.ir()?.kernels().any(|(_, kernel)| kernel.name == name), Error::NOT_FOUND)?;
            to.set(library.kernel(name))
        },
    );
    table.add(
        "cuLibraryGetKernelCount cudaLibraryGetKernelCount",
        |to: Out<u32>, library: Handle<Library>| to.set(library.get()?.ir()?.kernels().count() as u32),
    );
    table.add(
        "cuLibraryEnumerateKernels cudaLibraryEnumerateKernels",
        |to: Out<Handle<Kernel>>, room: u32, library: Handle<Library>| {
            let library = library.get()?;
            to.set_list(
                library.ir()?.kernels().take(room as usize).map(|(_, kernel)| library.kernel(&kernel.name)),
            )
        },
    );
    table.add("cuKernelGetFunction", |to: Out<Handle<Function>>, kernel: Handle<Kernel>| {
        to.set(kernel.get()?.function(&Context::current()?)?.handle)
    });
    table.add("cuKernelGetLibrary", |to: Out<Handle<Library>>, kernel: Handle<Kernel>| {
        to.set(kernel.get()?.library)
    });
    table.add("cuKernelGetName", |to: Out<*const c_char>, kernel: Handle<Kernel>| {
        to.set(kernel.get()?.name.as_ptr())
    });
}

fn load(to: Out<Handle<Library>>, image: impl FnOnce() -> Result<Image>, log: Log) -> Result<()> {
    device::ready()?;
    to.fill(|| {
        let ir = image()?.parse(log)?;
        Ok(Library::create(Box::new(move || Ok(ir.clone()))).handle)
    })
}
