//! How undefined bits pass between registers and memory.

use ptxemu_parser::ir::{Flag, Type};
use smallvec::SmallVec;

use super::collectives::{join_halves, tile_element};
use super::memories::{Memories, Place};
use super::reads::{Misuse, Reads};
use super::registers::{Registers, Taint, values};
use super::rule::{extend, spoil};
use crate::checkers::flow::{Row, Step, ones};
use crate::lanes::each_lane;
use crate::{Access, Role, Space, TraceEvent, Transfer};

/// One warp's instruction that touches memory.
pub(super) struct Accesses<'a> {
    pub event: &'a TraceEvent<'a>,
    pub step: &'a Step,
    pub registers: Registers<'a>,
    pub memories: &'a mut Memories,
    pub reads: &'a mut Reads,
}

impl Accesses<'_> {
    fn read(&mut self, place: Place, size: usize) -> Taint {
        match self.memories.find(self.event, place, size).map(|(bytes, offset)| bytes.read(offset, size)) {
            None | Some((0, _)) => Taint::default(),
            Some((bits, origin)) => {
                Taint { bits, origin: origin.unwrap_or_else(|| self.reads.origin(self.event, place)) }
            }
        }
    }

    /// What reaches global memory is reported, once, and counts as defined from then on.
    fn write(&mut self, place: Place, size: usize, taint: Taint) {
        let mut taint = taint.map(|bits| bits & ones(8 * size as u32));
        if place.space == Space::Global && taint.bits != 0 {
            self.reads.report(self.event, place.lane, std::mem::take(&mut taint).origin, Misuse::Output);
        }
        if let Some((bytes, offset)) = self.memories.find(self.event, place, size) {
            bytes.write(offset, size, taint);
        }
    }

    /// Each lane's element with that index.
    fn elements(&self, nth: usize, size: usize) -> impl Iterator<Item = Place> + use<> {
        let offset = (nth * size) as u64;
        let place = |(lane, space, address): (_, _, u64)| Place {
            lane,
            space,
            address: address.wrapping_add(offset),
        };
        self.event.accesses().map(place).collect::<SmallVec<[_; 32]>>().into_iter()
    }

    #[inline]
    pub(super) fn load(&mut self, ty: Type) {
        if self.memories.is_plainly_defined(self.event) {
            self.registers.define(&self.step.results);
        } else {
            self.load_lanes(ty);
        }
    }

    fn load_lanes(&mut self, ty: Type) {
        let size = element_size(ty);
        for (nth, result) in self.step.results.iter().enumerate() {
            let mut row = Row::<Taint>::default();
            for place in self.elements(nth, size) {
                row[place.lane] = self.read(place, size).map(|bits| extend(bits, ty.bits(), ty.is_signed()));
            }
            match row.iter().all(|taint| taint.bits == 0) {
                true => self.registers.define(&[*result]),
                false => self.registers.write(result, |lane| row[lane]),
            }
        }
    }

    #[inline]
    pub(super) fn store(&mut self, ty: Type) {
        if !self.event.transfers.is_empty() {
            self.transfer();
        } else if !self.registers.is_defined(self.step.source(1)) {
            self.store_lanes(element_size(ty));
        } else if !self.memories.is_plainly_defined(self.event) {
            self.memories.define_all(self.event);
        }
    }

    fn store_lanes(&mut self, size: usize) {
        for (nth, row) in self.registers.read_all(self.step.source(1)).iter().enumerate() {
            self.elements(nth, size).for_each(|place| self.write(place, size, row[place.lane]));
        }
    }

    pub(super) fn atomic(&mut self, ty: Type) {
        let (step, instruction, size) = (self.step, self.event.instruction, element_size(ty));
        if self.registers.is_defined(step.sources.iter().flatten())
            && self.memories.is_plainly_defined(self.event)
        {
            return self.registers.define(&step.results);
        }
        let operand = if step.results.is_empty() { 1 } else { 2 };
        let swapped = if instruction.has(Flag::Cas) { step.source(operand + 1) } else { &[] };
        let (swapped, inputs) = (self.registers.read_all(swapped), values(step, operand, Some(self.event)));
        for (nth, given) in self.registers.read_all(step.source(operand)).iter().enumerate() {
            let mut old = Row::<Taint>::default();
            for place @ Place { lane, .. } in self.elements(nth, size) {
                old[lane] = self.read(place, size);
                let given = swapped.get(nth).map_or(given[lane], |swapped| given[lane].or(swapped[lane]));
                // The bits in which the old value still shows. Any other operation mixes them all.
                let kept = if instruction.has(Flag::And) {
                    inputs[lane]
                } else if instruction.has(Flag::Or) {
                    !inputs[lane]
                } else if instruction.has(Flag::Exch) {
                    0
                } else {
                    self.write(place, size, old[lane].or(given).map(spoil));
                    continue;
                };
                let kept = old[lane].map(|bits| bits & kept);
                if given.bits != 0 {
                    self.write(place, size, given.or(kept));
                } else if let Some((bytes, offset)) = self.memories.find(self.event, place, size) {
                    bytes.set_bits(offset, size, kept.bits);
                }
            }
            if let Some(result) = step.results.get(nth) {
                self.registers.write(result, |lane| old[lane]);
            }
        }
    }

    /// Where a half of a lane's register for the nth tile lies.
    fn tile_place(&self, nth: usize, lane: usize, half: usize) -> Option<Place> {
        let (row, column) = tile_element(lane, half, self.event.instruction.has(Flag::Trans));
        let (_, space, address) = self.event.accesses().nth(8 * nth + row)?;
        Some(Place { lane, space, address: address.wrapping_add(2 * column as u64) })
    }

    pub(super) fn load_matrix(&mut self) {
        if self.memories.is_plainly_defined(self.event) {
            return self.registers.define(&self.step.results);
        }
        for (nth, result) in self.step.results.iter().enumerate() {
            let row: Row<Taint> = std::array::from_fn(|lane| {
                join_halves(|half| {
                    self.tile_place(nth, lane, half).map(|place| self.read(place, 2)).unwrap_or_default()
                })
            });
            self.registers.write(result, |lane| row[lane]);
        }
    }

    pub(super) fn store_matrix(&mut self) {
        if self.registers.is_defined(self.step.source(1)) {
            return self.memories.define_all(self.event);
        }
        for (nth, row) in self.registers.read_all(self.step.source(1)).iter().enumerate() {
            for (lane, half) in each_lane(self.event.active.data).flat_map(|lane| [(lane, 0), (lane, 1)]) {
                if let Some(place) = self.tile_place(nth, lane, half) {
                    self.write(place, 2, row[lane].map(|bits| bits >> (16 * half)));
                }
            }
        }
    }

    /// A copy takes effect as it is issued. Whether anyone reads too early is for `race` to say.
    pub(super) fn transfer(&mut self) {
        self.registers.define(&self.step.results);
        if self.event.memory_access == Some(Access::Store) && self.event.transfers.is_empty() {
            self.memories.define_all(self.event);
        }
        for own in self.event.transfers.chunk_by(|first, second| first.lane == second.lane) {
            let data = || own.iter().filter(|transfer| transfer.role == Role::Data);
            let (sources, targets) = (
                data().filter(|it| it.access == Access::Load),
                data().filter(|it| it.access != Access::Load),
            );
            let undefined: Vec<_> = sources
                .clone()
                .filter(|it| !self.memories.is_defined(self.event, place(it, 0), it.size.into()))
                .collect();
            for target in targets.clone().filter(|target| target.access == Access::Store) {
                self.memories.define(self.event, place(target, 0), target.size.into());
            }
            let is_tensor = self.event.instruction.has(Flag::Tensor);
            for source in undefined {
                if targets.clone().any(|target| target.space == Space::Global) {
                    let taint =
                        (0..source.size).map(|nth| self.read(place(source, nth), 1)).find(|it| it.bits != 0);
                    taint.into_iter().for_each(|it| {
                        self.reads.report(self.event, source.lane as usize, it.origin, Misuse::Output)
                    });
                } else if !is_tensor {
                    targets.clone().for_each(|target| self.copy(source, target));
                }
            }
        }
    }

    fn copy(&mut self, source: &Transfer, target: &Transfer) {
        for nth in 0..source.size.min(target.size) {
            let taint = self.read(place(source, nth), 1);
            if taint.bits != 0 {
                self.write(place(target, nth), 1, taint);
            }
        }
    }
}

fn place(transfer: &Transfer, offset: u32) -> Place {
    Place {
        lane: transfer.lane as usize,
        space: transfer.space,
        address: transfer.address.wrapping_add(offset.into()),
    }
}

/// A 128-bit value counts as two elements.
fn element_size(ty: Type) -> usize {
    ty.bytes().min(8) as usize
}
