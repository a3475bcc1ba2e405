//! Puts probes round the instructions that generators watch. A probe is a step like any other, with the guard
//! and the address as its inputs, so the simplifier keeps events true without knowing of them.

use ptxemu_parser::ir::Opcode;
use smallvec::smallvec;

use super::Leave;
use super::decoder::{Lowered, Watched};
use super::draft::{Effect, Step, Value, Values};
use super::function::Guard;
use super::scope::Scope;
use crate::execute::{Control, Operation, Probe};
use crate::lanes::Class;

/// An instruction that may need probes.
pub(super) struct Subject<'a> {
    pub lowered: &'a Lowered,
    pub opcode: Option<Opcode>,
    pub guard: Option<Guard>,
    /// Whether paths may come together just before it.
    pub may_meet: bool,
    pub pc: u32,
}

#[derive(Default)]
pub(super) struct Probes {
    /// These go before the instruction's guard.
    pub before: Vec<Step>,
    pub after: Option<Step>,
}

impl Subject<'_> {
    /// Paths are followed wherever they can part or meet, even if no generator wants an event there.
    pub(super) fn probes(&self, scope: &mut Scope<'_>, watched: Watched) -> Probes {
        let Self { lowered, guard, pc, .. } = *self;
        let Some(&wanted) = scope.link.variant.subscriptions.get(pc as usize) else {
            return Probes::default();
        };
        let (control, choice) = self.control(scope);
        let has_events = wanted.before || wanted.after;
        let may_part = matches!(control, Control::Switch(_) | Control::CallPointer)
            || guard.is_some() && !matches!(control, Control::None | Control::Exit);
        let only_meets = !(has_events || may_part);
        if only_meets && !self.may_meet {
            return Probes::default();
        }

        let draft = &mut scope.draft;
        let always = Guard { predicate: draft.constant(Class::Predicate, 1), negated: false };
        let Guard { predicate, negated } = guard.unwrap_or(always);
        let mut inputs: Values =
            smallvec![draft.constant(Class::Wide, 0), draft.constant(Class::Narrow, 0), predicate, choice];
        let access = lowered.access.filter(|_| has_events);
        let transfers = lowered.transfers.as_ref().filter(|_| has_events);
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
            let inputs =
                inputs.iter().copied().chain(parts[sources..].iter().map(|&(_, value)| value)).collect();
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
        Probes { before: steps, after: wanted.after.then(|| probe(true)) }
    }

    /// Where it sends lanes, and the value that chooses among several places, or else zero.
    fn control(&self, scope: &mut Scope<'_>) -> (Control, Value) {
        let zero = scope.draft.constant(Class::Narrow, 0);
        match (&self.lowered.leave, self.opcode) {
            (Some(Leave::Jump(_)), _) => (Control::Branch, zero),
            (Some(Leave::Switch(index, targets)), _) => (Control::Switch(targets.as_slice().into()), *index),
            (Some(Leave::CallPointer(pointer)), _) => (Control::CallPointer, *pointer),
            (None, Some(Opcode::Ret)) if !scope.function.is_kernel => (Control::Call, zero),
            (None, Some(Opcode::Call)) if self.lowered.waits() => (Control::Call, zero),
            (None, Some(Opcode::Ret | Opcode::Exit)) => (Control::Exit, zero),
            _ => (Control::None, zero),
        }
    }
}
