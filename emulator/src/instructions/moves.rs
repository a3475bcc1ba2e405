//! `mov`, which also packs and unpacks.

use ptxemu_parser::ir::Type;

use super::basic::{bits_from, join_words, with_bits};
use crate::lower::{Decoded, Decoder, Value, Values, Width, refuse};

pub(super) fn mov(d: &mut Decoder<'_, '_>) -> Decoded {
    let (count, ty, destination, source) = (d.vector(), d.ty()?, d.operand()?, d.operand()?);
    if count > 1 {
        let values = d.read_vector(source, ty, count, Width::Exact)?;
        return d.write_vector(destination, ty, &values, Width::Exact);
    }
    let (from, to) = (part_type(ty, d.element_count(source))?, part_type(ty, d.element_count(destination))?);
    let parts = d.read_vector(source, from, d.element_count(source), Width::Exact)?;
    let whole: Values = match from.bits() {
        bits if bits >= ty.bits().min(64) => parts,
        bits => parts.chunks((ty.bits().min(64) / bits) as usize).map(|parts| pack(d, parts, bits)).collect(),
    };
    let parts: Values = match to.bits() {
        bits if bits >= ty.bits().min(64) => whole,
        bits => {
            let places = whole.iter().flat_map(|&value| {
                (0..ty.bits().min(64)).step_by(bits as usize).map(move |first| (value, first))
            });
            places.map(|(value, first)| bits_from(d, value, first)).collect()
        }
    };
    d.write_vector(destination, to, &parts, Width::Exact)
}

fn part_type(whole: Type, count: usize) -> Decoded<Type> {
    match (count, whole.bits() / count.max(1) as u32) {
        (1, _) => Ok(whole),
        (2 | 4, 8) => Ok(Type::B8),
        (2 | 4, 16) => Ok(Type::B16),
        (2 | 4, 32) => Ok(Type::B32),
        (2 | 4, 64) => Ok(Type::B64),
        _ => refuse(format!("`.{whole}` can't be cut into {count} parts")),
    }
}

/// Parts of that many bits, lowest first, as one value of up to 64.
pub(super) fn pack(d: &mut Decoder<'_, '_>, parts: &[Value], bits: u32) -> Value {
    let mut word = |parts: &[Value]| {
        (1..).zip(&parts[1..]).fold(parts[0], |word, (nth, &part)| with_bits(d, word, part, nth * bits, bits))
    };
    match parts.split_at_checked((32 / bits) as usize) {
        Some((low, high @ [_, ..])) => {
            let words = [word(low), word(high)];
            join_words(d, words)
        }
        _ => word(parts),
    }
}
