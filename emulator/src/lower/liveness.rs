use rustc_hash::{FxHashMap, FxHashSet};

use super::Link;
use super::draft::{Draft, Step, Value};
use crate::program::{Exit, Split};

/// For each block, the values that it or a later one reads before writing them.
///
/// It walks back from each use, so its cost follows the live ranges and not blocks times values.
pub(super) fn live_in(draft: &Draft) -> Vec<Vec<Value>> {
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
    for value in draft.values() {
        writers[value.index()].iter().for_each(|&at| written[at] = value.index());
        let pending = &mut readers[value.index()];
        while let Some(at) = pending.pop() {
            if live[at].last() != Some(&value) {
                live[at].push(value);
                pending.extend(predecessors[at].iter().filter(|&&before| written[before] != value.index()));
            }
        }
    }
    live
}

/// Starts at zero or poison whatever may be read before it is written, by the code or a generator. Runs then repeat,
/// and the one write of a value that has only one comes before all of its reads.
pub(super) fn fill_unwritten(draft: &mut Draft, Link { code, variant, .. }: Link<'_>) {
    if !variant.poison && !variant.register_values {
        zero_at_guards(draft);
    }
    let mut unwritten = live_in(draft).swap_remove(0);
    if variant.register_values {
        unwritten.extend(draft.registers.values().flatten());
    }
    unwritten.retain(|value| !draft.parameters.contains(value));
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
/// way from the entry, and thousands of such values would take quadratic time.
fn zero_at_guards(draft: &mut Draft) {
    let (definitions, mut loop_ends) = (draft.definitions(), vec![0; draft.blocks.len()]);
    for (at, block) in draft.blocks.iter().enumerate() {
        block.successors().filter(|&header| header <= at).for_each(|header| loop_ends[header] = at + 1);
    }
    let (registers, mut loops_end) =
        (draft.registers.values().flatten().copied().collect::<FxHashSet<_>>(), 0);
    for (at, loop_end) in loop_ends.into_iter().enumerate() {
        loops_end = loops_end.max(loop_end);
        let (pc, guards) = (
            draft.blocks[at].ending.pc,
            matches!(draft.blocks[at].ending.exit, Exit::Branch { split: Split::Guard, .. }),
        );
        if guards && at >= loops_end {
            let written: Vec<_> =
                draft.blocks[at + 1].steps.iter().flat_map(|step| step.outputs.clone()).collect();
            for value in written
                .into_iter()
                .filter(|value| definitions[value.index()] == 1 && registers.contains(value))
            {
                let start = Step::copy(value, draft.constant(value.class(), 0), pc);
                draft.blocks[at].steps.push(start);
            }
        }
    }
}
