//! Builds the [`Flow`] of a kernel from its instructions.

use rustc_hash::FxHashMap;

use super::flow::{Flow, GlobalAccess, Link, Node};
use crate::parser::ir::{
    AddressBase, Constant, Flag, Function, Instruction, MemoryOrder, Modifier, Module, Opcode, Operand,
    Register, StateSpace, Symbol, Type, VariableId,
};
use crate::trace::{Access, KernelCode};

pub(super) fn scan(code: &KernelCode) -> Flow {
    let mut scanner = Scanner {
        module: code.module(),
        flow: Flow::default(),
        pointees: FxHashMap::default(),
        formals: FxHashMap::default(),
    };
    // Calls first, since an argument is stored before the call says whose it is.
    for site in code.sites().filter(|site| site.instruction.opcode() == Some(Opcode::Call)) {
        scanner.call(&site.instruction.operands);
    }
    code.sites().for_each(|site| scanner.instruction(site.instruction));
    scanner.flow
}

struct Scanner<'a> {
    module: &'a Module,
    flow: Flow,
    /// The registers that point into a variable, and where if that is known.
    pointees: FxHashMap<Register, (VariableId, Option<i64>)>,
    /// The callee's parameter that each of a caller's `.param` variables stands for.
    formals: FxHashMap<VariableId, VariableId>,
}

