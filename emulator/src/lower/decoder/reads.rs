//! Which destinations nothing reads, so that an atomic need not answer.

use ptxemu_parser::ir::{AddressBase, Function, Operand, Register};
use rustc_hash::FxHashMap;

/// How often a function mentions each register. Returning one mentions it too.
#[derive(Default)]
pub(crate) struct Reads(FxHashMap<Register, u32>);

impl Reads {
    pub(crate) fn of(function: &Function) -> Self {
        let mut counts = FxHashMap::default();
        let mut count = |register| *counts.entry(register).or_default() += 1;
        function.results.iter().for_each(|&variable| count(Register { variable, index: 0 }));
        for instruction in function.body.iter().flat_map(|body| &body.instructions) {
            instruction.guard.iter().for_each(|guard| count(guard.register));
            instruction.operands.iter().for_each(|operand| registers(operand, &mut count));
        }
        Self(counts)
    }

    /// Whether any register of a destination is mentioned anywhere else.
    pub(super) fn is_read(&self, destination: &Operand) -> bool {
        let mut read = false;
        registers(destination, &mut |register| read |= self.0.get(&register).is_some_and(|&count| count > 1));
        read
    }
}

fn registers(operand: &Operand, visit: &mut dyn FnMut(Register)) {
    match operand {
        Operand::Register(register, _)
        | Operand::Not(register)
        | Operand::Minus(register, _)
        | Operand::Sum(register, ..) => visit(*register),
        Operand::Address(AddressBase::Register(register, _), _) | Operand::Element(_, Some(register), _) => {
            visit(*register)
        }
        Operand::Indexed(parts) | Operand::Vector(parts) | Operand::List(parts) => {
            parts.iter().for_each(|part| registers(part, visit));
        }
        Operand::Pair(parts) => parts.iter().for_each(|part| registers(part, visit)),
        _ => {}
    }
}
