//! Post-dominators: Lengauer and Tarjan's dominator algorithm, run backwards from the exit.

use super::BasicBlock;

pub(super) fn immediate_post_dominators(blocks: &[BasicBlock]) -> Vec<Option<usize>> {
    let tree = SearchTree::new(blocks);
    let count = tree.block.len();
    // From here on a block goes by its number in the tree.
    let mut forest =
        Forest { semi: (0..count).collect(), ancestor: vec![None; count], best: (0..count).collect() };
    let mut dominator = vec![EXIT; count];
    let mut semi_dominated = vec![Vec::new(); count];
    for node in (1..count).rev() {
        let block = &blocks[tree.block[node]];
        let successors = block.successors.iter().filter_map(|&successor| tree.number[successor]);
        for successor in successors.chain(block.exits.then_some(EXIT)) {
            let best = forest.least_semi_above(successor);
            forest.semi[node] = forest.semi[node].min(forest.semi[best]);
        }
        semi_dominated[forest.semi[node]].push(node);
        let parent = tree.parent[node];
        forest.ancestor[node] = Some(parent);
        for other in std::mem::take(&mut semi_dominated[parent]) {
            let best = forest.least_semi_above(other);
            dominator[other] = if forest.semi[best] < forest.semi[other] { best } else { parent };
        }
    }

    let mut result = vec![None; blocks.len()];
    for node in 1..count {
        if dominator[node] != forest.semi[node] {
            dominator[node] = dominator[dominator[node]];
        }
        result[tree.block[node]] = (dominator[node] != EXIT).then(|| tree.block[dominator[node]]);
    }
    result
}

/// The exit's number in the search tree.
const EXIT: usize = 0;

/// A depth-first search against the edges, which numbers the blocks as it meets them.
struct SearchTree {
    /// By block; `None` for one that can't reach the exit.
    number: Vec<Option<usize>>,
    /// By number.
    block: Vec<usize>,
    /// By number.
    parent: Vec<usize>,
}

impl SearchTree {
    fn new(blocks: &[BasicBlock]) -> Self {
        let exit = blocks.len();
        let mut predecessors = vec![Vec::new(); exit + 1];
        for (index, block) in blocks.iter().enumerate() {
            for successor in block.successors.iter().copied().chain(block.exits.then_some(exit)) {
                predecessors[successor].push(index);
            }
        }
        let mut tree = Self { number: vec![None; exit + 1], block: Vec::new(), parent: Vec::new() };
        let mut pending = vec![(exit, EXIT)];
        while let Some((block, parent)) = pending.pop() {
            if tree.number[block].is_none() {
                let number = tree.block.len();
                tree.number[block] = Some(number);
                tree.block.push(block);
                tree.parent.push(parent);
                pending.extend(predecessors[block].iter().map(|&predecessor| (predecessor, number)));
            }
        }
        tree
    }
}

/// The part of the search tree that has been handled, with its paths compressed.
struct Forest {
    /// Each node's semi-dominator.
    semi: Vec<usize>,
    ancestor: Vec<Option<usize>>,
    /// The node with the least semi-dominator from each node up to, but not including, its ancestor.
    best: Vec<usize>,
}

impl Forest {
    /// The node with the least semi-dominator on the path from `node` up to, but not including, its root.
    fn least_semi_above(&mut self, node: usize) -> usize {
        let mut path = Vec::new();
        let mut below = node;
        while let Some(above) = self.ancestor[below].filter(|&above| self.ancestor[above].is_some()) {
            path.push((below, above));
            below = above;
        }
        for (below, above) in path.into_iter().rev() {
            if self.semi[self.best[above]] < self.semi[self.best[below]] {
                self.best[below] = self.best[above];
            }
            self.ancestor[below] = self.ancestor[above];
        }
        self.best[node]
    }
}
