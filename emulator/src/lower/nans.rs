//! Every NaN from `f32` arithmetic has the same bits on the GPU, and making it so is a third of the work. Most results
//! only feed more arithmetic and comparisons, where one NaN is as good as another; those can be left as they come.

use super::draft::{Algebra, Draft, Nans};

pub(super) fn leave_unseen_nans(draft: &mut Draft) {
    let (mut seen, mut pending) = (vec![false; draft.value_count()], Vec::new());
    let mut copied_from = vec![Vec::new(); draft.value_count()];
    for block in &draft.blocks {
        pending.extend(block.ending.inputs.iter().map(|value| value.index()));
        for step in block.steps.iter().filter(|step| matches!(step.nans, Nans::Seen)) {
            let inputs = step.inputs.iter().map(|value| value.index());
            if step.algebra == Algebra::Copy {
                // A copy shows its input only if its output is seen.
                copied_from[step.outputs[0].index()].extend(inputs);
            } else {
                pending.extend(inputs);
            }
        }
    }
    while let Some(value) = pending.pop() {
        seen[value] = true;
        pending.append(&mut copied_from[value]);
    }
    for step in draft.blocks.iter_mut().flat_map(|block| &mut block.steps) {
        if let Nans::Unseen { careless: Some(careless) } = &mut step.nans
            && !seen[step.outputs[0].index()]
        {
            std::mem::swap(&mut step.handler, careless);
        }
    }
}
