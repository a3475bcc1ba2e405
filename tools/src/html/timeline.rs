//! The lanes of the warp that left most of them idle, step by step.

use std::cmp::Reverse;

use serde::Serialize;

use crate::trace::{Dim3, TraceEvent};

const MAX_STEPS: usize = 400;
/// How many steps are kept from before the warp first parts.
const LEAD_STEPS: usize = 6;

#[derive(Debug, Default)]
pub(super) struct Timelines {
    running: Vec<(Dim3, Vec<Timeline>)>,
    worst: Option<Timeline>,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Timeline {
    block: [u32; 3],
    warp: u32,
    /// The lanes that it began with.
    lanes: u32,
    instructions: u64,
    /// Its lanes that were missing, summed over the instructions.
    idle: u64,
    /// The instructions that came before the first step.
    skipped: u64,
    /// Each is a first PC, the number of instructions in a row from there, and their lanes.
    steps: Vec<(usize, usize, u32)>,
    #[serde(skip)]
    full: bool,
}

impl Timelines {
    pub(super) fn record(&mut self, event: &TraceEvent<'_>) {
        let index = self.running.iter().rposition(|(id, _)| *id == event.block_id).unwrap_or_else(|| {
            self.running.push((event.block_id, Vec::new()));
            self.running.len() - 1
        });
        let (warps, warp) = (&mut self.running[index].1, event.warp as usize);
        warps.resize_with(warps.len().max(warp + 1), Timeline::default);
        warps[warp].record(event);
    }

    pub(super) fn end_blocks(&mut self, has_ended: impl Fn(Dim3) -> bool) {
        let ended = self.running.extract_if(.., |(id, _)| has_ended(*id)).flat_map(|(_, warps)| warps);
        self.worst =
            ended.filter(|it| it.instructions > 0).chain(self.worst.take()).max_by_key(Timeline::rank);
    }

    pub(super) fn merge(&mut self, mut fork: Self) {
        fork.end_blocks(|_| true);
        self.worst = self.worst.take().into_iter().chain(fork.worst).max_by_key(Timeline::rank);
    }

    pub(super) fn worst(&self) -> Option<&Timeline> {
        self.worst.as_ref()
    }
}

impl Timeline {
    fn record(&mut self, event: &TraceEvent<'_>) {
        let present = event.present.data;
        if self.instructions == 0 {
            (self.block, self.warp, self.lanes) = (event.block_id.into(), event.warp, present);
        }
        let never_parted = self.idle == 0;
        self.instructions += 1;
        self.idle += u64::from((self.lanes & !present).count_ones());
        if let Some((pc, count, lanes)) = self.steps.last_mut()
            && (*pc + *count, *lanes, self.full) == (event.pc, present, false)
        {
            *count += 1;
            return;
        }
        if never_parted && self.steps.len() > LEAD_STEPS {
            self.skipped += self.steps.remove(0).1 as u64;
        }
        self.full = self.steps.len() == MAX_STEPS;
        if !self.full {
            self.steps.push((event.pc, 1, present));
        }
    }

    /// Of equals, the first in the grid ranks highest.
    fn rank(&self) -> (u64, Reverse<[u32; 4]>) {
        let [x, y, z] = self.block;
        (self.idle, Reverse([z, y, x, self.warp]))
    }
}
