//! Finding the driver's functions by name and version.

use std::ffi::{CStr, CString, c_void};
use std::ptr::NonNull;

use super::{Library, Table, function};
use crate::device::{self, DRIVER_VERSION, FIRST_WITH_64_BIT_SIZES, RUNTIME_12_VERSION};
use crate::error::{Error, Result, require};
use crate::ffi::{Out, Text};
use crate::thread;

const PER_THREAD_DEFAULT_STREAM: u64 = 2;
const SYMBOL_NOT_FOUND: i32 = 1;

/// The version from which a name means its `_v2` symbol, then its `_v3`, and so on.
fn revisions(name: &str) -> &'static [u32] {
    match name {
        "cuCtxCreate" => &[3020, 11040, 12050],
        "cuTexRefSetAddress2D" => &[3020, 4010],
        "cuCtxDestroy" | "cuCtxPopCurrent" | "cuCtxPushCurrent" | "cuEventDestroy" | "cuStreamDestroy" => {
            &[4000]
        }
        "cuLinkAddData" | "cuLinkAddFile" | "cuLinkCreate" | "cuMemHostRegister" => &[6050],
        "cuGraphicsResourceSetMapFlags" => &[6050],
        "cuStreamBeginCapture" => &[10010],
        "cuDevicePrimaryCtxRelease" | "cuDevicePrimaryCtxReset" | "cuDevicePrimaryCtxSetFlags" => &[11000],
        "cuGraphInstantiate" | "cuIpcOpenMemHandle" => &[11000],
        "cuStreamGetCaptureInfo" => &[11030, 12030],
        "cuDeviceGetUuid" => &[11040],
        "cuStreamBatchMemOp" | "cuStreamWaitValue32" | "cuStreamWaitValue64" => &[11070],
        "cuStreamWriteValue32" | "cuStreamWriteValue64" => &[11070],
        "cuGetProcAddress" | "cuGraphExecUpdate" | "cuGraphAddKernelNode" => &[12000],
        "cuGraphExecKernelNodeSetParams" | "cuGraphKernelNodeGetParams" | "cuGraphKernelNodeSetParams" => {
            &[12000]
        }
        "cuMemAdvise" | "cuMemPrefetchAsync" => &[12020],
        "cuGraphAddDependencies" | "cuGraphRemoveDependencies" | "cuGraphAddNode" | "cuGraphGetEdges" => {
            &[12030]
        }
        "cuGraphNodeGetDependencies" | "cuGraphNodeGetDependentNodes" => &[12030],
        "cuStreamUpdateCaptureDependencies" => &[12030],
        "cuStreamGetCtx" => &[12050],
        "cuEventElapsedTime" => &[12080],
        "cuCtxGetDevice" | "cuCtxSynchronize" | "cuMemcpyBatchAsync" | "cuMemcpy3DBatchAsync" => &[13000],
        _ => &[],
    }
}

pub(super) fn export(table: &mut Table) {
    table.add("cuGetProcAddress_v2", look_up);
    table.add("cuGetProcAddress", |name: Text, to: Out<Address>, version: u32, flags: u64| {
        to.set(Some(find(name.get()?, version, flags).ok_or(Error::NOT_FOUND)?))
    });
    table.add("cudaGetDriverEntryPointByVersion", look_up);
    table.add("cudaGetDriverEntryPoint@12", |name: Text, to: Out<Address>, flags: u64, status: Out<i32>| {
        look_up(name, to, RUNTIME_12_VERSION, flags, status)
    });
    table.add("cudaGetDriverEntryPoint@13", |name: Text, to: Out<Address>, flags: u64, status: Out<i32>| {
        look_up(name, to, DRIVER_VERSION, flags, status)
    });
    table.add("cuGetExportTable cudaGetExportTable", refuse_export_table);
}

type Address = Option<NonNull<c_void>>;

fn look_up(name: Text, to: Out<Address>, version: u32, flags: u64, status: Out<i32>) -> Result<()> {
    if thread::call().runtime {
        device::ready()?;
    }
    require(flags <= PER_THREAD_DEFAULT_STREAM && version <= DRIVER_VERSION)?;
    let flags = if flags == 0 && thread::call().per_thread { PER_THREAD_DEFAULT_STREAM } else { flags };
    let found = find(name.get()?, version, flags);
    status.set_if_given(if found.is_some() { 0 } else { SYMBOL_NOT_FOUND });
    to.set(found)
}

fn find(name: &str, version: u32, flags: u64) -> Address {
    // The version and the flags choose among a function's symbols, so a suffix makes the name unknown.
    if name.contains('_') {
        return None;
    }
    let variant = if flags == PER_THREAD_DEFAULT_STREAM { "_ptsz" } else { "" };
    let ours = |symbol: &str| function(Library::Driver, &format!("{symbol}{variant}"));
    // Our `_v2`s that `revisions` doesn't list came with 64-bit sizes.
    let is_widened = revisions(name).is_empty() && ours(&format!("{name}_v2")).is_some();
    let symbol = match revisions(name).iter().filter(|&&since| since <= version).count() {
        0 if is_widened && version >= FIRST_WITH_64_BIT_SIZES => format!("{name}_v2"),
        0 => name.to_owned(),
        later => format!("{name}_v{}", later + 1),
    };
    ours(&symbol).or_else(|| stand_in(&symbol))
}

/// The driver library has a symbol even for a function that we lack, and that says so when it is called.
fn stand_in(symbol: &str) -> Address {
    let symbol = CString::new(symbol).ok().filter(|_| symbol.starts_with("cu"))?;
    // SAFETY: both names end in a NUL, and the library is never closed.
    unsafe {
        let driver = NonNull::new(libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW))?;
        NonNull::new(libc::dlsym(driver.as_ptr(), symbol.as_ptr()))
    }
}

/// The id of the table lies in the file of whoever asks. NVIDIA's compilers ask too, and do without.
fn refuse_export_table(table: Out<Address>, id: *const c_void) -> Result<()> {
    table.set_if_given(None);
    let asker = file_holding(id).unwrap_or_else(|| "the program".to_owned());
    if ["libnvrtc", "libnvJitLink", "libnvvm", "libnvptxcompiler"].iter().any(|name| asker.contains(name)) {
        return Err(Error::NOT_SUPPORTED);
    }
    Err(Error::NOT_SUPPORTED.because(format!(
        "{asker} has NVIDIA's CUDA runtime inside, which needs undocumented tables of the driver (cuGetExportTable) \
         that ptxemu doesn't provide. Link it again with ptxemu's: run the same build under `ptxemu exec -- ...`, \
         or add `-cudart shared` to nvcc"
    )))
}

fn file_holding(address: *const c_void) -> Option<String> {
    // SAFETY: `dladdr` takes any address, and on success leaves a string or null in a structure of plain pointers.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| CStr::from_ptr(info.dli_fname).to_string_lossy().into_owned())
    }
}
