//! Adding nodes, and reading and changing their parameters.

mod generic;
mod kernels;
mod others;
mod transfers;

pub(super) use transfers::Copying;

use super::executable::{self, Executable};
use super::graph::{Edge, EdgeData, Graph, Node};
use super::operation::Operation;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::objects::Handle;

/// How C describes one type of node.
trait Parameters: Copy {
    /// `old` is what the node has done until now, if it isn't new.
    fn operation(self, old: Option<&Operation>) -> Result<Operation>;

    /// An error if the node has another type.
    fn of(node: &Node) -> Result<Self>;
}

pub(super) fn export(table: &mut Table) {
    kernels::export(table);
    transfers::export(table);
    others::export(table);
    generic::export(table);
}

/// The parameters that every function which adds a node begins with.
#[derive(Clone, Copy)]
struct Place {
    to: Out<Handle<Node>>,
    graph: Handle<Graph>,
    after: In<Handle<Node>>,
    data: In<EdgeData>,
    count: usize,
}

impl Place {
    fn new(to: Out<Handle<Node>>, graph: Handle<Graph>, after: In<Handle<Node>>, count: usize) -> Self {
        Self { to, graph, after, data: In::NULL, count }
    }

    fn add(self, operation: Operation) -> Result<()> {
        let (graph, after) = (self.graph.argument()?, Edge::list(self.after, self.data, self.count)?);
        self.to.fill(|| Ok(graph.add(operation, &after)?.handle))
    }
}

/// A node whose parameters are to change: in its graph, or only in an instance of that.
#[derive(Clone, Copy)]
enum Target {
    InGraph(Handle<Node>),
    InExecutable(Handle<Executable>, Handle<Node>),
}

impl Target {
    fn change(self, make: impl FnOnce(&Operation) -> Result<Operation>) -> Result<()> {
        match self {
            Self::InGraph(node) => node.argument().and_then(|node| node.set(make(&node.operation())?)),
            Self::InExecutable(executable, node) => executable::with_step(executable, node, |step| {
                let (new, old) = (make(&step.operation)?, &step.operation);
                let is_volume = |it: &Operation| matches!(it, Operation::Copy(copying) if !copying.is_line());
                require(new.node_type() == old.node_type() && !is_volume(old) && !is_volume(&new))?;
                let is_child = matches!(new, Operation::Child(_));
                step.set(new).map_err(|_| if is_child { Error::UPDATE_FAILURE } else { Error::INVALID_VALUE })
            }),
        }
    }

    fn set<P: Parameters>(self, parameters: P) -> Result<()> {
        self.change(|old| parameters.operation(Some(old)))
    }
}

// Some of the driver's functions have a context after these parameters. Addresses alone tell whose memory is whose.

fn add<P: Parameters>(
    to: Out<Handle<Node>>,
    graph: Handle<Graph>,
    after: In<Handle<Node>>,
    count: usize,
    parameters: P,
) -> Result<()> {
    Place::new(to, graph, after, count).add(parameters.operation(None)?)
}

fn get<P: Parameters>(node: Handle<Node>, to: Out<P>) -> Result<()> {
    to.fill(|| P::of(&*node.argument()?))
}

fn set<P: Parameters>(node: Handle<Node>, parameters: P) -> Result<()> {
    Target::InGraph(node).set(parameters)
}

fn set_in_executable<P: Parameters>(
    executable: Handle<Executable>,
    node: Handle<Node>,
    parameters: P,
) -> Result<()> {
    Target::InExecutable(executable, node).set(parameters)
}

/// Exports the four functions of a type of node whose parameters are passed by pointer: those that add one, get its
/// parameters, set them, and set them in an executable graph.
fn export_type<P: Parameters>(table: &mut Table, [adds, gets, sets, sets_in_executable]: [&'static str; 4]) {
    table.add(adds, |to, graph, after, count, parameters: In<P>| {
        add(to, graph, after, count, parameters.get()?)
    });
    table.add(gets, get::<P>);
    table.add(sets, |node, parameters: In<P>| set(node, parameters.get()?));
    table.add(sets_in_executable, |executable, node, parameters: In<P>| {
        set_in_executable(executable, node, parameters.get()?)
    });
}
