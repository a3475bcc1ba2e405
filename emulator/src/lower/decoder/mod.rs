//! What an instruction's decoding works with.
//!
//! Decoding takes the instruction's modifiers and operands, computes values from them, and writes values to its
//! destinations. Whatever it leaves untaken is refused, so no modifier is ever ignored by accident. The writes
//! happen together at the end, so a destination may be a source too.

mod address;
mod calls;
mod hasty;
mod lanewise;
mod modifiers;
mod operands;
mod reads;
mod rowwise;
mod watched;

use std::sync::Arc;

pub(crate) use address::Address;
pub(crate) use hasty::Hasty;
pub(crate) use lanewise::Known;
pub(crate) use operands::Width;
use ptxemu_parser::ir::{Body, Function, Instruction, Modifier, Module, Opcode, Operand};
use ptxemu_trace::Transfer;
pub(super) use reads::Reads;
pub(crate) use rowwise::RowFn;
use rustc_hash::FxHashSet;
pub(super) use watched::Watched;

use super::draft::{Algebra, Effect, Ending, Step, Value, Values};
use super::scope::Scope;
use crate::FaultKind;
use crate::execute::{Context, Handler, Stop, scalar};
use crate::lanes::{Class, Lane, Slot};
use crate::memory::Request;
use crate::program::Exit;

/// Why an instruction can't be run. It becomes a fault if a thread reaches the instruction.
#[derive(Debug)]
pub(crate) struct Refusal(String);

pub(crate) type Decoded<T = ()> = Result<T, Refusal>;

pub(crate) fn refuse<T>(why: impl Into<String>) -> Decoded<T> {
    Err(Refusal(why.into()))
}

