//! Sends the lanes of the running path on to their next blocks, where they become paths of their own.

use super::Stop;
use super::paths::Path;
use super::policy::Fork;
use super::runner::Runner;
use crate::FaultKind;
use crate::lanes::{Mask, Simd, Slot};
use crate::program::{Block, BlockId, Split};

impl<S: Simd> Runner<'_, S> {
    pub(super) fn switch(
        &mut self,
        path: &Path,
        block: &Block,
        targets: &[BlockId],
        split: Split,
    ) -> Result<(), Stop> {
        let [index] = block.exit_operands.first();
        let sides = self.sides_by(index, |lane, index| {
            let outside = || format!("the index is {index}, and there are {} targets", targets.len());
            targets
                .get(index as usize)
                .copied()
                .ok_or_else(|| Stop::new(FaultKind::IllegalInstruction, lane, outside()))
        })?;
        self.part(path, &sides, split);
        Ok(())
    }

    /// Sorts the active lanes by where their value in a slot sends them.
    pub(super) fn sides_by(
        &self,
        slot: Slot,
        target: impl Fn(usize, u64) -> Result<u32, Stop>,
    ) -> Result<Vec<(u32, Mask)>, Stop> {
        let (lanes, mut sides) = (&self.cx.lanes, Vec::<(u32, Mask)>::new());
        if let Some(bits) = lanes.uniform(slot) {
            return Ok(vec![(target(lanes.active().first(), bits)?, lanes.active())]);
        }
        for lane in lanes.active().lanes() {
            let target = target(lane, lanes.get(slot, lane))?;
            let at = sides.iter().position(|(other, _)| *other == target).unwrap_or_else(|| {
                sides.push((target, Mask::NONE));
                sides.len() - 1
            });
            sides[at].1.insert(lane);
        }
        Ok(sides)
    }

    /// Sends the lanes of the running path on to their blocks.
    #[inline(always)]
    pub(super) fn part(&mut self, from: &Path, sides: &[(BlockId, Mask)], split: Split) {
        self.simd.outlined(
            #[inline(always)]
            || self.send_all(from, sides, split),
        );
    }

    #[inline(always)]
    fn send_all(&mut self, from: &Path, sides: &[(BlockId, Mask)], split: Split) {
        let mut looping = Mask::NONE;
        for &(block, mask) in sides {
            if let (Some(keys), Split::Branch { join }, 2..) = (&mut self.flow.paths.keys, split, sides.len())
            {
                keys.split(mask, Fork { side: block, frame: from.frame, join });
            }
            self.send(Path { mask, ..*from }, block);
            if block <= from.block {
                looping |= mask;
            }
        }
        if self.may_make_way() && !looping.is_empty() {
            self.make_way(looping);
        }
    }

    /// Makes a path ready at a block of the function that the context points at.
    #[inline(always)]
    pub(super) fn send(&mut self, path: Path, block: BlockId) {
        let live = self.cx.function.blocks[block as usize].live;
        self.flow.paths.insert(&self.flow.frames, Path { block, live, ..path });
    }

    #[inline(always)]
    pub(super) fn may_make_way(&self) -> bool {
        self.cx.polled != 0 || self.turn_is_over()
    }

    #[inline(always)]
    pub(super) fn turn_is_over(&self) -> bool {
        self.cx.warp_instructions >= self.turn_ends
    }

    /// Lets others run, if these ready lanes have been going round their loop for long enough.
    fn make_way(&mut self, looping: Mask) {
        let polled = self.cx.polled & looping.warps();
        self.cx.polled &= !polled;
        let (verdict, paths) = (self.flow.polls.turn(polled, looping, self.cx.alive), &mut self.flow.paths);
        if verdict.sleep != 0 {
            paths.ready.retain_mut(|path| {
                paths.asleep.extend(path.take(looping & Mask::of_warps(verdict.sleep)));
                !path.mask.is_empty()
            });
        }
        self.spun |= verdict.hold | verdict.sleep != 0;
        let hold = if self.turn_is_over() { looping.warps() } else { verdict.hold };
        if hold != 0 {
            self.flow.paths.hold(hold);
        }
    }
}
