//! Holds each access to the array that its pointer belongs to.

use std::ops::Range;
use std::sync::Arc;

use ptxemu_parser::ir::Opcode;
use rustc_hash::FxHashSet;

use super::plan::{Known, Plan, Tag};
use super::pointers::{Pointers, Spilled};
use crate::address::offset_in_block;
use crate::checkers::flow::{Blocks, Shadows, Step};
use crate::checkers::{CallStacks, Finding, Findings};
use crate::{Access, Allocation, Dim3, GANG_WARPS, GangEvent, LaunchInfo, Role, Space, TraceEvent, Transfer};

/// One launch under `memory`.
pub(super) struct Overruns {
    pub launch: Arc<LaunchInfo>,
    pub plan: Arc<Plan>,
    pub stacks: CallStacks,
    pub findings: Findings,
    blocks: Blocks<(Vec<Shadows<Tag>>, Spilled)>,
    /// From the first shared variable to the end of the last.
    shared: Range<u64>,
    /// Gangs' accesses that were found to be good. Most blocks repeat the first one's.
    cleared: FxHashSet<(usize, u32, [u64; 3], [u32; GANG_WARPS])>,
}

impl Overruns {
    const MOST_CLEARED: usize = 1 << 14;

    pub(super) fn new(launch: Arc<LaunchInfo>, plan: Arc<Plan>, findings: Findings) -> Self {
        let variables = || launch.allocations.shared();
        let shared = variables().map(|it| it.address).min().unwrap_or(0)
            ..variables().map(|it| it.address + it.size).max().unwrap_or(0);
        Self {
            stacks: CallStacks::new(&launch),
            launch,
            plan,
            findings,
            blocks: Blocks::default(),
            shared,
            cleared: FxHashSet::default(),
        }
    }

    pub(super) fn begin_block(&mut self, id: Dim3) {
        let (warps, spilled) = self.blocks.begin(id);
        Shadows::reset(warps, self.launch.block_dim.volume());
        spilled.clear();
    }

    pub(super) fn end_block(&mut self, id: Dim3) {
        self.blocks.end(id);
        self.stacks.end_block(id);
    }

    #[inline]
    pub(super) fn event(&mut self, event: &TraceEvent<'_>) {
        let step = &self.plan.flow.steps[event.pc];
        if !(self.plan.is_static && is_plainly_inside(&self.plan, step, event)) {
            self.follow(event);
        }
    }

    pub(super) fn gang_event(&mut self, gang: &GangEvent<'_>) {
        let Some(pattern) = gang.pattern.filter(|it| self.plan.is_static && it.space == Space::Shared) else {
            return gang.each_warp(|event| self.event(event));
        };
        let key =
            (gang.pc, gang.first_warp, [pattern.origin, pattern.steps[0], pattern.steps[1]], *gang.active);
        if self.cleared.contains(&key) {
            return;
        }
        let mut is_good = true;
        gang.each_warp(|event| {
            if !is_plainly_inside(&self.plan, &self.plan.flow.steps[event.pc], event) {
                is_good = false;
                self.follow(event);
            }
        });
        if is_good && self.cleared.len() < Self::MOST_CLEARED {
            self.cleared.insert(key);
        }
    }

    fn follow(&mut self, event: &TraceEvent<'_>) {
        let Self { plan, stacks, findings, blocks, shared, .. } = self;
        let Some((warps, spilled)) = blocks.get(event.block_id) else { return };
        let (Some(shadows), step) = (warps.get_mut(event.warp as usize), &plan.flow.steps[event.pc]) else {
            return;
        };
        let mut pointers = Pointers { plan, event, shadows, spilled, stack: Default::default() };
        plan.agenda.before(event.pc).iter().for_each(|&pc| pointers.run(pc, event.present.data));

        let source = usize::from(event.instruction.opcode() == Some(Opcode::Cp));
        let base = |nth: usize| pointers.read(*step.addresses.get(nth)?, event.active.data);
        let (written, read) = (base(0), base(source));
        for touch in touches(event).take(if written.is_some() || read.is_some() { usize::MAX } else { 0 }) {
            let (tags, lane) =
                (if touch.access == Access::Load { &read } else { &written }, touch.lane as usize);
            let Some(Tag::Array(index, frame)) = tags.as_ref().map(|tags| tags[lane]) else { continue };
            let array = &plan.arrays.list[index as usize];
            let address =
                if touch.space == Space::Shared { offset_in_block(touch.address) } else { touch.address };
            let (offset, size) =
                (address.wrapping_sub(array.address + u64::from(frame)), u64::from(touch.size));
            if touch.space != array.space || offset < array.size && size <= array.size - offset {
                continue;
            }
            // The emulator itself stops what leaves the block's memory or the thread's stack.
            let usable =
                if touch.space == Space::Shared { shared.clone() } else { 0..pointers.stack().1[lane] };
            if usable.contains(&address) && address + size <= usable.end {
                findings.add("out-of-bounds", [event.pc; 2], 1, || {
                    let message =
                        describe(&touch, array, offset as i64, neighbour(plan, array.space, address));
                    Finding::new(
                        "out-of-bounds",
                        message,
                        [stacks.involved(touch.access.to_string(), stacks.spot(event, lane))],
                    )
                });
            }
        }

        pointers.run(event.pc, event.active.data);
        if let Some(results) = &step.returns
            && let Some(call) = stacks.innermost_call(event)
        {
            pointers.answer(results, call);
        }
        stacks.event(event);
    }
}

/// The common case: a pointer to one shared array, used within it.
#[inline]
fn is_plainly_inside(plan: &Plan, step: &Step, event: &TraceEvent<'_>) -> bool {
    let ([base], Some(Space::Shared), []) = (&step.addresses[..], event.memory_space, event.transfers) else {
        return false;
    };
    let Known::Fixed(Tag::Array(index, _)) = plan.known(*base) else { return false };
    let array = &plan.arrays.list[index as usize];
    let Some(last) = array.size.checked_sub(event.memory_size.into()) else { return false };
    // An offset outside sets the sign bit of itself or of its distance from the last.
    let outside = event.memory_addresses.iter().fold(0, |outside, &address| {
        let offset = offset_in_block(address).wrapping_sub(array.address);
        outside | offset | last.wrapping_sub(offset)
    });
    outside as i64 >= 0
}

/// All the data that an event touches.
fn touches(event: &TraceEvent<'_>) -> impl Iterator<Item = Transfer> {
    let direct =
        event.accesses().filter(|_| event.transfers.is_empty()).filter_map(|(lane, space, address)| {
            Some(Transfer::new(lane as u32, space, event.memory_access?, address, event.memory_size))
        });
    direct.chain(event.transfers.iter().copied().filter(|transfer| transfer.role == Role::Data))
}

fn neighbour(plan: &Plan, space: Space, address: u64) -> Option<&Allocation> {
    let mut shared = plan.arrays.list.iter().filter(|it| it.space == space && space == Space::Shared);
    shared.find(|it| address.wrapping_sub(it.address) < it.size)
}

fn describe(touch: &Transfer, array: &Allocation, offset: i64, neighbour: Option<&Allocation>) -> String {
    let (Transfer { access, size, .. }, Allocation { name, space, size: room, .. }) = (touch, array);
    let landing = neighbour
        .filter(|it| it.address != array.address)
        .map_or(String::new(), |it| format!(", reaches `{}`", it.name));
    let end = if landing.is_empty() { ", leaves it" } else { &landing };
    format!(
        "a {size}-byte {access} at offset {offset} of the {space} array `{name}`, which has {room} bytes{end}"
    )
}
