//! Memory that graphs allocate and free.
//!
//! Its address is known as soon as its node is made, and other nodes may name it. So its buffer lasts from then until
//! nothing refers to it, and launches only keep the books.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::graph::Graph;
use super::operation::Operation;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::memory::CHUNK_BYTES;
use crate::objects::Handle;
use crate::{device, memory};

/// The `CUgraphMem_attribute`s.
const USED: u32 = 0;
const USED_PEAK: u32 = 1;
const RESERVED: u32 = 2;
const RESERVED_PEAK: u32 = 3;

pub(crate) struct Allocation {
    pub address: u64,
    pub size: u64,
    graphs: Mutex<Graphs>,
}

#[derive(Default)]
struct Graphs {
    making: Handle<Graph>,
    freeing: Vec<Handle<Graph>>,
}

struct Books {
    /// Those that a launch has made and nothing has freed. They outlive their graphs.
    live: BTreeMap<u64, Arc<Allocation>>,
    /// A GPU keeps what graphs have needed until it is trimmed, and counts that as both used and reserved.
    held: u64,
    /// These differ only in when they were reset.
    used_peak: u64,
    reserved_peak: u64,
}

static ALLOCATIONS: Mutex<BTreeMap<u64, Weak<Allocation>>> = Mutex::new(BTreeMap::new());
static BOOKS: Mutex<Books> =
    Mutex::new(Books { live: BTreeMap::new(), held: 0, used_peak: 0, reserved_peak: 0 });

impl Allocation {
    pub(super) fn new(size: u64) -> Result<Arc<Self>> {
        require(size != 0)?;
        let address = memory::allocate_for_graph(size)?;
        let allocation = Arc::new(Self { address, size, graphs: Mutex::default() });
        ALLOCATIONS.lock().insert(address, Arc::downgrade(&allocation));
        Ok(allocation)
    }

    /// The one that starts at that address.
    pub(crate) fn at(address: u64) -> Option<Arc<Self>> {
        ALLOCATIONS.lock().get(&address)?.upgrade()
    }

    pub(super) fn note_made_in(&self, graph: &Graph) {
        self.graphs.lock().making = graph.handle;
    }

    /// Either the graph that makes it frees it, or any others do, each once.
    pub(super) fn note_freed_in(&self, graph: &Graph) -> Result<()> {
        let Graphs { making, freeing } = &mut *self.graphs.lock();
        let clashes =
            |other: &Handle<Graph>| *other == graph.handle || [*other, graph.handle].contains(making);
        require(!freeing.iter().any(clashes)).map(|()| freeing.push(graph.handle))
    }

    /// Frees it from outside any graph.
    pub(crate) fn free(&self) -> Result<()> {
        require(BOOKS.lock().live.remove(&self.address).is_some())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        ALLOCATIONS.lock().remove(&self.address);
        memory::remove(self.address);
    }
}

impl Books {
    fn needed(&self) -> u64 {
        self.live.values().map(|allocation| allocation.size).sum::<u64>().next_multiple_of(CHUNK_BYTES)
    }
}

/// Enters all that a launch allocates and frees, unless it would do either twice.
pub(super) fn begin_launch<'a>(
    operations: impl Iterator<Item = &'a Operation>,
    frees_first: bool,
) -> Result<()> {
    let (mut made, mut freed) = (BTreeMap::new(), Vec::new());
    for operation in operations {
        match operation {
            Operation::Allocate(allocation) => _ = made.insert(allocation.address, allocation.clone()),
            Operation::Free(allocation) => freed.push(allocation.address),
            _ => {}
        }
    }
    let mut books = BOOKS.lock();
    if !frees_first && made.keys().any(|address| books.live.contains_key(address)) {
        return Err(Error::INVALID_VALUE
            .because("a graph wasn't launched: memory from its last launch hasn't been freed"));
    }
    if freed.iter().any(|address| !made.contains_key(address) && !books.live.contains_key(address)) {
        return Err(
            Error::INVALID_VALUE.because("a graph wasn't launched: it frees memory that isn't allocated")
        );
    }
    books.live.extend(made);
    books.held = books.held.max(books.needed());
    books.used_peak = books.used_peak.max(books.held);
    books.reserved_peak = books.reserved_peak.max(books.held);
    freed.iter().for_each(|address| _ = books.live.remove(address));
    Ok(())
}

pub(super) fn export(table: &mut Table) {
    table.add("cuDeviceGraphMemTrim cudaDeviceGraphMemTrim", |device: i32| {
        device::check(device)?;
        let mut books = BOOKS.lock();
        books.held = books.needed();
        Ok(())
    });
    table.add("cuDeviceGetGraphMemAttribute cudaDeviceGetGraphMemAttribute", get_attribute);
    table.add("cuDeviceSetGraphMemAttribute cudaDeviceSetGraphMemAttribute", reset_peak);
}

fn get_attribute(device: i32, which: u32, to: Out<u64>) -> Result<()> {
    device::check(device)?;
    let books = BOOKS.lock();
    match which {
        USED | RESERVED => to.set(books.held),
        USED_PEAK => to.set(books.used_peak),
        RESERVED_PEAK => to.set(books.reserved_peak),
        _ => Err(Error::INVALID_VALUE),
    }
}

fn reset_peak(device: i32, which: u32, value: In<u64>) -> Result<()> {
    device::check(device)?;
    let mut books = BOOKS.lock();
    match (which, value.get()?) {
        (USED_PEAK, 0) => books.used_peak = books.held,
        (RESERVED_PEAK, 0) => books.reserved_peak = books.held,
        _ => return Err(Error::INVALID_VALUE),
    }
    Ok(())
}
