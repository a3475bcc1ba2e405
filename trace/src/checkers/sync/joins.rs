//! Finds the basic blocks in which paths that leave a block meet paths that never came to it.
//!
//! With each loop taken as one node the graph has no cycles, and those are the block's iterated dominance frontier:
//! where a compiler would put a φ for a variable that only this block sets. So the work is done once for a function,
//! and each answer costs about as much as its block is nested in branches.

use std::collections::BTreeSet;

use ptxemu_parser::cfg::Cfg;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// A *region* is a largest set of blocks that can all reach one another: an outermost loop, or a block outside any.
///
/// The nodes are the regions, each followed by one node for each of its blocks, from which that block's edges to other
/// regions start. So every edge leads to a higher node.
pub(super) struct Joins {
    /// By block; `None` for one that is unreachable or left out.
    places: Vec<Option<Place>>,
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Place {
    region: usize,
    own_node: usize,
}

#[derive(Default)]
struct Node {
    predecessors: SmallVec<[usize; 2]>,
    /// The regions that it has an edge to, or dominates a node that has, but that it doesn't dominate. Some
    /// are left out that are in the frontiers of the others.
    frontier: SmallVec<[u32; 4]>,
    /// The blocks through which a region is entered.
    entries: SmallVec<[usize; 1]>,
}

impl Joins {
    /// Only the blocks that are `wanted` count. Whatever leads to one must be wanted too.
    pub(super) fn new(cfg: &Cfg, predecessors: &[Vec<usize>], wanted: &[bool]) -> Self {
        let mut joins = Self { places: vec![None; wanted.len()], nodes: Vec::new() };
        let order = cfg.weak_topological_order();
        let mut is_unplaced = vec![false; wanted.len()];
        order.iter().for_each(|&block| is_unplaced[block] = wanted[block]);
        // All other regions that lead to a block come before it, so what is left of its ancestors is its own region.
        for header in order {
            let (mut pending, mut blocks) = (vec![header], Vec::new());
            while let Some(block) = pending.pop() {
                if std::mem::take(&mut is_unplaced[block]) {
                    blocks.push(block);
                    pending.extend(&predecessors[block]);
                }
            }
            if !blocks.is_empty() {
                joins.add_region(&blocks, predecessors);
            }
        }
        joins.find_frontiers();
        joins
    }

    fn add_region(&mut self, blocks: &[usize], predecessors: &[Vec<usize>]) {
        let (region, mut node) = (self.nodes.len(), Node::default());
        for &block in blocks {
            let known = node.predecessors.len();
            let earlier = predecessors[block].iter().filter_map(|&from| self.places[from]);
            node.predecessors.extend(earlier.map(|place| place.own_node));
            node.entries.extend((node.predecessors.len() > known).then_some(block));
        }
        self.nodes.push(node);
        for &block in blocks {
            self.places[block] = Some(Place { region, own_node: self.nodes.len() });
            self.nodes.push(Node { predecessors: [region].into_iter().collect(), ..Node::default() });
        }
    }

    /// Climbs the dominator tree from a node's predecessors until they meet, which is at its own dominator.
    fn find_frontiers(&mut self) {
        let mut dominators = vec![0; self.nodes.len()];
        for node in 0..self.nodes.len() {
            let mut climbers = BTreeSet::from_iter(std::mem::take(&mut self.nodes[node].predecessors));
            while let Some(deepest) = climbers.pop_last() {
                if climbers.is_empty() {
                    dominators[node] = deepest;
                } else if !self.is_implied(deepest, node) {
                    self.nodes[deepest].frontier.push(node as u32);
                    climbers.insert(dominators[deepest]);
                }
            }
        }
    }

    /// Whether `join` follows from the last region in a climber's frontier. It then does so for all that the climber
    /// would pass below that region's dominator, where another climber stands. This keeps a chain of `goto`s into one
    /// run of labels from costing its square.
    fn is_implied(&self, climber: usize, join: usize) -> bool {
        let last = |node: usize| self.nodes[node].frontier.last().map(|&region| region as usize);
        last(climber).and_then(last) == Some(join)
    }

