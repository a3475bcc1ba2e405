//! Calls, and a function's way in and out. The first argument of every call is the top of the caller's stack.

mod cells;

use ptxemu_parser::ir::{
    Flag, Initialiser, LabelTarget, Operand, Register, StateSpace, Symbol, Type, VariableId,
};

use self::cells::{read_cells, write_cells};
use super::basic::resize_unsigned;
use super::{stack, system};
use crate::lanes::Class;
use crate::lower::{Decoded, Decoder, Leave, Value, Values, refuse};
use crate::memory::LocalMemory;
use crate::program::Exit;

/// `(results), target, (arguments), prototype`, of which only the target must be there.
struct Call<'i> {
    results: &'i [Operand],
    target: &'i Operand,
    arguments: &'i [Operand],
    prototype: Option<&'i Operand>,
}

impl<'i> Call<'i> {
    fn take(d: &mut Decoder<'i, '_>) -> Decoded<Self> {
        let (results, target) = match d.operand()? {
            Operand::List(results) => (&results[..], d.operand()?),
            target => (&[][..], target),
        };
        let (arguments, prototype) = match d.optional_operand() {
            Some(Operand::List(arguments)) => (&arguments[..], d.optional_operand()),
            prototype => (&[][..], prototype),
        };
        Ok(Self { results, target, arguments, prototype })
    }
}

pub(super) fn call(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(&[Flag::Uni]);
    let Call { results, target, arguments, prototype } = Call::take(d)?;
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
    parameters.chunks(1).try_for_each(|one| d.count_passed(one))?;
    d.count_passed(returned)?;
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
    let ty = match target {
        Operand::Register(register, _) => d.module()[register.variable].ty,
        _ => Type::U64,
    };
    let pointer = d.read(target, if ty.bits() == 32 { Type::U32 } else { Type::U64 })?;
    let pointer = resize_unsigned(d, pointer, ty.bits(), 64);
    d.leave(Leave::CallPointer(pointer));
    Ok(pointer)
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

pub(crate) fn enter_function(d: &mut Decoder<'_, '_>) -> Decoded {
    let function = d.function();
    if function.is_kernel {
        let floor = d.constant(LocalMemory::FLOOR);
        stack::push_frame(d, floor);
        return Ok(());
    }
    function.parameters.chunks(1).try_for_each(|one| d.count_passed(one))?;
    d.count_passed(&function.results)?;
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
    d.count_passed(&function.results)?;
    for &id in &function.results {
        results.extend(read_cells(d, &own(d, id), id)?);
    }
    d.exit(if function.is_kernel { Exit::Finish } else { Exit::Return }, &[], &results);
    Ok(())
}
