//! Error codes. The driver and the runtime give the same number for the same thing.

use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::LazyLock;

use parking_lot::Mutex;
use ptxemu_emulator::FaultKind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::exports::Table;
use crate::ffi::Out;
use crate::thread;
use crate::tool::tool;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Error(c_int);

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) const INVALID_VALUE: Self = Self(1);
    pub(crate) const OUT_OF_MEMORY: Self = Self(2);
    pub(crate) const NOT_INITIALIZED: Self = Self(3);
    pub(crate) const INVALID_PITCH: Self = Self(12);
    pub(crate) const INVALID_SYMBOL: Self = Self(13);
    pub(crate) const INVALID_CHANNEL_DESCRIPTOR: Self = Self(20);
    pub(crate) const INVALID_DIRECTION: Self = Self(21);
    pub(crate) const INVALID_FILTER_SETTING: Self = Self(26);
    pub(crate) const INVALID_NORM_SETTING: Self = Self(27);
    pub(crate) const DEVICES_UNAVAILABLE: Self = Self(46);
    pub(crate) const MISSING_CONFIGURATION: Self = Self(52);
    pub(crate) const INVALID_DEVICE_FUNCTION: Self = Self(98);
    pub(crate) const NO_DEVICE: Self = Self(100);
    pub(crate) const INVALID_DEVICE: Self = Self(101);
    pub(crate) const INVALID_IMAGE: Self = Self(200);
    pub(crate) const INVALID_CONTEXT: Self = Self(201);
    pub(crate) const NO_BINARY_FOR_GPU: Self = Self(209);
    pub(crate) const UNSUPPORTED_LIMIT: Self = Self(215);
    pub(crate) const PEER_ACCESS_UNSUPPORTED: Self = Self(217);
    pub(crate) const INVALID_PTX: Self = Self(218);
    pub(crate) const UNSUPPORTED_PTX_VERSION: Self = Self(222);
    pub(crate) const INVALID_SOURCE: Self = Self(300);
    pub(crate) const FILE_NOT_FOUND: Self = Self(301);
    pub(crate) const OPERATING_SYSTEM: Self = Self(304);
    pub(crate) const INVALID_HANDLE: Self = Self(400);
    pub(crate) const ILLEGAL_STATE: Self = Self(401);
    pub(crate) const LOSSY_QUERY: Self = Self(402);
    pub(crate) const NOT_FOUND: Self = Self(500);
    pub(crate) const NOT_READY: Self = Self(600);
    pub(crate) const ILLEGAL_ADDRESS: Self = Self(700);
    pub(crate) const LAUNCH_OUT_OF_RESOURCES: Self = Self(701);
    pub(crate) const LAUNCH_TIMEOUT: Self = Self(702);
    pub(crate) const PEER_ACCESS_NOT_ENABLED: Self = Self(705);
    pub(crate) const CONTEXT_IS_DESTROYED: Self = Self(709);
    pub(crate) const ASSERT: Self = Self(710);
    pub(crate) const ALREADY_REGISTERED: Self = Self(712);
    pub(crate) const NOT_REGISTERED: Self = Self(713);
    pub(crate) const ILLEGAL_INSTRUCTION: Self = Self(715);
    pub(crate) const MISALIGNED_ADDRESS: Self = Self(716);
    pub(crate) const LAUNCH_FAILED: Self = Self(719);
    pub(crate) const COOPERATIVE_LAUNCH_TOO_LARGE: Self = Self(720);
    pub(crate) const NOT_PERMITTED: Self = Self(800);
    pub(crate) const NOT_SUPPORTED: Self = Self(801);
    pub(crate) const CAPTURE_UNSUPPORTED: Self = Self(900);
    pub(crate) const CAPTURE_INVALIDATED: Self = Self(901);
    pub(crate) const CAPTURE_MERGE: Self = Self(902);
    pub(crate) const CAPTURE_UNMATCHED: Self = Self(903);
    pub(crate) const CAPTURE_UNJOINED: Self = Self(904);
    pub(crate) const CAPTURE_ISOLATION: Self = Self(905);
    pub(crate) const CAPTURE_IMPLICIT: Self = Self(906);
    pub(crate) const CAPTURED_EVENT: Self = Self(907);
    pub(crate) const CAPTURE_WRONG_THREAD: Self = Self(908);
    pub(crate) const UPDATE_FAILURE: Self = Self(910);
    pub(crate) const INVALID_CLUSTER_SIZE: Self = Self(912);
    pub(crate) const UNKNOWN: Self = Self(999);

    pub(crate) fn code(self) -> c_int {
        self.0
    }

    pub(crate) fn refined(self, vague: Self, precise: Self) -> Self {
        if self == vague { precise } else { self }
    }

    /// Tells the user the cause, the first time.
    pub(crate) fn because(self, cause: impl Into<String>) -> Self {
        const MOST_SAID: usize = 1000;
        static SAID: LazyLock<Mutex<FxHashSet<String>>> = LazyLock::new(Mutex::default);
        let (cause, mut said) = (cause.into(), SAID.lock());
        if said.len() < MOST_SAID && said.insert(cause.clone()) {
            drop(said);
            tool().warn(&cause);
        }
        self
    }

    pub(crate) fn unsupported(what: &str) -> Self {
        Self::NOT_SUPPORTED.because(format!("{what} isn't supported"))
    }

    /// What a launch that ended so leaves on its context.
    pub(crate) fn of_launch(error: &ptxemu_emulator::Error) -> Self {
        let ptxemu_emulator::Error::Fault(fault) = error else { return Self::LAUNCH_FAILED };
        match fault.kind {
            FaultKind::OutOfBounds | FaultKind::UseAfterFree | FaultKind::StackOverflow => {
                Self::ILLEGAL_ADDRESS
            }
            FaultKind::Misaligned => Self::MISALIGNED_ADDRESS,
            FaultKind::Assert => Self::ASSERT,
            FaultKind::IllegalInstruction | FaultKind::Barrier => Self::ILLEGAL_INSTRUCTION,
            FaultKind::Timeout => Self::LAUNCH_TIMEOUT,
            FaultKind::Unsupported => Self::NOT_SUPPORTED,
            _ => Self::LAUNCH_FAILED,
        }
    }
}

