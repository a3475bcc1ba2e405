//! `mov`, which also packs and unpacks, and `prmt`.

use ptxemu_parser::ir::{Flag, Type};

use super::basic::{bits_from, join_words, with_bits};
use super::integer::alike;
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

/// Each mode of `prmt` is a table of four ordinary selectors.
pub(super) fn prmt(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::{B4e, Ecl, Ecr, F4e, Rc8, Rc16};
    let table = d.one_of(&[F4e, B4e, Rc8, Ecl, Ecr, Rc16]).map(|mode| match mode {
        F4e => 0x6543_5432_4321_3210u64,
        B4e => 0x0123_7012_6701_5670,
        Rc8 => 0x3333_2222_1111_0000,
        Ecl => 0x3333_3222_3211_3210,
        Ecr => 0x3210_2210_1110_0000,
        _ => 0x3232_1010_3232_1010,
    });
    alike(d, &[Type::B32], |d, _, [low, high, selector]| {
        let selector = match table {
            Some(table) => d.apply(move |row: u32| (table >> (row % 4 * 16)) as u32, [selector]),
            None => selector,
        };
        permute(d, [low, high, selector])
    })
}

/// Four of the eight bytes of two words, each named by a digit of the selector. A digit's top bit asks for the
/// byte's sign in all its bits.
pub(super) fn permute(d: &mut Decoder<'_, '_>, [low, high, selector]: [Value; 3]) -> Value {
    #[inline(always)]
    fn pick(low: u32, high: u32, selector: u32) -> u32 {
        let mut word = 0;
        for nth in 0..4 {
            let digit = selector >> (4 * nth);
            let on_top = ((if digit & 4 == 0 { low } else { high }) << (24 - digit % 4 * 8)) as i32;
            word = word >> 8 | (on_top >> ((digit >> 3 & 1) * 31)) as u32 & 0xff00_0000;
        }
        word
    }
    match d.constant_bits(selector) {
        Some(selector) => d.apply(move |low: u32, high: u32| pick(low, high, selector as u32), [low, high]),
        None => d.apply(pick, [low, high, selector]),
    }
}
