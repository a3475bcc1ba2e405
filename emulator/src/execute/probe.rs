//! Cuts each warp's event from the gang's state, and hands it to the generators that want it.

use ptxemu_parser::ir::Register;
use ptxemu_trace::{
    AddressPattern, GangEvent, LaneMask, OperandPart, OperandValues, RegisterValues, Space, TraceEvent,
    address,
};

use super::context::Generators;
use super::{Context, Operands, Operation, Stop};
use crate::lanes::{Affine, Bits, Class, Mask, Row, Simd, Slot, WARP, Warp};
use crate::lower::Describe;
use crate::memory::{Aperture, Request};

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
    pub after: bool,
    /// Whether the guard is.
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
                Bits(active).for_each(|lane| {
                    describe(
                        cx,
                        &operands.inputs()[4..operands.inputs().len() - self.parts.len()],
                        warp.index() * WARP + lane,
                        &mut transfers,
                    )
                });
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

/// The gang's addresses, if they are affine, don't wrap, and lie in global or in shared memory.
#[inline(always)]
fn pattern(cx: &Context<'_>, operands: &Operands, aperture: Aperture) -> Option<AddressPattern> {
    let affine = operands.address().affine(&cx.lanes)?;
    let (least, greatest) = affine.range(cx.lanes.extent())?;
    let (space, within) = match aperture {
        Aperture::Shared => (Space::Shared, 0..1 << 32),
        Aperture::Generic if address::SHARED.contains(&(least as u64)) => (Space::Shared, address::SHARED),
        Aperture::Global | Aperture::Generic => (Space::Global, address::GLOBAL.start..address::HEAP.end),
        _ => return None,
    };
    let origin = affine.base.wrapping_sub(if space == Space::Shared { within.start } else { 0 });
    (within.contains(&(least as u64)) && within.contains(&(greatest as u64)))
        .then(|| AddressPattern::new(space, origin, [affine.x, affine.y]))
}

/// Moves the addresses of these lanes to the front.
#[inline(always)]
fn compact(row: &mut Row<u64>, lanes: u32) -> &mut [u64] {
    if lanes & lanes.wrapping_add(1) != 0 {
        Bits(lanes).enumerate().for_each(|(nth, lane)| row[nth % WARP] = row[lane % WARP]);
    }
    &mut row[..lanes.count_ones() as usize]
}

/// The space that the addresses reach. If it is one space, they become addresses in it.
#[inline(always)]
fn resolve(aperture: Aperture, addresses: &mut [u64]) -> Space {
    let Some(&first) = addresses.first() else {
        return match aperture {
            Aperture::Generic => Space::Generic,
            _ => aperture.resolve(address::PARAM.start).0,
        };
    };
    let space = aperture.resolve(first).0;
    if aperture == Aperture::Generic && addresses.iter().any(|&address| aperture.resolve(address).0 != space)
    {
        return Space::Generic;
    }
    if matches!(space, Space::Shared | Space::Local)
        || !matches!(aperture, Aperture::Global | Aperture::Generic)
    {
        addresses.iter_mut().for_each(|address| *address = u64::from(*address as u32));
    }
    space
}

/// The step between the addresses of a run of neighbouring lanes, if being affine settles it.
#[inline(always)]
fn stride(cx: &Context<'_>, affine: Affine, lanes: u32, addresses: &[u64]) -> Option<i64> {
    let (geometry, run) = (cx.lanes.geometry, lanes.checked_shr(lanes.trailing_zeros())?);
    let even = geometry.width % WARP as u32 == 0 || affine.linear(geometry).is_some();
    let span = addresses.last()?.wrapping_sub(addresses[0]) as i64;
    // The span tells whether a short address wrapped on the way.
    (even
        && run & run.wrapping_add(1) == 0
        && (affine.x as i64).checked_mul(addresses.len() as i64 - 1) == Some(span))
    .then_some(affine.x as i64)
}

struct Values<'a, 'cx> {
    cx: &'a Context<'cx>,
    warp: Warp,
    parts: &'a [OperandPart],
    inputs: &'a [Slot],
}

impl Values<'_, '_> {
    fn slot(&self, part: OperandPart) -> Option<Slot> {
        let nth = self.parts.iter().position(|&it| it == part)?;
        Some(self.inputs[self.inputs.len() - self.parts.len() + nth])
    }
}

impl OperandValues for Values<'_, '_> {
    fn lanes(&self, part: OperandPart) -> Option<Row<u64>> {
        let slot = self.slot(part)?;
        let row = self.cx.lanes.bits_row(slot, self.warp);
        Some(if slot.class() == Class::Predicate { row.map(|bits| bits & 1) } else { row })
    }

    fn uniform(&self, part: OperandPart) -> Option<u64> {
        let slot = self.slot(part)?;
        let width = match slot.class() {
            Class::Predicate => 1,
            Class::Narrow => u32::MAX.into(),
            Class::Wide => u64::MAX,
        };
        Some(self.cx.lanes.uniform(slot)? & width)
    }
}

impl RegisterValues for Values<'_, '_> {
    fn read(&self, register: Register, lane: usize) -> Option<u128> {
        let parts = self.cx.function.registers.get(&register).filter(|_| lane < WARP)?;
        let bits = self.cx.grid.code.module()[register.variable].ty.bits().min(64);
        let part = |slot: &_| {
            u128::from(self.cx.lanes.get(*slot, self.warp.index() * WARP + lane) & u64::MAX >> (64 - bits))
        };
        (parts.len() as u32 * bits <= 128)
            .then(|| parts.iter().rev().fold(0, |all, slot| all << bits | part(slot)))
    }
}
