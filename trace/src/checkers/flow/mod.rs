//! How values move between registers, for checkers that keep a shadow of each value.
//!
//! An event costs many times what an instruction does. So a checker first works out which registers can ever have a
//! shadow, and then asks for an event only where it needs an address, a guard or a value: see [`Agenda`].

mod agenda;
mod blocks;
mod shadows;
mod step;

pub(super) use agenda::{Agenda, Attention};
pub(super) use blocks::Blocks;
pub(super) use shadows::{Frame, Row, Shadows};
pub(super) use step::{Cell, Holder, Piece, Step};

use crate::KernelCode;

/// A [`Step`] for each instruction.
pub(super) struct Flow {
    pub steps: Vec<Step>,
    pub cell_count: usize,
}

impl Flow {
    pub(super) fn new(code: &KernelCode) -> Self {
        let mut reader = step::Reader::new(code);
        let steps = code.sites().map(|site| reader.step(&site)).collect();
        Self { steps, cell_count: reader.cell_count() }
    }

    /// Visits every step, and again whenever a visit says that it changed a cell which the step reads.
    pub(super) fn settle(&self, mut visit: impl FnMut(usize, &mut Vec<Cell>)) {
        let mut readers = vec![Vec::new(); self.cell_count];
        for (pc, step) in self.steps.iter().enumerate() {
            let answers = step.answers.iter().filter_map(|(from, _)| from.cell());
            step.inputs().chain(answers).for_each(|cell| readers[cell].push(pc));
        }
        let (mut pending, mut changed): (Vec<_>, _) = ((0..self.steps.len()).rev().collect(), Vec::new());
        while let Some(pc) = pending.pop() {
            visit(pc, &mut changed);
            pending.extend(changed.drain(..).flat_map(|cell| &readers[cell]));
        }
    }
}

/// That many low bits.
pub(super) fn ones(bits: u32) -> u64 {
    u64::MAX.checked_shl(bits).map_or(u64::MAX, |high| !high)
}
