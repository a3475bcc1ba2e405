//! What a function keeps on the stack.

use ptxemu_parser::ir::{Body, FunctionId, Module, Operand, StateSpace, Symbol, VariableId};
use ptxemu_trace::{Allocation, KernelCode, Space};
use rustc_hash::FxHashMap;

use crate::device::mentioned_variables;
use crate::limits;

/// A function's local variables, and those parameters of calls whose address it takes.
pub(super) struct Frame {
    offsets: FxHashMap<VariableId, u32>,
    /// A multiple of 16, and just over the limit on local memory if the truth is more.
    pub size: u32,
    pub align: u32,
}

/// The variables in the frames of a kernel and its callees, each with its offset as its address.
pub(crate) fn frame_variables(code: &KernelCode) -> Vec<(VariableId, Allocation)> {
    let module = code.module();
    let frames =
        code.functions().iter().filter_map(|&(id, _)| Some(Frame::of(module, id, module[id].body.as_ref()?)));
    let mut offsets: Vec<_> = frames.flat_map(|frame| frame.offsets).collect();
    offsets.sort_unstable();
    let place = |(id, offset): (VariableId, u32)| {
        (id, Allocation::new(module[id].name.as_str().into(), Space::Local, offset.into(), module[id].size()))
    };
    offsets.into_iter().map(place).collect()
}

impl Frame {
    /// That of the widest access.
    const LEAST_ALIGN: u32 = 16;

    pub(super) fn of(module: &Module, id: FunctionId, body: &Body) -> Self {
        let function = &module[id];
        let own_local = |variable: &VariableId| {
            let variable = &module[*variable];
            variable.space == StateSpace::Local && (function.is_kernel || variable.owner == Some(id))
        };
        let taken =
            body.instructions.iter().flat_map(|each| &each.operands).filter_map(|operand| match operand {
                Operand::Symbol(Symbol::Variable(variable), _) | Operand::Element(variable, ..) => {
                    Some(*variable)
                }
                _ => None,
            });
        let call_parameter = |variable: &VariableId| {
            module[*variable].space == StateSpace::Param
                && !(function.is_kernel && function.parameters.contains(variable))
        };
        let mut variables: Vec<_> =
            mentioned_variables(body).filter(own_local).chain(taken.filter(call_parameter)).collect();
        variables.sort_unstable();
        variables.dedup();

        let too_large = u64::from(limits::LOCAL_BYTES) + 1;
        let (mut offsets, mut size, mut align) = (FxHashMap::default(), 0u64, Self::LEAST_ALIGN);
        for id in variables {
            let variable = &module[id];
            // A parameter is copied in and out as whole cells.
            let cell = if variable.space == StateSpace::Param { 8 } else { 1 };
            let alignment = variable.alignment().clamp(cell, too_large);
            let offset = size.next_multiple_of(alignment);
            offsets.insert(id, offset as u32);
            size = (offset + variable.size().min(too_large).next_multiple_of(cell)).min(too_large);
            align = align.max(alignment.next_power_of_two() as u32);
        }
        Self { offsets, size: size.next_multiple_of(Self::LEAST_ALIGN.into()) as u32, align }
    }

    pub(super) fn offset(&self, variable: VariableId) -> Option<u32> {
        self.offsets.get(&variable).copied()
    }
}
