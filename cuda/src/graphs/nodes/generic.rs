//! The functions that take the parameters of any type of node.

use super::kernels::{Basic, WithKernel};
use super::others::{Batch, Calling, Freeing, NodeEvent, add_allocation};
use super::transfers::Filling;
use super::{Parameters, Place, Target};
use crate::copies::{driver, runtime};
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::graphs::graph::Graph;
use crate::graphs::operation::{Operation, node_type};
use crate::objects::Handle;
use crate::thread;

/// `CUgraphNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Tagged {
    node_type: u32,
    reserved: [u32; 3],
    union: [u64; 29],
    reserved_last: u64,
}

const UNION_AT: usize = std::mem::offset_of!(Tagged, union);
/// A copy's flags and context come before it.
const COPY_AT: usize = 16;

pub(super) fn export(table: &mut Table) {
    table.add(
        "cuGraphAddNode_v2 cudaGraphAddNode_v2@12 cudaGraphAddNode@13",
        |to, graph, after, data, count, tagged| add(Place { to, graph, after, data, count }, tagged),
    );
    table.add("cuGraphAddNode cudaGraphAddNode@12", |to, graph, after, count, tagged| {
        add(Place::new(to, graph, after, count), tagged)
    });
    table.add("cuGraphNodeSetParams cudaGraphNodeSetParams", |node, tagged| {
        Target::InGraph(node).change(|old| operation(tagged, Some(old)))
    });
    table.add("cuGraphExecNodeSetParams cudaGraphExecNodeSetParams", |executable, node, tagged| {
        Target::InExecutable(executable, node).change(|old| operation(tagged, Some(old)))
    });
}

fn add(place: Place, tagged: Out<Tagged>) -> Result<()> {
    match type_of(tagged.input())? {
        node_type::ALLOCATE => add_allocation(place, tagged.cast::<u8>().nth(UNION_AT).cast()),
        _ => place.add(operation(tagged.input(), None)?),
    }
}

fn type_of(tagged: In<Tagged>) -> Result<u32> {
    let Tagged { node_type, reserved, reserved_last, .. } = tagged.get()?;
    require(reserved == [0; 3] && reserved_last == 0).map(|()| node_type)
}

fn operation(tagged: In<Tagged>, old: Option<&Operation>) -> Result<Operation> {
    fn read<P: Parameters>(start: In<u8>, old: Option<&Operation>) -> Result<Operation> {
        start.cast::<P>().get()?.operation(old)
    }
    let (start, is_runtime) = (tagged.cast::<u8>().nth(UNION_AT), thread::call().runtime);
    match type_of(tagged)? {
        node_type::KERNEL if is_runtime => read::<Basic>(start, old),
        node_type::KERNEL => read::<WithKernel>(start, old),
        node_type::COPY if is_runtime => read::<runtime::VolumeCopy>(start.nth(COPY_AT), old),
        node_type::COPY => read::<driver::VolumeCopy>(start.nth(COPY_AT), old),
        node_type::FILL => read::<Filling>(start, old),
        node_type::HOST => read::<Calling>(start, old),
        node_type::CHILD if start.nth(size_of::<Handle<Graph>>()).get()? != 0 => {
            Err(Error::unsupported("moving a graph into a child node"))
        }
        node_type::CHILD => read::<Handle<Graph>>(start, old),
        node_type::EMPTY => Ok(Operation::Empty),
        node_type::WAIT => read::<NodeEvent<false>>(start, old),
        node_type::RECORD => read::<NodeEvent<true>>(start, old),
        node_type::FREE => read::<Freeing>(start, old),
        node_type::VALUES => read::<Batch>(start, old),
        node_type::SIGNAL_SEMAPHORES | node_type::AWAIT_SEMAPHORES => {
            Err(Error::unsupported("an external semaphore"))
        }
        node_type::CONDITIONAL => Err(Error::unsupported("a conditional node")),
        _ => Err(Error::INVALID_VALUE),
    }
}
