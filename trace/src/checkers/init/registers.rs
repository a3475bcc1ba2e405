//! The undefined bits of a warp's registers, and how instructions within one lane pass them on.

use ptxemu_parser::ir::Type;
use smallvec::SmallVec;

use super::plan::Action;
use super::rule::{Rule, Sources, extend};
use crate::checkers::flow::{Frame, Holder, Piece, Row, Shadows, Step, ones};
use crate::lanes::each_lane;
use crate::{TraceEvent, WARP_SIZE};

/// A load of unwritten memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Origin {
    /// An index into [`Reads`](super::reads::Reads).
    pub read: u32,
    pub thread: u32,
}

/// A value's undefined bits, and where one of them came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Taint {
    pub bits: u64,
    pub origin: Origin,
}

impl Taint {
    /// With other bits from the same origin.
    pub(super) fn map(self, change: impl FnOnce(u64) -> u64) -> Self {
        match change(self.bits) {
            0 => Self::default(),
            bits => Self { bits, ..self },
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        if self.bits == 0 { other } else { self.map(|bits| bits | other.bits) }
    }
}

/// Some lanes of a warp, as they run one instruction.
pub(super) struct Registers<'a> {
    pub shadows: &'a mut Shadows<Taint>,
    pub frame: Frame,
}

impl Registers<'_> {
    #[inline]
    pub(super) fn is_defined<'p>(&self, pieces: impl IntoIterator<Item = &'p Piece>) -> bool {
        let mut cells = pieces.into_iter().filter_map(Piece::cell);
        self.shadows.is_empty() || cells.all(|cell| self.shadows.get(self.frame, cell).is_none())
    }

    pub(super) fn read(&self, piece: &Piece) -> Row<Taint> {
        let row = piece.cell().and_then(|cell| self.shadows.get(self.frame, cell));
        match (row, piece.field) {
            (Some(row), Some(first)) => row.map(|taint| taint.map(|bits| bits >> first & ones(piece.bits))),
            (row, _) => row.copied().unwrap_or_default(),
        }
    }

    pub(super) fn read_all(&self, pieces: &[Piece]) -> Vec<Row<Taint>> {
        pieces.iter().map(|piece| self.read(piece)).collect()
    }

    /// Those of an operand's first piece.
    pub(super) fn operand(&self, step: &Step, operand: usize) -> Row<Taint> {
        step.source(operand).first().map(|piece| self.read(piece)).unwrap_or_default()
    }

    pub(super) fn write(&mut self, piece: &Piece, taint: impl Fn(usize) -> Taint) {
        let (Some(cell), mask) = (piece.cell(), ones(piece.bits)) else { return };
        let Some(first) = piece.field else {
            return self.shadows.set(self.frame, cell, |lane| taint(lane).map(|bits| bits & mask));
        };
        let old = self.read(&Piece { field: None, ..*piece });
        self.shadows.set(self.frame, cell, |lane| {
            taint(lane).map(|bits| (bits & mask) << first).or(old[lane].map(|bits| bits & !(mask << first)))
        });
    }

    #[inline]
    pub(super) fn define(&mut self, pieces: &[Piece]) {
        if !self.is_defined(pieces) {
            pieces.iter().for_each(|piece| self.write(piece, |_| Taint::default()));
        }
    }

    /// Passes a value to another call's frame.
    pub(super) fn pass(&mut self, (from, to): (&Piece, &Piece), frame: Frame) {
        let row = (!self.is_defined([from])).then(|| self.read(from));
        let mut other = Registers { shadows: self.shadows, frame };
        match row {
            Some(row) => other.write(to, |lane| row[lane]),
            None => other.define(&[*to]),
        }
    }

    /// Runs a step that stays within each lane's registers. `event` is its own, if it has one.
    pub(super) fn compute(&mut self, step: &Step, action: Action, event: Option<&TraceEvent<'_>>) {
        if self.is_defined(step.sources.iter().flatten()) {
            return self.define(&step.results);
        }
        match action {
            Action::Compute(rule, width) => self.apply(step, (rule, width), event),
            Action::Copy(ty) => self.copy(step, ty),
            Action::Repack(bits) => self.repack(step, bits),
            _ => self.define(&step.results),
        }
    }

    fn apply(&mut self, step: &Step, (rule, width): (Rule, u32), event: Option<&TraceEvent<'_>>) {
        let count = step.sources.len().saturating_sub(1).min(4);
        let sources: SmallVec<[_; 4]> =
            (1..=count).map(|nth| (self.operand(step, nth), values(step, nth, event))).collect();
        let mut results = Row::<Taint>::default();
        for lane in each_lane(self.frame.lanes)
            .filter(|&lane| sources.iter().any(|(taints, _)| taints[lane].bits != 0))
        {
            let mut known = Sources::default();
            for (nth, (taints, values)) in sources.iter().enumerate() {
                (known.undefined[nth], known.values[nth]) = (taints[lane].bits, values[lane]);
            }
            let suffices = |&nth: &usize| {
                let undefined =
                    std::array::from_fn(|each| if each == nth { known.undefined[nth] } else { 0 });
                rule.apply(width, Sources { undefined, ..known }) != 0
            };
            let mut undefined = (0..count).filter(|&nth| known.undefined[nth] != 0);
            let culprit = undefined.clone().find(suffices).or(undefined.next()).unwrap_or(0);
            results[lane] = sources[culprit].0[lane].map(|_| rule.apply(width, known));
        }
        step.results.iter().for_each(|result| self.write(result, |lane| results[lane]));
    }

    fn copy(&mut self, step: &Step, ty: Type) {
        for (row, result) in self.read_all(step.source(1)).iter().zip(&step.results) {
            self.write(result, |lane| row[lane].map(|bits| extend(bits, ty.bits(), ty.is_signed())));
        }
    }

    fn repack(&mut self, step: &Step, bits: u32) {
        let rows = self.read_all(step.source(1));
        let [from, to] =
            [rows.len(), step.results.len()].map(|count| (bits / count.max(1) as u32).clamp(1, 64));
        for (nth, result) in (0..).zip(&step.results) {
            self.write(result, |lane| {
                let moved = (0..).zip(&rows).map(|(each, row)| {
                    let placed = |bits: u64| u128::from(bits & ones(from)).unbounded_shl(each * from);
                    row[lane].map(|bits| placed(bits).unbounded_shr(nth * to) as u64 & ones(to))
                });
                moved.fold(Taint::default(), Taint::or)
            });
        }
    }
}

/// An operand's value in each lane, if it is a constant or the event has it.
pub(super) fn values(step: &Step, operand: usize, event: Option<&TraceEvent<'_>>) -> Row<u64> {
    match step.source(operand) {
        [Piece { holder: Holder::Integer(value), .. }] => [*value; WARP_SIZE],
        _ => event.and_then(|event| event.source(operand, 0)).unwrap_or_default(),
    }
}
