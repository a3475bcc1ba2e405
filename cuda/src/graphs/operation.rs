//! What a node does.

use std::sync::Arc;

use super::graph::Graph;
use super::memory::Allocation;
use super::nodes::Copying;
use crate::copies::Fill;
use crate::error::{Error, Result};
use crate::launches::KernelLaunch;
use crate::objects::Handle;
use crate::streams::{Event, HostCall, Stream, ValueOperation, Work};

/// The `CUgraphNodeType`s, which are the runtime's too.
pub(super) mod node_type {
    pub(crate) const KERNEL: u32 = 0;
    pub(crate) const COPY: u32 = 1;
    pub(crate) const FILL: u32 = 2;
    pub(crate) const HOST: u32 = 3;
    pub(crate) const CHILD: u32 = 4;
    pub(crate) const EMPTY: u32 = 5;
    pub(crate) const WAIT: u32 = 6;
    pub(crate) const RECORD: u32 = 7;
    pub(crate) const SIGNAL_SEMAPHORES: u32 = 8;
    pub(crate) const AWAIT_SEMAPHORES: u32 = 9;
    pub(crate) const ALLOCATE: u32 = 10;
    pub(crate) const FREE: u32 = 11;
    pub(crate) const VALUES: u32 = 12;
    pub(crate) const CONDITIONAL: u32 = 13;
}

#[derive(Clone)]
pub(super) enum Operation {
    Kernel(KernelLaunch),
    Copy(Box<Copying>),
    Fill(Fill),
    Host(extern "C" fn(u64), u64),
    Child(Handle<Graph>),
    Empty,
    Wait(Arc<Event>),
    Record(Arc<Event>),
    Allocate(Arc<Allocation>),
    Free(Arc<Allocation>),
    Values(Arc<[ValueOperation]>),
}

impl Operation {
    pub(super) fn node_type(&self) -> u32 {
        match self {
            Self::Kernel(_) => node_type::KERNEL,
            Self::Copy(_) => node_type::COPY,
            Self::Fill(_) => node_type::FILL,
            Self::Host(..) => node_type::HOST,
            Self::Child(_) => node_type::CHILD,
            Self::Empty => node_type::EMPTY,
            Self::Wait(_) => node_type::WAIT,
            Self::Record(_) => node_type::RECORD,
            Self::Allocate(_) => node_type::ALLOCATE,
            Self::Free(_) => node_type::FREE,
            Self::Values(_) => node_type::VALUES,
        }
    }

    pub(super) fn is_kernel(&self) -> bool {
        matches!(self, Self::Kernel(_))
    }

    pub(super) fn is_memory(&self) -> bool {
        matches!(self, Self::Allocate(_) | Self::Free(_))
    }

    /// Makes it that of a node in a graph. A child is copied, and the node must release the copy.
    pub(super) fn placed_in(self, graph: &Graph) -> Result<Self> {
        match &self {
            Self::Child(child) => return child.argument()?.duplicate(true).map(Self::Child),
            _ if self.is_memory() && graph.is_embedded => {
                return Err(Error::NOT_SUPPORTED.because("a child graph can't allocate or free memory"));
            }
            Self::Allocate(allocation) => allocation.note_made_in(graph),
            Self::Free(allocation) => allocation.note_freed_in(graph)?,
            _ => {}
        }
        Ok(self)
    }

    pub(super) fn release_child(&self) {
        if let Self::Child(child) = self {
            _ = child.remove();
        }
    }

    /// Memory and children are seen to by the plan that holds it.
    pub(super) fn submit(&self, stream: &Arc<Stream>) -> Result<()> {
        match self {
            Self::Kernel(launch) => stream.submit(Work::Kernel(launch.clone())),
            Self::Copy(copying) => stream.submit(Work::Copy(copying.transfer.clone())),
            Self::Fill(fill) => stream.submit(Work::Fill(*fill)),
            Self::Host(function, argument) => {
                stream.submit(Work::Host(HostCall::Function(*function, *argument)))
            }
            Self::Wait(event) => event.hold(stream),
            Self::Record(event) => event.record(stream),
            Self::Values(operations) => stream.submit(Work::Values(operations.clone())),
            Self::Child(_) | Self::Empty | Self::Allocate(_) | Self::Free(_) => Ok(()),
        }
    }
}
