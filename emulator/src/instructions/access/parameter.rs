//! `ld.param` and `st.param` of a call's parameters, which are kept in values and not in memory.

use ptxemu_parser::ir::{AddressBase, Operand, Symbol};
use ptxemu_trace::address::PARAM;

use super::Data;
use crate::instructions::basic::{bits_from, join_words, with_bits};
use crate::lanes::Class;
use crate::lower::{Decoded, Decoder, Home, Value, Values, Width, refuse};

/// Whether the access is aligned and inside the kernel's parameters, so that it can't fault.
pub(super) fn is_kernel_argument(d: &mut Decoder<'_, '_>, data: &Data, place: &Operand) -> bool {
    let Operand::Address(AddressBase::Variable(id), offset) = *place else { return false };
    let Ok(Home::Fixed(start)) = d.home(Symbol::Variable(id)) else { return false };
    let (first, size) = (start.wrapping_add_signed(offset).wrapping_sub(PARAM.start), u64::from(data.size()));
    first % size == 0 && first.checked_add(size).is_some_and(|end| end <= d.parameter_bytes())
}

/// The bits of a parameter that one value of an access holds.
struct Piece {
    first: u32,
    bits: u32,
}

/// The cells of the parameter that an access names, if it has any, and the pieces that the access moves.
fn pieces(d: &mut Decoder<'_, '_>, data: &Data, place: &Operand) -> Decoded<Option<(Values, Vec<Piece>)>> {
    let Operand::Address(AddressBase::Variable(id), offset) = *place else { return Ok(None) };
    let Home::Cells(cells) = d.home(Symbol::Variable(id))? else { return Ok(None) };
    let (bits, room) = (data.ty.bits().min(64), d.module()[id].size().next_multiple_of(4));
    if offset < 0
        || offset as u64 + u64::from(data.size()) > room
        || offset % i64::from(bits.min(32) / 8) != 0
    {
        return refuse(format!("it is misaligned, or reaches outside `{}`", d.module()[id].name));
    }
    let start = 8 * offset as u32;
    let pieces = (start..start + 8 * data.size()).step_by(bits as usize).map(|first| Piece { first, bits });
    Ok(Some((cells, pieces.collect())))
}

/// Says whether the parameter was in cells.
pub(super) fn load_from_cells(
    d: &mut Decoder<'_, '_>,
    data: &Data,
    destination: &Operand,
    place: &Operand,
) -> Decoded<bool> {
    let Some((cells, pieces)) = pieces(d, data, place)? else { return Ok(false) };
    let read = |Piece { first, bits }| match (cells[0].class(), bits, first as usize / 32) {
        (Class::Wide, 64, _) => cells[0],
        (Class::Wide, ..) => bits_from(d, cells[0], first),
        (_, 64, nth) => join_words(d, [cells[nth], cells[nth + 1]]),
        (.., nth) => bits_from(d, cells[nth], first % 32),
    };
    let values: Values = pieces.into_iter().map(read).collect();
    d.write_vector(destination, data.ty, &values, Width::AtLeast).map(|()| true)
}

/// Says whether the parameter was in cells.
pub(super) fn store_in_cells(
    d: &mut Decoder<'_, '_>,
    data: &Data,
    place: &Operand,
    values: &[Value],
) -> Decoded<bool> {
    let Some((cells, pieces)) = pieces(d, data, place)? else { return Ok(false) };
    let mut fresh = cells.clone();
    for (Piece { first, bits }, &value) in pieces.into_iter().zip(values) {
        match (cells[0].class(), bits, first as usize / 32) {
            (Class::Wide, 64, _) => fresh[0] = value,
            (Class::Wide, ..) => fresh[0] = with_bits(d, fresh[0], value, first, bits),
            (_, 64, nth) => (fresh[nth], fresh[nth + 1]) = (bits_from(d, value, 0), bits_from(d, value, 32)),
            (.., nth) => fresh[nth] = with_bits(d, fresh[nth], value, first % 32, bits),
        }
    }
    for (&cell, fresh) in cells.iter().zip(fresh) {
        if cell != fresh {
            d.assign(cell, fresh);
        }
    }
    Ok(true)
}
