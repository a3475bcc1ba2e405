//! Nodes for host functions, child graphs, events, allocations and words of memory.

use super::{Parameters, Place, add, export_type, get, set, set_in_executable};
use crate::contexts::Context;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::graphs::graph::{Graph, Node};
use crate::graphs::memory::Allocation;
use crate::graphs::operation::Operation;
use crate::memory::PoolProperties;
use crate::objects::Handle;
use crate::streams::{Event, ValueOperation};

/// `CUDA_HOST_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Calling(Option<extern "C" fn(u64)>, u64);

impl Parameters for Calling {
    fn operation(self, _: Option<&Operation>) -> Result<Operation> {
        Ok(Operation::Host(self.0.ok_or(Error::INVALID_VALUE)?, self.1))
    }

    fn of(node: &Node) -> Result<Self> {
        let Operation::Host(function, argument) = node.operation() else { return Err(Error::INVALID_VALUE) };
        Ok(Self(Some(function), argument))
    }
}

impl Parameters for Handle<Graph> {
    fn operation(self, _: Option<&Operation>) -> Result<Operation> {
        self.argument().map(|_| Operation::Child(self))
    }

    fn of(node: &Node) -> Result<Self> {
        if let Operation::Child(child) = node.operation() { Ok(child) } else { Err(Error::INVALID_VALUE) }
    }
}

/// The event that a node records, or waits for.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct NodeEvent<const RECORDS: bool>(Handle<Event>);

impl<const RECORDS: bool> Parameters for NodeEvent<RECORDS> {
    fn operation(self, _: Option<&Operation>) -> Result<Operation> {
        self.0.argument().map(if RECORDS { Operation::Record } else { Operation::Wait })
    }

    fn of(node: &Node) -> Result<Self> {
        match (node.operation(), RECORDS) {
            (Operation::Record(event), true) | (Operation::Wait(event), false) => Ok(Self(event.handle)),
            _ => Err(Error::INVALID_VALUE),
        }
    }
}

/// `CUDA_MEM_ALLOC_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Allocating {
    pool: PoolProperties,
    /// The peers that may use it, and their number. The device has none.
    access: [u64; 2],
    size: u64,
    address: u64,
}

impl Parameters for Allocating {
    fn operation(self, _: Option<&Operation>) -> Result<Operation> {
        self.pool.check().and_then(|()| Allocation::new(self.size)).map(Operation::Allocate)
    }

    fn of(node: &Node) -> Result<Self> {
        let Operation::Allocate(memory) = node.operation() else { return Err(Error::INVALID_VALUE) };
        Ok(Self {
            pool: PoolProperties::OF_DEVICE,
            access: [0; 2],
            size: memory.size,
            address: memory.address,
        })
    }
}

/// The parameters go both ways, since they get the address.
pub(super) fn add_allocation(place: Place, parameters: Out<Allocating>) -> Result<()> {
    let wanted = parameters.input().get()?;
    place.add(wanted.operation(None)?)?;
    let address = Allocating::of(&*place.to.input().get()?.argument()?)?.address;
    parameters.set(Allocating { address, ..wanted })
}

/// The address that a node frees.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Freeing(u64);

impl Parameters for Freeing {
    fn operation(self, _: Option<&Operation>) -> Result<Operation> {
        Allocation::at(self.0).map(Operation::Free).ok_or(Error::INVALID_VALUE)
    }

    fn of(node: &Node) -> Result<Self> {
        if let Operation::Free(memory) = node.operation() {
            Ok(Self(memory.address))
        } else {
            Err(Error::INVALID_VALUE)
        }
    }
}

/// `CUDA_BATCH_MEM_OP_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Batch {
    context: Handle<Context>,
    count: u32,
    operations: In<ValueOperation>,
    flags: u32,
}

impl Parameters for Batch {
    fn operation(self, _: Option<&Operation>) -> Result<Operation> {
        require(self.flags == 0)?;
        ValueOperation::checked(self.operations.list(self.count as usize)?).map(Operation::Values)
    }

    fn of(node: &Node) -> Result<Self> {
        let Operation::Values(list) = node.operation() else { return Err(Error::INVALID_VALUE) };
        // The node keeps the list until its parameters change.
        let operations = In::lent(list.as_ptr());
        Ok(Self { context: Context::current()?.handle, count: list.len() as u32, operations, flags: 0 })
    }
}

pub(super) fn export(table: &mut Table) {
    table.add("cuGraphAddEmptyNode cudaGraphAddEmptyNode", |to, graph, after, count| {
        Place::new(to, graph, after, count).add(Operation::Empty)
    });
    export_type::<Calling>(
        table,
        [
            "cuGraphAddHostNode cudaGraphAddHostNode",
            "cuGraphHostNodeGetParams cudaGraphHostNodeGetParams",
            "cuGraphHostNodeSetParams cudaGraphHostNodeSetParams",
            "cuGraphExecHostNodeSetParams cudaGraphExecHostNodeSetParams",
        ],
    );
    export_type::<Batch>(
        table,
        [
            "cuGraphAddBatchMemOpNode",
            "cuGraphBatchMemOpNodeGetParams",
            "cuGraphBatchMemOpNodeSetParams",
            "cuGraphExecBatchMemOpNodeSetParams",
        ],
    );

    type Child = Handle<Graph>;
    table.add("cuGraphAddChildGraphNode cudaGraphAddChildGraphNode", add::<Child>);
    table.add("cuGraphChildGraphNodeGetGraph cudaGraphChildGraphNodeGetGraph", get::<Child>);
    table.add(
        "cuGraphExecChildGraphNodeSetParams cudaGraphExecChildGraphNodeSetParams",
        set_in_executable::<Child>,
    );

    type Record = NodeEvent<true>;
    table.add("cuGraphAddEventRecordNode cudaGraphAddEventRecordNode", add::<Record>);
    table.add("cuGraphEventRecordNodeGetEvent cudaGraphEventRecordNodeGetEvent", get::<Record>);
    table.add("cuGraphEventRecordNodeSetEvent cudaGraphEventRecordNodeSetEvent", set::<Record>);
    table.add(
        "cuGraphExecEventRecordNodeSetEvent cudaGraphExecEventRecordNodeSetEvent",
        set_in_executable::<Record>,
    );

    type Wait = NodeEvent<false>;
    table.add("cuGraphAddEventWaitNode cudaGraphAddEventWaitNode", add::<Wait>);
    table.add("cuGraphEventWaitNodeGetEvent cudaGraphEventWaitNodeGetEvent", get::<Wait>);
    table.add("cuGraphEventWaitNodeSetEvent cudaGraphEventWaitNodeSetEvent", set::<Wait>);
    table.add(
        "cuGraphExecEventWaitNodeSetEvent cudaGraphExecEventWaitNodeSetEvent",
        set_in_executable::<Wait>,
    );

    table.add("cuGraphAddMemAllocNode cudaGraphAddMemAllocNode", |to, graph, after, count, parameters| {
        add_allocation(Place::new(to, graph, after, count), parameters)
    });
    table.add("cuGraphMemAllocNodeGetParams cudaGraphMemAllocNodeGetParams", get::<Allocating>);
    table.add("cuGraphAddMemFreeNode cudaGraphAddMemFreeNode", add::<Freeing>);
    table.add("cuGraphMemFreeNodeGetParams cudaGraphMemFreeNodeGetParams", get::<Freeing>);
}
