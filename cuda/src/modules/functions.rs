//! A kernel in one context, and its attributes.

use std::ffi::{CString, c_char};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use ptxemu_emulator::Dim3;
use ptxemu_parser::ir::StateSpace;

use super::libraries::Kernel;
use super::{Module, registration};
use crate::contexts::{Context, check_bank_size, check_cache_preference};
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{Fields, Out};
use crate::objects::Handle;
use crate::{device, thread};

/// The `CUfunction_attribute`s, which are the runtime's too.
pub(crate) mod attribute {
    pub(crate) const MAX_THREADS: usize = 0;
    pub(crate) const STATIC_SHARED_BYTES: usize = 1;
    pub(super) const CONST_BYTES: usize = 2;
    pub(super) const LOCAL_BYTES: usize = 3;
    pub(crate) const REGISTERS: usize = 4;
    pub(super) const PTX_TARGET: usize = 5;
    pub(super) const BINARY_TARGET: usize = 6;
    pub(crate) const MAX_DYNAMIC_SHARED_BYTES: usize = 8;
    pub(crate) const SHARED_CARVEOUT: usize = 9;
    pub(super) const NEEDS_CLUSTER: usize = 10;
    pub(super) const CLUSTER_X: usize = 11;
    pub(super) const CLUSTER_Z: usize = 13;
    pub(crate) const LARGE_CLUSTERS: usize = 14;
    pub(super) const CLUSTER_POLICY: usize = 15;
    pub(super) const COUNT: usize = 16;
}
use attribute::*;

/// PTX doesn't say how many a thread will have. These let a multiprocessor hold all of its warps.
const ASSUMED_REGISTERS: u32 = 32;
const HOPPER: i32 = 90;
/// At the end of `cudaFuncAttributes`.
const RESERVED_INTS: usize = 17;

pub(crate) struct Function {
    pub handle: Handle<Function>,
    pub context: Arc<Context>,
    pub kernel: ptxemu_emulator::Kernel,
    module: Handle<Module>,
    /// The library's kernel that it was reached through.
    pub(super) origin: OnceLock<Handle<Kernel>>,
    name: CString,
    attributes: Mutex<[i32; COUNT]>,
}

impl Function {
    pub(super) fn create(module: &Module, kernel: ptxemu_emulator::Kernel) -> Arc<Self> {
        let (context, name) =
            (module.context.clone(), CString::new(&*kernel.function().name).unwrap_or_default());
        let attributes = Mutex::new(first_attributes(module, &kernel));
        Handle::create(Some(&module.context), |handle| Self {
            handle,
            context,
            kernel,
            module: module.handle,
            origin: OnceLock::new(),
            name,
            attributes,
        })
        .1
    }

    /// Takes a function, a library's kernel, or the host's stub of a kernel.
    pub(crate) fn get(handle: Handle<Self>) -> Result<Arc<Self>> {
        if let Ok(function) = handle.get() {
            return function.context.usable().map(|()| function);
        }
        let context = Context::current()?;
        require_or(!handle.is_null() || !thread::call().runtime, Error::INVALID_DEVICE_FUNCTION)?;
        let kernel = registration::kernel_of(handle.bits()).unwrap_or(handle.cast()).get()?;
        kernel.function(&context).map_err(|error| match error {
            // Of the files that nvcc has linked, any that has only machine code is left out.
            Error::NOT_FOUND => Error::INVALID_DEVICE_FUNCTION
                .because(format!("the program has no PTX for {:?}", kernel.name)),
            other => other,
        })
    }

    fn on_device(kernel: Handle<Kernel>, device: i32) -> Result<Arc<Self>> {
        device::check(device)?;
        kernel.get()?.function(&Context::current_or_primary()?)
    }

    /// Null for a function of a plain module.
    pub(crate) fn library_kernel(&self) -> Handle<Self> {
        self.origin.get().map_or(Handle::NULL, |kernel| kernel.cast())
    }

    /// What the runtime calls it: by its stub on the host, or else by its library's kernel.
    pub(crate) fn runtime_name(&self) -> Result<Handle<Self>> {
        let kernel = self.origin.get().ok_or(Error::INVALID_DEVICE_FUNCTION)?;
        Ok(kernel.get()?.stub.get().map_or(kernel.cast(), |&stub| Handle::from_bits(stub)))
    }

    pub(crate) fn attribute(&self, which: usize) -> i32 {
        self.attributes.lock()[which]
    }

    pub(crate) fn required_cluster(&self) -> Option<Dim3> {
        let [x, y, z] = [0, 1, 2].map(|nth| self.attribute(CLUSTER_X + nth) as u32);
        (x | y | z != 0).then(|| Dim3::new(x, y, z))
    }

    fn get_attribute(&self, which: u32, to: Out<i32>) -> Result<()> {
        to.set(*self.attributes.lock().get(which as usize).ok_or(Error::INVALID_VALUE)?)
    }

    fn set_attribute(&self, which: u32, value: i32) -> Result<()> {
        let room =
            device::attribute("max_shared_memory_per_block_optin") - self.attribute(STATIC_SHARED_BYTES);
        require(match which as usize {
            MAX_DYNAMIC_SHARED_BYTES => (0..=room).contains(&value),
            SHARED_CARVEOUT => (-1..=100).contains(&value),
            CLUSTER_X..=CLUSTER_Z => value >= 0 && self.kernel.function().tuning.required_cluster.is_none(),
            LARGE_CLUSTERS => true,
            CLUSTER_POLICY => (0..=2).contains(&value),
            _ => false,
        })?;
        self.attributes.lock()[which as usize] = value;
        if which as usize == MAX_DYNAMIC_SHARED_BYTES {
            self.kernel.set_child_shared_bytes(value as u32);
        }
        Ok(())
    }

