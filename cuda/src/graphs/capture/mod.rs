//! Stream capture: work that a capturing stream is given becomes a node, and doesn't run.

mod events;
mod functions;
mod rules;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) use events::{Point, refuse_wait_for_outside, take_record, take_wait};
pub(super) use functions::export;
use parking_lot::Mutex;
use rules::Mode;
pub(crate) use rules::{check_thread, forbid, forbid_in, spoil};

use super::graph::{Edge, EdgeData, Graph, Node};
use super::memory::Allocation;
use super::operation::Operation;
use crate::error::{Error, Result, require_or};
use crate::memory::Place;
use crate::objects::Handle;
use crate::streams::{HostCall, Stream, Work};

struct Capture {
    id: u64,
    graph: Arc<Graph>,
    /// A graph that the program didn't supply ends with a capture that fails.
    owns_graph: bool,
    mode: Mode,
    thread: libc::pthread_t,
    is_spoilt: bool,
    /// The stream that began it, and then those that events have drawn in.
    members: Vec<Member>,
    /// Nodes that the program has taken out of a stream's dependencies. They needn't be joined.
    let_go: Vec<Handle<Node>>,
}

/// A stream, and what its next node will depend on. The program is lent both lists.
struct Member {
    stream: Arc<Stream>,
    nodes: Vec<Handle<Node>>,
    data: Vec<EdgeData>,
}

static CAPTURES: Mutex<Vec<Capture>> = Mutex::new(Vec::new());
/// Spares programs that never capture the lock.
static EVER_BEGUN: AtomicBool = AtomicBool::new(false);

fn with_all<R: Default>(act: impl FnOnce(&mut Vec<Capture>) -> R) -> R {
    if EVER_BEGUN.load(Relaxed) { act(&mut CAPTURES.lock()) } else { R::default() }
}

/// The capture that a stream is in, and its place among the members.
fn find<'a>(captures: &'a mut [Capture], stream: &Stream) -> Option<(&'a mut Capture, usize)> {
    captures.iter_mut().find_map(|capture| capture.place_of(stream).map(|nth| (capture, nth)))
}

/// For a call that gives a stream something to do. None if the stream isn't capturing.
fn with_capture<R>(stream: &Stream, act: impl FnOnce(&mut Capture, usize) -> Result<R>) -> Result<Option<R>> {
    let result = with_all(|captures| {
        if let Err(error) = rules::check_legacy(captures, stream) {
            return Some(Err(error));
        }
        let (capture, nth) = find(captures, stream)?;
        Some(require_or(!capture.is_spoilt, Error::CAPTURE_INVALIDATED).and_then(|()| act(capture, nth)))
    });
    result.transpose()
}

impl Member {
    fn new(stream: &Arc<Stream>) -> Self {
        Self { stream: stream.clone(), nodes: Vec::new(), data: Vec::new() }
    }

    fn edges(&self) -> Vec<Edge> {
        self.nodes.iter().zip(&self.data).map(|(&node, &data)| Edge { node, data }).collect()
    }

    fn extend(&mut self, edges: &[Edge]) {
        for edge in edges {
            if !self.nodes.contains(&edge.node) {
                self.nodes.push(edge.node);
                self.data.push(edge.data);
            }
        }
    }

    fn replace(&mut self, edges: &[Edge]) {
        self.nodes.clear();
        self.data.clear();
        self.extend(edges);
    }
}

impl Capture {
    fn place_of(&self, stream: &Stream) -> Option<usize> {
        self.members.iter().position(|member| member.stream.id == stream.id)
    }

    fn add(&mut self, member: usize, operation: Operation) -> Result<()> {
        let mut after = self.members[member].edges();
        if matches!(&operation, Operation::Kernel(launch) if launch.may_start_early()) {
            let kernels = after.iter_mut().filter(|edge| edge.node.get().is_ok_and(|node| node.is_kernel()));
            kernels.for_each(|edge| edge.data = EdgeData::PROGRAMMATIC);
        }
        let node = self.graph.add(operation, &after)?;
        self.members[member].replace(&[Edge::plain(node.handle)]);
        Ok(())
    }

    fn add_work(&mut self, member: usize, work: &Work) -> Result<()> {
        let operation = match work {
            Work::Kernel(launch) => Operation::Kernel(launch.clone()),
            Work::Copy(transfer) => Operation::copy(transfer.clone())?,
            Work::Fill(fill) => {
                return fill.planes().try_for_each(|plane| self.add(member, Operation::Fill(plane)));
            }
            Work::Host(HostCall::Function(function, argument)) => Operation::Host(*function, *argument),
            Work::Values(operations) => Operation::Values(operations.clone()),
            _ => return Err(self.spoil(Error::CAPTURE_UNSUPPORTED, "work that no node can do")),
        };
        self.add(member, operation)
    }

    fn discard(&self) {
        if self.owns_graph {
            _ = self.graph.handle.remove();
        }
    }
}

/// Whether the work has become a node, and so is not to run.
pub(crate) fn take(stream: &Stream, work: &Work) -> Result<bool> {
    Ok(with_capture(stream, |capture, member| capture.add_work(member, work))?.is_some())
}

/// The address, if the allocation has become a node.
pub(crate) fn take_allocation(stream: &Stream, size: u64, place: Place) -> Result<Option<u64>> {
    with_capture(stream, |capture, member| {
        place.check_is_device()?;
        let allocation = Allocation::new(size)?;
        capture.add(member, Operation::Allocate(allocation.clone())).map(|()| allocation.address)
    })
}

/// Whether the free has become a node. Only memory that a graph allocates can have one.
pub(crate) fn take_free(stream: &Stream, address: u64) -> Result<bool> {
    let free = || Allocation::at(address).map(Operation::Free).ok_or(Error::INVALID_VALUE);
    Ok(with_capture(stream, |capture, member| capture.add(member, free()?))?.is_some())
}

pub(super) fn fills(graph: Handle<Graph>) -> bool {
    with_all(|captures| captures.iter().any(|capture| capture.graph.handle == graph))
}

/// Ends the captures that began in streams which are being destroyed.
pub(crate) fn abandon(is_doomed: impl Fn(&Stream) -> bool) {
    with_all(|captures| {
        captures.extract_if(.., |it| is_doomed(&it.members[0].stream)).for_each(|it| it.discard())
    });
}
