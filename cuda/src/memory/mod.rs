//! Every buffer that the program can name, in one address space with the host's memory.
//!
//! The bytes belong to this table and are only lent to the device, so allocating and copying never wait for a kernel.

mod addresses;
mod advice;
mod allocation;
mod backing;
mod location;
mod mappings;
mod pointers;
mod pools;
mod span;

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use advice::Advice;
pub(crate) use allocation::{allocate_for_graph, allocate_on_device};
use backing::Backing;
use parking_lot::{Mutex, RwLock};
use pools::Pool;
pub(crate) use pools::{CHUNK_BYTES, Place, PoolProperties};
pub(crate) use span::Span;

use crate::contexts::Context;
use crate::device;
use crate::error::Error;
use crate::exports::Table;
use crate::objects::Handle;

static BUFFERS: RwLock<BTreeMap<u64, Arc<Buffer>>> = RwLock::new(BTreeMap::new());

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Device,
    Pooled(Handle<Pool>, Place),
    /// Part of a reserved range of addresses.
    Mapped,
    /// A module's variable.
    Variable,
    ManagedVariable,
    Managed,
    /// With the flags that it was asked for with.
    Pinned(u32),
    Registered(u32),
}

pub(crate) struct Buffer {
    pub address: u64,
    pub size: u64,
    pub kind: Kind,
    id: u64,
    /// Null for one that outlives its context.
    context: Handle<Context>,
    /// Always there until it is dropped.
    backing: Option<Backing>,
    advice: Mutex<Advice>,
    /// Whether the program has asked for copies of it to be synchronous.
    syncs_copies: AtomicBool,
    /// Whether it has been asked to be freed, which a stream may have yet to do.
    is_doomed: AtomicBool,
}

impl Buffer {
    /// Enters a buffer into the table, and has the device see it.
    fn add(context: Handle<Context>, kind: Kind, address: u64, backing: Backing) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let is_variable = matches!(kind, Kind::Variable | Kind::ManagedVariable);
        let id = if is_variable { 0 } else { NEXT_ID.fetch_add(1, Relaxed) };
        let buffer = Arc::new(Self {
            address,
            size: backing.bytes().len() as u64,
            kind,
            id,
            context,
            backing: Some(backing),
            advice: Mutex::default(),
            syncs_copies: false.into(),
            is_doomed: false.into(),
        });
        BUFFERS.write().insert(address, buffer.clone());
        if !is_variable {
            let lent = buffer.clone();
            device::soon(move |device| lent.lend_to(device));
        }
        buffer
    }

    fn lend_to(&self, device: &mut ptxemu_emulator::Device) {
        // SAFETY: `drop` keeps the bytes until the device has let go of them. Slices of them are taken only by a tool
        // that looks at a launch's data, and a program that writes them meanwhile has a race on a GPU too.
        match unsafe { device.map(&format!("allocation {}", self.id), self.address, self.bytes()) } {
            Ok(()) => device.set_written(self.range(), !self.starts_unwritten()),
            Err(error) => _ = Error::INVALID_VALUE.because(error.to_string()),
        }
    }

    /// Enters a variable that the device has made. Removing it frees it there.
    pub(crate) fn add_variable(context: &Context, address: u64, bytes: NonNull<[u8]>) {
        // A managed one is never freed, since the program keeps its address through a reset.
        let is_managed = bytes.addr().get() as u64 == address;
        let (owner, kind) =
            if is_managed { (Handle::NULL, Kind::ManagedVariable) } else { (context.handle, Kind::Variable) };
        Self::add(owner, kind, address, Backing::Borrowed(bytes));
    }

    /// The buffer that holds an address.
    pub(crate) fn at(address: u64) -> Option<Arc<Self>> {
        Self::meeting(address..address.saturating_add(1))
    }

    /// The last buffer that holds any of these addresses.
    fn meeting(range: Range<u64>) -> Option<Arc<Self>> {
        let buffers = BUFFERS.read();
        let (_, buffer) = buffers.range(..range.end).next_back()?;
        (buffer.range().end > range.start).then(|| buffer.clone())
    }

    fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }

    fn bytes(&self) -> NonNull<[u8]> {
        self.backing.as_ref().expect("a buffer has its bytes until it is dropped").bytes()
    }

    /// The host's stores can't be seen, so whatever it can reach counts as written.
    fn starts_unwritten(&self) -> bool {
        matches!(self.kind, Kind::Device | Kind::Pooled(_, Place::Device))
    }

    pub(crate) fn is_on_host(&self) -> bool {
        matches!(self.kind, Kind::Pinned(_) | Kind::Registered(_) | Kind::Pooled(_, Place::Host))
    }

    pub(crate) fn is_managed(&self) -> bool {
        matches!(self.kind, Kind::Managed | Kind::ManagedVariable | Kind::Pooled(_, Place::Managed))
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let (address, backing) = (self.address, self.backing.take());
        device::soon(move |device| drop((device.free(address), backing)));
    }
}

pub(crate) fn remove(address: u64) {
    let removed = BUFFERS.write().remove(&address);
    drop(removed);
}

pub(crate) fn free_all_of(context: &Context) {
    let owned: Vec<_> =
        BUFFERS.read().values().filter(|it| it.context == context.handle).map(|it| it.address).collect();
    owned.into_iter().for_each(remove);
}

pub(crate) fn export(table: &mut Table) {
    allocation::export(table);
    pointers::export(table);
    pools::export(table);
    advice::export(table);
    mappings::export(table);
}
