//! A graph in Graphviz's language.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::graph::{Graph, Node};
use super::operation::Operation;
use crate::copies::Extent;
use crate::error::Error;
use crate::exports::Table;
use crate::ffi::Text;
use crate::objects::Handle;

pub(super) fn export(table: &mut Table) {
    // The flags choose details, and there are too few here to choose from.
    table.add("cuGraphDebugDotPrint cudaGraphDebugDotPrint", |graph: Handle<Graph>, path: Text| {
        let mut lines = vec!["digraph dot {".to_owned()];
        describe(&*graph.argument()?, "graph", &mut lines);
        lines.push("}\n".to_owned());
        std::fs::write(OsStr::from_bytes(path.bytes()?), lines.join("\n"))
            .map_err(|_| Error::OPERATING_SYSTEM)
    });
}

/// Nodes are named by their positions, so that the text is the same in every run.
fn describe(graph: &Graph, name: &str, lines: &mut Vec<String>) {
    let nodes = graph.nodes();
    let name_of =
        |node: Handle<Node>| format!("{name}_{}", nodes.partition_point(|it| it.handle.bits() < node.bits()));
    for node in &nodes {
        let (name, operation) = (name_of(node.handle), node.operation());
        lines.push(format!("{name} [shape=box, label={:?}];", label(&operation)));
        lines
            .extend(node.dependencies.lock().iter().map(|edge| format!("{} -> {name};", name_of(edge.node))));
        if let Operation::Child(child) = operation
            && let Ok(child) = child.get()
        {
            lines.push(format!("subgraph cluster_{name} {{ label=\"child of {name}\";"));
            describe(&child, &name, lines);
            lines.push("}".to_owned());
        }
    }
}

fn label(operation: &Operation) -> String {
    let bytes = |Extent { width, height, depth }| format!("{width} x {height} x {depth} bytes");
    match operation {
        Operation::Kernel(kernel) => {
            let (name, launch) = (&kernel.function.kernel.function().name, &kernel.launch);
            format!("KERNEL\n{name}\n<<<{}, {}, {}>>>", launch.grid, launch.block, launch.shared_bytes)
        }
        Operation::Copy(copying) => format!("MEMCPY\n{}", bytes(copying.transfer.extent)),
        Operation::Fill(fill) => format!("MEMSET\n{} to {:#x}", bytes(fill.extent), fill.value),
        Operation::Host(..) => "HOST".to_owned(),
        Operation::Child(_) => "CHILD_GRAPH".to_owned(),
        Operation::Empty => "EMPTY".to_owned(),
        Operation::Wait(_) => "EVENT_WAIT".to_owned(),
        Operation::Record(_) => "EVENT_RECORD".to_owned(),
        Operation::Allocate(memory) => format!("MEM_ALLOC\n{} bytes at {:#x}", memory.size, memory.address),
        Operation::Free(memory) => format!("MEM_FREE\n{:#x}", memory.address),
        Operation::Values(operations) => format!("BATCH_MEM_OP\n{} operations", operations.len()),
    }
}
