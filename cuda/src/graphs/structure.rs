//! Making and destroying graphs, and editing and listing their nodes and edges.

use super::capture;
use super::graph::{Edge, EdgeData, Graph, Node};
use crate::device;
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::objects::Handle;

type Nodes = Out<Handle<Node>>;

pub(super) fn export(table: &mut Table) {
    table.add("cuGraphCreate cudaGraphCreate", |to: Out<Handle<Graph>>, flags: u32| {
        device::ready().and(require(flags == 0))?;
        to.fill(|| Ok(Graph::create(false).handle))
    });
    table.add("cuGraphDestroy cudaGraphDestroy", |graph: Handle<Graph>| {
        require(!graph.argument()?.is_embedded)?;
        require_or(!capture::fills(graph), Error::ILLEGAL_STATE)?;
        graph.remove().map(drop)
    });
    table.add("cuGraphClone cudaGraphClone", |to: Out<Handle<Graph>>, graph: Handle<Graph>| {
        to.fill(|| graph.argument()?.duplicate(false))
    });
    table.add("cuGraphNodeFindInClone cudaGraphNodeFindInClone", find_in_clone);
    table.add("cuGraphDestroyNode cudaGraphDestroyNode", |node: Handle<Node>| {
        let node = node.argument()?;
        let graph = node.graph.argument()?;
        graph.check_no_memory("lose a node").and_then(|()| graph.remove(&node))
    });
    table.add("cuGraphNodeGetType cudaGraphNodeGetType", |node: Handle<Node>, to: Out<u32>| {
        to.set(node.argument()?.operation.lock().node_type())
    });
    table.add("cuGraphGetNodes cudaGraphGetNodes", list_nodes::<false>);
    table.add("cuGraphGetRootNodes cudaGraphGetRootNodes", list_nodes::<true>);

    // The later version of each of these has a parameter for the edges' data.
    table.add("cuGraphGetEdges_v2 cudaGraphGetEdges_v2@12 cudaGraphGetEdges@13", list_edges);
    table.add("cuGraphGetEdges cudaGraphGetEdges@12", |graph, from, to, count| {
        list_edges(graph, from, to, Out::NULL, count)
    });
    table.add(
        "cuGraphNodeGetDependencies_v2 cudaGraphNodeGetDependencies_v2@12 cudaGraphNodeGetDependencies@13",
        list_neighbours::<true>,
    );
    table.add("cuGraphNodeGetDependencies cudaGraphNodeGetDependencies@12", |node, to, count| {
        list_neighbours::<true>(node, to, Out::NULL, count)
    });
    table.add(
        "cuGraphNodeGetDependentNodes_v2 cudaGraphNodeGetDependentNodes_v2@12 cudaGraphNodeGetDependentNodes@13",
        list_neighbours::<false>,
    );
    table.add("cuGraphNodeGetDependentNodes cudaGraphNodeGetDependentNodes@12", |node, to, count| {
        list_neighbours::<false>(node, to, Out::NULL, count)
    });
    table.add(
        "cuGraphAddDependencies_v2 cudaGraphAddDependencies_v2@12 cudaGraphAddDependencies@13",
        add_edges,
    );
    table.add("cuGraphAddDependencies cudaGraphAddDependencies@12", |graph, from, to, count| {
        add_edges(graph, from, to, In::NULL, count)
    });
    table.add(
        "cuGraphRemoveDependencies_v2 cudaGraphRemoveDependencies_v2@12 cudaGraphRemoveDependencies@13",
        |graph, from, to, _: In<EdgeData>, count| remove_edges(graph, from, to, count),
    );
    table.add("cuGraphRemoveDependencies cudaGraphRemoveDependencies@12", remove_edges);
}

fn find_in_clone(to: Nodes, original: Handle<Node>, clone: Handle<Graph>) -> Result<()> {
    original.argument()?;
    let twin = clone.argument()?.nodes().into_iter().find(|node| *node.original.lock() == original);
    to.set(twin.ok_or(Error::INVALID_VALUE)?.handle)
}

/// Gives the length of a list if `nodes` is null. Otherwise gives as much as `count` has room for, and then nulls.
fn give(list: &[Edge], nodes: Nodes, data: Out<EdgeData>, count: Out<usize>) -> Result<()> {
    if nodes.is_null() {
        return require(data.is_null()).and_then(|()| count.set(list.len()));
    }
    let room = count.input().get()?;
    require(room != 0)?;
    let list = &list[..room.min(list.len())];
    let loses_data = data.is_null() && list.iter().any(|edge| edge.data != EdgeData::default());
    require_or(!loses_data, Error::LOSSY_QUERY)?;
    for nth in 0..room {
        let edge = list.get(nth).copied().unwrap_or_default();
        nodes.nth(nth).set(edge.node)?;
        data.nth(nth).set_if_given(edge.data);
    }
    count.set(list.len())
}

fn list_nodes<const ONLY_ROOTS: bool>(graph: Handle<Graph>, to: Nodes, count: Out<usize>) -> Result<()> {
    let nodes = graph.argument()?.nodes();
    let wanted = nodes.iter().filter(|node| !ONLY_ROOTS || node.dependencies.lock().is_empty());
    let list: Vec<_> = wanted.map(|node| Edge::plain(node.handle)).collect();
    give(&list, to, Out::NULL, count)
}

fn list_neighbours<const EARLIER: bool>(
    node: Handle<Node>,
    to: Nodes,
    data: Out<EdgeData>,
    count: Out<usize>,
) -> Result<()> {
    let node = node.argument()?;
    give(&if EARLIER { &node.dependencies } else { &node.dependents }.lock(), to, data, count)
}

fn list_edges(
    graph: Handle<Graph>,
    from: Nodes,
    to: Nodes,
    data: Out<EdgeData>,
    count: Out<usize>,
) -> Result<()> {
    require(from.is_null() == to.is_null())?;
    let (mut sources, mut targets) = (Vec::new(), Vec::new());
    for node in graph.argument()?.nodes() {
        targets.extend_from_slice(&node.dependents.lock());
        sources.resize(targets.len(), Edge::plain(node.handle));
    }
    let room = count.input().get()?;
    give(&sources, from, Out::NULL, count)?;
    count.set(room).and_then(|()| give(&targets, to, data, count))
}

fn add_edges(
    graph: Handle<Graph>,
    from: In<Handle<Node>>,
    to: In<Handle<Node>>,
    data: In<EdgeData>,
    count: usize,
) -> Result<()> {
    let graph = graph.argument()?;
    let mut edges = Edge::list(from, data, count)?.into_iter().zip(to.list(count)?);
    edges.try_for_each(|(from, to)| graph.connect(from, &*graph.node(to)?))
}

fn remove_edges(
    graph: Handle<Graph>,
    from: In<Handle<Node>>,
    to: In<Handle<Node>>,
    count: usize,
) -> Result<()> {
    let graph = graph.argument()?;
    graph.check_no_memory("lose an edge")?;
    from.list(count)?.into_iter().zip(to.list(count)?).try_for_each(|(from, to)| graph.disconnect(from, to))
}
