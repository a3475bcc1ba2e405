use ptxemu_parser::ir::{AddressBase, Body, Operand, Register};
use rustc_hash::FxHashMap;

/// How often a function's text mentions each register.
pub(crate) struct Reads(FxHashMap<Register, u32>);

impl Reads {
    pub(crate) fn of(body: &Body) -> Self {
        let mut counts = FxHashMap::default();
        let operands = body.instructions.iter().flat_map(|instruction| &instruction.operands);
        operands.for_each(|operand| {
            registers(operand, &mut |register| *counts.entry(register).or_default() += 1)
        });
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
