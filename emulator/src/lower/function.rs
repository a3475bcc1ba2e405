//! Lays a function's instructions out as blocks. A guard becomes a branch round its instruction, so that
//! nothing after this has to know of guards.

use std::mem::take;

use ptxemu_parser::cfg::Cfg;
use ptxemu_parser::ir::{Body, FunctionId, Instruction, Opcode};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::decoder::{Decoder, Item, Lowered, Reads};
use super::draft::{Draft, DraftBlock, Effect, Ending, Step, Value, Values};
use super::probe::{Probes, Subject};
use super::scope::Scope;
use super::{Decoded, Leave, Link};
use crate::debug::{Moment, checkpoint};
use crate::instructions;
use crate::program::{BlockId, Exit, Split};

pub(super) fn draft(
    link: Link<'_>,
    indices: &FxHashMap<FunctionId, u32>,
    id: FunctionId,
    first_pc: usize,
    passed_bytes: u64,
) -> Draft {
    let empty = Body::default();
    let body = link.code.module()[id].body.as_ref().unwrap_or(&empty);
    let cfg = Cfg::new(body);
    let mut layout = Layout {
        scope: Scope::new(link, indices, id, body),
        reads: Reads::of(&link.code.module()[id]),
        joins: cfg.immediate_post_dominators(),
        starts: vec![None; cfg.blocks().len()],
        cfg: &cfg,
        first_pc,
        steps: Vec::new(),
        instructions: 0,
        counted_in: None,
        block_pc: first_pc as u32,
        unresolved: Vec::new(),
    };
    layout.scope.draft.passed_bytes = passed_bytes;
    layout.implicit(first_pc as u32, instructions::enter_function);
    if cfg.blocks().iter().any(|block| block.successors.contains(&0)) {
        layout.jump(Ending::new(Exit::Jump, Values::new(), first_pc as u32), 0);
    }
    cfg.weak_topological_order().into_iter().for_each(|block| layout.basic_block(block));
    layout.resolve()
}

struct Layout<'a> {
    scope: Scope<'a>,
    reads: Reads,
    cfg: &'a Cfg,
    joins: Vec<Option<usize>>,
    /// Where each of the graph's blocks starts.
    starts: Vec<Option<BlockId>>,
    first_pc: usize,
    /// The block being built.
    steps: Vec<Step>,
    instructions: u32,
    /// The first of the pieces that checkpoints have cut it into. That one counts for all, so that clocks and turns are
    /// as they are without a debugger.
    counted_in: Option<BlockId>,
    block_pc: u32,
    /// The blocks whose exits still name blocks of the graph.
    unresolved: Vec<usize>,
}

/// The predicate that an instruction runs under.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub predicate: Value,
    pub negated: bool,
}

impl Guard {
    /// The blocks for a true predicate and for a false one, given those for a guard that holds and one that fails.
    fn sort<T>(self, holds: T, fails: T) -> (T, T) {
        if self.negated { (fails, holds) } else { (holds, fails) }
    }
}

