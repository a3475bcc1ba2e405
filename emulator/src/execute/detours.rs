//! The quick way through `if` and out of loops. Where some lanes stay behind in a nested stretch of blocks, the
//! others need no path of their own: the runner remembers how things stood, and puts that back where they meet.
//! Anything less regular turns these notes into paths, which is what they stand for.

use super::paths::Path;
use super::runner::Runner;
use crate::lanes::{Activation, Simd};
use crate::program::{Block, BlockId};

/// Lanes that wait at `join`: those of `before` that aren't in the next detour's, or running.
pub(super) struct Detour {
    before: Activation,
    counts: (u64, u64),
    limit: BlockId,
    join: BlockId,
}

impl<S: Simd> Runner<'_, S> {
    /// Takes a branch on which the lanes may disagree, and gives the block for those that stay active. `None` if
    /// they part in a way that takes the scheduler.
    #[inline(always)]
    pub(super) fn branch(&mut self, at: BlockId, block: &Block, taken: BlockId) -> Option<BlockId> {
        let simd = self.simd;
        simd.outlined(
            #[inline(always)]
            move || {
                let [predicate] = block.exit_operands.first();
                let (jumping, staying) =
                    simd.split(self.cx.lanes.active(), self.cx.lanes.predicate(predicate));
                if simd.warps(jumping) == 0 {
                    return Some(block.next);
                } else if simd.warps(staying) == 0 {
                    return Some(taken);
                }
                let (first, join) = (taken.min(block.next), taken.max(block.next));
                if first == join || join > self.limit || first <= at && self.may_make_way() {
                    return None;
                }
                if self.flow.detours.last().is_none_or(|detour| detour.join != join) {
                    let (before, counts) = (self.cx.lanes.activation(), (self.warps, self.lanes));
                    self.flow.detours.push(Detour { before, counts, limit: self.limit, join });
                    self.cx.lanes.protected |= self.cx.function.blocks[join as usize].live;
                    self.limit = join;
                }
                self.cx.lanes.activate(simd, if first == taken { jumping } else { staying });
                self.count_active();
                Some(first)
            },
        )
    }

    /// Ends the detour whose lanes wait at this block, and says whether the lanes can then run on.
    #[inline(always)]
    pub(super) fn rejoin(&mut self, block: BlockId) -> bool {
        self.simd.outlined(
            #[inline(always)]
            move || {
                let Some(detour) = self.flow.detours.pop_if(|detour| detour.join == block) else {
                    return false;
                };
                self.cx.lanes.restore(&detour.before);
                ((self.warps, self.lanes), self.limit) = (detour.counts, detour.limit);
                self.flow.polls.see(&self.cx.lanes, &self.cx.alive);
                block < self.limit
            },
        )
    }

    /// Gives the lanes that wait for the running path's detours paths of their own.
    #[inline(always)]
    pub(super) fn end_detours(&mut self, running: &Path) {
        let mut inside = running.mask;
        while let Some(Detour { before, join, .. }) = self.flow.detours.pop() {
            self.send(Path { mask: before.lanes().without(inside), ..*running }, join);
            inside = before.lanes();
        }
    }
}
