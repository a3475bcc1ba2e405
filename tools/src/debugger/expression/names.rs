//! What the names in an expression stand for.

use rustc_hash::FxHashMap;

use super::evaluate::Item;
use super::predefined::{OWN_NAMES, special};
use super::{Expression, Home, Place, Viewpoint};
use crate::debugger::Target;
use crate::debugger::program::{Position, readable};
use crate::emulator::debug::Unreachable;
use crate::names::unknown;
use crate::parser::ir::{
    Body, Flag, Module, Opcode, Operand, Register, SpecialRegister, StateSpace, Statement, Type, Variable,
    VariableId,
};
use crate::trace::{Space, address};
use crate::{Error, Result};

/// What has been worked out about the running module, since a condition asks the same for every lane.
#[derive(Default)]
pub(in crate::debugger) struct Names {
    /// The variables in scope at one instruction, the innermost last.
    visible: Option<(Option<Position>, Vec<VariableId>)>,
    types: FxHashMap<Register, Type>,
}

/// `tile`, for the mangled `transpose(float*)::tile`.
pub(super) fn last_part(symbol: &str) -> String {
    readable(symbol).rsplit("::").next().unwrap_or_default().to_owned()
}

fn visible(module: &Module, position: Option<Position>) -> Vec<VariableId> {
    let all = (0..).map(VariableId).zip(&module.variables);
    let mut visible: Vec<_> = all.filter(|(_, it)| it.owner.is_none()).map(|(id, _)| id).collect();
    let Some(Position { function, index }) = position else { return visible };
    let (function, mut scopes) = (&module[function], Vec::new());
    visible.extend(function.parameters.iter().chain(&function.results));
    for statement in function.body.iter().flat_map(|body| &body.statements) {
        match *statement {
            Statement::Instruction(at) if at == index => break,
            Statement::Variable(id) => visible.push(id),
            Statement::OpenScope => scopes.push(visible.len()),
            Statement::CloseScope => visible.truncate(scopes.pop().unwrap_or(usize::MAX)),
            _ => {}
        }
    }
    visible
}

/// Which register of a declaration a name is. Its `%` may be left out, or be gdb's `$`.
fn index_in(variable: &Variable, name: &str) -> Option<u32> {
    let bare = name.strip_prefix('$').unwrap_or(name);
    let rest =
        name.strip_prefix(&variable.name).or_else(|| bare.strip_prefix(variable.name.strip_prefix('%')?))?;
    match variable.count {
        Some(count) => rest.parse().ok().filter(|index| *index < count),
        None => rest.is_empty().then_some(0),
    }
}

/// Compilers declare many registers as plain bits, so the instructions that use one say better what it holds: first
/// those that compute it, then those that read it as a float, and last the moves and loads, which carry any bits.
fn used_type(body: &Body, register: Register, declared: Type) -> Type {
    let is_it = |operand: &Operand| *operand == Operand::Register(register, None);
    let writes =
        body.instructions.iter().filter(|it| it.operands.first().is_some_and(is_it) && !it.has(Flag::Wide));
    let computes = writes.clone().filter(|it| !matches!(it.opcode(), Some(Opcode::Mov | Opcode::Ld)));
    let [computed_as, written_as] = [computes.collect::<Vec<_>>(), writes.collect()]
        .map(|all| all.into_iter().filter_map(|it| it.types().next()));
    let reads = body.instructions.iter().filter(|it| it.operands.iter().skip(1).any(is_it));
    let read_as = reads.filter_map(|it| it.types().last()).filter(|ty| ty.is_float());
    let mut types = computed_as.chain(read_as).chain(written_as);
    types.find(|ty| !ty.is_untyped() && ty.bits() == declared.bits()).unwrap_or(declared)
}

