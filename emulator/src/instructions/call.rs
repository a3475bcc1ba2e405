//! Calls, and a function's way in and out. The first argument of every call is the top of the caller's stack.

use ptxemu_parser::ir::{
    AddressBase, Flag, Initialiser, LabelTarget, Operand, Register, StateSpace, Symbol, Type, VariableId,
};
use ptxemu_trace::Access;

use super::access::spill;
use super::basic::resize;
use super::{stack, system};
use crate::lanes::Class;
use crate::lower::{Decoded, Decoder, Home, Leave, Value, Values, Width, refuse};
use crate::memory::LocalMemory;
use crate::program::Exit;

pub(super) fn call(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(&[Flag::Uni]);
    let (results, target, arguments, prototype) =
        match std::iter::from_fn(|| d.optional_operand()).collect::<Vec<_>>()[..] {
            [Operand::List(results), target, ref rest @ ..] => with_arguments(results, target, rest),
            [target, ref rest @ ..] => with_arguments(&[], target, rest),
            [] => return refuse("it names no function"),
        };
    let module = d.module();
    let callee = match target {
        Operand::Symbol(Symbol::Function(id), 0) => Some(module.resolve_alias(*id)),
        _ => None,
    };
    let (returned, parameters) = match callee {
        Some(id) => (&module[id].results[..], &module[id].parameters[..]),
        None => signature(d, prototype)?,
    };
    if arguments.len() != parameters.len() || results.len() != returned.len() {
        return refuse("its arguments or results aren't as many as the function's");
    }
    let pointer = if callee.is_none() { Some(pointer(d, target)?) } else { None };
    let mut inputs = vec![d.stack_top()];
    for (argument, &parameter) in arguments.iter().zip(parameters) {
        inputs.extend(read_cells(d, argument, parameter)?);
    }
    let classes: Vec<_> = returned.iter().flat_map(|&result| d.cell_classes(result)).collect();
    let outputs = match callee.map(|id| (d.function_index(id), &module[id].name)) {
        Some((Some(function), _)) => d.exit(Exit::Call { function }, &classes, &inputs),
        Some((None, name)) => system::call(d, name, &classes, &inputs)?,
        None => {
            inputs.extend(pointer);
            d.exit(Exit::CallPointer, &classes, &inputs)
        }
    };
    let mut outputs = &outputs[..];
    results.iter().zip(returned).try_for_each(|(result, &parameter)| {
        let cells = outputs.split_off(..d.cell_classes(parameter).len()).unwrap_or_default();
        write_cells(d, result, parameter, cells)
    })
}

fn pointer(d: &mut Decoder<'_, '_>, target: &Operand) -> Decoded<Value> {
    let ty = if let Operand::Register(register, _) = target {
        d.module()[register.variable].ty
    } else {
        Type::U64
    };
    let pointer = d.read(target, if ty.bits() == 32 { Type::U32 } else { Type::U64 })?;
    let pointer = resize(d, pointer, (ty.bits(), false), 64);
    d.leave(Leave::CallPointer(pointer));
    Ok(pointer)
}

type Parts<'i> = (&'i [Operand], &'i Operand, &'i [Operand], Option<&'i Operand>);

fn with_arguments<'i>(results: &'i [Operand], target: &'i Operand, rest: &[&'i Operand]) -> Parts<'i> {
    match *rest {
        [Operand::List(arguments), ref rest @ ..] => (results, target, arguments, rest.first().copied()),
        _ => (results, target, &[], rest.first().copied()),
    }
}

/// The results and parameters that a call through a pointer promises: a prototype's, or those of its first target.
fn signature<'a>(
    d: &Decoder<'_, 'a>,
    prototype: Option<&Operand>,
) -> Decoded<(&'a [VariableId], &'a [VariableId])> {
    let module = d.module();
    let first_target = match prototype {
        Some(Operand::Label(label)) => match &d.body().labels[label.0 as usize].target {
            LabelTarget::CallPrototype { results, parameters, .. } => return Ok((results, parameters)),
            LabelTarget::CallTargets(targets) => targets.first().copied(),
            _ => None,
        },
        Some(Operand::Symbol(Symbol::Variable(table), _)) => {
            module[*table].initialiser.iter().flatten().find_map(|it| match it {
                Initialiser::Address { symbol: Symbol::Function(id), .. } => Some(*id),
                _ => None,
            })
        }
        _ => None,
    };
    let Some(function) = first_target.map(|id| &module[id]) else {
        return refuse("it lacks a prototype or a list of targets");
    };
    Ok((&function.results, &function.parameters))
}

/// The operand that names a function's own parameter.
fn own(d: &Decoder<'_, '_>, variable: VariableId) -> Operand {
    match d.module()[variable].space {
        StateSpace::Reg => Operand::Register(Register { variable, index: 0 }, None),
        _ => Operand::Symbol(Symbol::Variable(variable), 0),
    }
}

/// Each cell of a parameter that is in the frame, as an address.
fn places(variable: VariableId, classes: &[Class]) -> impl Iterator<Item = Operand> + use<> {
    (0..classes.len() as i64).map(move |nth| Operand::Address(AddressBase::Variable(variable), 4 * nth))
}

/// The type of a register that stands for a parameter.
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

fn read_cells(d: &mut Decoder<'_, '_>, operand: &Operand, parameter: VariableId) -> Decoded<Values> {
    let cells = match *operand {
        Operand::Symbol(symbol @ Symbol::Variable(id), 0) if d.module()[id].space == StateSpace::Param => {
            match d.home(symbol)? {
                Home::Cells(cells) => cells,
                _ => {
                    let classes = d.cell_classes(id);
                    let load = |(place, &class)| {
                        let like = d.fresh(class);
                        spill(d, Access::Load, &place, like)
                    };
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

fn write_cells(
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
                    .try_for_each(|(place, &cell)| spill(d, Access::Store, &place, cell).map(drop))?,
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
    refuse(format!("`{}` is passed with another size than it has", d.module()[parameter].name))
}

pub(crate) fn enter_function(d: &mut Decoder<'_, '_>) -> Decoded {
    let function = d.function();
    if function.is_kernel {
        let floor = d.constant(LocalMemory::FLOOR);
        stack::push_frame(d, floor);
        return Ok(());
    }
    let callers_top = d.fresh(Class::Narrow);
    let received: Vec<Values> = function
        .parameters
        .iter()
        .map(|&id| d.cell_classes(id).into_iter().map(|class| d.fresh(class)).collect())
        .collect();
    let results = function.results.iter().flat_map(|&id| d.cell_classes(id)).collect();
    d.declare_signature(
        [callers_top].into_iter().chain(received.iter().flatten().copied()).collect(),
        results,
    );
    stack::push_frame(d, callers_top);
    function
        .parameters
        .iter()
        .zip(&received)
        .try_for_each(|(&id, cells)| write_cells(d, &own(d, id), id, cells))
}

pub(crate) fn leave_function(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(&[Flag::Uni]);
    let (function, mut results) = (d.function(), Vec::new());
    for &id in &function.results {
        results.extend(read_cells(d, &own(d, id), id)?);
    }
    d.exit(if function.is_kernel { Exit::Finish } else { Exit::Return }, &[], &results);
    Ok(())
}