    /// A number that the blocks of one region share.
    pub(super) fn region(&self, block: usize) -> Option<usize> {
        self.places[block].map(|place| place.region)
    }

    /// Where lanes that leave `block` and its region meet lanes that have gone another way.
    pub(super) fn of(&self, block: usize) -> Vec<usize> {
        let mut pending = Vec::from_iter(self.places[block].map(|place| place.own_node));
        let (mut seen, mut joins) = (FxHashSet::default(), Vec::new());
        while let Some(node) = pending.pop() {
            for &region in self.nodes[node].frontier.iter().filter(|&&region| seen.insert(region)) {
                joins.extend(&self.nodes[region as usize].entries);
                pending.push(region as usize);
            }
        }
        joins
    }
}

/// For each block, whether it can be reached from any of `starts`.
pub(super) fn reachable<'a>(
    blocks: usize,
    starts: impl IntoIterator<Item = usize>,
    neighbours: impl Fn(usize) -> &'a [usize],
) -> Vec<bool> {
    let (mut is_reached, mut pending) = (vec![false; blocks], Vec::from_iter(starts));
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_reached[block], true) {
            pending.extend(neighbours(block));
        }
    }
    is_reached
}

/// For each block, those that have an edge to it.
pub(super) fn predecessors(cfg: &Cfg) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); cfg.blocks().len()];
    for (from, block) in cfg.blocks().iter().enumerate() {
        block.successors.iter().for_each(|&to| predecessors[to].push(from));
    }
    predecessors
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(body: &str) -> Cfg {
        let text = format!(".version 8.0\n.target sm_90\n.entry k() {{ .reg .pred p; {body} }}");
        Cfg::new(ptxemu_parser::parse(&text).unwrap().functions[0].body.as_ref().unwrap())
    }

    #[test]
    fn joins_are_reached_both_ways_and_hold_the_first_such_blocks() {
        let mut state = 1u64;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % bound
        };
        let mut found = 0;
        for _ in 0..2000 {
            let branch = |at: usize| {
                let target = if below(6) == 0 { below(13) } else { at + 1 + below(12 - at) };
                format!("L{at}: {} bra L{target};", if below(5) == 0 { "" } else { "@p" })
            };
            let branches: String = (0..12).map(branch).collect();
            let cfg = graph(&format!("{branches} L12: ret;"));
            let (count, predecessors) = (cfg.blocks().len(), predecessors(&cfg));
            let successors = |block: usize| &cfg.blocks()[block].successors[..];
            let (is_live, joins) =
                (reachable(count, [0], successors), Joins::new(&cfg, &predecessors, &vec![true; count]));
            for home in (0..count).filter(|&block| is_live[block]) {
                let before = reachable(count, [home], |block| &predecessors[block]);
                let leaving = |block| successors(block).iter().copied().filter(|&next| !before[next]);
                let others = (0..count).filter(|&block| is_live[block] && before[block] && block != home);
                let bypassed = reachable(count, others.flat_map(leaving), successors);
                let passed = reachable(count, leaving(home), successors);
                let is_common = |block: usize| bypassed[block] && passed[block];
                let given = joins.of(home);
                for (block, from) in predecessors.iter().enumerate() {
                    let is_first = from.iter().any(|&from| is_live[from] && !is_common(from));
                    assert!(is_common(block) || !given.contains(&block), "{home} {block}: {branches}");
                    assert!(
                        !(is_common(block) && is_first) || given.contains(&block),
                        "{home} {block}: {branches}"
                    );
                }
                found += given.len();
            }
        }
        assert!(found > 1000);
    }

    #[test]
    fn jumps_into_one_run_of_labels_take_room_in_step_with_their_number() {
        let jumps: String = (0..200).map(|nth| format!("@p bra L{nth};")).collect();
        let labels: String = (0..200).map(|nth| format!("L{nth}: not.pred p, p;")).collect();
        let cfg = graph(&format!("{jumps} bar.sync 0; {labels}"));
        let joins = Joins::new(&cfg, &predecessors(&cfg), &[true; 401]);
        assert_eq!(joins.of(200).len(), 200);
        assert!(joins.nodes.iter().map(|node| node.frontier.len()).sum::<usize>() < 2000);
    }
}
