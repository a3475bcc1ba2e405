//! Which registers an instruction reads and writes.

use ptxemu_parser::ir::{AddressBase, Flag, Instruction, Opcode, Operand, Register};

use crate::Site;

/// A register that an instruction's operands name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterUse {
    /// The register.
    pub register: Register,
    /// Its width, all components together.
    pub bits: u32,
    /// Whether the instruction writes it here, and doesn't read it.
    pub written: bool,
}

/// The registers that the operands read, then those that they write, each once on each side.
///
/// The guard is no operand. A `call`'s results aren't listed, since the callee writes them.
pub fn register_uses(site: &Site<'_>) -> Vec<RegisterUse> {
    let (instruction, operands) = (site.instruction, site.instruction.operands.as_slice());
    let (written, read) = match (instruction.opcode(), operands) {
        (Some(Opcode::Call), [Operand::List(_), rest @ ..]) => (&[][..], rest),
        (Some(Opcode::Wgmma), [_, ..]) => (&operands[..1], operands),
        _ => operands.split_at(has_destination(instruction).into()),
    };
    let mut uses = Vec::new();
    for (operands, written) in [(read, false), (written, true)] {
        for_each_register(operands, &mut |register| {
            let variable = &site.module[register.variable];
            let each =
                RegisterUse { register, bits: variable.ty.bits() * u32::from(variable.vector), written };
            if !uses.contains(&each) {
                uses.push(each);
            }
        });
    }
    uses
}

pub(super) fn is_address(operand: &Operand) -> bool {
    matches!(operand, Operand::Address(..) | Operand::Element(..) | Operand::Indexed(_))
}

fn has_destination(instruction: &Instruction) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        None | Some(Brx | Call | Nanosleep | Stackrestore | Pmevent | Setmaxnreg) => false,
        Some(Bar | Barrier) => instruction.has(Flag::Red),
        Some(_) => instruction.operands.first().is_some_and(|first| !is_address(first)),
    }
}

pub(crate) fn for_each_register(operands: &[Operand], found: &mut impl FnMut(Register)) {
    for operand in operands {
        match operand {
            Operand::Register(register, _)
            | Operand::Not(register)
            | Operand::Minus(register, _)
            | Operand::Sum(register, ..)
            | Operand::Address(AddressBase::Register(register, _), _)
            | Operand::Element(_, Some(register), _) => found(*register),
            Operand::Indexed(inner) | Operand::Vector(inner) | Operand::List(inner) => {
                for_each_register(inner, found)
            }
            Operand::Pair(inner) => for_each_register(inner.as_slice(), found),
            _ => {}
        }
    }
}
