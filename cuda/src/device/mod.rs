//! The one device: starting up, and what it says about itself.

mod emulator;
mod properties;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

pub(crate) use emulator::{grids, options, soon, with};

use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out, Text};
use crate::thread;

pub(crate) const DRIVER_VERSION: u32 = 13000;
pub(crate) const RUNTIME_12_VERSION: u32 = 12090;
pub(crate) const FIRST_WITH_64_BIT_SIZES: u32 = 3020;
pub(crate) const MEMORY_BYTES: u64 = 80 << 30;
const NAME: &str = "ptxemu (emulated H200)";
const UUID: [u8; 16] = *b"ptxemu, device 0";
const PCI_BUS_ID: &str = "0000:00:06.0";

static STARTED: OnceLock<Result<()>> = OnceLock::new();
static FORKED: AtomicBool = AtomicBool::new(false);

fn initialise() -> Result<()> {
    *STARTED.get_or_init(|| {
        extern "C" fn in_child() {
            FORKED.store(true, Relaxed);
        }
        // SAFETY: the handler only sets a flag.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        let hides = |list: String| list.trim().is_empty() || list.trim().starts_with('-');
        require_or(!std::env::var("CUDA_VISIBLE_DEVICES").is_ok_and(hides), Error::NO_DEVICE)
    })
}

/// Whether this is a child of a process that had begun to use the device. It has none of that one's threads.
pub(crate) fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

pub(crate) fn is_initialised() -> bool {
    STARTED.get() == Some(&Ok(())) && !is_forked()
}

/// The runtime starts by itself, and the driver only at `cuInit`.
pub(crate) fn ready() -> Result<()> {
    if thread::call().runtime { initialise() } else { require_or(is_initialised(), Error::NOT_INITIALIZED) }
}

pub(crate) fn check(ordinal: i32) -> Result<()> {
    ready()?;
    require_or(ordinal == 0, Error::INVALID_DEVICE)
}

/// The number, name and value of each attribute, as an H200 gives them.
static ATTRIBUTES: LazyLock<Vec<(i32, &str, i32)>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut columns = line.split('\t');
        Some((columns.next()?.parse().ok()?, columns.next()?, columns.next()?.parse().ok()?))
    };
    include_str!("attributes.tsv").lines().filter_map(row).collect()
});

/// # Panics
/// If `attributes.tsv` has no such name.
pub(crate) fn attribute(name: &str) -> i32 {
    ATTRIBUTES.iter().find(|row| row.1 == name).unwrap_or_else(|| panic!("no attribute is called {name}")).2
}

pub(crate) fn export(table: &mut Table) {
    table.add("cuInit", |flags: u32| require(flags == 0).and_then(|()| initialise()));
    table.add("cuDriverGetVersion cudaDriverGetVersion", |to: Out<u32>| to.set(DRIVER_VERSION));
    table.add("cudaRuntimeGetVersion@12", |to: Out<u32>| to.set(RUNTIME_12_VERSION));
    table.add("cudaRuntimeGetVersion@13", |to: Out<u32>| to.set(DRIVER_VERSION));

    table.add("cuDeviceGetCount cudaGetDeviceCount", |to: Out<i32>| {
        to.set(ready().is_ok().into()).and_then(|()| ready())
    });
    table.add("cuDeviceGet", |to: Out<i32>, ordinal: i32| answer(ordinal, to, 0));
    table.add("cudaGetDevice", |to: Out<i32>| answer(0, to, 0));
    table.add("cudaChooseDevice", |to: Out<i32>, wanted: In<u8>| wanted.get().and_then(|_| answer(0, to, 0)));
    table.add("cudaSetValidDevices", |list: In<i32>, count: u32| {
        list.list(count as usize)?.into_iter().try_for_each(check)
    });
    table.add("cuDeviceGetByPCIBusId cudaDeviceGetByPCIBusId", |to: Out<i32>, id: Text| {
        let id = id.get()?;
        // The domain or the function may be left out.
        let is_ours =
            [id.to_owned(), format!("0000:{id}"), format!("{id}.0")].iter().any(|it| it == PCI_BUS_ID);
        answer(if is_ours { 0 } else { -1 }, to, 0)
    });

    table.add("cuDeviceGetName", |to: Out<u8>, room: i32, device: i32| answer_text(device, to, room, NAME));
    table.add("cuDeviceGetPCIBusId cudaDeviceGetPCIBusId", |to: Out<u8>, room: i32, device: i32| {
        answer_text(device, to, room, PCI_BUS_ID)
    });
    table
        .add("cuDeviceGetUuid cuDeviceGetUuid_v2", |to: Out<[u8; 16]>, device: i32| answer(device, to, UUID));
    table.add("cuDeviceTotalMem_v2", |to: Out<u64>, device: i32| answer(device, to, MEMORY_BYTES));
    table.add("cuDeviceGetAttribute cudaDeviceGetAttribute", |to: Out<i32>, which: i32, device: i32| {
        check(device)?;
        to.set(ATTRIBUTES.iter().find(|row| row.0 == which).ok_or(Error::INVALID_VALUE)?.2)
    });
    table.add("cuDeviceComputeCapability", |major: Out<i32>, minor: Out<i32>, device: i32| {
        answer(device, major, attribute("compute_capability_major"))?;
        minor.set(attribute("compute_capability_minor"))
    });
    properties::export(table);

    // With one device, there are no peers.
    table.add("cuDeviceCanAccessPeer cudaDeviceCanAccessPeer", |to: Out<i32>, device: i32, peer: i32| {
        check(peer).and_then(|()| answer(device, to, 0))
    });
    table.add("cudaDeviceEnablePeerAccess", |peer: i32, _flags: u32| {
        check(peer).and(Err(Error::PEER_ACCESS_UNSUPPORTED))
    });
    table
        .add("cudaDeviceDisablePeerAccess", |peer: i32| check(peer).and(Err(Error::PEER_ACCESS_NOT_ENABLED)));
    table.add("cuCtxEnablePeerAccess", |_peer: u64, _flags: u32| Err(Error::PEER_ACCESS_UNSUPPORTED));
    table.add("cuCtxDisablePeerAccess", |_peer: u64| Err(Error::PEER_ACCESS_NOT_ENABLED));
    table.add("cuDeviceGetP2PAttribute cudaDeviceGetP2PAttribute", || Err(Error::INVALID_DEVICE));

    // As on a GPU that no profiler is attached to.
    table.add("cuProfilerStart cuProfilerStop cudaProfilerStart cudaProfilerStop", ready);
}

fn answer<T>(device: i32, to: Out<T>, value: T) -> Result<()> {
    check(device)?;
    to.set(value)
}

fn answer_text(device: i32, to: Out<u8>, room: i32, text: &str) -> Result<()> {
    check(device)?;
    to.set_text(room.try_into().unwrap_or(0), text).map(drop)
}
