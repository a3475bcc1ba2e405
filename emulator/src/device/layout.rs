//! The offsets of a kernel's parameters and shared variables.

use std::collections::BTreeMap;

use ptxemu_parser::ir::{
    AddressBase, Body, Linkage, Operand, SpecialRegister, StateSpace, Symbol, VariableId,
};
use ptxemu_trace::{Allocation, KernelCode, Space, address};

use crate::limits::RESERVED_SHARED_BYTES;
use crate::memory::SharedLayout;

/// Where a kernel's parameters and shared variables are. Sizes saturate, for a launch to refuse.
#[derive(Debug)]
pub(crate) struct KernelLayout {
    /// Each parameter's offset.
    pub parameters: BTreeMap<VariableId, u64>,
    pub parameter_bytes: u64,
    statics: BTreeMap<VariableId, Allocation>,
    /// The `.extern .shared` arrays, which all start at `dynamic_start`.
    dynamic: BTreeMap<VariableId, Allocation>,
    dynamic_start: u64,
    pub static_shared_bytes: u64,
    /// Whether the kernel asks where the system's shared memory is, as cooperative groups does before it uses it.
    uses_reserved: bool,
}

impl KernelLayout {
    pub(super) fn of(code: &KernelCode) -> Self {
        let module = code.module();
        let mut parameter_bytes = 0;
        let parameters = code
            .kernel()
            .parameters
            .iter()
            .map(|&id| (id, place(&mut parameter_bytes, module[id].alignment(), module[id].size())));
        let parameters = parameters.collect();

        let bodies = || code.functions().iter().filter_map(|(id, _)| module[*id].body.as_ref());
        let mut shared: Vec<_> = bodies()
            .flat_map(mentioned_variables)
            .filter(|&id| module[id].space == StateSpace::Shared)
            .collect();
        shared.sort_unstable();
        shared.dedup();
        let (dynamic, statics): (Vec<_>, Vec<_>) =
            shared.into_iter().partition(|&id| module[id].linkage == Linkage::Extern);
        let allocation = |id: VariableId, at| {
            (id, Allocation::new(module[id].name.as_str().into(), Space::Shared, at, module[id].size()))
        };
        let first = u64::from(RESERVED_SHARED_BYTES);
        let mut end = first;
        let statics: BTreeMap<_, _> = statics
            .into_iter()
            .map(|id| allocation(id, place(&mut end, module[id].alignment(), module[id].size())))
            .collect();
        if let Some(align) =
            dynamic.iter().map(|&id| module[id].alignment().max(16)).max().filter(|_| !statics.is_empty())
        {
            place(&mut end, align, 0);
        }
        let dynamic = dynamic.into_iter().map(|id| allocation(id, end)).collect();

        let mut operands =
            bodies().flat_map(|body| &body.instructions).flat_map(|instruction| &instruction.operands);
        let uses_reserved = operands.any(|operand| {
            use SpecialRegister::*;
            matches!(
                operand,
                Operand::Special(
                    ReservedSmemOffset
                        | ReservedSmemOffsetBegin
                        | ReservedSmemOffsetEnd
                        | ReservedSmemOffsetCap,
                    _
                )
            )
        });
        Self {
            parameters,
            parameter_bytes,
            statics,
            dynamic,
            dynamic_start: end,
            static_shared_bytes: end - first,
            uses_reserved,
        }
    }

    pub(crate) fn parameter_address(&self, id: VariableId) -> Option<u64> {
        self.parameters.get(&id).map(|offset| address::PARAM.start + offset)
    }

    pub(crate) fn shared_offset(&self, id: VariableId) -> Option<u32> {
        self.statics.get(&id).or_else(|| self.dynamic.get(&id)).map(|variable| variable.address as u32)
    }

    pub(super) fn uses_dynamic_shared(&self) -> bool {
        !self.dynamic.is_empty()
    }

    pub(super) fn shared_variables(
        &self,
        dynamic_bytes: u32,
    ) -> impl Iterator<Item = (VariableId, Allocation)> {
        let sized = move |(&id, array): (_, &Allocation)| {
            (id, Allocation::new(array.name.clone(), Space::Shared, array.address, dynamic_bytes.into()))
        };
        self.statics.clone().into_iter().chain(self.dynamic.iter().map(sized))
    }

    /// Shared memory in a launch that is within the limits.
    pub(super) fn shared(&self, dynamic_bytes: u32) -> SharedLayout {
        let name =
            self.dynamic.values().next().map_or("dynamic shared memory".into(), |array| array.name.clone());
        let dynamic = Allocation::new(name, Space::Shared, self.dynamic_start, dynamic_bytes.into());
        let dynamic = (dynamic_bytes != 0 || self.uses_dynamic_shared()).then_some(dynamic);
        let first = if self.uses_reserved { 0 } else { RESERVED_SHARED_BYTES };
        SharedLayout {
            usable: first..self.dynamic_start as u32 + dynamic_bytes,
            variables: self.statics.values().cloned().chain(dynamic).collect(),
        }
    }
}

/// Puts something after `end`, and gives its start.
fn place(end: &mut u64, align: u64, size: u64) -> u64 {
    let start = end.checked_next_multiple_of(align).unwrap_or(u64::MAX);
    *end = start.saturating_add(size);
    start
}

/// The variables outside the register space that a function's instructions name, with repeats.
pub(crate) fn mentioned_variables(body: &Body) -> impl Iterator<Item = VariableId> {
    let operands = body.instructions.iter().flat_map(|instruction| &instruction.operands);
    let parts = operands.flat_map(|operand| match operand {
        Operand::Indexed(parts) | Operand::Vector(parts) | Operand::List(parts) => parts.as_slice(),
        _ => std::slice::from_ref(operand),
    });
    parts.filter_map(|operand| match operand {
        Operand::Symbol(Symbol::Variable(id), _)
        | Operand::Address(AddressBase::Variable(id), _)
        | Operand::Element(id, ..) => Some(*id),
        _ => None,
    })
}
