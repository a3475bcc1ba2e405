//! Weak topological order, in two steps: find how the loops nest, then sort each loop's parts by its edges.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::BasicBlock;

pub(super) fn weak_topological_order(blocks: &[BasicBlock]) -> Vec<usize> {
    let nest = LoopNest::new(blocks);
    let mut waiting: Vec<usize> = nest.entering.iter().map(Vec::len).collect();
    // For each header, and last for the whole function: the parts whose predecessors have all been placed.
    let function = blocks.len();
    let mut ready = vec![BinaryHeap::new(); function + 1];
    ready[function].push(Reverse(0));
    let mut open = vec![function];
    let mut order = Vec::new();
    while let Some(&innermost) = open.last() {
        let Some(Reverse(block)) = ready[innermost].pop() else {
            open.pop();
            continue;
        };
        order.push(block);
        open.push(block);
        for &next in &nest.leaving[block] {
            waiting[next] -= 1;
            if waiting[next] == 0 {
                ready[nest.header[next].unwrap_or(function)].push(Reverse(next));
            }
        }
    }
    order
}

/// The loops of a graph, and its edges other than those back to a header.
///
/// An edge that enters loops is taken to end at the header of the outermost one, wherever it really enters.
/// The edges that are left form no cycle, even in an irreducible graph.
struct LoopNest {
    /// The header of the innermost loop around each block, not counting one that it heads itself.
    header: Vec<Option<usize>>,
    /// A union-find forest, whose roots head the outermost loops found so far.
    merged_into: Vec<usize>,
    leaving: Vec<Vec<usize>>,
    entering: Vec<Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    Open,
    Finished,
}

impl LoopNest {
    /// Searches depth first. When a block is finished, so are all the loops inside any that it heads.
    fn new(blocks: &[BasicBlock]) -> Self {
        let count = blocks.len();
        let mut nest = Self {
            header: vec![None; count],
            merged_into: (0..count).collect(),
            leaving: vec![Vec::new(); count],
            entering: vec![Vec::new(); count],
        };
        let mut latches = vec![Vec::new(); count];
        let mut visits = vec![Visit::NotYet; count];
        visits[0] = Visit::Open;
        let mut path = vec![(0, blocks[0].successors.iter())];
        while let Some(&mut (block, ref mut successors)) = path.last_mut() {
            match successors.next() {
                Some(&next) if visits[next] == Visit::Open => latches[next].push(block),
                Some(&next) => {
                    nest.add_edge(block, next);
                    if visits[next] == Visit::NotYet {
                        visits[next] = Visit::Open;
                        path.push((next, blocks[next].successors.iter()));
                    }
                }
                None => {
                    visits[block] = Visit::Finished;
                    nest.gather_loop(block, std::mem::take(&mut latches[block]));
                    path.pop();
                }
            }
        }
        nest
    }

    fn add_edge(&mut self, from: usize, to: usize) {
        let to = self.outermost(to);
        self.leaving[from].push(to);
        self.entering[to].push(from);
    }

    /// Walks backwards from the blocks that jump to `header`, and takes all that it meets into the loop.
    fn gather_loop(&mut self, header: usize, mut pending: Vec<usize>) {
        while let Some(block) = pending.pop() {
            let part = self.outermost(block);
            if part != header {
                self.header[part] = Some(header);
                self.merged_into[part] = header;
                pending.extend(&self.entering[part]);
            }
        }
    }

    fn outermost(&mut self, mut block: usize) -> usize {
        while self.merged_into[block] != block {
            self.merged_into[block] = self.merged_into[self.merged_into[block]];
            block = self.merged_into[block];
        }
        block
    }
}
