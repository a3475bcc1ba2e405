//! The tool that NVTX's headers load. It needs no device, so it works before the first CUDA call, and without one.
//!
//! Every C function here has the same contract: a pointer is null or as `nvToolsExt.h` describes it. Handles are
//! numbers that are looked up, so a wrong one does no harm.

/// Warns of a program's mistake, the first time that it is made at this place.
macro_rules! warn_once {
    ($($message:tt)*) => {{
        static SAID: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        if !SAID.swap(true, std::sync::atomic::Ordering::Relaxed) {
            crate::tool::tool().warn(&format!("NVTX: {}", format_args!($($message)*)));
        }
    }};
}

mod attributes;
mod domains;
mod markers;
mod names;
mod state;

use std::ffi::{c_char, c_int, c_uint, c_void};

use libc::wchar_t;
pub(crate) use state::open_ranges;

/// `NvtxGetExportTableFunc_t`: how the headers' copy in a program offers its tables.
pub type GetExportTable = unsafe extern "C" fn(id: u32) -> *const c_void;

type Function = *const ();

/// `NvtxExportTableCallbacks`
#[repr(C)]
struct Callbacks {
    size: usize,
    module_table: Option<unsafe extern "C" fn(c_int, *mut *const *mut Function, *mut c_uint) -> c_int>,
}

/// `NvtxExportTableVersionInfo`
#[repr(C)]
struct VersionInfo {
    size: usize,
    version: u32,
    reserved: u32,
    set_tool_version: Option<unsafe extern "C" fn(u32)>,
}

const CALLBACKS: u32 = 1;
const VERSION_INFO: u32 = 3;
const NVTX_VERSION: u32 = 3;

/// Each module's number and functions, in the order of their ids, which start at 1.
fn modules() -> [(c_int, Vec<Function>); 4] {
    macro_rules! functions {
        ($($function:expr),*) => { vec![$($function as Function),*] };
    }
    #[rustfmt::skip]
    let (core, driver, runtime, core2) = (
        functions![
            markers::mark_ex, markers::mark::<c_char>, markers::mark::<wchar_t>,
            markers::start_ex, markers::start::<c_char>, markers::start::<wchar_t>, markers::end,
            markers::push_ex, markers::push::<c_char>, markers::push::<wchar_t>, markers::pop,
            domains::name_default_category::<c_char>, domains::name_default_category::<wchar_t>,
            names::thread::<c_char>, names::thread::<wchar_t>
        ],
        functions![
            names::device::<c_char>, names::device::<wchar_t>, names::context::<c_char>, names::context::<wchar_t>,
            names::stream::<c_char>, names::stream::<wchar_t>, names::event::<c_char>, names::event::<wchar_t>
        ],
        functions![
            names::device::<c_char>, names::device::<wchar_t>,
            names::runtime_stream::<c_char>, names::runtime_stream::<wchar_t>,
            names::event::<c_char>, names::event::<wchar_t>
        ],
        functions![
            markers::domain_mark, markers::domain_start, markers::domain_end,
            markers::domain_push, markers::domain_pop,
            names::create_resource, names::destroy_resource,
            domains::name_category::<c_char>, domains::name_category::<wchar_t>,
            domains::register::<c_char>, domains::register::<wchar_t>,
            domains::create::<c_char>, domains::create::<wchar_t>, domains::destroy,
            initialize
        ],
    );
    [(1, core), (2, driver), (4, runtime), (5, core2)]
}

/// `nvtxInitialize`. The headers have loaded the tool by now, and that is all it asks for.
extern "C" fn initialize(_reserved: *const c_void) {}

/// What `InitializeInjectionNvtx2` does: puts ptxemu's functions in the tables of one copy of the NVTX headers. Each
/// library of a program has its own copy. Gives 1, or 0 if there are no tables. [`install`](crate::tool::install) comes first.
///
/// # Safety
/// `tables` is the function that the headers pass.
pub unsafe fn inject_nvtx(tables: Option<GetExportTable>) -> c_int {
    let Some(tables) = tables else { return 0 };
    // SAFETY: the ids are those of these types, and the caller vouches for the function.
    let (callbacks, version) =
        unsafe { (export::<Callbacks>(tables, CALLBACKS), export::<VersionInfo>(tables, VERSION_INFO)) };
    let Some(module_table) = callbacks.and_then(|callbacks| callbacks.module_table) else { return 0 };
    if let Some(set_tool_version) = version.and_then(|version| version.set_tool_version) {
        // SAFETY: it only takes a number.
        unsafe { set_tool_version(NVTX_VERSION) };
    }
    for (module, functions) in modules() {
        let (mut table, mut length) = (std::ptr::null(), 0);
        // SAFETY: both pointers are valid during the call.
        if unsafe { module_table(module, &mut table, &mut length) } == 0 || table.is_null() {
            continue;
        }
        for (id, function) in (1..length as usize).zip(functions) {
            // SAFETY: the table has `length` entries, each null or the place of a function pointer.
            if let Some(place) = unsafe { (*table.add(id)).as_mut() } {
                *place = function;
            }
        }
    }
    1
}

/// An export table, if it is there and as long as we think.
///
/// # Safety
/// The table of that id starts with its size, and goes on as `T` does.
unsafe fn export<T>(tables: GetExportTable, id: u32) -> Option<&'static T> {
    // SAFETY: the caller vouches for it.
    unsafe {
        let table = tables(id);
        (*table.cast::<usize>().as_ref()? >= size_of::<T>()).then(|| &*table.cast())
    }
}
