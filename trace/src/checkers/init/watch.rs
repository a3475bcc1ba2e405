//! One launch under `init`.

use std::sync::Arc;

use ptxemu_parser::ir::{Opcode, StateSpace};

use super::accesses::Accesses;
use super::memories::Memories;
use super::pages::Pages;
use super::plan::{Action, Plan, Skip};
use super::reads::{Misuse, Reads};
use super::registers::{Registers, Taint};
use super::rule::spoil;
use crate::checkers::Findings;
use crate::checkers::flow::{Blocks, Cell, Frame, Shadows, Step};
use crate::lanes::each_lane;
use crate::{Dim3, GANG_WARPS, GangEvent, LaunchInfo, TraceEvent};

pub(super) struct Watch {
    pub launch: Arc<LaunchInfo>,
    pub plan: Arc<Plan>,
    pub memories: Memories,
    pub reads: Reads,
    warps: Blocks<Vec<Shadows<Taint>>>,
}

impl Watch {
    pub(super) fn new(launch: Arc<LaunchInfo>, plan: Arc<Plan>, pages: Pages, findings: Findings) -> Self {
        let (memories, reads) = (Memories::new(&launch, pages), Reads::new(Arc::clone(&launch), findings));
        Self { launch, plan, memories, reads, warps: Blocks::default() }
    }

    pub(super) fn begin_block(&mut self, id: Dim3) {
        if self.warps.is_idle() {
            self.reads.forget();
        }
        Shadows::reset(self.warps.begin(id), self.launch.block_dim.volume());
        self.memories.begin_block(id);
    }

    pub(super) fn end_block(&mut self, id: Dim3) {
        self.warps.end(id);
        self.memories.end_block(id);
        self.reads.stacks.end_block(id);
    }

    pub(super) fn gang_event(&mut self, gang: &GangEvent<'_>) {
        let may_skip = match self.plan.skips[gang.pc] {
            Skip::Always => true,
            Skip::IfSharedIsDefined => self.memories.is_shared_defined(gang.block_id),
            Skip::Never => false,
        };
        let mut warps = self
            .warps
            .get(gang.block_id)
            .into_iter()
            .flatten()
            .skip(gang.first_warp as usize)
            .take(GANG_WARPS);
        if !(may_skip && warps.all(|warp| warp.is_empty())) {
            gang.each_warp(|event| self.event(event));
        }
    }

    #[inline]
    pub(super) fn event(&mut self, event: &TraceEvent<'_>) {
        let Self { plan, memories, reads, warps, launch } = self;
        let Some(shadows) = warps.get(event.block_id).and_then(|warps| warps.get_mut(event.warp as usize))
        else {
            return;
        };
        let (step, action) = (&plan.flow.steps[event.pc], plan.actions[event.pc]);
        let present = Frame { depth: event.context_stack_size, lanes: event.present.data };
        let active = Frame { lanes: event.active.data, ..present };
        let mut guard = None;
        if !shadows.is_empty() {
            let mut registers = Registers { shadows, frame: present };
            for &pc in plan.agenda.before(event.pc) {
                registers.compute(&plan.flow.steps[pc], plan.actions[pc], None);
            }
            match action {
                // A guard on arithmetic is a choice between two values, like `selp`.
                Action::Compute(..) | Action::Copy(_) | Action::Repack(_) => {
                    guard = step.guard.and_then(|cell| shadows.get(present, cell)).map(|&row| Box::new(row));
                }
                _ => check_steering(event, (step, action), shadows, reads),
            }
        }
        if event.operands.is_some() && plan.wanted[event.pc].stack {
            prepare_stack(event, launch, memories);
        }
        let registers = Registers { shadows, frame: active };
        follow(Accesses { event, step, registers, memories, reads }, action);
        let mut registers = Registers { shadows, frame: present };
        if let Some(guard) = guard {
            for (row, result) in registers.read_all(&step.results).iter().zip(&step.results) {
                registers.write(result, |lane| guard[lane].map(spoil).or(row[lane]));
            }
        }
        if let Some(results) = &step.returns
            && let Some(call) = reads.stacks.innermost_call(event)
        {
            for link in results.iter().zip(&plan.flow.steps[call].results) {
                registers.pass(link, present.caller());
            }
            if event.instruction.opcode() == Some(Opcode::Ret) {
                shadows.leave(active);
            }
        }
    }
}

/// Does to the shadows of the active lanes what the instruction does to their values.
#[inline]
fn follow(mut accesses: Accesses<'_>, action: Action) {
    let Accesses { event, step, .. } = accesses;
    match action {
        Action::Load(ty) => accesses.load(ty),
        Action::Store(ty) => accesses.store(ty),
        Action::Atomic(ty) => accesses.atomic(ty),
        Action::LoadMatrix => accesses.load_matrix(),
        Action::StoreMatrix => accesses.store_matrix(),
        Action::Transfer => accesses.transfer(),
        Action::Across(collective) => accesses.registers.across(step, collective, event),
        Action::Call => {
            accesses.reads.stacks.event(event);
            let callee = accesses.registers.frame.callee();
            step.arguments.iter().for_each(|(from, to)| accesses.registers.pass((from, to), callee));
            // The device runtime writes through pointers.
            accesses.transfer();
        }
        _ => accesses.registers.compute(step, action, Some(event)),
    }
}

/// Reports undefined guards, addresses and other operands that steer. Each is told once, and is defined from then on.
fn check_steering(
    event: &TraceEvent<'_>,
    (step, action): (&Step, Action),
    shadows: &mut Shadows<Taint>,
    reads: &mut Reads,
) {
    let mut check = |cell: Cell, mask: u32, misuse| {
        let frame = Frame { depth: event.context_stack_size, lanes: mask };
        let Some(row) = shadows.get(frame, cell) else { return };
        each_lane(mask)
            .filter(|&lane| row[lane].bits != 0)
            .for_each(|lane| reads.report(event, lane, row[lane].origin, misuse));
        shadows.clear(frame, cell);
    };
    step.guard.into_iter().for_each(|cell| check(cell, event.present.data, Misuse::Branch));
    let addressing = match action {
        Action::Opaque => 0,
        Action::LoadMatrix | Action::StoreMatrix => {
            event.accesses().fold(0, |mask, (lane, ..)| mask | 1 << lane)
        }
        _ => event.active.data,
    };
    step.address_cells().for_each(|cell| check(cell, addressing, Misuse::Address));
    if matches!(action, Action::Steer | Action::Call) {
        step.source_cells().for_each(|cell| check(cell, event.active.data, Misuse::Branch));
    }
}

/// What lies above the stack's top is unwritten again when a call or `alloca` takes it. A parameter that lives in the
/// frame is written there by no instruction, so it counts as defined.
fn prepare_stack(event: &TraceEvent<'_>, launch: &LaunchInfo, memories: &mut Memories) {
    let Some((bases, tops)) = event.stack() else { return };
    let grows = matches!(event.instruction.opcode(), Some(Opcode::Call | Opcode::Alloca));
    let (module, function) = (launch.code.module(), event.site().function);
    let is_own = |id| function.parameters.contains(id) || function.results.contains(id);
    let parameters =
        launch.variables.iter().filter(|(id, _)| module[*id].space == StateSpace::Param && is_own(id));
    if !grows && parameters.clone().next().is_none() {
        return;
    }
    for lane in each_lane(event.active.data) {
        let Some(stack) = memories.stack(event, lane) else { return };
        if grows {
            stack.truncate(tops[lane] as usize);
        }
        parameters
            .clone()
            .for_each(|(_, it)| stack.define((bases[lane] + it.address) as usize, it.size as usize));
    }
}