/// Lists what one lane's instruction touches, given the slots of its inputs and the lane's number in the gang.
/// [`Transfer::lane`] is the number in the warp.
pub(crate) type Describe = Arc<dyn Fn(&Context<'_>, &[Slot], usize, &mut Vec<Transfer>) + Send + Sync>;

/// Where an instruction sends lanes. Instructions are named by their index in the function.
pub(crate) enum Leave {
    Jump(usize),
    Switch(Value, Vec<usize>),
    /// To the function at an address, by an exit that the instruction adds itself.
    CallPointer(Value),
}

pub(super) enum Item {
    Step(Step),
    Ending(Ending),
}

/// One instruction, decoded.
#[derive(Default)]
pub(super) struct Lowered {
    /// Steps that only work out operands, and run whatever the guard says.
    pub preparation: Vec<Step>,
    pub body: Vec<Item>,
    pub leave: Option<Leave>,
    /// For events: an address for each of a warp's lanes in the mask.
    pub access: Option<(Address, Request, u32)>,
    pub transfers: Option<(Describe, Values)>,
}

impl Lowered {
    /// Whether other paths may run before the instruction is over.
    pub(super) fn waits(&self) -> bool {
        self.body.iter().any(|item| matches!(item, Item::Ending(_)))
    }
}

pub(crate) struct Decoder<'s, 'a> {
    scope: &'s mut Scope<'a>,
    reads: &'s Reads,
    instruction: Option<&'s Instruction>,
    pc: u32,
    /// Those not yet taken.
    modifiers: Vec<&'s Modifier>,
    /// How many have been asked for.
    operands_taken: usize,
    lowered: Lowered,
    /// Registers, with the values that they get.
    writes: Vec<(Value, Value)>,
    /// The values that this instruction made for itself.
    temporaries: Vec<Value>,
}

impl<'s, 'a> Decoder<'s, 'a> {
    pub(super) fn new(
        scope: &'s mut Scope<'a>,
        reads: &'s Reads,
        instruction: Option<&'s Instruction>,
        pc: u32,
    ) -> Self {
        let modifiers = instruction.iter().flat_map(|instruction| &instruction.modifiers).collect();
        let (lowered, writes, temporaries) = Default::default();
        Self { scope, reads, instruction, pc, modifiers, operands_taken: 0, lowered, writes, temporaries }
    }

    pub(super) fn lower(mut self, decode: impl FnOnce(&mut Self) -> Decoded) -> Lowered {
        match decode(&mut self).and_then(|()| self.nothing_left()) {
            Ok(()) => self.finish_writes(),
            Err(Refusal(why)) => {
                self.lowered = Lowered::default();
                self.fail(FaultKind::Unsupported, why);
            }
        }
        self.lowered
    }

    fn nothing_left(&self) -> Decoded {
        match self.modifiers.first() {
            Some(modifier) => refuse(format!("`{modifier}` isn't supported in this instruction")),
            None if self.operands_taken < self.all_operands().len() => {
                refuse("it has more operands than this form takes")
            }
            None => Ok(()),
        }
    }

    const MOST_REDIRECTED: usize = 256;

    /// Has the step that made a value write the register itself, where nothing can tell the difference.
    fn finish_writes(&mut self) {
        let (writes, mut copies) = (std::mem::take(&mut self.writes), Vec::new());
        // Only a large parameter has more, and comparing each of its words with every other would take too long.
        let may_redirect = writes.len() <= Self::MOST_REDIRECTED;
        let targets: FxHashSet<_> = writes.iter().map(|&(to, _)| to).filter(|_| writes.len() > 1).collect();
        for &(register, value) in &writes {
            let rivals =
                writes.iter().filter(|&&(to, from)| to == register || from == value || from == register);
            if !(may_redirect && rivals.count() == 1 && self.redirect(value, register)) {
                let overwritten = value != register && targets.contains(&value);
                copies.push((register, if overwritten { self.copy(value) } else { value }));
            }
        }
        let pc = self.pc;
        self.lowered.body.extend(copies.into_iter().map(|(to, from)| Item::Step(Step::copy(to, from, pc))));
    }

    fn redirect(&mut self, temporary: Value, register: Value) -> bool {
        if !self.temporaries.contains(&temporary) {
            return false;
        }
        for item in self.lowered.body.iter_mut().rev() {
            let (Item::Step(Step { inputs, outputs, .. }) | Item::Ending(Ending { inputs, outputs, .. })) =
                item;
            if let Some(output) = outputs.iter_mut().find(|output| **output == temporary) {
                *output = register;
                return true;
            } else if inputs.contains(&temporary) || inputs.contains(&register) {
                return false;
            }
        }
        false
    }

    pub(crate) fn module(&self) -> &'a Module {
        self.scope.module()
    }

    pub(crate) fn function(&self) -> &'a Function {
        self.scope.function
    }

    pub(crate) fn body(&self) -> &'a Body {
        self.scope.body
    }

    pub(crate) fn opcode(&self) -> Option<Opcode> {
        self.instruction?.opcode()
    }

    /// The opcode with its modifiers.
    pub(crate) fn name(&self) -> String {
        self.instruction.map_or_else(String::new, |instruction| instruction.name().to_string())
    }

    fn all_operands(&self) -> &'s [Operand] {
        self.instruction.map_or(&[], |instruction| &instruction.operands)
    }

    /// A value for a step to write.
    pub(crate) fn fresh(&mut self, class: Class) -> Value {
        let value = self.scope.draft.fresh(class);
        self.temporaries.push(value);
        value
    }

    pub(crate) fn constant<T: Lane>(&mut self, value: T) -> Value {
        self.scope.draft.constant(T::CLASS, value.into_raw())
    }

    /// The bits of a value that is a constant.
    pub(crate) fn constant_bits(&self, value: Value) -> Option<u64> {
        self.scope.draft.constant_bits(value)
    }

    pub(crate) fn copy(&mut self, value: Value) -> Value {
        let copy = self.fresh(value.class());
        self.lowered.body.push(Item::Step(Step::copy(copy, value, self.pc)));
        copy
    }

    /// Adds a step, and gives its outputs.
    pub(crate) fn emit(
        &mut self,
        handler: Box<dyn Handler>,
        effect: Effect,
        outputs: &[Class],
        inputs: &[Value],
    ) -> Values {
        let outputs: Values = outputs.iter().map(|&class| self.fresh(class)).collect();
        self.lowered.body.push(Item::Step(Step::new(
            handler,
            effect,
            outputs.clone(),
            inputs.into(),
            self.pc,
        )));
        outputs
    }

    /// Tells the simplifier what the last step computes.
    pub(crate) fn note(&mut self, algebra: Algebra) {
        if let Some(Item::Step(step)) = self.lowered.body.last_mut() {
            step.algebra = algebra;
        }
    }

    /// Adds an exit, after which the instruction may go on, and gives its outputs.
    pub(crate) fn exit(&mut self, exit: Exit, outputs: &[Class], inputs: &[Value]) -> Values {
        if matches!(exit, Exit::Barrier { .. } | Exit::Warpgroup | Exit::ClusterArrive | Exit::ClusterWait) {
            self.forbid_packs();
        }

        let outputs: Values = outputs.iter().map(|&class| self.fresh(class)).collect();
        let ending = Ending { outputs: outputs.clone(), ..Ending::new(exit, inputs.into(), self.pc) };
        self.lowered.body.push(Item::Ending(ending));
        outputs
    }

    /// Adds an operation for which the lanes named by `members` meet. They may come from other instructions of the
    /// same name. The handler gets `members` as its last input.
    pub(crate) fn collective(
        &mut self,
        handler: Box<dyn Handler>,
        members: Value,
        outputs: &[Class],
        inputs: &[Value],
    ) -> Values {
        // Modifiers may be written in any order.
        let mut words: Vec<_> = self.name().split('.').map(str::to_owned).collect();
        words.sort_unstable();
        self.exit(
            Exit::Collective { handler, kind: words.concat().into() },
            outputs,
            &[inputs, &[members]].concat(),
        )
    }

    /// Adds an operation for which all of a warp's lanes that haven't exited meet at this very instruction. The
    /// handler gets one more input, which it can ignore.
    pub(crate) fn whole_warp(
        &mut self,
        handler: Box<dyn Handler>,
        outputs: &[Class],
        inputs: &[Value],
    ) -> Values {
        let (members, kind) =
            (self.constant(u32::MAX), format!("{} {}", self.pc, self.lowered.body.len()).into());
        self.exit(Exit::Collective { handler, kind }, outputs, &[inputs, &[members]].concat())
    }

    pub(crate) fn leave(&mut self, leave: Leave) {
        self.end_preparation();
        self.lowered.leave = Some(leave);
    }

    /// Adds a step that stops the launch.
    pub(crate) fn fail(&mut self, kind: FaultKind, message: String) {
        let stop = scalar(move |cx, _| Err(Stop::new(kind, cx.lanes.active().first(), message.clone())));
        self.emit(stop, Effect::Reads, &[], &[]);
    }

    /// Says that the host may be waiting for what this instruction stores, though the kernel itself never polls.
    pub(crate) fn may_be_polled(&mut self) {
        self.scope.draft.polls = true;
    }

    /// Says that a loop round this instruction may be waiting for another thread. The step must call
    /// [`Context::poll`].
    pub(crate) fn may_poll(&mut self) {
        self.scope.draft.polls = true;
        self.forbid_packs();
    }

    /// Says that the kernel's blocks can't share a gang, because the instruction takes the gang for part of one block,
    /// or would show in what order blocks run.
    pub(crate) fn forbid_packs(&mut self) {
        self.scope.draft.forbids_packs = true;
    }

    /// Says how to list the memory that the instruction touches. Call it once the inputs are worked out, and
    /// before any step that has an effect.
    pub(crate) fn trace_transfers(&mut self, describe: Describe, inputs: &[Value]) {
        self.end_preparation();
        self.forbid_packs();
        self.lowered.transfers = Some((describe, inputs.into()));
    }

    fn end_preparation(&mut self) {
        for item in self.lowered.body.drain(..) {
            match item {
                Item::Step(step) if matches!(step.effect, Effect::Pure | Effect::Varying) => {
                    self.lowered.preparation.push(step)
                }
                _ => unreachable!("an instruction says what it touches before it has any effect"),
            }
        }
    }
}
