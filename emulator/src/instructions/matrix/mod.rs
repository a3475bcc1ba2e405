//! The tensor cores' instructions, and those that move their operands.

mod aligned;
mod tiles;

use ptxemu_parser::ir::Opcode;

use crate::lower::{Decoded, Decoder, refuse};

pub(super) fn decode(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    match opcode {
        Opcode::Ldmatrix => tiles::ldmatrix(d),
        Opcode::Stmatrix => tiles::stmatrix(d),
        Opcode::Movmatrix => tiles::movmatrix(d),
        _ => refuse(format!("`{opcode}` isn't supported")),
    }
}