impl Layout<'_> {
    fn next_id(&self) -> BlockId {
        self.scope.draft.blocks.len() as BlockId
    }

    /// Ends the block, with the one after it as `next`.
    fn close(&mut self, ending: Ending) {
        let counted_in = self.counted_in.take().unwrap_or(self.next_id());
        self.push_block(ending);
        self.scope.draft.blocks[counted_in as usize].instructions = take(&mut self.instructions);
    }

    fn push_block(&mut self, ending: Ending) {
        let (steps, next) = (take(&mut self.steps), self.next_id() + 1);
        let first_pc = std::mem::replace(&mut self.block_pc, ending.pc);
        self.scope.draft.blocks.push(DraftBlock { steps, ending, next, instructions: 0, first_pc });
    }

    /// Adds a place at which a debugger can pause, if there is one.
    fn checkpoint(&mut self, pc: u32, moment: Moment) {
        if self.scope.link.variant.checkpoints {
            let (id, none) = (self.next_id(), Values::new);
            self.steps.push(Step::new(checkpoint(pc, moment, id + 1), Effect::Writes, none(), none(), pc));
            self.counted_in.get_or_insert(id);
            self.push_block(Ending::new(Exit::Jump, none(), pc));
        }
    }

    /// Ends the block with an exit whose targets, and `next`, are blocks of the graph.
    fn jump(&mut self, ending: Ending, next: usize) {
        let id = self.next_id() as usize;
        self.close(ending);
        self.scope.draft.blocks[id].next = next as BlockId;
        self.unresolved.push(id);
    }

    fn append(&mut self, items: Vec<Item>) {
        for item in items {
            match item {
                Item::Step(step) => self.steps.push(step),
                Item::Ending(ending) => self.close(ending),
            }
        }
    }

    /// Appends code that no instruction stands for.
    fn implicit(&mut self, pc: u32, decode: fn(&mut Decoder<'_, '_>) -> Decoded) {
        let Lowered { preparation, body, .. } =
            Decoder::new(&mut self.scope, &self.reads, None, pc).lower(decode);
        self.steps.extend(preparation);
        self.append(body);
    }

    fn basic_block(&mut self, at: usize) {
        let (block, body) = (&self.cfg.blocks()[at], self.scope.body);
        let last_pc = (self.first_pc + block.instructions.end.saturating_sub(1)) as u32;
        self.starts[at] = Some(self.next_id());
        self.block_pc = last_pc.min((self.first_pc + block.instructions.start) as u32);
        let (mut goes_on, mut may_meet) = (true, true);
        for index in block.instructions.clone() {
            let (instruction, before) = (&body.instructions[index], self.next_id());
            goes_on = self.instruction(at, instruction, (self.first_pc + index) as u32, may_meet);
            may_meet = self.scope.draft.blocks[before as usize..]
                .iter()
                .any(|block| !matches!(block.ending.exit, Exit::Jump | Exit::Branch { .. }));
        }
        if goes_on && block.successors.contains(&(at + 1)) {
            self.jump(Ending::new(Exit::Jump, Values::new(), last_pc), at + 1);
        } else if goes_on {
            self.implicit(last_pc, instructions::leave_function);
        }
    }

    /// Lays out an instruction of the graph's block `at`, and says whether a block is still open afterwards.
    fn instruction(&mut self, at: usize, instruction: &Instruction, pc: u32, may_meet: bool) -> bool {
        let mut lowered =
            Decoder::new(&mut self.scope, &self.reads, Some(instruction), pc).lower(instructions::decode);
        let guard = instruction
            .guard
            .map(|it| Guard { predicate: self.scope.parts(it.register)[0], negated: it.negated });
        if self.instructions == 0 {
            self.block_pc = pc;
        }
        self.instructions += 1;
        self.checkpoint(pc, Moment::Before);
        self.steps.append(&mut lowered.preparation);

        let (variant, opcode) = (self.scope.link.variant, instruction.opcode());
        let wanted = variant.operands.get(pc as usize).copied().unwrap_or_default();
        let watched = Decoder::new(&mut self.scope, &self.reads, Some(instruction), pc).watch(wanted);
        let subject = Subject { lowered: &lowered, opcode, guard, may_meet, pc };
        let Probes { before, mut after } = subject.probes(&mut self.scope, watched);
        self.steps.extend(before);
        // A call of one of the driver's functions goes nowhere, and so has its results at once.
        let leaves = opcode == Some(Opcode::Call) && lowered.waits();
        if leaves || matches!(opcode, Some(Opcode::Bra | Opcode::Brx | Opcode::Ret | Opcode::Exit)) {
            self.steps.extend(after.take());
        }
        let subscribed = variant.subscriptions.get(pc as usize).is_some_and(|it| it.before || it.after);
        if subscribed {
            self.checkpoint(pc, Moment::Announced);
        }

        match lowered.leave {
            Some(Leave::Jump(target)) => {
                self.branch(at, guard, target, pc);
                false
            }
            Some(Leave::Switch(index, targets)) => {
                let targets = targets.iter().map(|&target| self.cfg.block_of(target) as BlockId).collect();
                let ending =
                    Ending::new(Exit::Switch { targets, split: self.split(at) }, smallvec![index], pc);
                self.guarded(guard, pc, |layout| layout.jump(ending, 0));
                guard.is_some()
            }
            None | Some(Leave::CallPointer(_)) => {
                let ends =
                    matches!(lowered.body.last(), Some(Item::Ending(ending)) if !ending.exit.goes_on());
                self.guarded(guard, pc, |layout| layout.append(lowered.body));
                self.steps.extend(after);
                if !ends && !leaves && (subscribed || opcode == Some(Opcode::Call)) {
                    self.checkpoint(pc, Moment::After);
                }
                !ends || guard.is_some()
            }
        }
    }

    /// Ends the graph's block `at` with a `bra` to the instruction `target`.
    fn branch(&mut self, at: usize, guard: Option<Guard>, target: usize, pc: u32) {
        let target = self.cfg.block_of(target);
        let Some(guard) = guard else { return self.jump(Ending::new(Exit::Jump, Values::new(), pc), target) };
        let (taken, next) = guard.sort(target, at + 1);
        let exit = Exit::Branch { taken: taken as BlockId, split: self.split(at) };
        self.jump(Ending::new(exit, smallvec![guard.predicate], pc), next);
    }

    fn split(&self, at: usize) -> Split {
        Split::Branch { join: self.joins[at].map(|join| join as BlockId) }
    }

    fn guarded(&mut self, guard: Option<Guard>, pc: u32, inside: impl FnOnce(&mut Self)) {
        let Some(guard) = guard else { return inside(self) };
        let branch = self.next_id();
        self.close(Ending::new(Exit::Jump, smallvec![guard.predicate], pc));
        inside(self);
        if !self.steps.is_empty() {
            self.close(Ending::new(Exit::Jump, Values::new(), pc));
        }
        let (taken, next) = guard.sort(branch + 1, self.next_id());
        let block = &mut self.scope.draft.blocks[branch as usize];
        (block.ending.exit, block.next) = (Exit::Branch { taken, split: Split::Guard }, next);
    }

    /// Points the exits that name blocks of the graph at where those start.
    fn resolve(mut self) -> Draft {
        let end = (self.first_pc + self.scope.body.instructions.len().saturating_sub(1)) as u32;
        // A guarded branch that is the last instruction falls off the end, where the graph has no block.
        let off_the_end = self.next_id();
        self.implicit(end, instructions::leave_function);
        let start = |block: &mut BlockId| {
            *block = self.starts.get(*block as usize).copied().flatten().unwrap_or(off_the_end)
        };
        for &id in &self.unresolved {
            let block = &mut self.scope.draft.blocks[id];
            start(&mut block.next);
            let (targets, split) = match &mut block.ending.exit {
                Exit::Branch { taken, split } => (std::slice::from_mut(taken), split),
                Exit::Switch { targets, split } => (&mut **targets, split),
                _ => continue,
            };
            targets.iter_mut().for_each(start);
            if let Split::Branch { join: Some(join) } = split {
                start(join);
            }
        }
        if self.scope.link.variant.checkpoints {
            self.scope.expose();
        }
        self.scope.draft
    }
}
