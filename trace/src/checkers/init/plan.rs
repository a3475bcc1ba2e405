//! What `init` works out from a kernel's text: which registers can ever be undefined, and what to do at each
//! instruction.

use std::sync::Arc;

use ptxemu_parser::ir::{Flag, Instruction, Modifier, Opcode, Shape, StateSpace, Type};

use super::rule::Rule;
use crate::checkers::flow::{Agenda, Attention, Flow, Holder, Piece, Step};
use crate::{KernelCode, LaunchInfo, Space, WantedOperands};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// With the width of its sources.
    Compute(Rule, u32),
    /// Copies elements of that type one for one.
    Copy(Type),
    /// `mov` between a vector and a scalar of that many bits.
    Repack(u32),
    Load(Type),
    Store(Type),
    Atomic(Type),
    LoadMatrix,
    StoreMatrix,
    /// Any other instruction that touches memory: it may copy bytes, and all else that it writes is defined.
    Transfer,
    Across(Collective),
    Call,
    /// Its sources steer the program, and its results are defined.
    Steer,
    /// Its results are defined whatever its sources are.
    Opaque,
}

/// Instructions whose result in one lane depends on the sources of others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Collective {
    Shuffle,
    Vote,
    Reduce,
    Transpose,
    Multiply,
}

/// When an event can be skipped, provided that no register is undefined.
#[derive(Clone, Copy)]
pub(super) enum Skip {
    Always,
    IfSharedIsDefined,
    Never,
}

pub(super) struct Plan {
    code: Arc<KernelCode>,
    shared_bytes: u32,
    /// Whether any global memory may be unwritten, so that blocks must be seen in their true order.
    pub watches_global: bool,
    pub flow: Flow,
    pub actions: Vec<Action>,
    pub wanted: Vec<WantedOperands>,
    pub agenda: Agenda,
    pub skips: Vec<Skip>,
}

impl Plan {
    pub(super) fn new(launch: &LaunchInfo, watches_global: bool) -> Self {
        let (code, flow) = (&*launch.code, Flow::new(&launch.code));
        let instructions: Vec<_> = code.sites().map(|site| site.instruction).collect();
        let actions: Vec<_> =
            instructions.iter().zip(&flow.steps).map(|(it, step)| Action::of(it, step)).collect();
        let has_stack = launch.variables.iter().any(|(_, variable)| variable.space == Space::Local)
            || instructions.iter().any(|it| it.opcode() == Some(Opcode::Alloca));
        let is_watched = |pc: usize| match instructions[pc].space() {
            _ if !actions[pc].touches_memory() => false,
            _ if instructions[pc].opcode() == Some(Opcode::Cp) => true,
            Some(StateSpace::Global) => watches_global,
            Some(StateSpace::Const | StateSpace::ParamEntry) => false,
            // Only a function's parameter can lie on the stack.
            Some(StateSpace::Param | StateSpace::ParamFunc) => has_stack && pc >= code.functions()[0].1.end,
            None => watches_global || has_stack || launch.shared_bytes > 0,
            Some(_) => true,
        };
        let has_parameters =
            launch.variables.iter().any(|(id, _)| code.module()[*id].space == StateSpace::Param);
        let suspect = suspects(&flow, &actions, is_watched);
        let wanted: Vec<_> = (0..code.len())
            .map(|pc| {
                let mut wanted = actions[pc].wanted(instructions[pc], &flow.steps[pc], &suspect);
                let grows = matches!(instructions[pc].opcode(), Some(Opcode::Call | Opcode::Alloca));
                wanted.stack = has_stack && grows || has_parameters && is_watched(pc);
                wanted
            })
            .collect();
        let any_suspect = suspect.contains(&true);
        let agenda = Agenda::new(code, |pc| {
            let step = &flow.steps[pc];
            let crosses_frames = actions[pc] == Action::Call || step.returns.is_some();
            let is_simple = matches!(actions[pc], Action::Compute(..) | Action::Copy(_) | Action::Repack(_));
            if is_watched(pc) || wanted[pc].stack || crosses_frames && any_suspect {
                Attention::Event
            } else if !step.inputs().chain(step.outputs()).any(|cell| suspect[cell]) {
                Attention::None
            } else if is_simple && step.guard.is_none() && wanted[pc] == WantedOperands::NONE {
                Attention::Later
            } else {
                Attention::Event
            }
        });
        let skip = |pc: usize| match (actions[pc], instructions[pc].space()) {
            (Action::Call, _) => Skip::Never,
            _ if wanted[pc].stack => Skip::Never,
            _ if !is_watched(pc) => Skip::Always,
            (Action::Transfer, _) => Skip::Never,
            (_, Some(StateSpace::Shared | StateSpace::SharedCta)) => Skip::IfSharedIsDefined,
            _ => Skip::Never,
        };
        let skips = (0..code.len()).map(skip).collect();
        let (code, shared_bytes) = (Arc::clone(&launch.code), launch.shared_bytes);
        Self { code, shared_bytes, watches_global, flow, actions, wanted, agenda, skips }
    }

