//! What the race and sync checkers both need to know of the instructions at which threads meet.

use ptxemu_parser::ir::{Body, Constant, Flag, Modifier, Opcode, Operand, Register, Scope};
use rustc_hash::FxHashMap;

use crate::lanes::{alike, first_lane};
use crate::sinks::for_each_register;
use crate::{Dim3, KernelCode, Site, TraceEvent, WARP_SIZE};

/// An instruction at which threads meet. The numbers are indices of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meeting {
    /// One of a block's sixteen barriers.
    Barrier {
        id: usize,
        threads: Option<usize>,
        waits: bool,
    },
    /// `bar.warp.sync`, or another collective of the lanes in a mask.
    Collective {
        members: usize,
    },
    ClusterArrive,
    ClusterWait,
}

impl Meeting {
    pub(super) fn of(site: &Site<'_>) -> Option<Self> {
        use Opcode::*;
        let instruction = site.instruction;
        let collective = Self::Collective { members: instruction.operands.len().saturating_sub(1) };
        match instruction.opcode()? {
            Bar | Barrier if instruction.has(Flag::Warp) => Some(collective),
            Bar | Barrier if instruction.modifiers.contains(&Modifier::Scope(Scope::Cluster)) => {
                Some(if instruction.has(Flag::Arrive) { Self::ClusterArrive } else { Self::ClusterWait })
            }
            Bar | Barrier => {
                // A reduction has a destination before the barrier's number, and a vote at the end.
                let id = usize::from(instruction.has(Flag::Red));
                let threads = (instruction.operands.len() > 2 * id + 1).then_some(id + 1);
                Some(Self::Barrier { id, threads, waits: !instruction.has(Flag::Arrive) })
            }
            Shfl | Vote | Match | Redux | Elect if instruction.has(Flag::Sync) => Some(collective),
            _ => None,
        }
    }

    pub(super) fn operands(self) -> impl Iterator<Item = usize> {
        let operands = match self {
            Self::Barrier { id, threads, .. } => [Some(id), threads],
            Self::Collective { members } => [Some(members), None],
            Self::ClusterArrive | Self::ClusterWait => [None; 2],
        };
        operands.into_iter().flatten()
    }
}

/// A source's value in the first active lane.
#[inline]
pub(super) fn first_value(event: &TraceEvent<'_>, operand: usize) -> u32 {
    if let Some(Operand::Constant(Constant::Integer(bits))) = event.instruction.operands.get(operand) {
        return *bits as u32;
    }
    let in_lane = || Some(event.source(operand, 0)?[first_lane(event.active.data) % WARP_SIZE]);
    event.uniform_source(operand).or_else(in_lane).unwrap_or(0) as u32
}

/// Calls `visit` with each value that a source has, and the active lanes that have it.
pub(super) fn by_value(event: &TraceEvent<'_>, operand: usize, mut visit: impl FnMut(u32, u32)) {
    if let Some(value) = event.uniform_source(operand) {
        visit(value as u32, event.active.data);
    } else if let Some(values) = event.source(operand, 0) {
        alike(event.active.data, |lane| values[lane] as u32).for_each(|(value, lanes)| visit(value, lanes));
    }
}

/// For each warp of a block, the lanes that it has.
pub(super) fn lanes_of_warps(block: Dim3) -> impl Iterator<Item = u32> {
    let threads = block.volume() as usize;
    (0..threads).step_by(WARP_SIZE).map(move |first| u32::MAX >> WARP_SIZE.saturating_sub(threads - first))
}

/// How often a function mentions each register, which tells whether it uses a result.
#[derive(Default)]
pub(super) struct Mentions(FxHashMap<Register, u32>);

impl Mentions {
    pub(super) fn of(body: &Body) -> Self {
        let mut counts = FxHashMap::default();
        let mut count = |register| *counts.entry(register).or_default() += 1;
        for instruction in &body.instructions {
            instruction.guard.iter().for_each(|guard| count(guard.register));
            for_each_register(&instruction.operands, &mut count);
        }
        Self(counts)
    }

    /// Whether anything else mentions the instruction's destination, or the function returns it.
    pub(super) fn result_is_used(&self, site: &Site<'_>) -> bool {
        let mut used = false;
        let mut look = |register: Register| {
            used |= self.0.get(&register).is_some_and(|&count| count > 1)
                || site.function.results.contains(&register.variable)
        };
        let destination = match site.instruction.operands.as_slice() {
            [Operand::Pair(pair), ..] => &pair[..1],
            operands => operands.get(..1).unwrap_or_default(),
        };
        for_each_register(destination, &mut look);
        used
    }
}

/// Works something out for each instruction of a kernel, in order of PC.
pub(super) fn for_each_site<T>(code: &KernelCode, mut plan: impl FnMut(&Site<'_>, &Mentions) -> T) -> Vec<T> {
    let mut plans = Vec::with_capacity(code.len());
    for (id, pcs) in code.functions() {
        let mentions = code.module()[*id].body.as_ref().map(Mentions::of).unwrap_or_default();
        plans.extend(pcs.clone().filter_map(|pc| code.site(pc)).map(|site| plan(&site, &mentions)));
    }
    plans
}
