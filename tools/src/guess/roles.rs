//! What each kernel parameter is for, to judge by how its value is used.

use rustc_hash::FxHashSet;

use super::flow::{Flow, GlobalAccess, Link, Node, Uses};
use crate::ElementType;
use crate::parser::ir::{Function, Module, SpecialRegister, Type, Variable, VariableId};
use crate::trace::Access;

#[derive(Debug)]
pub(super) enum Parameter {
    Scalar(Role),
    /// The fields that are read, in order.
    Struct(Vec<Field>),
    TensorMap,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    pub(super) offset: u64,
    pub(super) size: usize,
    pub(super) role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// To elements of a type. An input is read, and never atomically.
    Pointer {
        element: ElementType,
        input: bool,
    },
    Float(ElementType),
    /// An integer that threads compare their index with: the number of elements.
    Count,
    /// An integer that indices are multiplied by: the side of a matrix.
    Side,
    /// A flag, or the distance of a shift.
    Small,
    /// Any other integer.
    Other,
    Unused,
}

pub(super) fn parameters(module: &Module, kernel: &Function, flow: &Flow) -> Vec<Parameter> {
    let indices = [SpecialRegister::Tid, SpecialRegister::Ctaid].map(|register| Node::Special(register, 0));
    let per_thread = flow.after(&indices, COMPUTED).into_iter().map(|(node, _)| node).collect();
    let judge = Judge { flow, per_thread };
    kernel.parameters.iter().map(|&id| judge.parameter(id, &module[id])).collect()
}

/// The bytes of the widest access through a pointer, of those that state a type.
pub(super) fn widest_access(flow: &Flow, parameter: VariableId, offset: u64) -> Option<usize> {
    let offsets = flow.after(&[Node::Slot(parameter, offset as i64)], &[Link::Copy, Link::Offset]);
    offsets.iter().flat_map(|(_, uses)| &uses.accesses).filter_map(|it| Some(it.ty?.bytes() as usize)).max()
}

const COMPUTED: &[Link] = &[Link::Copy, Link::Offset, Link::Derived];

struct Judge<'a> {
    flow: &'a Flow,
    /// The nodes whose values depend on the thread's position along x.
    per_thread: FxHashSet<Node>,
}

