//! The shared and local arrays that a pointer can belong to.

use std::collections::BTreeSet;

use ptxemu_parser::ir::{Opcode, StateSpace, Type, VariableId};
use rustc_hash::FxHashMap;

use crate::checkers::flow::{Cell, Flow, Holder, Piece};
use crate::{Allocation, LaunchInfo, Space};

/// nvcc and LLVM put all of a function's local arrays in one variable of this name.
const DEPOT: &str = "__local_depot";

#[derive(Default)]
pub(super) struct Arrays {
    /// The address of a local one is its offset in its function's frame.
    pub list: Vec<Allocation>,
    pub of_variable: FxHashMap<VariableId, u32>,
    /// By PC, the instructions that take the address of one array in a depot.
    pub of_step: FxHashMap<usize, u32>,
}

impl Arrays {
    pub(super) fn new(launch: &LaunchInfo, flow: &Flow) -> Self {
        let (mut arrays, module) = (Self::default(), launch.code.module());
        // With one shared array alone, the emulator's own bounds are the array's.
        let shared = launch.allocations.shared().count();
        for (id, variable) in &launch.variables {
            if variable.space == Space::Shared && shared > 1 || module[*id].space == StateSpace::Local {
                let index = arrays.add(variable.clone());
                arrays.of_variable.insert(*id, index);
            }
        }
        for (_, pcs) in launch.code.functions() {
            arrays.divide_depot(launch, flow, pcs.clone());
        }
        arrays
    }

    fn add(&mut self, array: Allocation) -> u32 {
        self.list.push(array);
        self.list.len() as u32 - 1
    }

    /// The compiler takes each array's address as `add.u64 r, %SPL, start`, where `%SPL` holds the depot's, and its
    /// generic address likewise from `%SP`. Its own arithmetic on pointers is `add.s64`. So the starts are known, and
    /// each array ends at the next at the latest.
    fn divide_depot(&mut self, launch: &LaunchInfo, flow: &Flow, pcs: std::ops::Range<usize>) {
        let (mut depot, mut local, mut generic, mut takers) = (None, None, None::<Cell>, Vec::new());
        for site in pcs.filter_map(|pc| launch.code.site(pc)) {
            let (step, instruction) = (&flow.steps[site.pc], site.instruction);
            let holder = |operand| step.source(operand).first().map(|piece: &Piece| piece.holder);
            match (instruction.opcode(), holder(1), holder(2)) {
                (Some(Opcode::Mov), Some(Holder::Variable(id)), _)
                    if site.module[id].name.starts_with(DEPOT) && depot.is_none() =>
                {
                    (depot, local) = (self.of_variable.get(&id).copied(), step.outputs().next());
                }
                (Some(Opcode::Cvta), Some(Holder::Cell(from)), _) if Some(from) == local => {
                    generic = step.outputs().next()
                }
                (Some(Opcode::Add), Some(Holder::Cell(from)), Some(Holder::Integer(start)))
                    if [local, generic].contains(&Some(from)) && instruction.types().eq([Type::U64]) =>
                {
                    takers.push((site.pc, start, Some(from) == local));
                }
                _ => {}
            }
        }
        let Some(depot) = depot.map(|index| self.list[index as usize].clone()) else { return };
        let starts = takers.iter().filter(|&&(_, start, is_local)| is_local && start < depot.size);
        let starts: BTreeSet<_> = starts.map(|&(_, start, _)| start).collect();
        let mut indices = FxHashMap::default();
        for (&start, &end) in starts.iter().zip(starts.iter().skip(1).chain([&depot.size])) {
            let name = format!("{}+{start}", depot.name).into();
            indices.insert(
                start,
                self.add(Allocation::new(name, Space::Local, depot.address + start, end - start)),
            );
        }
        self.of_step.extend(takers.iter().filter_map(|(pc, start, _)| Some((*pc, *indices.get(start)?))));
    }
}