/// An invalid value, unless the condition holds.
pub(crate) fn require(condition: bool) -> Result<()> {
    require_or(condition, Error::INVALID_VALUE)
}

pub(crate) fn require_or(condition: bool, error: Error) -> Result<()> {
    if condition { Ok(()) } else { Err(error) }
}

/// The columns of `errors.tsv` after the code. An empty name is a code that the library doesn't have.
#[derive(Clone, Copy)]
enum Wording {
    DriverName,
    RuntimeName,
    Description,
}

fn wording(code: c_int, which: Wording) -> Option<&'static CStr> {
    static WORDS: LazyLock<FxHashMap<c_int, Vec<CString>>> = LazyLock::new(|| {
        let row = |line: &str| {
            let (code, words) = line.split_once('\t')?;
            Some((code.parse().ok()?, words.split('\t').flat_map(CString::new).collect()))
        };
        include_str!("errors.tsv").lines().filter_map(row).collect()
    });
    WORDS.get(&code)?.get(which as usize).map(CString::as_c_str).filter(|words| !words.is_empty())
}

fn driver_wording(code: c_int, which: Wording, to: Out<*const c_char>) -> Result<()> {
    let words = wording(code, Wording::DriverName).and_then(|name| wording(code, which).or(Some(name)));
    to.set(words.map_or(std::ptr::null(), CStr::as_ptr))?;
    require(words.is_some())
}

fn runtime_wording(code: c_int, which: Wording) -> *const c_char {
    let words = wording(code, Wording::RuntimeName).and_then(|name| wording(code, which).or(Some(name)));
    words.unwrap_or(c"unrecognized error code").as_ptr()
}

pub(crate) fn export(table: &mut Table) {
    extern "C" fn name(code: c_int) -> *const c_char {
        runtime_wording(code, Wording::RuntimeName)
    }
    extern "C" fn description(code: c_int) -> *const c_char {
        runtime_wording(code, Wording::Description)
    }
    extern "C" fn take_last() -> c_int {
        thread::with(|thread| thread.last_error.take())
    }
    extern "C" fn peek_at_last() -> c_int {
        thread::with(|thread| thread.last_error.get())
    }
    // These work even where nothing else does, as in a callback, which may well describe its status.
    extern "C" fn driver_name(code: c_int, to: Out<*const c_char>) -> c_int {
        driver_wording(code, Wording::DriverName, to).map_or_else(Error::code, |()| 0)
    }
    extern "C" fn driver_description(code: c_int, to: Out<*const c_char>) -> c_int {
        driver_wording(code, Wording::Description, to).map_or_else(Error::code, |()| 0)
    }
    table.add_plain("cuGetErrorName", driver_name as _);
    table.add_plain("cuGetErrorString", driver_description as _);
    table.add_plain("cudaGetErrorName", name as _);
    table.add_plain("cudaGetErrorString", description as _);
    table.add_plain("cudaGetLastError", take_last as _);
    table.add_plain("cudaPeekAtLastError", peek_at_last as _);
}
