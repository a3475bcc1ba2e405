//! Where each value is still needed, and a start for those that may be read before they are written.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Link;
use super::draft::{Draft, Ending, Step, Value};
use crate::program::{Exit, Split};

/// Live sets may hold this many values in all, or [`LEAST_ROOM`] for each block.
const ROOM: usize = 1 << 21;
const LEAST_ROOM: usize = 32;
/// A value may be live in this many blocks, however full they are.
const SHORT_RANGE: usize = 16;

pub(super) struct Liveness {
    /// For each block, the values that it or a later one reads before writing them, but for some of the pinned.
    pub live_in: Vec<Vec<Value>>,
    /// Values that must be taken as live everywhere. Following thousands of them through thousands of blocks would take
    /// quadratic time and memory.
    pub pinned: Vec<Value>,
}

/// It walks back from each use, so its cost follows the live ranges and not blocks times values.
pub(super) fn liveness(draft: &Draft) -> Liveness {
    const NOWHERE: usize = usize::MAX;
    let mut predecessors = vec![Vec::new(); draft.blocks.len()];
    let (mut readers, mut writers) =
        (vec![Vec::new(); draft.value_count()], vec![Vec::new(); draft.value_count()]);
    for (at, block) in draft.blocks.iter().enumerate() {
        block.successors().for_each(|successor| predecessors[successor].push(at));
        for (inputs, outputs) in block.operands() {
            for value in inputs.iter().filter(|value| writers[value.index()].last() != Some(&at)) {
                readers[value.index()].push(at);
            }
            outputs.iter().for_each(|value| writers[value.index()].push(at));
        }
    }
    draft.prologue.iter().flat_map(|step| &step.outputs).for_each(|value| readers[value.index()].clear());
    let (mut live, mut written) = (vec![Vec::new(); draft.blocks.len()], vec![NOWHERE; draft.blocks.len()]);
    let (room, mut pinned) = (LEAST_ROOM.max(ROOM / draft.blocks.len().max(1)), Vec::new());
    for value in draft.values() {
        writers[value.index()].iter().for_each(|&at| written[at] = value.index());
        let (mut pending, mut range) = (std::mem::take(&mut readers[value.index()]), 0);
        while let Some(at) = pending.pop() {
            if live[at].last() != Some(&value) {
                range += 1;
                if range > SHORT_RANGE && live[at].len() >= room {
                    pinned.push(value);
                    break;
                }
                live[at].push(value);
                pending.extend(predecessors[at].iter().filter(|&&before| written[before] != value.index()));
            }
        }
    }
    Liveness { live_in: live, pinned }
}

/// Starts at zero or poison whatever may be read before it is written, by the code or a generator. Runs then repeat,
/// and the one write of a value that has only one comes before all of its reads.
pub(super) fn fill_unwritten(draft: &mut Draft, Link { code, variant, .. }: Link<'_>) {
    if !variant.poison && !variant.register_values {
        zero_at_guards(draft);
    }
    let Liveness { live_in, pinned: mut unwritten } = liveness(draft);
    unwritten.extend(live_in.into_iter().next().into_iter().flatten());
    if variant.register_values {
        unwritten.extend(draft.registers.values().flatten());
    }
    let parameters: FxHashSet<_> = draft.parameters.iter().collect();
    unwritten.retain(|value| !parameters.contains(value));
    let pc = draft.blocks[0].first_pc;
    let mut poisons = FxHashMap::default();
    for (register, parts) in draft.registers.iter().filter(|_| variant.poison) {
        let ones = u64::MAX >> (64 - code.module()[register.variable].ty.bits().min(64));
        poisons.extend(parts.iter().map(|part| (part.index(), ones)));
    }
    let fill = |it: Value| {
        Step::copy(it, draft.constant(it.class(), poisons.get(&it.index()).copied().unwrap_or(0)), pc)
    };
    let fills: Vec<_> = unwritten.into_iter().map(fill).collect();
    draft.blocks[0].steps.splice(0..0, fills);
}

/// Zeroes a register just before the guard of its only write, if that can't run twice. It would otherwise be live all the
/// way from the entry, and keep a slot to itself.
fn zero_at_guards(draft: &mut Draft) {
    let definitions = draft.definitions();
    let registers: FxHashSet<_> = draft.registers.values().flatten().copied().collect();
    for (at, in_loop) in blocks_in_loops(draft).into_iter().enumerate() {
        let Ending { exit: Exit::Branch { split: Split::Guard, .. }, pc, .. } = draft.blocks[at].ending
        else {
            continue;
        };
        if in_loop {
            continue;
        }
        let written = draft.blocks[at + 1].steps.iter().flat_map(|step| &step.outputs).copied();
        let only_here: Vec<_> =
            written.filter(|it| definitions[it.index()] == 1 && registers.contains(it)).collect();
        for value in only_here {
            let start = Step::copy(value, draft.constant(value.class(), 0), pc);
            draft.blocks[at].steps.push(start);
        }
    }
}

/// For each block, whether it lies between a loop's header and an edge back to that.
fn blocks_in_loops(draft: &Draft) -> Vec<bool> {
    let mut ends = vec![0; draft.blocks.len()];
    for (at, block) in draft.blocks.iter().enumerate() {
        block.successors().filter(|&header| header <= at).for_each(|header| ends[header] = at + 1);
    }
    let mut furthest = 0;
    let in_loop = |(at, end): (usize, usize)| {
        furthest = furthest.max(end);
        at < furthest
    };
    ends.into_iter().enumerate().map(in_loop).collect()
}