    fn describe_parameter(&self, nth: usize, offset: Out<u64>, size: Out<u64>) -> Result<()> {
        let bytes = self.kernel.parameters().nth(nth).ok_or(Error::INVALID_VALUE)?;
        size.set_if_given(bytes.end - bytes.start);
        offset.set(bytes.start)
    }

    /// `cudaFuncAttributes`.
    fn fields(&self) -> Fields {
        let mut fields = Fields::default();
        (STATIC_SHARED_BYTES..=LOCAL_BYTES).for_each(|which| fields.size(self.attribute(which) as u64));
        let ints =
            [MAX_THREADS].into_iter().chain(REGISTERS..=CLUSTER_Z).chain([CLUSTER_POLICY, LARGE_CLUSTERS]);
        ints.for_each(|which| fields.int(self.attribute(which)));
        fields
    }
}

fn first_attributes(module: &Module, kernel: &ptxemu_emulator::Kernel) -> [i32; COUNT] {
    let (ir, tuning, int) =
        (module.loaded.ir(), &kernel.function().tuning, |it: u64| it.try_into().unwrap_or(i32::MAX));
    let constants = module.loaded.variables().filter(|&(id, _)| ir[id].space == StateSpace::Const);
    let is_reached = |owner| kernel.code().functions().iter().any(|&(id, _)| Some(id) == owner);
    let locals = ir.variables.iter().filter(|it| it.space == StateSpace::Local && is_reached(it.owner));
    let target = ir
        .target
        .iter()
        .find_map(|it| it.strip_prefix("sm_")?.trim_end_matches(char::is_alphabetic).parse().ok());

    let (mut values, most_threads) = ([0; COUNT], device::attribute("max_threads_per_block"));
    values[MAX_THREADS] =
        tuning.max_threads.map_or(most_threads, |it| int(Dim3::from(it).volume()).min(most_threads));
    values[STATIC_SHARED_BYTES] = int(kernel.static_shared_bytes());
    values[CONST_BYTES] = int(constants.map(|(_, variable)| variable.size).sum());
    values[LOCAL_BYTES] = int(locals.fold(0, |sum: u64, variable| sum.saturating_add(variable.size())));
    values[REGISTERS] = int(tuning.max_registers.unwrap_or(ASSUMED_REGISTERS).into());
    (values[PTX_TARGET], values[BINARY_TARGET]) = (target.unwrap_or(HOPPER), HOPPER);
    values[MAX_DYNAMIC_SHARED_BYTES] =
        (device::attribute("max_shared_memory_per_block") - values[STATIC_SHARED_BYTES]).max(0);
    (values[SHARED_CARVEOUT], values[NEEDS_CLUSTER]) = (-1, tuning.explicit_cluster.into());
    values[CLUSTER_X..=CLUSTER_Z]
        .copy_from_slice(&tuning.required_cluster.unwrap_or_default().map(|it| int(it.into())));
    values
}

pub(super) fn export(table: &mut Table) {
    table.add("cuFuncGetAttribute", |to, which, function| Function::get(function)?.get_attribute(which, to));
    table.add("cuKernelGetAttribute", |to, which, kernel, device| {
        Function::on_device(kernel, device)?.get_attribute(which, to)
    });
    table.add("cudaFuncGetAttributes", |to: Out<u8>, function| {
        Function::get(function)?.fields().write(RESERVED_INTS, to)
    });
    table.add("cuFuncSetAttribute cudaFuncSetAttribute", |function, which, value| {
        Function::get(function)?.set_attribute(which, value)
    });
    table.add("cuKernelSetAttribute", |which, value, kernel, device| {
        Function::on_device(kernel, device)?.set_attribute(which, value)
    });
    table.add("cudaKernelSetAttributeForDevice", |kernel, which, value, device| {
        Function::on_device(kernel, device)?.set_attribute(which, value)
    });

    // These are preferences, and no function tells them again.
    table.add("cuFuncSetCacheConfig cudaFuncSetCacheConfig", |function, cache: u32| {
        Function::get(function).and(check_cache_preference(cache))
    });
    table.add("cuKernelSetCacheConfig", |kernel, cache: u32, device| {
        Function::on_device(kernel, device).and(check_cache_preference(cache))
    });
    table.add("cuFuncSetSharedMemConfig cudaFuncSetSharedMemConfig", |function, banks: u32| {
        Function::get(function).and(check_bank_size(banks))
    });

    table.add("cuFuncGetName cudaFuncGetName", |to: Out<*const c_char>, function| {
        to.set(Function::get(function)?.name.as_ptr())
    });
    table.add("cuFuncGetModule", |to: Out<Handle<Module>>, function| to.set(Function::get(function)?.module));
    table.add("cuFuncGetParamInfo cudaFuncGetParamInfo", |function, nth, offset, size| {
        Function::get(function)?.describe_parameter(nth, offset, size)
    });
    table.add("cuKernelGetParamInfo", |kernel, nth, offset, size| {
        Function::on_device(kernel, 0)?.describe_parameter(nth, offset, size)
    });
    table.add("cuFuncGetParamCount cudaFuncGetParamCount@13", |function, to: Out<usize>| {
        to.set(Function::get(function)?.kernel.parameters().len())
    });
    table.add("cuKernelGetParamCount", |kernel, to: Out<usize>| {
        to.set(Function::on_device(kernel, 0)?.kernel.parameters().len())
    });
    table.add("cuFuncLoad", |function| Function::get(function).map(drop));
    table.add("cuFuncIsLoaded", |to: Out<u32>, function| Function::get(function).and_then(|_| to.set(1)));
}
