//! Warp collectives whose lanes don't all come at once. Those that come first park, and when the last has come
//! one run of the handler serves them all, even if they stand at different instructions.

use super::Operands;
use super::paths::{Path, Wait};
use super::runner::{Halt, Ran, Runner};
use crate::lanes::{Bits, Lanes, LiveSet, Mask, RegisterFile, Simd, Slot, WARP};
use crate::program::{Block, Exit};

fn members_slot(block: &Block) -> Slot {
    block.exit_operands.inputs().last().copied().unwrap_or_default()
}

impl<'a, S: Simd> Runner<'a, S> {
    /// Whether the running lanes are seen at a glance to need no others.
    #[inline(always)]
    pub(super) fn has_all_members(&self, block: &Block) -> bool {
        let lanes = &self.cx.lanes;
        self.lanes == self.warps * WARP as u64
            || self.simd.outlined(
                #[inline(always)]
                || {
                    let members =
                        lanes.uniform(members_slot(block)).map_or(u32::MAX, |members| members as u32);
                    let wanted =
                        self.cx.alive & Mask::of_warps(lanes.warp_bits()) & Mask::from_words(|_| members);
                    wanted.without(lanes.active()).is_empty()
                },
            )
    }

    pub(super) fn wait_for_members(&mut self, path: Path, block: &Block) -> Ran {
        let members = self.cx.lanes.source::<u32>(self.simd, members_slot(block));
        for warp in self.cx.lanes.warps() {
            let row = &mut self.flow.gathering.members[warp.index()];
            Bits(self.cx.lanes.active_in(warp)).for_each(|lane| row[lane] = members.get(warp, lane));
        }
        self.flow.paths.parked.push((Path { live: LiveSet::LASTING, ..path }, Wait::Collective));
        self.settle_collectives()
    }

    fn block_of(&self, path: &Path) -> &'a Block {
        &self.cx.grid.program.functions[self.flow.frames[path.frame].function as usize].blocks
            [path.block as usize]
    }

    /// Runs every collective that has all of its members.
    pub(super) fn settle_collectives(&mut self) -> Ran {
        loop {
            let waiting = self.flow.paths.parked.iter().filter(|(_, wait)| *wait == Wait::Collective);
            let kind_of = |path: &Path| {
                if let Exit::Collective { kind, .. } = &self.block_of(path).exit { &**kind } else { "" }
            };
            let complete = waiting.clone().map(|(path, _)| {
                let alike = waiting
                    .clone()
                    .filter(|(other, _)| kind_of(other) == kind_of(path))
                    .map(|(other, _)| other.mask);
                self.complete_lanes(&alike.collect::<Vec<_>>())
            });
            let Some(lanes) = { complete }.find(|lanes| !lanes.is_empty()) else { return Ok(()) };
            let parts: Vec<_> =
                std::iter::from_fn(|| self.flow.paths.unpark(Wait::Collective, lanes)).collect();
            self.run_collective(&parts, lanes)?;
        }
    }

    /// Of the lanes of these paths, those whose members are all in their own path, or all wait with the same mask.
    fn complete_lanes(&self, paths: &[Mask]) -> Mask {
        let (waiting, mut complete) = (paths.iter().fold(Mask::NONE, |all, &path| all | path), Mask::NONE);
        for path in paths {
            for lane in path.lanes() {
                let (warp, row) = (lane / WARP, &self.flow.gathering.members[lane / WARP]);
                let needed = row[lane % WARP] & self.cx.alive.0[warp];
                let agrees =
                    |other: usize| waiting.0[warp] >> other & 1 != 0 && row[other] == row[lane % WARP];
                if needed & !path.0[warp] == 0 || Bits(needed).all(agrees) {
                    complete.insert(lane);
                }
            }
        }
        complete
    }

    /// Copies each part's inputs to registers of the collective's own, runs it there, and copies the outputs back.
    fn run_collective(&mut self, parts: &[Path], lanes: Mask) -> Ran {
        let first = self.block_of(&parts[0]);
        let Exit::Collective { handler, .. } = &first.exit else {
            unreachable!("only collectives wait for members")
        };
        let mut bytes = 0;
        let mut slots_like = |slots: &[Slot]| -> Vec<_> {
            let mut place = |size: usize| {
                bytes += size;
                bytes - size
            };
            slots
                .iter()
                .map(|slot| Slot::transient(slot.class(), place(slot.class().slot_bytes())).always_blended())
                .collect()
        };
        let (outputs, inputs) =
            (slots_like(first.exit_operands.outputs()), slots_like(first.exit_operands.inputs()));
        let file = RegisterFile::new(bytes);
        let meeting = Lanes::new(self.cx.lanes.geometry, &file, lanes);
        for part in parts {
            self.switch_to(part.frame, part.mask);
            for (&input, &own) in inputs.iter().zip(self.block_of(part).exit_operands.inputs()) {
                meeting.narrowed_to(self.simd, part.mask).copy(self.simd, input, &self.cx.lanes, own);
            }
        }
        let home = std::mem::replace(&mut self.cx.lanes, meeting.clone());
        let ran = handler.run(
            self.simd,
            &mut self.cx,
            &Operands::new(&outputs, &inputs, first.exit_operands.addressing),
        );
        self.cx.lanes = home;
        ran.map_err(|stop| Halt { stop, frame: parts[0].frame, pc: first.exit_pc })?;
        for part in parts {
            self.switch_to(part.frame, part.mask);
            self.cx.lanes.protected = LiveSet::LASTING;
            let block = self.block_of(part);
            for (&own, &output) in block.exit_operands.outputs().iter().zip(&outputs) {
                self.cx.lanes.copy(self.simd, own, &meeting, output);
            }
            self.send(*part, block.next);
        }
        Ok(())
    }
}
