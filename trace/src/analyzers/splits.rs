//! Follows each split of a warp until its sides meet, and charges it for the lanes that it keeps idle.

use std::collections::HashMap;
use std::mem;
use std::ops::Range;

use smallvec::SmallVec;

use crate::{Dim3, WARP_SIZE};

/// What came of one branch's splits.
#[derive(Clone, Debug, Default)]
pub(super) struct Splits {
    pub count: u64,
    /// Over the instructions that ran while it was split, the sum of the lanes on other sides.
    pub idle_lanes: u64,
    /// PCs, each with how often the sides met there.
    pub rejoins: SmallVec<[(usize, u64); 1]>,
}

impl Splits {
    pub(super) fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.idle_lanes += other.idle_lanes;
        other.rejoins.iter().for_each(|&(pc, times)| self.rejoin(pc, times));
    }

    fn rejoin(&mut self, pc: usize, times: u64) {
        match self.rejoins.iter_mut().find(|(known, _)| *known == pc) {
            Some((_, total)) => *total += times,
            None => self.rejoins.push((pc, times)),
        }
    }
}

/// A split whose sides haven't met. They are learned as they run, since an event doesn't list those of
/// `brx.idx` or of an indirect call.
#[derive(Clone, Debug)]
struct OpenSplit {
    /// An index into the table of [`Splits`].
    branch: usize,
    lanes: u32,
    /// Lanes that haven't run since.
    unseen: u32,
    sides: SmallVec<[u32; 4]>,
}

impl OpenSplit {
    /// The lanes of the sides that have none among `running`.
    fn absent(&self, running: u32) -> u32 {
        self.sides.iter().filter(|&side| side & running == 0).fold(self.unseen, |all, side| all | side)
    }
}

/// A warp's open splits. They are looked at only when the running lanes change.
#[derive(Clone, Debug, Default)]
pub(super) struct Warp {
    open: Vec<OpenSplit>,
    running: u32,
    /// Those that `running` has executed, and that no split has been charged for yet.
    instructions: u64,
}

impl Warp {
    /// Those lanes run those instructions.
    #[inline]
    pub(super) fn run(&mut self, lanes: u32, pcs: &Range<usize>, table: &mut [Splits]) {
        if self.open.is_empty() {
            return;
        }
        if lanes != self.running {
            self.switch(lanes, pcs.start, table);
        }
        self.instructions += pcs.len() as u64;
    }

    /// Those lanes go different ways.
    pub(super) fn split(&mut self, lanes: u32, branch: usize, table: &mut [Splits]) {
        self.charge(table);
        table[branch].count += 1;
        self.open.push(OpenSplit { branch, lanes, unseen: lanes, sides: SmallVec::new() });
        self.running = 0;
    }

    fn switch(&mut self, lanes: u32, pc: usize, table: &mut [Splits]) {
        self.charge(table);
        self.running = lanes;
        self.open.retain_mut(|split| {
            if split.unseen & lanes != 0 {
                split.sides.push(split.unseen & lanes);
                split.unseen &= !lanes;
            }
            let rejoined = split.absent(lanes) == 0;
            if rejoined {
                table[split.branch].rejoin(pc, 1);
            }
            !rejoined
        });
    }

    /// Charges each idle lane to the latest split that parted it from the running ones.
    fn charge(&mut self, table: &mut [Splits]) {
        let (instructions, mut charged) = (mem::take(&mut self.instructions), 0);
        for split in self.open.iter().rev().filter(|split| split.lanes & self.running != 0) {
            let idle = split.absent(self.running) & !charged;
            table[split.branch].idle_lanes += instructions * u64::from(idle.count_ones());
            charged |= idle;
        }
    }

    fn finish(&mut self, table: &mut [Splits]) {
        self.charge(table);
        self.open.clear();
    }
}

/// The warps of the blocks that are running. Those of the latest block are at hand without a search.
#[derive(Clone, Debug, Default)]
pub(super) struct Warps {
    in_block: usize,
    block_id: Dim3,
    latest: Vec<Warp>,
    others: HashMap<Dim3, Vec<Warp>>,
}

impl Warps {
    pub(super) fn new(block_dim: Dim3) -> Self {
        Self { in_block: block_dim.volume().div_ceil(WARP_SIZE as u64) as usize, ..Self::default() }
    }

    pub(super) fn fork(&self) -> Self {
        Self { in_block: self.in_block, ..Self::default() }
    }

    #[inline]
    pub(super) fn of_block(&mut self, block_id: Dim3) -> &mut [Warp] {
        if block_id != self.block_id || self.latest.is_empty() {
            self.select(block_id);
        }
        &mut self.latest
    }

    pub(super) fn end_block(&mut self, block_id: Dim3, table: &mut [Splits]) {
        self.of_block(block_id)
            .iter_mut()
            .filter(|warp| !warp.open.is_empty())
            .for_each(|warp| warp.finish(table));
    }

    /// Ends the blocks that a fault left unfinished.
    pub(super) fn end_all(&mut self, table: &mut [Splits]) {
        self.others.values_mut().flatten().chain(&mut self.latest).for_each(|warp| warp.finish(table));
    }

    #[cold]
    fn select(&mut self, block_id: Dim3) {
        // Warps with no open split are as good as new, and keep their allocations.
        if self.latest.iter().any(|warp| !warp.open.is_empty()) {
            self.others.insert(self.block_id, mem::take(&mut self.latest));
        }
        if !self.others.is_empty()
            && let Some(warps) = self.others.remove(&block_id)
        {
            self.latest = warps;
        }
        self.latest.resize_with(self.in_block, Warp::default);
        self.block_id = block_id;
    }
}
