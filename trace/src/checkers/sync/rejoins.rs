//! Tells lanes that go round a barrier from lanes that exit before it.
//!
//! Compilers turn an early `return` into a branch to the end, so both are branches that the barrier can't be reached
//! from. What sets them apart is that the former go on to work which those that waited do too.

use ptxemu_parser::cfg::Cfg;
use ptxemu_parser::ir::{Body, Opcode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::joins::{Joins, predecessors, reachable};

/// Finds where the lanes that pass an instruction by join those that run it.
pub(super) struct Rejoins<'a> {
    body: &'a Body,
    returns_to_work: bool,
    cfg: Cfg,
    /// For each block, whether anything but branches and exits can follow its start.
    has_work: Vec<bool>,
    joins: Joins,
    /// By region, the first block after it that all its ways out lead to.
    sequels: FxHashMap<usize, usize>,
    /// What `first_effects` found from each start. Many collectives may share one.
    effects: FxHashMap<usize, Vec<usize>>,
}

impl<'a> Rejoins<'a> {
    /// `returns_to_work` says whether some caller has more to do.
    pub(super) fn new(body: &'a Body, returns_to_work: bool) -> Self {
        let cfg = Cfg::new(body);
        let (blocks, predecessors) = (cfg.blocks(), predecessors(&cfg));
        let works =
            |at: &usize| blocks[*at].instructions.clone().any(|it| is_work(body, it, returns_to_work));
        let has_work = reachable(blocks.len(), (0..blocks.len()).filter(works), |at| &predecessors[at]);
        let joins = Joins::new(&cfg, &predecessors, &has_work);
        let sequels = cfg.immediate_post_dominators().into_iter().enumerate().filter_map(|(at, sequel)| {
            let (region, sequel) = (joins.region(at)?, sequel?);
            (joins.region(sequel)? != region).then_some((region, sequel))
        });
        let sequels = sequels.collect();
        Self { body, returns_to_work, cfg, has_work, joins, sequels, effects: FxHashMap::default() }
    }

    /// Whether anything but branches and exits can follow an instruction.
    pub(super) fn work_follows(&self, instruction: usize) -> bool {
        let block = &self.cfg.blocks()[self.cfg.block_of(instruction)];
        (instruction + 1..block.instructions.end).any(|it| is_work(self.body, it, self.returns_to_work))
            || block.successors.iter().any(|&next| self.has_work[next])
            || block.instructions.end == self.body.instructions.len() && self.returns_to_work
    }

    /// The instructions that show a lane to have passed this one by. Both are indices in the body.
    pub(super) fn of(&self, instruction: usize) -> Vec<usize> {
        let (blocks, home) = (self.cfg.blocks(), self.cfg.block_of(instruction));
        let Some(region) = self.joins.region(home) else { return Vec::new() };
        let mut joins = self.joins.of(home);

        // Lanes that leave a loop early take the way that the others will.
        let loops = blocks[home].successors.iter().any(|&next| self.joins.region(next) == Some(region));
        joins.extend(self.sequels.get(&region).filter(|_| loops));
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
    pub(super) fn first_effects(&mut self, starts: &[usize]) -> Vec<usize> {
        let mut effects = Vec::new();
        for &start in starts {
            if !self.effects.contains_key(&start) {
                self.effects.insert(start, self.search_effects(start));
            }
            effects.extend(&self.effects[&start]);
        }
        effects.sort_unstable();
        effects.dedup();
        effects
    }

    fn search_effects(&self, start: usize) -> Vec<usize> {
        let mut starts = vec![start];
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