impl Target<'_> {
    pub(super) fn look_up(&mut self, name: &str, from: Viewpoint) -> Result<Item> {
        let (module, position) = (self.stopped()?.code().module(), from.frame.map(|(_, position)| position));
        let cached = self.state.names.visible.take().filter(|(at, _)| *at == position);
        let (_, visible) =
            self.state.names.visible.insert(cached.unwrap_or_else(|| (position, visible(module, position))));
        let declared = visible
            .iter()
            .rev()
            .find_map(|&variable| Some(Register { variable, index: index_in(&module[variable], name)? }));
        let about = |error: Error| Error::new(format!("can't read `{name}`: {}", error.message()));
        if let Some(register) = declared {
            return self.variable(register, from).map(Item::Place).map_err(about);
        } else if let Some(item) = self.predefined(name, from).map_err(about)? {
            return Ok(item);
        }
        let visible = self.state.names.visible.as_ref().map_or(&[][..], |(_, visible)| visible);
        if let Some(&variable) = visible.iter().rfind(|&&id| last_part(&module[id].name) == name) {
            return self.variable(Register { variable, index: 0 }, from).map(Item::Place).map_err(about);
        }
        let buffer =
            self.launch()?.allocations.iter().find(|it| it.space == Space::Global && *it.name == *name);
        let Some(buffer) = buffer else {
            return Err(match from.frame {
                None if name.starts_with('%') => about(Unreachable::Exited.into()),
                _ => self.unknown_name(name, visible.iter().map(|&id| &module[id])),
            });
        };
        let ty = self.state.buffer_types.get(name).copied().unwrap_or(Type::B32);
        Ok(Item::Place(Place {
            home: Home::Memory(buffer.address),
            ty,
            count: Some(buffer.size / u64::from(ty.bytes())),
        }))
    }

    /// Refuses a name that means nothing anywhere, so that a slip in a condition shows before that is first tried.
    pub(in crate::debugger) fn check_names(&self, expression: &Expression) -> Result<()> {
        let variables = || self.state.program.units().iter().flat_map(|unit| &unit.module().variables);
        let is_known = |name: &&str| {
            self.state.is_live
                || OWN_NAMES.contains(name)
                || special(name).is_some()
                || self.state.buffer_types.contains_key(*name)
                || variables().any(|it| index_in(it, name).is_some() || last_part(&it.name) == *name)
        };
        expression
            .names()
            .into_iter()
            .find(|name| !is_known(name))
            .map_or(Ok(()), |name| Err(self.unknown_name(name, variables())))
    }

    /// The names of the registers in scope that the function uses.
    pub(in crate::debugger) fn registers(&self, from: Viewpoint) -> Result<Vec<String>> {
        let (stopped, (frame, position)) = (self.stopped()?, from.frame.ok_or(Unreachable::Exited)?);
        let module = stopped.code().module();
        let scope = visible(module, Some(position));
        let used = stopped.registers(from.thread, frame)?.into_iter();
        let used =
            used.filter(|it| module[it.variable].space == StateSpace::Reg && scope.contains(&it.variable));
        Ok(used.map(|it| module.register_name(it).to_string()).collect())
    }

    /// The names of the function's parameters.
    pub(in crate::debugger) fn parameters(&self, from: Viewpoint) -> Result<Vec<String>> {
        let (module, (_, position)) =
            (self.stopped()?.code().module(), from.frame.ok_or(Unreachable::Exited)?);
        Ok(module[position.function].parameters.iter().map(|&id| module[id].name.clone()).collect())
    }

    fn unknown_name<'v>(&self, name: &str, variables: impl Iterator<Item = &'v Variable>) -> Error {
        let (mut known, mut run) = (Vec::new(), None);
        for variable in variables {
            let stem =
                |name: &str| name.trim_matches(|it: char| matches!(it, '%' | '$' | '0'..='9')).to_owned();
            match variable.count {
                Some(count) if stem(&variable.name) == stem(name) => {
                    run = Some((&variable.name, count.saturating_sub(1)))
                }
                Some(_) => {}
                None => known.push(last_part(&variable.name)),
            }
        }
        if let Some((stem, last)) = run {
            return Error::new(format!("unknown register `{name}`"))
                .help(format!("they go from {stem}0 to {stem}{last}"));
        }
        let counters = [SpecialRegister::Pm, SpecialRegister::Pm64];
        known.extend(
            SpecialRegister::ALL.iter().filter(|it| !counters.contains(it)).map(|it| format!("%{it}")),
        );
        let known = known.iter().chain(self.state.buffer_types.keys()).map(String::as_str);
        unknown("name", name, known.chain(OWN_NAMES))
    }

    fn variable(&mut self, register: Register, from: Viewpoint) -> Result<Place> {
        let stopped = self.stopped()?;
        let (module, frame) = (stopped.code().module(), from.frame.map_or(0, |(frame, _)| frame));
        let variable = &module[register.variable];
        let address = match variable.space {
            StateSpace::Reg => Err(Unreachable::Unused),
            _ => stopped.address_of(from.thread, frame, register.variable),
        };
        let home = match address {
            Err(Unreachable::Unused) => stopped
                .register(from.thread, frame, register)
                .map(|_| Home::Register { register, frame, offset: 0 })?,
            address => Home::Memory(address?),
        };
        let size = match (variable.size(), home) {
            (0, Home::Memory(address)) => self.dynamic_size(address)?,
            (size, _) => size,
        };
        let buffer_type = self.state.buffer_types.get(&variable.name).filter(|_| variable.owner.is_none());
        let body = variable.owner.and_then(|function| module[function].body.as_ref());
        let ty = match (buffer_type, body) {
            (Some(&ty), _) => ty,
            (_, Some(body)) if variable.space == StateSpace::Reg && variable.ty.is_untyped() => {
                let known = self.state.names.types.entry(register);
                *known.or_insert_with(|| used_type(body, register, variable.ty))
            }
            // Compilers declare every array as bytes, and leave only its alignment to go by.
            _ if variable.ty == Type::B8 && variable.alignment() >= 4 && size.is_multiple_of(4) => Type::B32,
            _ => variable.ty,
        };
        let is_scalar = variable.dimensions.is_empty() && variable.vector == 1;
        Ok(Place { home, ty, count: (!is_scalar).then(|| size / u64::from(ty.bytes())) })
    }

    /// The size that the launch gave the shared array at a generic address.
    fn dynamic_size(&self, generic: u64) -> Result<u64> {
        let start = address::offset_in_block(address::resolve(generic).1);
        Ok(self.launch()?.allocations.shared().find(|it| it.address == start).map_or(0, |it| it.size))
    }
}
