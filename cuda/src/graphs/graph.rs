//! A graph that can still be edited: its nodes and edges.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::executable::Executable;
use super::operation::Operation;
use super::user_objects::References;
use crate::error::{Error, Result, require};
use crate::ffi::In;
use crate::objects::Handle;

pub(super) struct Graph {
    pub handle: Handle<Graph>,
    /// Whether it is a child node's own copy, which ends with that node.
    pub is_embedded: bool,
    /// The oldest first.
    nodes: Mutex<Vec<Arc<Node>>>,
    pub references: Mutex<References>,
    pub latest_instance: Mutex<Handle<Executable>>,
}

pub(super) struct Node {
    pub handle: Handle<Node>,
    pub graph: Handle<Graph>,
    /// The node that it is a clone of, or null.
    pub original: Mutex<Handle<Node>>,
    pub operation: Mutex<Operation>,
    pub dependencies: Mutex<Vec<Edge>>,
    pub dependents: Mutex<Vec<Edge>>,
    /// What the pointers in the parameters that the program was given point to.
    pub lent: Mutex<Vec<u64>>,
}

/// An edge as one of its ends sees it.
#[derive(Clone, Copy, Default)]
pub(super) struct Edge {
    pub node: Handle<Node>,
    pub data: EdgeData,
}

/// `CUgraphEdgeData`. Any but the default lets a node start before a kernel has ended, which it never has to.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub(super) struct EdgeData {
    from_port: u8,
    to_port: u8,
    is_programmatic: u8,
    reserved: [u8; 5],
}

impl EdgeData {
    pub(super) const PROGRAMMATIC: Self =
        Self { from_port: 1, to_port: 0, is_programmatic: 1, reserved: [0; 5] };

    fn suits(self, from: &Node, to_kernel: bool) -> bool {
        let is_known = self.from_port <= 2 && self.to_port == 0 && self.reserved == [0; 5];
        self == Self::default() || is_known && from.is_kernel() && self.is_programmatic <= to_kernel.into()
    }
}

impl Edge {
    pub(super) fn plain(node: Handle<Node>) -> Self {
        Self { node, data: EdgeData::default() }
    }

    /// `data` may be null.
    pub(super) fn list(nodes: In<Handle<Node>>, data: In<EdgeData>, count: usize) -> Result<Vec<Self>> {
        let edge =
            |nth| Ok(Self { node: nodes.nth(nth).get()?, data: data.nth(nth).get().unwrap_or_default() });
        (0..count).map(edge).collect()
    }
}

impl Graph {
    pub(super) fn create(is_embedded: bool) -> Arc<Self> {
        let (nodes, references, latest_instance) = Default::default();
        Handle::create(None, |handle| Self { handle, is_embedded, nodes, references, latest_instance }).1
    }

    pub(super) fn nodes(&self) -> Vec<Arc<Node>> {
        self.nodes.lock().clone()
    }

    /// One of its own nodes.
    pub(super) fn node(&self, handle: Handle<Node>) -> Result<Arc<Node>> {
        handle.get().ok().filter(|node| node.graph == self.handle).ok_or(Error::INVALID_VALUE)
    }

    pub(super) fn has_memory(&self) -> bool {
        self.nodes.lock().iter().any(|node| node.operation.lock().is_memory())
    }

    /// Refuses what can't be done to a graph that allocates or frees, here or on a GPU.
    pub(super) fn check_no_memory(&self, deed: &str) -> Result<()> {
        if self.has_memory() {
            return Err(
                Error::NOT_SUPPORTED.because(format!("a graph that allocates or frees memory can't {deed}"))
            );
        }
        Ok(())
    }

    pub(super) fn add(&self, operation: Operation, after: &[Edge]) -> Result<Arc<Node>> {
        for (nth, edge) in after.iter().enumerate() {
            require(edge.data.suits(&*self.node(edge.node)?, operation.is_kernel()))?;
            require(after[..nth].iter().all(|earlier| earlier.node != edge.node))?;
        }
        let operation = Mutex::new(operation.placed_in(self)?);
        let (original, dependencies, dependents, lent) = Default::default();
        // Handles grow, so the lock keeps the nodes sorted by them.
        let mut nodes = self.nodes.lock();
        let make =
            |handle| Node { handle, graph: self.handle, original, operation, dependencies, dependents, lent };
        let node = Handle::create(None, make).1;
        nodes.push(node.clone());
        drop(nodes);
        after.iter().try_for_each(|&edge| self.connect(edge, &node))?;
        Ok(node)
    }

    pub(super) fn connect(&self, from: Edge, to: &Node) -> Result<()> {
        let source = self.node(from.node)?;
        require(
            from.node != to.handle && from.data.suits(&source, to.is_kernel()) && !to.depends_on(from.node),
        )?;
        source.dependents.lock().push(Edge { node: to.handle, data: from.data });
        to.dependencies.lock().push(from);
        Ok(())
    }

    pub(super) fn disconnect(&self, from: Handle<Node>, to: Handle<Node>) -> Result<()> {
        let (from, to) = (self.node(from)?, self.node(to)?);
        require(to.depends_on(from.handle))?;
        from.dependents.lock().retain(|edge| edge.node != to.handle);
        to.dependencies.lock().retain(|edge| edge.node != from.handle);
        Ok(())
    }

    pub(super) fn remove(&self, node: &Node) -> Result<()> {
        let (before, after) = (node.dependencies.lock().clone(), node.dependents.lock().clone());
        before.iter().try_for_each(|edge| self.disconnect(edge.node, node.handle))?;
        after.iter().try_for_each(|edge| self.disconnect(node.handle, edge.node))?;
        self.nodes.lock().retain(|other| other.handle != node.handle);
        node.handle.remove().map(drop)
    }

    pub(super) fn duplicate(&self, is_embedded: bool) -> Result<Handle<Self>> {
        self.check_no_memory(if is_embedded { "be a child" } else { "be cloned" })?;
        let (clone, originals) = (Self::create(is_embedded), self.nodes());
        *clone.references.lock() = self.references.lock().clone();
        let mut twins = FxHashMap::default();
        for original in &originals {
            let twin = clone.add(original.operation(), &[])?;
            *twin.original.lock() = original.handle;
            twins.insert(original.handle.bits(), twin);
        }
        for original in &originals {
            for Edge { node, data } in original.dependencies.lock().clone() {
                let from = twins.get(&node.bits()).ok_or(Error::INVALID_VALUE)?.handle;
                clone.connect(Edge { node: from, data }, &twins[&original.handle.bits()])?;
            }
        }
        Ok(clone.handle)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.nodes.get_mut().iter().for_each(|node| _ = node.handle.remove());
    }
}

impl Node {
    pub(super) fn operation(&self) -> Operation {
        self.operation.lock().clone()
    }

    pub(super) fn is_kernel(&self) -> bool {
        self.operation.lock().is_kernel()
    }

    fn depends_on(&self, other: Handle<Self>) -> bool {
        self.dependencies.lock().iter().any(|edge| edge.node == other)
    }

    /// A node keeps its type.
    pub(super) fn set(&self, operation: Operation) -> Result<()> {
        require(operation.node_type() == self.operation.lock().node_type() && !operation.is_memory())?;
        let operation = operation.placed_in(&*self.graph.argument()?)?;
        std::mem::replace(&mut *self.operation.lock(), operation).release_child();
        Ok(())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.operation.get_mut().release_child();
    }
}