    /// Whether it holds for another launch too.
    pub(super) fn serves(&self, launch: &LaunchInfo, watches_global: bool) -> bool {
        Arc::ptr_eq(&self.code, &launch.code)
            && (self.shared_bytes, self.watches_global) == (launch.shared_bytes, watches_global)
    }
}

/// For each cell, whether it can ever hold an undefined bit.
fn suspects(flow: &Flow, actions: &[Action], is_watched: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut suspect = vec![false; flow.cell_count];
    flow.settle(|pc, changed| {
        let step = &flow.steps[pc];
        let spreads = match actions[pc] {
            Action::Load(_) | Action::Atomic(_) | Action::LoadMatrix => is_watched(pc),
            Action::Transfer | Action::Call | Action::Steer | Action::Opaque => false,
            _ => step.inputs().any(|cell| suspect[cell]),
        };
        let links = step.arguments.iter().chain(&step.answers);
        let passed = links.filter(|(from, _)| from.cell().is_some_and(|cell| suspect[cell]));
        changed.extend(passed.filter_map(|(_, to)| to.cell()).chain(step.outputs().filter(|_| spreads)));
        changed.retain(|&cell| !std::mem::replace(&mut suspect[cell], true));
    });
    suspect
}

impl Action {
    fn of(instruction: &Instruction, step: &Step) -> Self {
        use Opcode::*;
        let ty = instruction.types().last().unwrap_or(Type::B32);
        let is_old_mma =
            ty != Type::F64 && instruction.modifiers.contains(&Modifier::Shape(Shape { m: 8, n: 8, k: 4 }));
        let Some(opcode) = instruction.opcode() else { return Self::Opaque };
        match opcode {
            _ if step.moves_parameter => Self::Copy(ty),
            Mov if step.results.len() != step.source(1).len() => Self::Repack(ty.bits()),
            Mov if step.results.len() > 1 => Self::Copy(ty),
            Ld | Ldu => Self::Load(ty),
            St | Red if instruction.has(Flag::Async) || instruction.has(Flag::Bulk) => Self::Transfer,
            St => Self::Store(ty),
            Atom | Red => Self::Atomic(ty),
            Ldmatrix => Self::LoadMatrix,
            Stmatrix => Self::StoreMatrix,
            Shfl => Self::Across(Collective::Shuffle),
            Vote => Self::Across(Collective::Vote),
            Redux | Match => Self::Across(Collective::Reduce),
            Movmatrix => Self::Across(Collective::Transpose),
            Mma if !is_old_mma => Self::Across(Collective::Multiply),
            Call => Self::Call,
            Prefetch | Prefetchu | Mma | Wgmma | Nanosleep => Self::Opaque,
            _ if !step.addresses.is_empty() => Self::Transfer,
            Wmma => Self::Opaque,
            Bar | Barrier | Alloca | Elect => Self::Steer,
            _ if step.results.is_empty() => Self::Steer,
            _ => {
                let (rule, width) = Rule::of(instruction);
                Self::Compute(rule, width)
            }
        }
    }

    fn touches_memory(self) -> bool {
        use Action::{Atomic, Load, LoadMatrix, Store, StoreMatrix, Transfer};
        matches!(self, Load(_) | Store(_) | Atomic(_) | LoadMatrix | StoreMatrix | Transfer)
    }

    fn wanted(self, instruction: &Instruction, step: &Step, suspect: &[bool]) -> WantedOperands {
        let is_suspect =
            |operand| step.source(operand).iter().filter_map(Piece::cell).any(|cell| suspect[cell]);
        let is_unknown =
            |&operand: &usize| step.source(operand).iter().any(|it| !matches!(it.holder, Holder::Integer(_)));
        let operands = (1..step.sources.len()).filter(is_unknown);
        match self {
            Self::Atomic(_) if instruction.has(Flag::And) || instruction.has(Flag::Or) => {
                WantedOperands::sources(operands)
            }
            _ if !step.source_cells().any(|cell| suspect[cell]) => WantedOperands::NONE,
            Self::Compute(rule, _) => WantedOperands::sources(
                operands.filter(|nth| rule.needs(nth - 1, |source| is_suspect(source + 1))),
            ),
            Self::Across(Collective::Shuffle) => WantedOperands::sources(operands.filter(|&nth| nth > 1)),
            Self::Across(Collective::Vote | Collective::Reduce) => WantedOperands::sources(operands),
            _ => WantedOperands::NONE,
        }
    }
}
