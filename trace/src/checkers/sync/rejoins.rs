//! Tells lanes that go round a barrier from lanes that exit before it.
//!
//! Compilers turn an early `return` into a branch to the end, so both are branches that the barrier can't be reached
//! from. What sets them apart is that the former go on to work which those that waited do too.

use std::ops::Range;

use ptxemu_parser::cfg::Cfg;
use ptxemu_parser::ir::{Body, Opcode};
use rustc_hash::FxHashSet;

/// Finds where the lanes that pass an instruction by join those that run it.
pub(super) struct Rejoins<'a> {
    body: &'a Body,
    returns_to_work: bool,
    cfg: Cfg,
    predecessors: Vec<Vec<usize>>,
    post_dominators: Vec<Option<usize>>,
    /// For each block, whether anything but branches and exits can follow its start.
    has_work: Blocks,
    /// The blocks that no edge to any work jumps over, or back from. What lies between two is a matter of its own.
    gates: Vec<usize>,
}

impl<'a> Rejoins<'a> {
    /// `returns_to_work` says whether some caller has more to do.
    pub(super) fn new(body: &'a Body, returns_to_work: bool) -> Self {
        let cfg = Cfg::new(body);
        let mut predecessors = vec![Vec::new(); cfg.blocks().len()];
        for (at, block) in cfg.blocks().iter().enumerate() {
            block.successors.iter().for_each(|&next| predecessors[next].push(at));
        }
        let works =
            |at: &usize| cfg.blocks()[*at].instructions.clone().any(|it| is_work(body, it, returns_to_work));
        let has_work =
            spread(0..predecessors.len(), (0..predecessors.len()).filter(works), |at| &predecessors[at]);
        let (post_dominators, gates) = (cfg.immediate_post_dominators(), gates(&cfg, &has_work));
        Self { body, returns_to_work, post_dominators, cfg, gates, predecessors, has_work }
    }

    /// Whether anything but branches and exits can follow an instruction.
    pub(super) fn work_follows(&self, instruction: usize) -> bool {
        let block = &self.cfg.blocks()[self.cfg.block_of(instruction)];
        (instruction + 1..block.instructions.end).any(|it| is_work(self.body, it, self.returns_to_work))
            || block.successors.iter().any(|&next| self.has_work.has(next))
            || block.instructions.end == self.body.instructions.len() && self.returns_to_work
    }

    /// The instructions that show a lane to have passed this one by. Both are indices in the body.
    pub(super) fn of(&self, instruction: usize) -> Vec<usize> {
        let (blocks, home) = (self.cfg.blocks(), self.cfg.block_of(instruction));
        let next_gate = self.gates.partition_point(|&gate| gate <= home);
        let near = self.gates[next_gate - 1]..self.gates.get(next_gate).map_or(blocks.len(), |gate| gate + 1);
        let before = spread(near.clone(), [home], |at| &self.predecessors[at]);
        let is_after = |at: &usize| !before.has(*at);
        let leaving = |from: usize| blocks[from].successors.iter().copied().filter(is_after);
        let onwards = |starts: Vec<usize>| spread(near.clone(), starts, |at| &blocks[at].successors);
        let bypassed =
            onwards(near.clone().filter(|&at| before.has(at) && at != home).flat_map(leaving).collect());
        let passed = onwards(leaving(home).collect());
        let is_common = |at: usize| bypassed.has(at) && passed.has(at);
        let is_first =
            |at: usize| self.predecessors[at].iter().any(|&from| near.contains(&from) && !is_common(from));
        let mut joins: Vec<_> = near.clone().filter(|&at| is_common(at) && is_first(at)).collect();

        // Lanes that leave a loop early take the way that the others will.
        let loops = blocks[home].successors.iter().any(|&next| before.has(next));
        let mut certain = std::iter::successors(self.post_dominators[home], |&at| self.post_dominators[at]);
        joins.extend(certain.find(is_after).filter(|_| loops));
        joins.retain(|&at| self.has_work.has(at));
        let mut joins: Vec<_> = joins.into_iter().map(|at| blocks[at].instructions.start).collect();

        let is_guarded = self.body.instructions[instruction].guard.is_some();
        if is_guarded
            && !loops
            && instruction + 1 < self.body.instructions.len()
            && self.work_follows(instruction)
        {
            joins.push(instruction + 1);
        }
        joins
    }

    /// The first instructions from these on by which another thread could tell that a lane hasn't exited.
    pub(super) fn first_effects(&self, mut starts: Vec<usize>) -> Vec<usize> {
        let (blocks, mut seen, mut effects) = (self.cfg.blocks(), FxHashSet::default(), Vec::new());
        while let Some(start) = starts.pop() {
            if start >= self.body.instructions.len() || !seen.insert(start) {
                continue;
            }
            let block = &blocks[self.cfg.block_of(start)];
            match (start..block.instructions.end).find(|&it| has_effect(self.body, it, self.returns_to_work))
            {
                Some(effect) => effects.push(effect),
                None => starts.extend(block.successors.iter().map(|&next| blocks[next].instructions.start)),
            }
        }
        effects
    }
}

fn has_effect(body: &Body, instruction: usize, returns_to_work: bool) -> bool {
    use Opcode::*;
    match body.instructions[instruction].opcode() {
        Some(Ret) => returns_to_work,
        Some(St | Atom | Red | Cp | Sust | Sured | Multimem | Mbarrier | Tensormap | Call) => true,
        Some(Bar | Barrier | Shfl | Vote | Match | Redux | Elect) => true,
        Some(Ldmatrix | Stmatrix | Movmatrix | Wmma | Mma | Wgmma) => true,
        _ => false,
    }
}

fn is_work(body: &Body, instruction: usize, returns_to_work: bool) -> bool {
    match body.instructions[instruction].opcode() {
        Some(Opcode::Bra | Opcode::Exit | Opcode::Trap) => false,
        Some(Opcode::Ret) => returns_to_work,
        _ => true,
    }
}

fn gates(cfg: &Cfg, has_work: &Blocks) -> Vec<usize> {
    // For each block, the end of the longest run from it on that one edge keeps from being gates.
    let mut spans = vec![0; cfg.blocks().len() + 1];
    for (from, block) in cfg.blocks().iter().enumerate() {
        for &to in block.successors.iter().filter(|&&to| has_work.has(to)) {
            let (first, end) = if from < to { (from + 1, to) } else { (to + 1, from + 1) };
            spans[first] = spans[first].max(end);
        }
    }
    let mut end = 0;
    let is_gate = |&at: &usize| {
        end = spans[at].max(end);
        at >= end
    };
    (0..cfg.blocks().len()).filter(is_gate).collect()
}

/// Some of a run of blocks.
struct Blocks {
    first: usize,
    members: Vec<bool>,
}

impl Blocks {
    fn has(&self, block: usize) -> bool {
        self.members.get(block.wrapping_sub(self.first)) == Some(&true)
    }
}

/// The blocks that can be reached from `starts` without leaving `within`.
fn spread<'a>(
    within: Range<usize>,
    starts: impl IntoIterator<Item = usize>,
    neighbours: impl Fn(usize) -> &'a [usize],
) -> Blocks {
    let (mut members, mut work) = (vec![false; within.len()], Vec::from_iter(starts));
    while let Some(at) = work.pop() {
        if within.contains(&at) && !std::mem::replace(&mut members[at - within.start], true) {
            work.extend(neighbours(at));
        }
    }
    Blocks { first: within.start, members }
}
