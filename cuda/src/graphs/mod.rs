//! Graphs. Launching one gives its nodes' work to the stream, one after another in an order that the edges allow.

pub(crate) mod capture;
mod dot;
mod executable;
mod graph;
mod memory;
mod nodes;
mod operation;
mod plan;
mod structure;
mod user_objects;

pub(crate) use memory::Allocation;

use crate::exports::Table;

pub(crate) fn export(table: &mut Table) {
    capture::export(table);
    structure::export(table);
    nodes::export(table);
    memory::export(table);
    executable::export(table);
    user_objects::export(table);
    dot::export(table);
}