impl Scanner<'_> {
    fn call(&mut self, operands: &[Operand]) {
        let callee = operands.iter().enumerate().find_map(|(position, operand)| match operand {
            Operand::Symbol(Symbol::Function(id), _) => Some((position, &self.module[*id])),
            _ => None,
        });
        let Some((position, Function { results, parameters, .. })) = callee else { return };
        for (index, operand) in operands.iter().enumerate() {
            let Operand::List(actuals) = operand else { continue };
            let returned = index < position;
            for (actual, &variable) in actuals.iter().zip(if returned { results } else { parameters }) {
                let formal = [match self.module[variable].space {
                    StateSpace::Reg => Node::Register(Register { variable, index: 0 }),
                    _ => Node::Slot(variable, 0),
                }];
                match actual {
                    Operand::Symbol(Symbol::Variable(actual), _) => {
                        _ = self.formals.insert(*actual, variable)
                    }
                    _ if returned => self.flow.link(&formal, &nodes(actual), Link::Copy),
                    _ => self.flow.link(&nodes(actual), &formal, Link::Copy),
                }
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        use Opcode::*;
        self.flow.synchronises |= instruction.has(Flag::Sync);
        match (instruction.opcode(), &instruction.operands[..]) {
            (None | Some(Call), _) => {}
            (Some(Ld | Ldu | Ldmatrix), [data, address, ..]) => self.access(instruction, address, data),
            (Some(St | Stmatrix | Red), [address, data, ..]) => self.access(instruction, address, data),
            (Some(Wmma), [data, address, ..]) if instruction.has(Flag::Load) => {
                self.access(instruction, address, data)
            }
            (Some(Wmma), [address, data, ..]) if instruction.has(Flag::Store) => {
                self.access(instruction, address, data)
            }
            (Some(Atom), [_, address, data, ..]) => self.access(instruction, address, data),
            (Some(Cp), [to, from, ..]) => {
                let outward = instruction.space() == Some(StateSpace::Global);
                let (address, kind) = if outward { (to, Access::Store) } else { (from, Access::Load) };
                self.global_access(address, GlobalAccess { kind, ty: None, data: vec![Node::Shared] });
            }
            // Its factors are in shared memory, and the second type is theirs.
            (Some(Wgmma), [result, ..]) => {
                self.take_for(&nodes(result), instruction.types().next());
                self.take_for(&[Node::Shared], instruction.types().nth(1));
            }
            (Some(opcode), [result, inputs @ ..]) => self.computation(opcode, instruction, result, inputs),
            _ => {}
        }
    }

    fn access(&mut self, instruction: &Instruction, address: &Operand, data: &Operand) {
        let (data, ty) = (nodes(data), instruction.types().next());
        let loads = matches!(instruction.opcode(), Some(Opcode::Ld | Opcode::Ldu | Opcode::Ldmatrix))
            || instruction.has(Flag::Load);
        let pointee = self.pointee(address);
        self.take_for(&data, ty.filter(|&ty| tells_when_moved(ty)));
        let mut pass = |memory, data: &[Node], link| match loads {
            true => self.flow.link(&[memory], data, link),
            false => self.flow.link(data, &[memory], link),
        };
        match (pointee.map(|(variable, _)| self.module[variable].space).or(instruction.space()), pointee) {
            (Some(StateSpace::Shared | StateSpace::SharedCta | StateSpace::SharedCluster), _) => {
                pass(Node::Shared, &data, Link::Staged);
            }
            (Some(StateSpace::Param | StateSpace::Local), Some((variable, Some(offset)))) => {
                let size = ty.map_or(0, Type::bytes);
                let slot =
                    |index: usize| Node::Slot(variable, offset.wrapping_add(index as i64 * i64::from(size)));
                (0..data.len()).for_each(|index| pass(slot(index), &data[index..=index], Link::Copy));
                for index in (0..data.len()).filter(|_| loads) {
                    let uses = self.flow.uses_mut(slot(index));
                    uses.loaded_size = uses.loaded_size.max(size);
                }
            }
            (Some(StateSpace::Const), Some((variable, _))) => _ = self.flow.constants.insert(variable),
            (Some(StateSpace::Global) | None, None) => {
                let ordered = instruction.modifiers.iter().any(
                    |modifier| matches!(modifier, Modifier::Order(order) if *order != MemoryOrder::Weak),
                );
                let kind = match instruction.opcode() {
                    _ if ordered => Access::Atomic,
                    Some(Opcode::Atom | Opcode::Red) => Access::Atomic,
                    _ if loads => Access::Load,
                    _ => Access::Store,
                };
                self.global_access(address, GlobalAccess { kind, ty, data });
            }
            _ => {}
        }
    }

    fn global_access(&mut self, address: &Operand, access: GlobalAccess) {
        if let Operand::Address(AddressBase::Register(base, _), _) = address {
            self.flow.uses_mut(Node::Register(*base)).accesses.push(access);
        }
    }

    fn computation(
        &mut self,
        opcode: Opcode,
        instruction: &Instruction,
        result: &Operand,
        inputs: &[Operand],
    ) {
        use Opcode::*;
        let (results, types): (_, Vec<_>) = (
            nodes(result),
            instruction.types().filter(|&ty| opcode != Mov || tells_when_moved(ty)).collect(),
        );
        let integers = !types.iter().any(|ty| ty.is_float());
        self.take_for(&results, types.first().copied());
        for (position, input) in inputs.iter().enumerate() {
            let link = match (opcode, position) {
                (Mov | Cvta, _) | (Selp | Prmt, 0 | 1) | (Shfl, 0) => Link::Copy,
                (Cvt, 0) if integers => Link::Copy,
                (Add | Or | And, _) | (Sub, 0) | (Mad, 2) if integers => Link::Offset,
                _ => Link::Derived,
            };
            let sources = nodes(input);
            self.flow.link(&sources, &results, link);
            if !matches!((opcode, position), (Selp | Setp, 2)) {
                self.take_for(&sources, types.get(position + 1).or(types.last()).copied());
            }
        }
        if let (true, [left, rest @ ..]) = (integers, inputs) {
            self.integer_operation(opcode, instruction, left, rest.first());
            self.follow_pointee(opcode, result, left, rest.first());
        }
    }

    fn integer_operation(
        &mut self,
        opcode: Opcode,
        instruction: &Instruction,
        left: &Operand,
        right: Option<&Operand>,
    ) {
        use Opcode::*;
        let (lefts, rights) = (nodes(left), right.map(nodes).unwrap_or_default());
        // A wide product turns an index into bytes, and says nothing of the launch.
        let constant =
            right.and_then(integer).filter(|_| !instruction.has(Flag::Wide) && !instruction.has(Flag::Hi));
        for (node, others) in
            lefts.iter().map(|node| (node, &rights)).chain(rights.iter().map(|node| (node, &lefts)))
        {
            let uses = self.flow.uses_mut(*node);
            match (opcode, constant) {
                (Cvta, _) => {
                    uses.made_global |=
                        instruction.has(Flag::To) && instruction.space() == Some(StateSpace::Global)
                }
                (Mul | Mad, Some(factor)) => uses.factor = uses.factor.max(factor),
                (Shl, Some(distance @ ..32)) => uses.factor = uses.factor.max(1 << distance),
                (Mul | Mad | Mul24 | Mad24 | Div | Rem, _) => uses.multiplied |= !others.is_empty(),
                (Shl | Shr, _) => uses.shifts |= rights.contains(node),
                (Setp | Set | Min | Max, _) => uses.compared_with.extend(others),
                _ => {}
            }
        }
    }

    fn follow_pointee(&mut self, opcode: Opcode, result: &Operand, left: &Operand, right: Option<&Operand>) {
        let (Operand::Register(register, None), Opcode::Mov | Opcode::Cvta | Opcode::Cvt | Opcode::Add) =
            (result, opcode)
        else {
            return;
        };
        let added = right.map_or(Some(0), integer);
        match self.pointee(left) {
            Some((variable, offset)) => {
                let offset = offset.zip(added).map(|(offset, added)| offset.wrapping_add_unsigned(added));
                self.pointees.insert(*register, (variable, offset));
            }
            None => _ = self.pointees.remove(register),
        }
    }

    /// The variable that an operand points into, and where.
    fn pointee(&self, operand: &Operand) -> Option<(VariableId, Option<i64>)> {
        let through = |register, added: i64| {
            let &(variable, offset) = self.pointees.get(register)?;
            Some((variable, offset.map(|offset| offset.wrapping_add(added))))
        };
        match operand {
            Operand::Symbol(Symbol::Variable(variable), offset)
            | Operand::Address(AddressBase::Variable(variable), offset) => {
                Some((*self.formals.get(variable).unwrap_or(variable), Some(*offset)))
            }
            Operand::Address(AddressBase::Register(register, _), offset) => through(register, *offset),
            Operand::Register(register, None) => through(register, 0),
            _ => None,
        }
    }

    fn take_for(&mut self, nodes: &[Node], ty: Option<Type>) {
        for &node in nodes {
            self.flow.uses_mut(node).types.extend(ty.filter(|ty| !ty.is_untyped()));
        }
    }
}

/// Compilers move bits of any type as unsigned integers.
fn tells_when_moved(ty: Type) -> bool {
    !ty.is_unsigned()
}

fn nodes(operand: &Operand) -> Vec<Node> {
    match operand {
        Operand::Register(register, _) => vec![Node::Register(*register)],
        Operand::Special(register, component) => vec![Node::Special(*register, component.unwrap_or(0))],
        Operand::Vector(parts) => parts.iter().flat_map(nodes).collect(),
        Operand::Pair(pair) => nodes(&pair[0]),
        _ => Vec::new(),
    }
}

fn integer(operand: &Operand) -> Option<u64> {
    match operand {
        Operand::Constant(Constant::Integer(value)) => Some(*value),
        _ => None,
    }
}
