//! One warp's operands and registers, as an event lends them to a generator.

use ptxemu_parser::ir::Register;
use ptxemu_trace::{OperandPart, OperandValues, RegisterValues};

use crate::execute::Context;
use crate::lanes::{Class, Row, Slot, WARP, Warp};

pub(super) struct Values<'a, 'cx> {
    pub cx: &'a Context<'cx>,
    pub warp: Warp,
    pub parts: &'a [OperandPart],
    /// The probe's, of which the last are those of `parts`.
    pub inputs: &'a [Slot],
}

impl Values<'_, '_> {
    fn slot(&self, part: OperandPart) -> Option<Slot> {
        let nth = self.parts.iter().position(|&it| it == part)?;
        Some(self.inputs[self.inputs.len() - self.parts.len() + nth])
    }
}

impl OperandValues for Values<'_, '_> {
    fn lanes(&self, part: OperandPart) -> Option<Row<u64>> {
        let slot = self.slot(part)?;
        let row = self.cx.lanes.bits_row(slot, self.warp);
        Some(if slot.class() == Class::Predicate { row.map(|bits| bits & 1) } else { row })
    }

    fn uniform(&self, part: OperandPart) -> Option<u64> {
        let slot = self.slot(part)?;
        let width = match slot.class() {
            Class::Predicate => 1,
            Class::Narrow => u32::MAX.into(),
            Class::Wide => u64::MAX,
        };
        Some(self.cx.lanes.uniform(slot)? & width)
    }
}

impl RegisterValues for Values<'_, '_> {
    fn read(&self, register: Register, lane: usize) -> Option<u128> {
        let parts = self.cx.function.registers.get(&register).filter(|_| lane < WARP)?;
        let bits = self.cx.grid.code.module()[register.variable].ty.bits().min(64);
        let part = |slot: &_| {
            u128::from(self.cx.lanes.get(*slot, self.warp.index() * WARP + lane) & u64::MAX >> (64 - bits))
        };
        (parts.len() as u32 * bits <= 128)
            .then(|| parts.iter().rev().fold(0, |all, slot| all << bits | part(slot)))
    }
}
