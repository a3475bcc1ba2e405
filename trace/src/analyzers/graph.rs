//! The basic blocks of a kernel and its callees, and the edges between them, numbered for counting.

use std::ops::Range;

use ptxemu_parser::cfg::Cfg;
use ptxemu_parser::ir::{Instruction, Opcode};

use crate::KernelCode;
use crate::segments::Names;

#[derive(Debug)]
pub(super) struct Node {
    /// Never empty.
    pub pcs: Range<usize>,
    pub name: String,
    /// Those that leave it.
    pub edges: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Edge {
    /// The PC that it leads to; `None` if it leaves the function.
    pub to: Option<usize>,
    /// Whether it is taken by the lanes that execute the block's last instruction.
    pub if_executed: bool,
    /// Whether by those that skip it. Neither holds after `brx.idx`, whose targets show only when lanes get there.
    pub if_skipped: bool,
}

#[derive(Debug, Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// For each PC, its node.
    pub node_of: Vec<u32>,
}

impl Graph {
    pub(super) fn new(code: &KernelCode) -> Self {
        let (mut graph, mut names) = (Self::default(), Names::new(code));
        for (id, pcs) in code.functions() {
            let Some(body) = &code.module()[*id].body else { continue };
            let cfg = Cfg::new(body);
            let pc_of = |index: usize| Some(pcs.start + index).filter(|pc| pcs.contains(pc));
            for block in cfg.blocks().iter().filter(|block| !block.instructions.is_empty()) {
                let (Range { start, end }, first_edge) = (block.instructions.clone(), graph.edges.len());
                let targets = block.successors.iter().map(|&it| pc_of(cfg.blocks()[it].instructions.start));
                graph.add_edges(&body.instructions[end - 1], targets, pc_of(end));
                graph.node_of.resize(pcs.start + end, graph.nodes.len() as u32);
                graph.nodes.push(Node {
                    pcs: pcs.start + start..pcs.start + end,
                    name: names.next(pcs.start + start),
                    edges: first_edge..graph.edges.len(),
                });
            }
        }
        graph
    }

    /// Those of a block that ends in `last`. `next` is what follows it in the text.
    fn add_edges(
        &mut self,
        last: &Instruction,
        mut targets: impl Iterator<Item = Option<usize>>,
        next: Option<usize>,
    ) {
        let to = match last.opcode() {
            Some(Opcode::Brx) => {
                return self.edges.extend(targets.map(|to| Edge {
                    to,
                    if_executed: false,
                    if_skipped: false,
                }));
            }
            Some(Opcode::Bra) => targets.find(|&to| to != next).unwrap_or(next),
            Some(Opcode::Ret | Opcode::Exit | Opcode::Trap) => None,
            _ => next,
        };
        let is_guarded = last.guard.is_some();
        self.edges.push(Edge { to, if_executed: true, if_skipped: is_guarded && to == next });
        if is_guarded && to != next {
            self.edges.push(Edge { to: next, if_executed: false, if_skipped: true });
        }
    }

    #[inline]
    pub(super) fn node(&self, pc: usize) -> &Node {
        &self.nodes[self.node_of[pc] as usize]
    }
}
