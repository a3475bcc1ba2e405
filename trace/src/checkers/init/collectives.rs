//! How undefined bits pass from lane to lane.

use ptxemu_parser::ir::Flag;

use super::plan::Collective;
use super::registers::{Registers, Taint, values};
use super::rule::spoil;
use crate::checkers::flow::{Row, Step, ones};
use crate::checkers::shuffle;
use crate::lanes::each_lane;
use crate::{TraceEvent, WARP_SIZE};

impl Registers<'_> {
    pub(super) fn across(&mut self, step: &Step, collective: Collective, event: &TraceEvent<'_>) {
        if self.is_defined(step.sources.iter().flatten()) {
            return self.define(&step.results);
        }
        let given = self.operand(step, 1);
        let result: Row<Taint> = match collective {
            Collective::Multiply => return self.multiply(step),
            Collective::Shuffle => self.shuffle(step, &given, event),
            Collective::Vote | Collective::Reduce => self.gather(step, &given, collective, event),
            Collective::Transpose => std::array::from_fn(|lane| {
                join_halves(|half| {
                    let (row, column) = tile_element(lane, half, true);
                    given[4 * row + column / 2].map(|bits| bits >> (16 * (column % 2)))
                })
            }),
        };
        self.define(&step.results);
        step.results.iter().take(1).for_each(|piece| self.write(piece, |lane| result[lane]));
    }

    fn shuffle(&self, step: &Step, given: &Row<Taint>, event: &TraceEvent<'_>) -> Row<Taint> {
        let [choices, limits] = shuffle::OPERANDS.map(|nth| values(step, nth, Some(event)));
        let (mode, steering) = (shuffle::mode(event.instruction), self.operand(step, 2));
        std::array::from_fn(|lane| {
            let source = shuffle::source(mode, lane, [choices[lane], limits[lane]]);
            given[source].or(steering[lane].map(|bits| spoil(bits & 31)))
        })
    }

    /// Votes, matches and reductions.
    fn gather(
        &self,
        step: &Step,
        given: &Row<Taint>,
        collective: Collective,
        event: &TraceEvent<'_>,
    ) -> Row<Taint> {
        let has = |flag| event.instruction.has(flag);
        let masks = if step.sources.len() > 2 { values(step, 2, Some(event)) } else { [u64::MAX; WARP_SIZE] };
        let inputs = values(step, 1, Some(event));
        let is_vote = collective == Collective::Vote;
        // One lane with a defined bit of this value settles that bit of the result.
        let settling_value = if is_vote && has(Flag::Any) || has(Flag::Or) {
            Some(u64::MAX)
        } else {
            (is_vote && has(Flag::All) || has(Flag::And)).then_some(0)
        };
        std::array::from_fn(|own| {
            let members = || each_lane(self.frame.lanes & masks[own] as u32);
            let share = |lane: usize| match settling_value {
                // A lane that `match.any` finds equal is one bit of its result, as in a ballot.
                None if has(Flag::Ballot) || has(Flag::Any) && lane != own => {
                    given[lane].map(|bits| spoil(bits) & 1 << lane)
                }
                None if !has(Flag::Xor) => given[lane].map(spoil),
                _ => given[lane],
            };
            let settled =
                |value: u64| members().fold(0, |all, lane| all | !(inputs[lane] ^ value | given[lane].bits));
            members()
                .map(share)
                .fold(Taint::default(), Taint::or)
                .map(|bits| bits & !settling_value.map_or(0, settled))
        })
    }

    /// An element of a product is undefined if its row of A, its column of B or its element of C is.
    fn multiply(&mut self, step: &Step) {
        let [a, b, c] = [1, 2, 3].map(|nth| self.read_all(step.source(nth)));
        // Four neighbouring lanes hold a row or a column. A's registers alternate between rows 0-7 and 8-15.
        let line = |rows: &mut dyn Iterator<Item = &Row<Taint>>, group: usize| {
            rows.flat_map(|row| &row[4 * group..][..4])
                .fold(Taint::default(), |all, &taint| all.or(taint))
                .map(spoil)
        };
        let rows: [_; 16] = std::array::from_fn(|row| line(&mut a.iter().skip(row / 8).step_by(2), row % 8));
        let columns: [_; 8] = std::array::from_fn(|column| line(&mut b.iter(), column));
        let is_packed = step.results.len() == 2 && a.len() > 1;
        for (nth, result) in step.results.iter().enumerate().take(4) {
            let element = |lane: usize, index: usize| {
                rows[lane / 4 + 8 * (index / 2)].or(columns[lane % 4 * 2 + index % 2])
            };
            self.write(result, |lane| {
                let product = if is_packed {
                    join_halves(|half| element(lane, 2 * nth + half))
                } else {
                    element(lane, nth)
                };
                c.get(nth).map_or(product, |addend| product.or(addend[lane]))
            });
        }
    }
}

/// The row and column of an 8x8 tile that a half of a lane's register holds.
pub(super) fn tile_element(lane: usize, half: usize, transposed: bool) -> (usize, usize) {
    let (row, column) = (lane / 4, lane % 4 * 2 + half);
    if transposed { (column, row) } else { (row, column) }
}

pub(super) fn join_halves(mut half: impl FnMut(usize) -> Taint) -> Taint {
    half(0).map(|bits| bits & ones(16)).or(half(1).map(|bits| (bits & ones(16)) << 16))
}
