//! Follows the pointers that the text leaves open.

use std::cell::OnceCell;

use ptxemu_parser::ir::Opcode;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::plan::{Action, Known, Plan, Tag};
use crate::checkers::flow::{Frame, Holder, Piece, Row, Shadows};
use crate::{Space, TraceEvent, WARP_SIZE};

/// The tags of values in a block's memory: by thread for local memory, and then by address.
pub(super) type Spilled = FxHashMap<(Option<u32>, u64), Tag>;

/// A warp at an event.
pub(super) struct Pointers<'a> {
    pub plan: &'a Plan,
    pub event: &'a TraceEvent<'a>,
    pub shadows: &'a mut Shadows<Tag>,
    pub spilled: &'a mut Spilled,
    /// Each lane's frame base and stack top, fetched when first needed.
    pub stack: OnceCell<Box<(Row<u64>, Row<u64>)>>,
}

impl Pointers<'_> {
    pub(super) fn stack(&self) -> &(Row<u64>, Row<u64>) {
        self.stack.get_or_init(|| Box::new(self.event.stack().unwrap_or_default()))
    }

    fn frame(&self, lanes: u32) -> Frame {
        Frame { depth: self.event.context_stack_size, lanes }
    }

    /// `None` if it is plain in all these lanes.
    pub(super) fn read(&self, holder: Holder, lanes: u32) -> Option<Row<Tag>> {
        match self.plan.known(holder) {
            Known::Varies => self.shadows.get(self.frame(lanes), holder.cell()?).copied(),
            Known::Fixed(Tag::Array(array, _))
                if self.plan.arrays.list[array as usize].space == Space::Local =>
            {
                Some(self.stack().0.map(|base| Tag::Array(array, base as u32)))
            }
            Known::Fixed(Tag::Plain) | Known::Unwritten => None,
            Known::Fixed(tag) => Some([tag; WARP_SIZE]),
        }
    }

    fn write(&mut self, to: &Piece, frame: Frame, row: Option<Row<Tag>>) {
        let Some(cell) = to.cell().filter(|&cell| self.plan.known[cell] == Known::Varies) else { return };
        match (row, to.field) {
            (Some(row), None) => self.shadows.set(frame, cell, |lane| row[lane]),
            (None, None) => self.shadows.clear(frame, cell),
            // One tag can't speak for several fields.
            (Some(_), Some(_)) => self.shadows.set(frame, cell, |_| Tag::Murky),
            (None, Some(_)) => {}
        }
    }

    /// Runs an instruction for these lanes.
    pub(super) fn run(&mut self, pc: usize, lanes: u32) {
        let (plan, frame) = (self.plan, self.frame(lanes));
        let (step, action) = (&plan.flow.steps[pc], plan.actions[pc]);
        match action {
            Action::Store if plan.spills => return self.spill(step.source(1), lanes),
            Action::Call => {
                step.arguments
                    .iter()
                    .for_each(|(from, to)| self.write(to, frame.callee(), self.read(from.holder, lanes)));
            }
            _ if !step.outputs().any(|cell| plan.known[cell] == Known::Varies) => return,
            _ => {}
        }
        let source = |operand: usize, nth: usize| self.read(step.source(operand).get(nth)?.holder, lanes);
        let result = |nth: usize| match action {
            Action::Fixed(Tag::Array(array, _)) => {
                Some(self.stack().0.map(|base| Tag::Array(array, base as u32)))
            }
            Action::Copy => source(1, nth),
            Action::Select => {
                let (choices, sides) =
                    (self.event.source(3, 0)?, [2, 1].map(|side| source(side, 0).unwrap_or_default()));
                Some(std::array::from_fn(|lane| sides[choices[lane] as usize & 1][lane]))
            }
            Action::Load if !self.spilled.is_empty() => {
                let mut row = Row::default();
                for (lane, key) in keys(self.event, nth, step.results.len()) {
                    row[lane] = self.spilled.get(&key).copied().unwrap_or_default();
                }
                Some(row)
            }
            Action::Add | Action::Offset(_) | Action::Scramble => {
                let pieces =
                    step.sources.iter().enumerate().flat_map(|(nth, it)| it.iter().map(move |it| (nth, it)));
                let rows: SmallVec<[_; 2]> =
                    pieces.filter_map(|(nth, it)| Some((nth, self.read(it.holder, lanes)?))).collect();
                let tag = |lane: usize| action.combine(rows.iter().map(|(nth, row)| (*nth, row[lane])));
                (!rows.is_empty()).then(|| std::array::from_fn(tag))
            }
            _ => None,
        };
        let rows: SmallVec<[_; 1]> = (0..step.results.len()).map(result).collect();
        step.results.iter().zip(rows).for_each(|(to, row)| self.write(to, frame, row));
    }

    fn spill(&mut self, values: &[Piece], lanes: u32) {
        for (nth, value) in values.iter().enumerate() {
            let row = self.read(value.holder, lanes);
            if row.is_none() && self.spilled.is_empty() {
                continue;
            }
            for (lane, key) in keys(self.event, nth, values.len()) {
                match row.map_or(Tag::Plain, |row| row[lane]) {
                    Tag::Plain => self.spilled.remove(&key),
                    tag => self.spilled.insert(key, tag),
                };
            }
        }
    }

    /// Hands a function's results to the call at that PC.
    pub(super) fn answer(&mut self, results: &[Piece], call: usize) {
        let (plan, present) = (self.plan, self.frame(self.event.present.data));
        for (from, to) in results.iter().zip(&plan.flow.steps[call].results) {
            self.write(to, present.caller(), self.read(from.holder, present.lanes));
        }
        if self.event.instruction.opcode() == Some(Opcode::Ret) {
            self.shadows.leave(self.frame(self.event.active.data));
        }
    }
}

/// Where the nth of an access's elements lies, for each lane that reaches shared or local memory.
fn keys(
    event: &TraceEvent<'_>,
    nth: usize,
    count: usize,
) -> impl Iterator<Item = (usize, (Option<u32>, u64))> {
    let offset = (event.memory_size as usize / count * nth) as u64;
    event.accesses().filter(|(_, space, _)| matches!(space, Space::Shared | Space::Local)).map(
        move |(lane, space, address)| {
            let thread = event.warp * WARP_SIZE as u32 + lane as u32;
            (lane, ((space == Space::Local).then_some(thread), address.wrapping_add(offset)))
        },
    )
}
