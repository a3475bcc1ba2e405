//! Lets lanes that do the same to the same mbarrier be served as one.

use smallvec::SmallVec;

use crate::execute::{Context, Operands, Stop};
use crate::lanes::{Bits, Mask, Portable, WARP};

/// Visits the active lanes in crowds that have the same address and the same input after it. Within a warp this is
/// the GPU's order.
pub(super) fn each_crowd(
    cx: &Context<'_>,
    operands: &Operands,
    mut visit: impl FnMut(Mask, u64, u64) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let (lanes, operand) = (&cx.lanes, operands.data()[0]);
    let address = operands.address().affine(lanes).filter(|address| address.is_uniform());
    if let (Some(address), Some(operand)) = (address, lanes.uniform(operand)) {
        return visit(lanes.active(), address.base, operand);
    }
    for warp in lanes.warps() {
        let (addresses, values) =
            (operands.address().row(Portable, lanes, warp), lanes.bits_row(operand, warp));
        let mut rest = lanes.active_in(warp);
        while let Some(first) = Bits(rest).next() {
            let differs = |lane: usize| (addresses[lane], values[lane]) != (addresses[first], values[first]);
            let others = (0..WARP).fold(0, |bits, lane| bits | u32::from(differs(lane)) << lane) & rest;
            let mut crowd = Mask::NONE;
            crowd.0[warp.index()] = rest & !others;
            rest = others;
            visit(crowd, addresses[first], values[first])?;
        }
    }
    Ok(())
}

/// A crowd's warps or, if it has only one, its lanes.
pub(super) fn parts(crowd: Mask) -> impl Iterator<Item = Mask> {
    let whole_warps = crowd.warps().count_ones() > 1;
    let mut rest = crowd;
    std::iter::from_fn(move || {
        let (first, mut part) = (rest.lanes().next()?, Mask::NONE);
        part.0[first / WARP] = if whole_warps { rest.0[first / WARP] } else { 1 << (first % WARP) };
        rest = rest.without(part);
        Some(part)
    })
}

/// Results, each with the lanes that get it.
#[derive(Default)]
pub(super) struct Answers(SmallVec<[(Mask, u64); 8]>);

impl Answers {
    pub(super) fn give(&mut self, lanes: Mask, answer: u64) {
        self.0.push((lanes, answer));
    }

    pub(super) fn write(&self, cx: &Context<'_>, operands: &Operands) {
        if let [(_, answer)] = self.0[..] {
            return cx.lanes.set_uniform(Portable, operands.output(), answer);
        }
        cx.lanes.write::<u64>(Portable, operands.output(), |warp| {
            let mut row = [0; WARP];
            for &(lanes, answer) in &self.0 {
                match lanes.0[warp.index()] {
                    u32::MAX => row.fill(answer),
                    some => Bits(some).for_each(|lane| row[lane] = answer),
                }
            }
            row
        });
    }
}
