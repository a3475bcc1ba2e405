//! Code: modules, which belong to a context, and libraries, which become a module in each context that uses them.

mod checks;
mod functions;
mod images;
mod libraries;
mod link;
mod log;
mod registration;

use std::sync::Arc;

pub(crate) use functions::{Function, attribute};
use images::Image;
use log::Log;
use parking_lot::Mutex;
use ptxemu_emulator::{Allocation, LoadedModule};
use ptxemu_parser::ir;
pub(crate) use registration::variable_of;
use rustc_hash::FxHashMap;

use crate::contexts::Context;
use crate::device;
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out, Text};
use crate::memory::{self, Buffer};
use crate::objects::Handle;

const LAZY_LOADING: u32 = 2;

pub(crate) struct Module {
    handle: Handle<Module>,
    context: Arc<Context>,
    loaded: LoadedModule,
    /// One that stands for a library ends only with that.
    is_of_library: bool,
    functions: Mutex<FxHashMap<String, Arc<Function>>>,
}

impl Module {
    fn load(context: &Arc<Context>, ir: Arc<ir::Module>, is_of_library: bool) -> Result<Arc<Self>> {
        let (loaded, variables) = device::with(|device| {
            let loaded = device.load(ir)?;
            let occupied =
                loaded.variables().map(|(_, variable)| variable).filter(|variable| variable.size != 0);
            let variables = occupied.map(|it| Ok((it.address, device.host_bytes(it.address, it.size)?)));
            variables.collect::<std::result::Result<Vec<_>, _>>().map(|variables| (loaded, variables))
        })
        .map_err(|error: ptxemu_emulator::Error| {
            Error::INVALID_PTX.because(format!("a module can't be loaded: {error}"))
        })?;
        variables.into_iter().for_each(|(address, bytes)| Buffer::add_variable(context, address, bytes));
        let make = |handle| Self {
            handle,
            context: context.clone(),
            loaded,
            is_of_library,
            functions: Mutex::default(),
        };
        Ok(Handle::create(Some(context), make).1)
    }

    fn get(handle: Handle<Self>) -> Result<Arc<Self>> {
        let module = handle.get()?;
        module.context.usable().map(|()| module)
    }

    fn function(&self, name: &str) -> Result<Arc<Function>> {
        let mut functions = self.functions.lock();
        if let Some(function) = functions.get(name) {
            return Ok(function.clone());
        }
        let function = Function::create(self, self.loaded.kernel(name).ok_or(Error::NOT_FOUND)?);
        functions.insert(name.to_owned(), function.clone());
        Ok(function)
    }

    fn variable(&self, name: &str) -> Result<Allocation> {
        self.loaded.symbol(name).ok_or(Error::NOT_FOUND)
    }

    fn unload(&self) {
        _ = self.context.synchronise();
        self.functions.lock().drain().for_each(|(_, function)| _ = function.handle.remove());
        self.loaded.variables().for_each(|(_, variable)| memory::remove(variable.address));
        _ = self.handle.remove();
    }
}

pub(crate) fn export(table: &mut Table) {
    table.add("cuModuleLoad", |to, path: Text| load(to, || Image::in_file(path), Log::NONE));
    table.add("cuModuleLoadData cuModuleLoadFatBinary", |to, image: In<u8>| {
        load(to, || Image::at(image), Log::NONE)
    });
    table.add("cuModuleLoadDataEx", |to, image: In<u8>, count: u32, options: In<u32>, values: Out<u64>| {
        load(to, || Image::at(image), Log::from_options(count, options, values)?)
    });
    table.add("cuModuleUnload", |module: Handle<Module>| {
        let module = Module::get(module)?;
        require_or(!module.is_of_library, Error::NOT_PERMITTED).map(|()| module.unload())
    });
    table.add("cuModuleGetLoadingMode", |to: Out<u32>| to.set(LAZY_LOADING));

    table.add("cuModuleGetFunction", |to: Out<Handle<Function>>, module: Handle<Module>, name: Text| {
        to.set(Module::get(module)?.function(name.get()?)?.handle)
    });
    table.add("cuModuleGetFunctionCount", |to: Out<u32>, module: Handle<Module>| {
        to.set(Module::get(module)?.loaded.ir().kernels().count() as u32)
    });
    table.add(
        "cuModuleEnumerateFunctions",
        |to: Out<Handle<Function>>, room: u32, module: Handle<Module>| {
            let module = Module::get(module)?;
            let mut kernels = module.loaded.ir().kernels().take(room as usize).enumerate();
            kernels.try_for_each(|(nth, (_, kernel))| to.nth(nth).set(module.function(&kernel.name)?.handle))
        },
    );
    table.add("cuModuleGetGlobal_v2", |address, size, module: Handle<Module>, name: Text| {
        describe(&Module::get(module)?.variable(name.get()?)?, address, size)
    });

    libraries::export(table);
    link::export(table);
    functions::export(table);
    registration::export(table);
}

fn load(to: Out<Handle<Module>>, image: impl FnOnce() -> Result<Image>, log: Log) -> Result<()> {
    let context = Context::current()?;
    to.fill(|| Ok(Module::load(&context, image()?.parse(log)?, false)?.handle))
}

fn describe(variable: &Allocation, address: Out<u64>, size: Out<u64>) -> Result<()> {
    address.set_if_given(variable.address);
    size.set_if_given(variable.size);
    require(!address.is_null() || !size.is_null())
}
