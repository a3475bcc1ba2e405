//! The graph as Graphviz text.

use std::fmt::{self, Write};

use super::{Cfg, branch_targets};
use crate::ir::{Body, Function, Module};

impl Cfg {
    /// A Graphviz `digraph` of the function that this graph was made from, with each block's instructions.
    /// The edge that a guarded instruction takes when its guard fails is dashed.
    ///
    /// # Panics
    ///
    /// May panic if the graph was made from another function's body.
    pub fn to_dot(&self, module: &Module, function: &Function) -> String {
        let mut text = String::new();
        let empty = Body::default();
        self.write_dot(&mut text, module, &function.name, function.body.as_ref().unwrap_or(&empty))
            .expect("writing to a string can't fail");
        text
    }

    fn write_dot(&self, out: &mut String, module: &Module, name: &str, body: &Body) -> fmt::Result {
        writeln!(out, "digraph \"{}\" {{", escape(name))?;
        writeln!(out, "    node [shape=box, fontname=monospace];")?;
        writeln!(out, "    exit [shape=oval];")?;
        for (index, block) in self.blocks.iter().enumerate() {
            let instructions = &body.instructions[block.instructions.clone()];
            write!(out, "    b{index} [label=\"block {index}")?;
            if let Some(first) = instructions.first() {
                write!(out, ", line {}", first.span.line)?;
            }
            for instruction in instructions {
                // Graphviz limits the length of a line, and joins those that end in a backslash.
                write!(out, "\\l\\\n{}", escape(&module.display_instruction(body, instruction).to_string()))?;
            }
            writeln!(out, "\\l\"];")?;

            let guarded = instructions.last().filter(|last| super::branches(last) || super::leaves(last));
            let skips =
                guarded.is_some_and(|last| branch_targets(body, last).all(|to| to != block.instructions.end));
            for &successor in &block.successors {
                let style = if skips && successor == index + 1 { " [style=dashed]" } else { "" };
                writeln!(out, "    b{index} -> b{successor}{style};")?;
            }
            if block.exits {
                writeln!(out, "    b{index} -> exit;")?;
            }
        }
        writeln!(out, "}}")
    }
}

/// Text for the inside of a quoted string, where Graphviz also reads `&` as the start of an entity.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
