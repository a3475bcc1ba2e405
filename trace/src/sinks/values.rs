//! Events that wait for their instruction's results.

use std::sync::Arc;

use ptxemu_parser::ir::Register;

use super::register_uses;
use crate::{Access, Dim3, KernelCode, LaneMask, Reconvergence, Site, Space, TraceEvent, Transfer};

/// What a register held in each active lane of an event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Values {
    /// As the PTX spells it. One of more than 64 bits comes in two parts, `NAME.lo` and `NAME.hi`.
    pub name: Arc<str>,
    /// Whether these are the instruction's results. Otherwise they are what it was given.
    pub written: bool,
    /// The nth belongs to the nth active lane.
    pub lanes: Vec<u64>,
    register: Register,
    shift: u32,
}

impl Values {
    /// One with no lanes for each register of that instruction that can be read.
    pub(super) fn of(site: &Site<'_>) -> Vec<Self> {
        let mut all = Vec::new();
        for each in register_uses(site) {
            let parts: &[_] = match each.bits {
                ..=64 => &[("", 0)],
                65..=128 => &[(".lo", 0), (".hi", 64)],
                _ => &[],
            };
            let (register, written) = (each.register, each.written);
            all.extend(parts.iter().map(|&(suffix, shift)| {
                let name = format!("{}{suffix}", site.module.register_name(register)).into();
                Self { name, written, lanes: Vec::new(), register, shift }
            }));
        }
        all
    }
}

/// An event that owns its parts, and the values gathered for it so far.
#[derive(Debug)]
pub(super) struct Held {
    /// The lanes that haven't finished the instruction.
    awaited: u32,
    pub values: Vec<Values>,
    block_id: Dim3,
    grid_dim: Dim3,
    block_dim: Dim3,
    warp: u32,
    pc: usize,
    /// Present, active, taken and fallthrough.
    masks: [LaneMask; 4],
    addresses: Vec<u64>,
    access: (u32, Option<Space>, Option<Access>),
    transfers: Vec<Transfer>,
    depth: u32,
    reconvergence: Reconvergence,
}

impl Held {
    pub(super) fn new(event: &TraceEvent<'_>, mut values: Vec<Values>) -> Self {
        values.iter_mut().for_each(|each| each.lanes = vec![0; event.active.count_ones()]);
        let mut held = Self {
            awaited: if values.iter().any(|each| each.written) { event.present.data } else { 0 },
            values,
            block_id: event.block_id,
            grid_dim: event.grid_dim,
            block_dim: event.block_dim,
            warp: event.warp,
            pc: event.pc,
            masks: [event.present, event.active, event.taken, event.fallthrough],
            addresses: event.memory_addresses.to_vec(),
            access: (event.memory_size, event.memory_space, event.memory_access),
            transfers: event.transfers.to_vec(),
            depth: event.context_stack_size,
            reconvergence: event.reconvergence,
        };
        held.read(event, event.present.data, false);
        held
    }

    pub(super) fn is_complete(&self) -> bool {
        self.awaited == 0
    }

    /// Takes its results from the event after an instruction, if that is about its lanes.
    pub(super) fn complete_from(&mut self, after: &TraceEvent<'_>) {
        if (self.pc, self.warp, self.block_id) == (after.pc, after.warp, after.block_id) {
            self.read(after, self.awaited & after.present.data, true);
            self.awaited &= !after.present.data;
        }
    }

    fn read(&mut self, event: &TraceEvent<'_>, lanes: u32, written: bool) {
        let [_, active, ..] = self.masks;
        self.values.retain_mut(|each| {
            let (register, shift, wanted) = (each.register, each.shift, each.written == written);
            let slots = active.iter_ones().zip(&mut each.lanes);
            // A register that has no value to give is left out, and never shown as zero.
            slots.filter(|(lane, _)| wanted && lanes >> lane & 1 == 1).all(|(lane, slot)| {
                event.register(register, lane).map(|bits| *slot = (bits >> shift) as u64).is_some()
            })
        });
    }

    pub(super) fn event<'a>(&'a self, code: &'a KernelCode) -> TraceEvent<'a> {
        let site = code.site(self.pc).expect("an event's PC is in its code");
        let mut event = TraceEvent::new(code, self.pc, site.instruction);
        [event.block_id, event.grid_dim, event.block_dim] = [self.block_id, self.grid_dim, self.block_dim];
        [event.present, event.active, event.taken, event.fallthrough] = self.masks;
        (event.memory_size, event.memory_space, event.memory_access) = self.access;
        (event.memory_addresses, event.transfers) = (&self.addresses, &self.transfers);
        (event.warp, event.context_stack_size, event.reconvergence) =
            (self.warp, self.depth, self.reconvergence);
        event
    }
}
