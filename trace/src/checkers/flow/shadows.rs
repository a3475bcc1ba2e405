//! What a checker knows of the values in a warp's registers.

use rustc_hash::FxHashMap;

use super::Cell;
use crate::WARP_SIZE;
use crate::lanes::each_lane;

/// A shadow for each lane. The default stands for none.
pub(in crate::checkers) type Row<T> = [T; WARP_SIZE];

/// Some lanes of a warp, in a call at some depth.
#[derive(Clone, Copy)]
pub(in crate::checkers) struct Frame {
    pub depth: u32,
    pub lanes: u32,
}

/// The shadows of one warp's cells. Only cells with a shadow in some lane take room.
#[derive(Default)]
pub(in crate::checkers) struct Shadows<T> {
    /// By depth and cell.
    rows: FxHashMap<(u32, Cell), Shadowed<T>>,
}

/// The lanes that have a shadow, and what they have.
type Shadowed<T> = (u32, Box<Row<T>>);

impl Frame {
    pub(in crate::checkers) fn callee(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }

    pub(in crate::checkers) fn caller(self) -> Self {
        Self { depth: self.depth - 1, ..self }
    }
}

impl<T: Copy + Default + PartialEq> Shadows<T> {
    #[inline]
    pub(in crate::checkers) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// `None` if none of the frame's lanes has a shadow there.
    #[inline]
    pub(in crate::checkers) fn get(&self, frame: Frame, cell: Cell) -> Option<&Row<T>> {
        if self.is_empty() {
            return None;
        }
        let (shadowed, row) = self.rows.get(&(frame.depth, cell))?;
        (shadowed & frame.lanes != 0).then_some(row)
    }

    pub(in crate::checkers) fn set(&mut self, frame: Frame, cell: Cell, shadow: impl Fn(usize) -> T) {
        let (shadowed, row) = self.rows.entry((frame.depth, cell)).or_default();
        for lane in each_lane(frame.lanes) {
            row[lane] = shadow(lane);
            *shadowed = *shadowed & !(1 << lane) | u32::from(row[lane] != T::default()) << lane;
        }
        if *shadowed == 0 {
            self.rows.remove(&(frame.depth, cell));
        }
    }

    #[inline]
    pub(in crate::checkers) fn clear(&mut self, frame: Frame, cell: Cell) {
        if self.get(frame, cell).is_some() {
            self.set(frame, cell, |_| T::default());
        }
    }

    /// Forgets what lanes had in a call that they return from.
    pub(in crate::checkers) fn leave(&mut self, frame: Frame) {
        self.rows.retain(|&(depth, _), (shadowed, row)| {
            if depth >= frame.depth {
                each_lane(frame.lanes & *shadowed).for_each(|lane| row[lane] = T::default());
                *shadowed &= !frame.lanes;
            }
            *shadowed != 0
        });
    }

    /// Empties those of a block's warps, for the next block.
    pub(in crate::checkers) fn reset(warps: &mut Vec<Self>, threads: u64) {
        warps.iter_mut().for_each(|warp| warp.rows.clear());
        warps.resize_with(threads.div_ceil(WARP_SIZE as u64) as usize, Self::default);
    }
}
