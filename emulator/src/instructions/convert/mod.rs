//! `cvt`.

mod floats;
mod integers;
mod narrow;

use ptxemu_parser::ir::{Flag, Rounding, Type};

use super::float::{direction, flushes, is_before};
use crate::lower::{Decoded, Decoder, Width, refuse};
use crate::numeric::Direction;

/// The modifiers of a conversion between two ordinary types.
#[derive(Clone, Copy)]
struct Conversion {
    to: Type,
    from: Type,
    rounding: Option<Rounding>,
    /// It touches only the side that is `f32`.
    ftz: bool,
    saturates: bool,
}

impl Conversion {
    /// The direction, for a conversion that must say how it rounds to a float.
    fn direction(self) -> Decoded<Direction> {
        self.rounding.map_or_else(|| refuse("it lacks a rounding"), direction)
    }

    /// The direction, if the conversion rounds to a whole number.
    fn whole_direction(self) -> Option<Direction> {
        match self.rounding? {
            Rounding::Rni => Some(Direction::Nearest),
            Rounding::Rzi => Some(Direction::Zero),
            Rounding::Rmi => Some(Direction::Down),
            Rounding::Rpi => Some(Direction::Up),
            _ => None,
        }
    }
}

pub(super) fn cvt(d: &mut Decoder<'_, '_>) -> Decoded {
    use Type::*;
    if d.flag(Flag::Pack) {
        return integers::pack(d);
    }
    let (to, from, destination) = (d.ty()?, d.ty()?, d.operand()?);
    let ordinary = |ty| matches!(ty, U8 | U16 | U32 | U64 | S8 | S16 | S32 | S64 | F16 | Bf16 | F32 | F64);
    let limits = narrow::Limits::of(d);
    if !ordinary(to) || !ordinary(from) || limits.any() {
        let value = narrow::convert(d, to, from, limits)?;
        return d.write_as(destination, to, value, Width::AtLeast);
    }
    // Until PTX 1.5, code for the first GPUs kept subnormals on their way to or from 64 bits.
    let spared = is_before(d, (1, 5)) && (to.bits() == 64 || from == F64);
    let ftz = (to == F32 || from == F32) && if spared { d.flag(Flag::Ftz) } else { flushes(d) };
    // The GPU doesn't flush on the way to `f16`. Only rounding outward shows it.
    let ftz = ftz && to != F16;
    let saturates = to != Bf16 && from != Bf16 && d.flag(Flag::Sat);
    let (conversion, source) =
        (Conversion { to, from, rounding: d.rounding(), ftz, saturates }, d.operand()?);
    let value = d.read_as(source, from, Width::AtLeast)?;
    let value = match (to.is_float(), from.is_float()) {
        (false, false) => integers::between(d, conversion, value)?,
        (false, true) => integers::from_float(d, conversion, value)?,
        (true, false) => floats::from_integer(d, conversion, value)?,
        (true, true) => floats::between(d, conversion, value)?,
    };
    d.write_as(destination, to, value, Width::AtLeast)
}
