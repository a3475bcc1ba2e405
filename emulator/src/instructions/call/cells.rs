//! A parameter or a result is passed as a list of values, its *cells*. These come from and go to operands.

use ptxemu_parser::ir::{AddressBase, Operand, StateSpace, Symbol, Type, VariableId};

use crate::instructions::access::{load_from_frame, store_in_frame};
use crate::lanes::Class;
use crate::lower::{Decoded, Decoder, Home, Value, Values, Width, refuse};

/// Each cell of a parameter that is in the frame, as an address.
fn places(variable: VariableId, classes: &[Class]) -> impl Iterator<Item = Operand> + use<> {
    (0..classes.len() as i64).map(move |nth| Operand::Address(AddressBase::Variable(variable), 4 * nth))
}

/// The type of a register that stands for a parameter, and its number of components.
fn scalar_type(d: &Decoder<'_, '_>, parameter: VariableId) -> (Type, usize) {
    let variable = &d.module()[parameter];
    match variable.size() {
        _ if variable.dimensions.is_empty() => (variable.ty, variable.vector.into()),
        1 => (Type::B8, 1),
        2 => (Type::B16, 1),
        4 => (Type::B32, 1),
        _ => (Type::B64, 1),
    }
}

pub(super) fn read_cells(
    d: &mut Decoder<'_, '_>,
    operand: &Operand,
    parameter: VariableId,
) -> Decoded<Values> {
    let cells = match *operand {
        Operand::Symbol(symbol @ Symbol::Variable(id), 0) if d.module()[id].space == StateSpace::Param => {
            match d.home(symbol)? {
                Home::Cells(cells) => cells,
                _ => {
                    let classes = d.cell_classes(id);
                    if classes != d.cell_classes(parameter) {
                        return refuse_size(d, parameter);
                    }
                    let load = |(place, &class)| load_from_frame(d, &place, class);
                    places(id, &classes).zip(&classes).map(load).collect::<Decoded<_>>()?
                }
            }
        }
        _ => {
            let (ty, count) = scalar_type(d, parameter);
            d.read_vector(operand, ty, count, Width::AtLeast)?
        }
    };
    check_classes(d, &cells, parameter).map(|()| cells)
}

pub(super) fn write_cells(
    d: &mut Decoder<'_, '_>,
    operand: &Operand,
    parameter: VariableId,
    cells: &[Value],
) -> Decoded {
    match *operand {
        Operand::Symbol(symbol @ Symbol::Variable(id), 0) if d.module()[id].space == StateSpace::Param => {
            check_classes(d, cells, id)?;
            match d.home(symbol)? {
                Home::Cells(own) => own.iter().zip(cells).for_each(|(&own, &cell)| d.assign(own, cell)),
                _ => places(id, &d.cell_classes(id))
                    .zip(cells)
                    .try_for_each(|(place, &cell)| store_in_frame(d, &place, cell))?,
            }
            Ok(())
        }
        _ => {
            let (ty, count) = scalar_type(d, parameter);
            if cells.len() != count * ty.bits().div_ceil(64) as usize
                || cells[0].class() != Class::of_bits(ty.bits())
            {
                return refuse(format!("a register can't take `{}`", d.module()[parameter].name));
            }
            d.write_vector(operand, ty, cells, Width::AtLeast)
        }
    }
}

fn check_classes(d: &Decoder<'_, '_>, cells: &[Value], parameter: VariableId) -> Decoded {
    if cells.iter().map(|cell| cell.class()).eq(d.cell_classes(parameter)) {
        return Ok(());
    }
    refuse_size(d, parameter)
}

fn refuse_size<T>(d: &Decoder<'_, '_>, parameter: VariableId) -> Decoded<T> {
    refuse(format!("`{}` is passed with another size than it has", d.module()[parameter].name))
}
