//! A device with the modules of one file on it. The package builds `Module` on this.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ptxemu::cli::front;
use ptxemu::emulator::{self, Launch, LoadedModule};
use ptxemu::parser::ir::FunctionId;
use ptxemu::{Modules, Ptx, Run, demangle};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::input_error;
use crate::observers::{Settings, observe};

#[pyclass(frozen)]
pub(crate) struct Device {
    modules: Modules,
    /// One for each of `modules`.
    loaded: Vec<LoadedModule>,
    device: Mutex<emulator::Device>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Shape {
    grid: [u32; 3],
    block: [u32; 3],
    cluster: Option<[u32; 3]>,
    shared: u32,
    cooperative: bool,
}

/// One of a kernel's.
#[pyclass(frozen, get_all)]
pub(crate) struct Parameter {
    /// Its type, as `.b8[16]`.
    declared: String,
    size: u64,
    /// The type of float that the kernel's code takes it for.
    used_as: Option<&'static str>,
    /// By offset, the type that the code takes an address in it to point to, and those that are given for it by mistake.
    pointees: BTreeMap<u64, (&'static str, Vec<&'static str>)>,
}

#[pymethods]
impl Device {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, contents: Option<&[u8]>) -> PyResult<Self> {
        let open = || {
            let modules =
                contents.map_or_else(|| Modules::load(&path), |bytes| Modules::parse(&path, bytes))?;
            let mut device = emulator::Device::default();
            let load =
                |ptx: &Ptx| device.load(Arc::clone(ptx.module())).map_err(|it| front::explain(it, ptx));
            let loaded = modules.all().iter().map(load).collect::<ptxemu::Result<_>>()?;
            ptxemu::Result::<_>::Ok(Self { modules, loaded, device: device.into() })
        };
        py.detach(open).map_err(input_error)
    }

    fn kernels(&self) -> Vec<String> {
        let kernels = self.modules.all().iter().flat_map(|ptx| ptx.module().kernels());
        kernels.map(|(_, kernel)| demangle(&kernel.name)).collect()
    }

    /// The kernel's full name, and its parameters.
    fn signature(&self, name: Option<&str>) -> PyResult<(String, Vec<Parameter>)> {
        let ((ptx, _), kernel) = self.kernel(name)?;
        let declared = kernel.function().parameters.iter().map(|&id| &ptx.module()[id]);
        let parameters = declared.zip(front::meanings(kernel.code())).map(|(variable, meaning)| {
            let lengths: String = variable.dimensions.iter().map(|length| format!("[{length}]")).collect();
            let pointee = |it: &front::Pointer| {
                (it.offset, (it.element.name(), it.mistakes().iter().map(|ty| ty.name()).collect()))
            };
            Parameter {
                declared: format!(".{}{lengths}", variable.ty),
                size: variable.size(),
                used_as: meaning.float.map(|ty| ty.name()),
                pointees: meaning.pointers.iter().map(pointee).collect(),
            }
        });
        Ok((demangle(&kernel.function().name), parameters.collect()))
    }

    /// The address and the size of a `.global` or `.const` variable, by its mangled or demangled name.
    fn variable(&self, name: &str) -> PyResult<(u64, u64)> {
        let outermost = self.loaded.iter().flat_map(|module| {
            let declared = module.ir().variables.iter().filter(|each| each.owner.is_none());
            declared.map(move |each| (module, &each.name, demangle(&each.name)))
        });
        let all: Vec<_> = outermost.collect();
        let named = all.iter().filter(|(_, mangled, plain)| *mangled == name || plain == name);
        let found: Vec<_> = named.filter_map(|(module, mangled, _)| module.symbol(mangled)).collect();
        match &found[..] {
            [only] => Ok((only.address, only.size)),
            [] => {
                let others = all.iter().map(|(.., plain)| &**plain).filter(|plain| *plain != name);
                Err(input_error(front::unknown("global or constant variable", name, others)))
            }
            _ => Err(input_error(format!(
                "{} modules have a variable `{name}`: load one of them",
                found.len()
            ))),
        }
    }

    fn allocate(&self, name: &str, size: u64) -> PyResult<u64> {
        self.lock().allocate(name, size).map_err(input_error)
    }

    fn free(&self, address: u64) -> PyResult<()> {
        self.lock().free(address).map_err(input_error)
    }

    fn write(&self, py: Python<'_>, address: u64, source: PyBuffer<u8>) -> PyResult<()> {
        let mut device = self.lock();
        source.copy_to_slice(py, device.bytes_mut(address, source.len_bytes() as u64).map_err(input_error)?)
    }

    fn read(&self, py: Python<'_>, address: u64, target: PyBuffer<u8>) -> PyResult<()> {
        let device = self.lock();
        target.copy_from_slice(py, device.bytes(address, target.len_bytes() as u64).map_err(input_error)?)
    }

    /// Gives what was seen.
    fn launch(
        &self,
        py: Python<'_>,
        name: Option<&str>,
        shape: Shape,
        arguments: Vec<Bound<'_, PyBytes>>,
        settings: Settings<'_>,
    ) -> PyResult<String> {
        let (found, kernel) = self.kernel(name)?;
        let mut launch = Launch::new(shape.grid, shape.block);
        launch.cluster = shape.cluster.map(Into::into);
        launch.shared_bytes = shape.shared;
        launch.cooperative = shape.cooperative;
        launch.arguments = arguments.iter().map(|bytes| bytes.as_bytes().to_vec()).collect();
        let device = &mut *self.lock();
        let observed = observe(py, settings, |observers| {
            device.set_options(observers.options.clone());
            let mut run = Run::on_device(std::mem::take(device), found, kernel, launch);
            let result = observers.watch(&mut run);
            *device = run.into_device();
            // This ends the worker threads, which a forked process would wait for in vain.
            device.set_options(ptxemu::Options::default());
            result
        });
        observed.map(|(_, seen)| seen)
    }
}

impl Device {
    fn kernel(&self, name: Option<&str>) -> PyResult<((&Ptx, FunctionId), emulator::Kernel)> {
        let (ptx, id) = self.modules.kernel(name).map_err(input_error)?;
        let loaded = self.loaded.iter().find(|module| Arc::ptr_eq(module.ir(), ptx.module()));
        let kernel = loaded.and_then(|module| module.kernel(&ptx.module()[id].name));
        Ok(((ptx, id), kernel.expect("every module is loaded with all its kernels")))
    }

    /// It never waits, since `Module` has its callers take turns.
    fn lock(&self) -> MutexGuard<'_, emulator::Device> {
        self.device.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
