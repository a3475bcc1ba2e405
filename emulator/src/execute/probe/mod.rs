//! Cuts each warp's event from the gang's state, and hands it to the generators that want it.

mod addresses;
mod values;

use addresses::{compact, pattern, resolve, stride};
use ptxemu_trace::{GangEvent, LaneMask, OperandPart, Space, TraceEvent};
use values::Values;

use super::context::Generators;
use super::{Context, Operands, Operation, Stop};
use crate::lanes::{Bits, Mask, Simd, Slot, WARP};
use crate::lower::Describe;
use crate::memory::Request;

/// Where an instruction sends its active lanes, if not to the next one.
#[derive(Clone)]
pub(crate) enum Control {
    None,
    Branch,
    /// To one of these instructions.
    Switch(Box<[usize]>),
    /// Into the function at an address.
    CallPointer,
    /// Into a function, or back out of one.
    Call,
    Exit,
}

/// Its inputs are an address's base and index, the guard, a switch's index or a call's pointer, those of `transfers`,
/// and last one for each of `parts`.
pub(crate) struct Probe {
    pub pc: usize,
    /// Whether it follows its instruction.
    pub after: bool,
    /// Whether the guard is negated.
    pub negated: bool,
    pub control: Control,
    /// With the lanes of a warp that give an address.
    pub access: Option<(Request, u32)>,
    pub transfers: Option<Describe>,
    pub parts: Box<[OperandPart]>,
    /// Whether other paths may run between the probes before and after.
    pub waits: bool,
    /// Whether it is there only to see lanes meet: nobody wants its events, and it parts none.
    pub only_meets: bool,
}

impl Operation for Probe {
    #[inline(always)]
    fn shortcut(&self, _: impl Simd, cx: &Context<'_>, _: &Operands) -> bool {
        self.only_meets && cx.groups.is_latest(cx.lanes.active())
    }

    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let [_, _, guard, choice] = operands.first();
        let (present, guard) = (cx.lanes.active(), cx.lanes.predicate(guard));
        let active = if self.negated { present.without(guard) } else { present & guard };
        if !self.after || self.waits && matches!(self.control, Control::None) {
            cx.groups.arrive(present, cx.alive);
            match &self.control {
                Control::None | Control::Exit => {}
                Control::Branch | Control::Call => cx.groups.part(active),
                Control::Switch(targets) => {
                    part_by(cx, (choice, active), &|index| targets.get(index as usize).map(|&it| it as u64))
                }
                Control::CallPointer => part_by(cx, (choice, active), &Some),
            }
        }
        let audience = &cx.grid.audiences[self.pc];
        let audience = if self.after { audience.after } else { audience.before };
        if let Some(generators) = cx.generators.take_if(|_| audience != 0) {
            self.publish(simd, cx, operands, &active, (generators, audience));
            cx.generators = Some(generators);
        }
        Ok(())
    }
}

/// Parts the active lanes by where their value in a slot sends them.
fn part_by(cx: &mut Context<'_>, (choice, mut rest): (Slot, Mask), target: &dyn Fn(u64) -> Option<u64>) {
    let target = |lane: usize| target(cx.lanes.get(choice, lane));
    while !rest.is_empty() {
        let (mut side, first) = (Mask::NONE, target(rest.first()));
        rest.lanes().filter(|&lane| target(lane) == first).for_each(|lane| side.insert(lane));
        cx.groups.part(side);
        rest = rest.without(side);
    }
}

impl Probe {
    /// The base, the index, the guard and the choice.
    const FIXED_INPUTS: usize = 4;

    #[inline(always)]
    fn publish(
        &self,
        simd: impl Simd,
        cx: &Context<'_>,
        operands: &Operands,
        active: &Mask,
        (generators, mut audience): (&mut dyn Generators, u64),
    ) {
        let cut = |visit: &mut dyn FnMut(&TraceEvent<'_>)| {
            simd.outlined(
                #[inline(always)]
                || self.cut(simd, cx, operands, *active, visit),
            );
        };
        let present = cx.lanes.active();
        let mut gang = GangEvent::new(self.pc, cx.block_id, [&present.0, &active.0], &cut);
        gang.first_warp = cx.lanes.geometry.first_warp();
        if let (Some((request, u32::MAX)), None) = (self.access, &self.transfers) {
            gang.pattern = pattern(cx, operands, request.aperture);
        }
        while audience != 0 {
            let generator = generators.nth(audience.trailing_zeros() as usize);
            if self.after {
                cut(&mut |event| generator.post_event(event))
            } else {
                generator.gang_event(&gang)
            }
            audience &= audience - 1;
        }
    }

    /// Visits the event of each warp.
    #[inline(always)]
    fn cut(
        &self,
        simd: impl Simd,
        cx: &Context<'_>,
        operands: &Operands,
        active: Mask,
        visit: &mut dyn FnMut(&TraceEvent<'_>),
    ) {
        let (grid, lanes) = (cx.grid, &cx.lanes);
        let Some(site) = grid.code.site(self.pc) else { return };
        let mut common = TraceEvent::new(grid.code, self.pc, site.instruction);
        (common.block_id, common.grid_dim, common.block_dim) =
            (cx.block_id, grid.shape.grid, grid.shape.block);
        common.context_stack_size = cx.depth;
        let staying = if matches!(self.control, Control::Exit) { cx.alive.without(active) } else { cx.alive };
        let affine = self.access.and_then(|_| operands.address().affine(lanes));
        let mut transfers = Vec::new();
        for warp in lanes.warps() {
            let (present, active) = (lanes.active_in(warp), active.0[warp.index()]);
            let values = Values { cx, warp, parts: &self.parts, inputs: operands.inputs() };
            let mut addresses;
            let mut event = common;
            event.warp = lanes.geometry.first_warp() + warp.index() as u32;
            (event.present, event.active) = (LaneMask::new(present), LaneMask::new(active));
            event.reconvergence = cx.groups.record(warp.index(), staying);
            if matches!(self.control, Control::Branch | Control::Switch(_)) {
                (event.taken, event.fallthrough) = (event.active, LaneMask::new(present & !active));
            }
            if let Some((request, givers)) = self.access {
                addresses = match affine {
                    Some(affine) if !operands.addressing.short => lanes.affine_row(affine, warp.index()),
                    _ => operands.address().row(simd, lanes, warp),
                };
                let addresses = compact(&mut addresses, active & givers);
                let space = resolve(request.aperture, addresses);
                event.memory_stride = affine
                    .filter(|_| space != Space::Generic)
                    .and_then(|it| stride(cx, it, active & givers, addresses));
                (event.memory_addresses, event.memory_size) = (addresses, request.size);
                (event.memory_space, event.memory_access) = (Some(space), Some(request.access));
            }
            if let Some(describe) = &self.transfers {
                transfers.clear();
                let inputs =
                    &operands.inputs()[Self::FIXED_INPUTS..operands.inputs().len() - self.parts.len()];
                Bits(active)
                    .for_each(|lane| describe(cx, inputs, warp.index() * WARP + lane, &mut transfers));
                event.transfers = &transfers;
            }
            if grid.register_values {
                event.registers = Some(&values);
            }
            if !self.parts.is_empty() {
                event.operands = Some(&values);
            }
            visit(&event);
        }
    }
}
