//! Conversions.

use ptxemu_parser::ir::{Rounding, Type};

use super::basic::resize;
use crate::lower::{Decoded, Decoder, Width};

pub(super) fn cvt(d: &mut Decoder<'_, '_>) -> Decoded {
    let (to, from, destination, source) = (d.ty()?, d.ty()?, d.operand()?, d.operand()?);
    let value = d.read_as(source, from, Width::AtLeast)?;
    let value = match (to, from) {
        (Type::F32, Type::U32) if d.rounding() == Some(Rounding::Rn) => d.apply(|a: u32| a as f32, [value]),
        _ if to.is_float() || from.is_float() => return d.refuse_type(to),
        _ => resize(d, value, (from.bits(), from.is_signed()), to.bits()),
    };
    d.write_as(destination, to, value, Width::AtLeast)
}
