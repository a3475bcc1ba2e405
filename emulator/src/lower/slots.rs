//! Gives each value a slot, sharing slots between values whose lives don't overlap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Variant;
use super::draft::{Algebra, Draft, DraftBlock, Effect, Step, Value};
use super::liveness::{Liveness, liveness};
use crate::execute::Operands;
use crate::lanes::{Class, LiveSet, Slot};
use crate::limits;
use crate::memory::Addressing;
use crate::program::{Block, Exit, Function, Op};

/// When a value is needed, in the order of the blocks.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Life {
    first: usize,
    last: usize,
    /// Whether a waiting path may hold it.
    lasting: bool,
}

impl Life {
    /// The end of a value of the prologue.
    const FOREVER: usize = usize::MAX;
    /// As long as a constant's, but any path may write it.
    const PINNED: Self = Self { first: 0, last: Self::FOREVER - 1, lasting: true };
}

/// `None` if the registers would pass the limit.
pub(super) fn assign(draft: Draft, variant: &Variant) -> Option<Function> {
    let Liveness { live_in, pinned } = liveness(&draft);
    let mut lives = lives(&draft, &live_in);
    pinned.iter().for_each(|value| lives[value.index()] = Some(Life::PINNED));
    let (slots, register_bytes) = allocate(&draft, &lives, variant.is_plain())?;
    let slots_of = |values: &[Value]| values.iter().map(|value| slots[value.index()]).collect::<Vec<_>>();
    let operands = |outputs: &[Value], inputs: &[Value], form: Option<Addressing>| {
        let form = Addressing { lane_by_lane: !variant.fast_paths, ..form.unwrap_or_default() };
        Operands::new(&slots_of(outputs), &slots_of(inputs), form)
    };
    let op = |step: Step, lends: bool| {
        let mut operands = operands(&step.outputs, &step.inputs, step.addressing);
        operands.lends = lends;
        Op { handler: step.handler, operands, pc: step.pc }
    };
    let block = |(mut block, live_in): (DraftBlock, &Vec<Value>)| {
        mark_repeated_indices(&mut block.steps);
        let lends = lending_loads(&block, |value| {
            !variant.is_plain() && !lives[value.index()].is_some_and(|it| it.lasting)
        });
        let (mut live, ending) = (LiveSet::LEAST, block.ending);
        live_in.iter().for_each(|value| live.insert(slots[value.index()]));
        Block {
            ops: block.steps.into_iter().zip(lends).map(|(step, lends)| op(step, lends)).collect(),
            instructions: block.instructions,
            next: block.next,
            exit_operands: operands(&ending.outputs, &ending.inputs, ending.addressing),
            exit: ending.exit,
            first_pc: block.first_pc,
            exit_pc: ending.pc,
            live,
        }
    };
    let registers = draft.registers.iter().filter(|_| variant.register_values);
    Some(Function {
        registers: registers.map(|(register, parts)| (*register, slots_of(parts).into())).collect(),
        stack: draft.stack.map(|values| values.map(|value| slots[value.index()])).unwrap_or_default(),
        parameters: slots_of(&draft.parameters).into(),
        results: draft.results.into(),
        prologue: draft.prologue.into_iter().map(|step| op(step, false)).collect(),
        blocks: draft.blocks.into_iter().zip(&live_in).map(block).collect(),
        register_bytes,
    })
}

/// A step reads at an even time, and writes at the next; so its one output may take the slot of an input that dies
/// there. Several outputs are written one after another, and get other slots.
fn lives(draft: &Draft, live_in: &[Vec<Value>]) -> Vec<Option<Life>> {
    let mut lives = vec![None; draft.value_count()];
    let mut touch = |value: &Value, time: usize, lasting: bool| {
        let life = lives[value.index()].get_or_insert(Life { first: time, last: time, lasting });
        (life.last, life.lasting) = (life.last.max(time), life.lasting | lasting);
    };
    let mut now = 0;
    for value in draft.prologue.iter().flat_map(|step| &step.outputs) {
        touch(value, 0, false);
        touch(value, Life::FOREVER, false);
    }
    draft.parameters.iter().for_each(|value| touch(value, 0, true));
    for (block, live) in draft.blocks.iter().zip(live_in) {
        live.iter().for_each(|value| touch(value, now, true));
        for (inputs, outputs) in block.operands() {
            now += 2;
            inputs.iter().for_each(|value| touch(value, now, false));
            outputs.iter().for_each(|value| touch(value, now + usize::from(outputs.len() == 1), false));
        }
        if matches!(block.ending.exit, Exit::Collective { .. }) {
            block.ending.inputs.iter().for_each(|value| touch(value, now, true));
        }
        now += 2;
        block.successors().flat_map(|next| &live_in[next]).for_each(|value| touch(value, now - 1, true));
    }
    lives
}

