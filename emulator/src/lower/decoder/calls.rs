//! What calls and the stack need from the function round them.

use ptxemu_parser::ir::{FunctionId, VariableId};

use super::{Decoded, Decoder};
use crate::lanes::Class;
use crate::lower::{Effect, Value, Values};

impl Decoder<'_, '_> {
    /// A function's index in the program, if it has a body.
    pub(crate) fn function_index(&self, id: FunctionId) -> Option<u32> {
        self.scope.indices.get(&id).copied().filter(|&index| index != 0)
    }

    /// The classes of the values in which a parameter is passed.
    pub(crate) fn cell_classes(&self, parameter: VariableId) -> Vec<Class> {
        self.scope.cell_classes(parameter)
    }

    /// Counts these parameters, taken as one, against the limit on large ones. Call it before making their cells.
    pub(crate) fn count_passed(&mut self, parameters: &[VariableId]) -> Decoded {
        self.scope.count_passed(parameters)
    }

    /// Gives a value of the function's own, such as a cell or the top of the stack, a new value.
    pub(crate) fn assign(&mut self, target: Value, value: Value) {
        assert_eq!(target.class(), value.class());
        self.writes.push((target, value));
    }

    /// As [`assign`](Self::assign), but at once, for the steps that follow to see.
    pub(crate) fn assign_now(&mut self, target: Value, value: Value) {
        self.lowered.body.push(super::Item::Step(super::Step::copy(target, value, self.pc)));
    }

    /// Says what the function receives from its caller, and what it returns.
    pub(crate) fn declare_signature(&mut self, parameters: Values, results: Vec<Class>) {
        (self.scope.draft.parameters, self.scope.draft.results) = (parameters, results);
    }

    /// The size and alignment of the function's frame.
    pub(crate) fn frame_shape(&self) -> (u32, u32) {
        (self.scope.frame.size, self.scope.frame.align)
    }

    pub(crate) fn frame_base(&self) -> Value {
        self.scope.frame_base
    }

    pub(crate) fn stack_top(&self) -> Value {
        self.scope.stack_top
    }

    pub(crate) fn carry(&self) -> Value {
        self.scope.carry
    }

    /// Says that the kernel may launch children, and so must run on one worker.
    pub(crate) fn use_device_runtime(&mut self) {
        self.scope.draft.uses_device_runtime = true;
    }

    /// Whether it isn't too late to [say what the instruction touches](Self::trace_transfers).
    pub(crate) fn is_preparing(&self) -> bool {
        let prepares = |item: &_| matches!(item, super::Item::Step(step) if matches!(step.effect, Effect::Pure | Effect::Varying));
        self.lowered.body.iter().all(prepares)
    }

    /// The bytes of the kernel's parameters.
    pub(crate) fn parameter_bytes(&self) -> u64 {
        self.scope.link.layout.parameter_bytes
    }
}