impl Judge<'_> {
    fn parameter(&self, id: VariableId, declared: &Variable) -> Parameter {
        if declared.dimensions.is_empty() && declared.size() <= 8 {
            return Parameter::Scalar(self.role(Node::Slot(id, 0), declared.size() as usize, Some(declared)));
        }
        let loaded = self.flow.nodes().filter_map(|(node, uses)| match node {
            Node::Slot(variable, offset) if variable == id => {
                Some((offset as u64, uses.loaded_size as usize))
            }
            _ => None,
        });
        let fits = |&(offset, size): &(u64, usize)| {
            (1..=8).contains(&size) && offset.is_multiple_of(size as u64) && offset < declared.size()
        };
        let mut fields: Vec<_> = loaded.filter(fits).collect();
        if fields.is_empty() && declared.size() == 128 && declared.alignment() >= 64 {
            return Parameter::TensorMap;
        }
        fields.sort_unstable();
        fields.dedup_by(|(offset, _), (previous, size)| *offset < *previous + *size as u64);
        let field = |(offset, size)| Field {
            offset,
            size,
            role: self.role(Node::Slot(id, offset as i64), size, None),
        };
        Parameter::Struct(fields.into_iter().map(field).collect())
    }

    fn role(&self, slot: Node, size: usize, declared: Option<&Variable>) -> Role {
        let copies = self.flow.after(&[slot], &[Link::Copy]);
        let any_copy = |test: fn(&Uses) -> bool| copies.iter().any(|(_, uses)| test(uses));
        let offsets = self.flow.after(&[slot], &[Link::Copy, Link::Offset]);
        let accesses: Vec<_> = offsets.iter().flat_map(|(_, uses)| &uses.accesses).collect();
        let compared = |reached: &[(Node, &Uses)]| {
            reached
                .iter()
                .flat_map(|(_, uses)| &uses.compared_with)
                .any(|other| self.per_thread.contains(other))
        };

        // An offset in bytes reaches addresses too, but then it is scaled or compared somewhere.
        let like_a_number = any_copy(|uses| uses.multiplied || uses.factor > 0) || compared(&copies);
        let marked = declared.is_some_and(|declared| declared.pointer.is_some());
        // One that is only added to and handed on, as into a table, is likelier an address than a number.
        let handed_on =
            offsets.len() > copies.len() && !offsets.iter().any(|(_, uses)| uses.is_computed_with());
        let like_an_address = !accesses.is_empty() || handed_on;
        let pointer = marked || any_copy(|uses| uses.made_global) || (like_an_address && !like_a_number);
        let used_as = copies.iter().flat_map(|(_, uses)| uses.types.iter().copied());
        let float = float_among(declared.map(|declared| declared.ty).into_iter().chain(used_as), size);
        match float.filter(|ty| ty.size() == size && ty.is_float()) {
            _ if copies.is_empty() => Role::Unused,
            Some(ty) => Role::Float(ty),
            None if pointer && size == 8 => self.pointer(&accesses),
            None if size == 1 || any_copy(|uses| uses.shifts) => Role::Small,
            None if any_copy(|uses| uses.multiplied) => Role::Side,
            None if compared(&self.flow.after(&[slot], COMPUTED)) => Role::Count,
            None => Role::Other,
        }
    }

    fn pointer(&self, accesses: &[&GlobalAccess]) -> Role {
        let does = |kind| accesses.iter().any(|access| access.kind == kind);
        let sizes: Vec<_> = accesses.iter().filter_map(|access| Some(access.ty?.bytes() as usize)).collect();
        let frequency = |size: &usize| sizes.iter().filter(|&each| each == size).count();
        let size = [16, 8, 4, 2, 1].into_iter().filter(|size| sizes.contains(size)).max_by_key(frequency);
        // LLVM moves floats as plain bits, so their type shows only where they are used or made.
        let types = |links: &[Link]| -> Vec<Type> {
            let data = |stored: bool| -> Vec<_> {
                let chosen = accesses.iter().filter(|access| (access.kind != Access::Load) == stored);
                chosen.flat_map(|access| access.data.iter().copied()).collect()
            };
            // Shared memory's own type is that of what is read from it, and says nothing of results.
            let made =
                self.flow.before(&data(true), links).into_iter().filter(|&(node, _)| node != Node::Shared);
            let reached = self.flow.after(&data(false), links).into_iter().chain(made);
            reached.flat_map(|(_, uses)| uses.types.iter().copied()).collect()
        };
        let direct = Some(types(&[Link::Copy])).filter(|types| !types.is_empty());
        let types = direct.unwrap_or_else(|| types(&[Link::Copy, Link::Staged]));

        let integer = || {
            let stated = types.iter().filter(|ty| ty.is_signed() || ty.is_unsigned());
            let narrowest = stated.map(|ty| ty.bytes() as usize).min().filter(|_| size.is_none());
            let size = narrowest.or(size).unwrap_or(4);
            ElementType::integer(size, types.iter().any(|ty| ty.is_signed() && ty.bytes() as usize == size))
        };
        // A float of another width is a part of the element, or the element of it. That is weak evidence.
        let whole = |ty: &Type| Some(ty.bytes() as usize) == size;
        let used_whole = types.iter().filter(|ty| whole(ty)).any(|ty| ty.is_signed() || ty.is_unsigned());
        let trusted = types.iter().copied().filter(|ty| whole(ty) || !used_whole);
        let element = float_among(trusted, size.unwrap_or(8)).unwrap_or_else(integer);
        Role::Pointer { element, input: (does(Access::Load) || accesses.is_empty()) && !does(Access::Atomic) }
    }
}

/// The narrowest floating-point type among these, of those that `size` bytes can hold. Buffers
/// have no 8-bit floats, so those count as bytes.
fn float_among(types: impl Iterator<Item = Type>, size: usize) -> Option<ElementType> {
    let floats = types.filter_map(|ty| match ty {
        Type::F16 | Type::F16x2 => Some(ElementType::F16),
        Type::Bf16 | Type::Bf16x2 => Some(ElementType::Bf16),
        // Sixteen bits that are copied into an f32 are its upper half.
        Type::F32 if size == 2 => Some(ElementType::Bf16),
        Type::F32 | Type::F32x2 | Type::Tf32 => Some(ElementType::F32),
        Type::F64 => Some(ElementType::F64),
        Type::E4m3 | Type::E4m3x2 | Type::E5m2 | Type::E5m2x2 => Some(ElementType::U8),
        _ => None,
    });
    floats.filter(|ty| ty.size() <= size).min_by_key(|ty| ty.size())
}
