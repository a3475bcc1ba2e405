//! Moves to the prologue the steps that give each thread the same result in every block and call.

use super::draft::{Draft, Effect, Step};

/// Each hoisted value keeps a slot for the whole launch, in every gang.
const MOST_HOISTED: usize = 400;

pub(super) fn hoist(draft: &mut Draft) {
    let definitions = draft.definitions();
    let mut hoisted = vec![false; draft.value_count()];
    draft.prologue.iter().flat_map(|step| &step.outputs).for_each(|value| hoisted[value.index()] = true);
    let mut room = MOST_HOISTED;
    let mut invariant = |step: &mut Step| {
        let invariant = room != 0
            && step.effect == Effect::Pure
            && step.inputs.iter().all(|value| hoisted[value.index()])
            && step.outputs.iter().all(|value| definitions[value.index()] == 1);
        if invariant {
            room -= 1;
            step.outputs.iter().for_each(|value| hoisted[value.index()] = true);
        }
        invariant
    };
    for block in &mut draft.blocks {
        draft.prologue.extend(block.steps.extract_if(.., &mut invariant));
    }
}
