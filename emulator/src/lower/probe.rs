//! Puts probes round the instructions that generators watch. A probe is a step like any other, with the guard
//! and the address as its inputs, so the simplifier keeps events true without knowing of them.

use ptxemu_parser::ir::{Instruction, Opcode};
use smallvec::smallvec;

use super::Leave;
use super::decoder::{Lowered, Watched};
use super::draft::{Effect, Step, Values};
use super::function::Guard;
use super::scope::Scope;
use crate::execute::{Control, Operation, Probe};
use crate::lanes::Class;

/// The steps that go before the instruction's guard, and the one that goes after the instruction.
///
/// Paths are followed wherever they can part or meet, even if no generator wants an event there.
pub(super) fn probes(
    scope: &mut Scope<'_>,
    (lowered, watched): (&Lowered, Watched),
    instruction: &Instruction,
    (guard, may_meet): (Guard, bool),
    pc: u32,
) -> (Vec<Step>, Option<Step>) {
    let Some(&wanted) = scope.link.variant.subscriptions.get(pc as usize) else { return (Vec::new(), None) };
    let draft = &mut scope.draft;
    let mut choice = draft.constant(Class::Narrow, 0);
    let control = match (&lowered.leave, instruction.opcode()) {
        (Some(Leave::Jump(_)), _) => Control::Branch,
        (Some(Leave::Switch(index, targets)), _) => {
            choice = *index;
            Control::Switch(targets.as_slice().into())
        }
        (Some(Leave::CallPointer(pointer)), _) => {
            choice = *pointer;
            Control::CallPointer
        }
        (None, Some(Opcode::Ret)) if !scope.function.is_kernel => Control::Call,
        (None, Some(Opcode::Call)) if lowered.waits() => Control::Call,
        (None, Some(Opcode::Ret | Opcode::Exit)) => Control::Exit,
        _ => Control::None,
    };
    let may_part = matches!(control, Control::Switch(_) | Control::CallPointer)
        || guard.is_some() && !matches!(control, Control::None | Control::Exit);
    let only_meets = !(wanted.before || wanted.after || may_part);
    if only_meets && !may_meet {
        return (Vec::new(), None);
    }

    let (predicate, negated) = guard.unwrap_or((draft.constant(Class::Predicate, 1), false));
    let mut inputs: Values =
        smallvec![draft.constant(Class::Wide, 0), draft.constant(Class::Narrow, 0), predicate, choice];
    let access = lowered.access.filter(|_| wanted.before || wanted.after);
    let transfers = lowered.transfers.as_ref().filter(|_| wanted.before || wanted.after);
    if let Some((address, ..)) = access {
        (inputs[0], inputs[1]) = (address.base, address.index);
    }
    inputs.extend(transfers.iter().flat_map(|(_, inputs)| inputs).copied());
    let Watched { mut steps, mut parts } = watched;
    if !matches!(control, Control::None) {
        parts.retain(|(part, _)| !part.result);
    }
    let sources = parts.partition_point(|(part, _)| !part.result);
    inputs.extend(parts[..sources].iter().map(|&(_, value)| value));
    if wanted.after {
        // The instruction may overwrite what it was given.
        for input in &mut inputs {
            let original = std::mem::replace(input, draft.fresh(input.class()));
            steps.push(Step::copy(*input, original, pc));
        }
    }
    let probe = |after| {
        let parts = if after { &parts[..] } else { &parts[..sources] };
        let inputs = inputs.iter().copied().chain(parts[sources..].iter().map(|&(_, value)| value)).collect();
        let probe = Probe {
            pc: pc as usize,
            after,
            negated,
            control: control.clone(),
            access: access.map(|(_, request, lanes)| (request, lanes)),
            transfers: transfers.map(|(describe, _)| describe.clone()),
            parts: parts.iter().map(|&(part, _)| part).collect(),
            waits: lowered.waits(),
            only_meets,
        };
        let addressing = access.map(|(address, ..)| address.form);
        Step { addressing, ..Step::new(probe.vectorized(), Effect::Reads, Values::new(), inputs, pc) }
    };
    steps.push(probe(false));
    (steps, wanted.after.then(|| probe(true)))
}
