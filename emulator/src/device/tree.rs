//! A launch from the host with its descendants, run one grid at a time.

use ptxemu_trace::{Lineage, TraceGenerator};

use super::grids::Ticket;
use super::{Device, GridInfo, GridStatus, Grids, Kernel, Launch, Outcome};
use crate::execute::Counts;

/// What is left to run of a launch from the host and of the grids that its threads launch.
///
/// [`Grids::queue`] makes one, and [`Device::run_next`] works through it. Dropping it gives up the rest.
#[derive(Debug)]
#[must_use]
pub struct GridTree {
    next: Option<PendingGrid>,
}

/// A grid that is about to run.
#[derive(Debug)]
pub struct PendingGrid {
    kernel: Kernel,
    launch: Launch,
    ticket: Ticket,
}

impl PendingGrid {
    fn new(grids: &Grids, kernel: Kernel, launch: Launch, parent: Option<u64>) -> Self {
        Self { ticket: grids.admit(GridInfo::application(&kernel, &launch, parent)), kernel, launch }
    }

    /// What it runs. A child's kernel is of the same module as its parent's.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Its sizes and arguments. A child has its parent's caller.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// Its id, origin and parent.
    pub fn lineage(&self) -> Lineage {
        self.ticket.lineage
    }
}

impl GridTree {
    pub(super) fn new(grids: &Grids, kernel: Kernel, launch: Launch) -> Self {
        Self { next: Some(PendingGrid::new(grids, kernel, launch, None)) }
    }

    /// The grid that runs next. `None` once all have run, or one has failed.
    pub fn upcoming(&self) -> Option<&PendingGrid> {
        self.next.as_ref()
    }
}

impl Device {
    /// Its grids, past, present and queued.
    pub fn grids(&self) -> &Grids {
        &self.grids
    }

    /// Runs a kernel of a module that this device loaded, and then every grid that descends from it, until one
    /// fails. The generators see each as a launch of its own, and the outcome adds them up.
    pub fn launch(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        generators: &mut [&mut dyn TraceGenerator],
    ) -> Outcome {
        let mut tree = self.grids.queue(kernel.clone(), launch.clone());
        let outcomes = std::iter::from_fn(|| self.run_next(&mut tree, generators));
        let add = |mut sum: Outcome, next: Outcome| {
            sum.printed.extend(next.printed);
            sum.warp_instructions += next.warp_instructions;
            sum.thread_instructions += next.thread_instructions;
            Outcome { result: next.result, ..sum }
        };
        outcomes.reduce(add).expect("a new tree has a grid")
    }

    /// Runs the [upcoming](GridTree::upcoming) grid of a tree that was queued on this device, if there is one,
    /// with these generators watching.
    pub fn run_next(
        &mut self,
        tree: &mut GridTree,
        generators: &mut [&mut dyn TraceGenerator],
    ) -> Option<Outcome> {
        let grid = tree.next.take()?;
        grid.ticket.set_status(GridStatus::Active);
        let lineage = grid.lineage();
        let (counts, printed, result) = match self.try_launch(&grid.kernel, &grid.launch, lineage, generators)
        {
            Ok(ran) => ran,
            Err(error) => (Counts::default(), Vec::new(), Err(error)),
        };
        let Counts { warp_instructions, thread_instructions } = counts;
        Some(Outcome { result, lineage, printed, warp_instructions, thread_instructions })
    }
}
