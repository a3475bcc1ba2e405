//! A launch from the host with its descendants, run one grid at a time.

use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use ptxemu_trace::{Dim3, Lineage, TraceGenerator};

use super::copies::PendingCopy;
use super::family::{Asker, Family, State, Tally};
use super::grids::Ticket;
use super::run::Ran;
use super::{Device, GridInfo, GridStatus, Grids, Kernel, Launch, Outcome};
use crate::execute::Counts;
use crate::{Error, FaultKind, Options};

/// What is left to run of a launch from the host and of the grids that its threads launch.
///
/// [`Grids::queue`] makes one, and [`Device::run_next`] works through it. Dropping it gives up the rest.
///
/// A grid's children run once its threads have all exited: in the order of their launches, those of the tail
/// stream last, and each with all its own descendants before the next.
#[derive(Debug)]
#[must_use]
pub struct GridTree {
    root: Kernel,
    next: Option<PendingGrid>,
    /// What follows `next`, from the end.
    later: Vec<Step>,
    started: Option<Instant>,
    printed_bytes: u64,
    tally: Tally,
}

#[derive(Debug)]
pub(super) enum Step {
    Run(PendingGrid),
    Copy(PendingCopy),
    /// The children of this sleeping grid have all ended.
    End(Ticket),
}

/// A grid that is about to run.
#[derive(Debug)]
pub struct PendingGrid {
    kernel: Kernel,
    launch: Launch,
    ticket: Ticket,
    depth: u32,
}

impl PendingGrid {
    pub(super) fn new(
        grids: &Grids,
        kernel: Kernel,
        launch: Launch,
        parent: Option<u64>,
        depth: u32,
    ) -> Self {
        Self { ticket: grids.admit(GridInfo::application(&kernel, &launch, parent)), kernel, launch, depth }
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
        let (root, next) = (kernel.clone(), Some(PendingGrid::new(grids, kernel, launch, None, 0)));
        Self { root, next, later: Vec::new(), started: None, printed_bytes: 0, tally: Tally::default() }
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
    /// fails. The generators see each as a launch of its own, and the outcome adds them up. There may be 64 of them.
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
        if self.options.timeout.is_some() {
            tree.started.get_or_insert_with(Instant::now);
        }
        let (lineage, grids) = (grid.lineage(), self.grids.clone());
        let family = Family {
            grids: &grids,
            kernel: &grid.kernel,
            lineage,
            root: &tree.root,
            caller: &grid.launch.caller,
            depth: grid.depth,
            started: tree.started,
            printed_bytes: tree.printed_bytes,
            state: State { tally: tree.tally, ..State::default() }.into(),
        };
        let Ran { counts, printed, result } = self.run_grid(&grid.launch, &family, generators);
        tree.printed_bytes += printed.len() as u64;
        let State { buffers, tally, children, tails, .. } =
            family.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        tree.tally = tally;
        buffers.into_keys().for_each(|buffer| _ = self.heap.free(buffer));
        // Workers look for an interruption only in a long grid, and `advance` only before a descendant.
        let is_last =
            children.is_empty() && tails.is_empty() && tree.later.iter().all(|it| matches!(it, Step::End(_)));
        let result = result.and_then(|()| if is_last { self.may_go_on(&grid.kernel, None) } else { Ok(()) });
        if result.is_err() || children.is_empty() && tails.is_empty() {
            drop(grid);
        } else {
            grid.ticket.set_status(GridStatus::Sleeping);
            tree.later.push(Step::End(grid.ticket));
            tree.later.extend(children.into_iter().chain(tails).rev());
        }
        let result = result.and_then(|()| self.advance(tree)).inspect_err(|_| tree.later.clear());
        if matches!(&result, Err(Error::Fault(fault)) if fault.kind == FaultKind::Interrupted) {
            self.options.progress.interrupted.store(false, Relaxed);
        }
        let Counts { warp_instructions, thread_instructions } = counts;
        Some(Outcome { result, lineage, printed, warp_instructions, thread_instructions })
    }

    /// Fails in that kernel's name if there is a [`reason_to_stop`].
    fn may_go_on(&self, kernel: &Kernel, started: Option<Instant>) -> Result<(), Error> {
        let Some((kind, message)) = reason_to_stop(&self.options, started) else { return Ok(()) };
        let first = Dim3::new(0, 0, 0);
        Err(Asker { block: first, thread: first }.fault(kernel, kind, message))
    }

    /// Does all that comes before the tree's next kernel.
    fn advance(&mut self, tree: &mut GridTree) -> Result<(), Error> {
        while tree.next.is_none()
            && let Some(step) = tree.later.pop()
        {
            match step {
                Step::Run(grid) => {
                    self.may_go_on(&grid.kernel, tree.started)?;
                    tree.tally.begin_child(&grid.launch);
                    tree.next = Some(grid);
                }
                Step::Copy(copy) => self.run_copy(&copy, tree.started)?,
                Step::End(ticket) => drop(ticket),
            }
        }
        Ok(())
    }
}

/// Why a tree whose root began at `started` must end now, if it must. Workers ask only in a long grid, and a tree may
/// be all short ones.
pub(crate) fn reason_to_stop(options: &Options, started: Option<Instant>) -> Option<(FaultKind, String)> {
    if options.progress.interrupted.load(Relaxed) {
        return Some((FaultKind::Interrupted, "the launch was interrupted".to_owned()));
    }
    let (limit, _) = options.timeout.zip(started).filter(|(limit, started)| started.elapsed() > *limit)?;
    let message = format!("the launch and its descendants ran for more than {} s", limit.as_secs_f64());
    Some((FaultKind::Timeout, message))
}