/// A value that has a slot until a certain time.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Tenant {
    until: usize,
    pool: usize,
    value: usize,
}

/// Each value's slot, and the bytes of them all. If `plain`, no slot is shared.
fn allocate(draft: &Draft, lives: &[Option<Life>], plain: bool) -> Option<(Vec<Slot>, usize)> {
    let mut values: Vec<_> =
        draft.values().filter_map(|value| Some((lives[value.index()]?, value))).collect();
    values.sort_by_key(|(life, _)| life.first);
    // Each class has a pool of lasting slots, and one of the others.
    let pool = |life: &Life, class: Class| 2 * class as usize + usize::from(life.lasting);
    let mut free: [Vec<Slot>; 6] = Default::default();
    let mut in_use = BinaryHeap::<Reverse<Tenant>>::new();
    let (mut slots, mut bytes, mut lasting) = (vec![Slot::default(); draft.value_count()], 0, 0);
    for (life, value) in values {
        while let Some(Reverse(gone)) = in_use.peek().filter(|Reverse(tenant)| tenant.until < life.first) {
            free[gone.pool].push(slots[gone.value]);
            in_use.pop();
        }
        let (class, offset) = (value.class(), bytes);
        slots[value.index()] = match free[pool(&life, class)].pop() {
            Some(slot) if !plain => slot,
            _ if offset >= limits::REGISTER_BYTES => return None,
            _ => {
                bytes += class.slot_bytes();
                if plain || life == Life::PINNED {
                    Slot::transient(class, offset).always_blended()
                } else if life.lasting && life.last != Life::FOREVER {
                    lasting += 1;
                    Slot::lasting(class, offset, lasting)
                } else {
                    Slot::transient(class, offset)
                }
            }
        };
        in_use.push(Reverse(Tenant { until: life.last, pool: pool(&life, class), value: value.index() }));
    }
    // An operand that a step doesn't have reads as the slot at offset 0.
    Some((slots, bytes.max(Class::Narrow.slot_bytes())))
}

/// For each step, whether it is a load whose output is last read before anything writes to memory.
fn lending_loads(block: &DraftBlock, transient: impl Fn(Value) -> bool) -> Vec<bool> {
    let mut read_after_write = rustc_hash::FxHashSet::<Value>::default();
    let mut read_later: Vec<Value> = block.ending.inputs.to_vec();
    let mut lends = vec![false; block.steps.len()];
    for (step, lends) in block.steps.iter().zip(&mut lends).rev() {
        *lends = matches!(step.algebra, Algebra::Load { .. })
            && step.outputs.iter().all(|&value| transient(value) && !read_after_write.contains(&value));
        read_later.extend(&step.inputs);
        if step.effect == Effect::Writes {
            read_after_write.extend(read_later.drain(..));
        }
    }
    lends
}

/// Tells each access whose index is that of the one before, as in `a[i] += a[i + 1]`, so that it is checked once.
fn mark_repeated_indices(steps: &mut [Step]) {
    let mut last = None;
    for step in steps {
        if let Some(form) = &mut step.addressing {
            let is_plain = matches!(step.algebra, Algebra::Load { .. } | Algebra::Store);
            let this = is_plain.then_some((step.inputs[1], form.shift, form.signed, form.short));
            form.same_index = this.is_some() && this == last;
            last = this;
        }
        last = last.filter(|(index, ..)| !step.outputs.contains(index));
    }
}
