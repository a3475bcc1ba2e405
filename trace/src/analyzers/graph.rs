//! The basic blocks of a kernel and its callees, and the edges between them, numbered for counting.

use std::collections::HashMap;
use std::ops::Range;

use ptxemu_parser::cfg::Cfg;
use ptxemu_parser::ir::{LabelTarget, Opcode};

use crate::KernelCode;

#[derive(Debug)]
pub(super) struct Node {
    /// Never empty.
    pub pcs: Range<usize>,
    /// Its label, or its function's name if it is the first; the nth block after `NAME` is `NAME+n`.
    pub name: String,
    /// Those that leave it.
    pub edges: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Edge {
    /// The PC that it leads to; `None` if it leaves the function.
    pub to: Option<usize>,
    /// Whether it is taken by the lanes that execute the block's last instruction, and by those that skip it.
    /// Neither holds for a target of `brx.idx`, which shows only when lanes get there.
    pub takers: [bool; 2],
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
        let mut graph = Self::default();
        for (id, pcs) in code.functions() {
            let function = &code.module()[*id];
            let Some(body) = &function.body else { continue };
            let labels = body.labels.iter().rev().filter_map(|label| match label.target {
                LabelTarget::Instruction(index) => Some((index, &label.name)),
                _ => None,
            });
            let names: HashMap<_, _> = labels.chain([(0, &function.name)]).collect();
            let (cfg, mut latest) = (Cfg::new(body), (&function.name, 0));
            let pc_of = |index: usize| Some(pcs.start + index).filter(|pc| pcs.contains(pc));
            for block in cfg.blocks().iter().filter(|block| !block.instructions.is_empty()) {
                let Range { start, end } = block.instructions;
                let last = &body.instructions[end - 1];
                let (next, first_edge) = (pc_of(end), graph.edges.len());
                let mut targets =
                    block.successors.iter().map(|&it| pc_of(cfg.blocks()[it].instructions.start));
                let mut connect = |to, takers: [bool; 2]| match graph.edges[first_edge..]
                    .iter_mut()
                    .find(|edge| edge.to == to)
                {
                    Some(edge) => edge.takers = [0, 1].map(|nth| edge.takers[nth] | takers[nth]),
                    None => graph.edges.push(Edge { to, takers }),
                };
                match last.opcode() {
                    Some(Opcode::Bra) => {
                        connect(targets.find(|&to| to != next).unwrap_or(next), [true, false])
                    }
                    Some(Opcode::Brx) => targets.for_each(|to| connect(to, [false; 2])),
                    Some(Opcode::Ret | Opcode::Exit | Opcode::Trap) => connect(None, [true, false]),
                    _ => connect(next, [true, false]),
                }
                if last.guard.is_some() && last.opcode() != Some(Opcode::Brx) {
                    connect(next, [false, true]);
                }
                latest = names.get(&start).map_or((latest.0, latest.1 + 1), |name| (name, 0));
                graph.node_of.resize(pcs.start + end, graph.nodes.len() as u32);
                graph.nodes.push(Node {
                    pcs: pcs.start + start..pcs.start + end,
                    name: if latest.1 == 0 { latest.0.clone() } else { format!("{}+{}", latest.0, latest.1) },
                    edges: first_edge..graph.edges.len(),
                });
            }
        }
        graph
    }

    #[inline]
    pub(super) fn node(&self, pc: usize) -> &Node {
        &self.nodes[self.node_of[pc] as usize]
    }
}
