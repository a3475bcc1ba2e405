//! Follows each split of a warp until its sides meet, and charges it for the lanes that it keeps idle.

use std::collections::HashMap;
use std::mem;
use std::ops::Range;

use smallvec::SmallVec;

use crate::Dim3;

/// What came of one branch's splits.
#[derive(Clone, Debug, Default)]
pub(super) struct Splits {
    pub count: u64,
    /// Over the instructions that ran while it was split, the sum of the lanes on other sides.
    pub idle_lanes: u64,
    /// PCs in order, each with how often the sides met there.
    pub rejoins: SmallVec<[(usize, u64); 1]>,
}

impl Splits {
    pub(super) fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.idle_lanes += other.idle_lanes;
        other.rejoins.iter().for_each(|&(pc, times)| self.rejoin(pc, times));
    }

    fn rejoin(&mut self, pc: usize, times: u64) {
        match self.rejoins.binary_search_by_key(&pc, |&(known, _)| known) {
            Ok(at) => self.rejoins[at].1 += times,
            Err(at) => self.rejoins.insert(at, (pc, times)),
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
struct Warp {
    open: Vec<OpenSplit>,
    running: u32,
    /// Those that `running` has executed, and that no split has been charged for yet.
    instructions: u64,
}

impl Warp {
    /// Those lanes run those instructions.
    #[inline]
    fn run(&mut self, lanes: u32, pcs: &Range<usize>, table: &mut [Splits]) {
        if self.open.is_empty() {
            return;
        }
        if lanes != self.running {
            self.switch(lanes, pcs.start, table);
        }
        self.instructions += pcs.len() as u64;
    }

    /// Those lanes go different ways.
    fn split(&mut self, lanes: u32, branch: usize, table: &mut [Splits]) {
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

/// The warps of the blocks that are running. Those of the selected block are at hand without a search.
#[derive(Clone, Debug, Default)]
pub(super) struct Warps {
    block_id: Dim3,
    selected: Block,
    others: HashMap<Dim3, Block>,
}

#[derive(Clone, Debug, Default)]
struct Block {
    warps: Box<[Warp; 32]>,
    /// A bit for each warp that has an open split. The others are as good as new.
    split: u32,
}

impl Block {
    fn finish(&mut self, table: &mut [Splits]) {
        while self.split != 0 {
            self.warps[self.split.trailing_zeros() as usize].finish(table);
            self.split &= self.split - 1;
        }
    }
}

impl Warps {
    #[inline]
    pub(super) fn select(&mut self, block_id: Dim3) {
        if block_id != self.block_id && (self.selected.split != 0 || !self.others.is_empty()) {
            self.exchange(block_id);
        }
        self.block_id = block_id;
    }

    #[cold]
    fn exchange(&mut self, block_id: Dim3) {
        if self.selected.split != 0 {
            self.others.insert(self.block_id, mem::take(&mut self.selected));
        }
        if let Some(block) = self.others.remove(&block_id) {
            self.selected = block;
        }
    }

    /// A bit for each warp of the selected block that is split. The others needn't be told what they run.
    #[inline]
    pub(super) fn split_ones(&self) -> u32 {
        self.selected.split
    }

    /// Lanes of a warp of the selected block run those instructions, and then `branch` parts them, if there is one.
    #[inline]
    pub(super) fn run(
        &mut self,
        warp: u32,
        (lanes, pcs): (u32, &Range<usize>),
        branch: Option<usize>,
        table: &mut [Splits],
    ) {
        let (Block { warps, split }, bit) = (&mut self.selected, 1 << warp);
        let warp = &mut warps[warp as usize];
        warp.run(lanes, pcs, table);
        if let Some(branch) = branch {
            warp.split(lanes, branch, table);
        }
        *split = if warp.open.is_empty() { *split & !bit } else { *split | bit };
    }

    pub(super) fn end_block(&mut self, block_id: Dim3, table: &mut [Splits]) {
        self.select(block_id);
        self.selected.finish(table);
    }

    /// Ends the blocks that a fault left unfinished.
    pub(super) fn end_all(&mut self, table: &mut [Splits]) {
        self.others.values_mut().chain([&mut self.selected]).for_each(|block| block.finish(table));
    }
}
