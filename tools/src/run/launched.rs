//! The account of one launch.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use crate::Result;
use crate::emulator::{Kernel, Launch, Outcome};
use crate::trace::activity::{Caller, Grid, Interval, Operation, Record, Work, now};
use crate::trace::{Dim3, KernelCode, Lineage};

/// What one launch did.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Launched {
    /// Whether it finished.
    pub result: Result<()>,
    /// The kernel and its instructions.
    pub code: Arc<KernelCode>,
    /// Its grid's id, origin and parent.
    pub lineage: Lineage,
    /// Who asked for it, and in which ranges.
    pub caller: Caller,
    /// Blocks in the grid.
    pub grid: Dim3,
    /// Threads in a block.
    pub block: Dim3,
    /// The numbers of the blocks that it ran, unless it ran the whole grid.
    pub only_blocks: Option<Range<u64>>,
    /// How many more times the launch file repeats it, or its oldest ancestor.
    pub(crate) repeats_left: u32,
    /// Its wall time, lowering and generators included.
    pub time: Duration,
    /// PTX instructions executed, counted once for each warp.
    pub warp_instructions: u64,
    /// PTX instructions executed, counted once for each thread.
    pub thread_instructions: u64,
    /// What its threads printed.
    pub printed: Vec<u8>,
    /// When it ended, by the records' clock.
    pub(crate) ended: u64,
    /// Those that [`Run::next_launch`] gave the generators.
    pub(crate) records: Vec<Record>,
}

impl Launched {
    /// Whether it began. One that the device refused didn't, and the analyzers still hold the one before.
    #[doc(hidden)]
    pub fn began(&self) -> bool {
        self.result.as_ref().err().is_none_or(|error| error.fault().is_some())
    }

    /// Its shape and its counts. The result and the text are for the caller to fill in.
    pub(crate) fn new(kernel: &Kernel, launch: &Launch, outcome: &Outcome, time: Duration) -> Self {
        Self {
            result: Ok(()),
            code: Arc::clone(kernel.code()),
            lineage: outcome.lineage,
            grid: launch.grid,
            block: launch.block,
            only_blocks: launch.partial_blocks(),
            repeats_left: 0,
            time,
            warp_instructions: outcome.warp_instructions,
            thread_instructions: outcome.thread_instructions,
            printed: Vec::new(),
            caller: launch.caller.clone(),
            ended: now(),
            records: Vec::new(),
        }
    }

    /// Its activity record, unless the device refused it.
    pub(crate) fn record(&self) -> Option<Record> {
        if !self.began() {
            return None;
        }
        let mut grid =
            Grid::new(self.code.kernel().name.as_str().into(), self.lineage, self.grid, self.block);
        (grid.warp_instructions, grid.thread_instructions) =
            (self.warp_instructions, self.thread_instructions);
        let interval =
            Interval { start: self.ended.saturating_sub(self.time.as_nanos() as u64), end: self.ended };
        Some(Record::Work(Work::new(Operation::Launch(grid), self.caller.clone(), interval)))
    }
}
