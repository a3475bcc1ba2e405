//! A launch file on a device: its memory, and its launches one by one.

mod host;
mod launched;
mod results;
mod setup;

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use host::Host;
pub use launched::Launched;

use crate::emulator::{Device, GridTree, Grids, Kernel, Launch};
use crate::fault::explain;
use crate::launch_file::{Plan, Referee};
use crate::trace::TraceGenerator;
use crate::trace::activity::Record;
use crate::trace::analyzers::Settings;
use crate::{Error, Result};

/// The state of a [`LaunchFile`](crate::LaunchFile) that is being run, or has been.
pub struct Run {
    plan: Arc<Plan>,
    device: Device,
    /// The address of each buffer.
    addresses: Vec<u64>,
    /// What each step launches.
    launches: Vec<(Kernel, Launch)>,
    /// `None` after the last launch, or after one that failed.
    next: Option<Cursor>,
    /// What is left of that launch, if its descendants haven't all run.
    tree: Option<GridTree>,
    printed: Vec<u8>,
    referee: Referee,
    host: Host,
}

/// One of the launch file's launches.
#[derive(Clone, Copy)]
struct Cursor {
    step: usize,
    /// How many more launches of that step follow this one.
    repeats_left: u32,
}

impl Cursor {
    /// The first launch of that step or a later one.
    fn first_from(plan: &Plan, step: usize) -> Option<Self> {
        let mut later = (step..).zip(&plan.steps[step..]);
        later.find_map(|(step, planned)| Some(Self { step, repeats_left: planned.repeat.checked_sub(1)? }))
    }

    fn advanced(self, plan: &Plan) -> Option<Self> {
        match self.repeats_left.checked_sub(1) {
            Some(repeats_left) => Some(Self { repeats_left, ..self }),
            None => Self::first_from(plan, self.step + 1),
        }
    }
}

impl Run {
    /// Has each launch run only these blocks, as [`Launch::only_blocks`] numbers them.
    ///
    /// # Errors
    /// If no launch has any of them.
    pub fn only_blocks(&mut self, blocks: Range<u64>) -> Result<()> {
        let most = self.launches.iter().map(|(_, launch)| launch.grid.volume()).max().unwrap_or(0);
        if blocks.is_empty() {
            return Err(Error::new(format!("the range {blocks:?} holds no block")));
        }
        if blocks.start >= most {
            let error = Error::new(format!("there is no block {}", blocks.start));
            return Err(error.note(format!("blocks count from 0, and the largest grid has {most}")));
        }
        self.launches.iter_mut().for_each(|(_, launch)| launch.only_blocks = Some(blocks.clone()));
        Ok(())
    }

    /// Whether [`only_blocks`](Self::only_blocks) leaves any block out.
    pub(crate) fn is_partial(&self) -> bool {
        self.launches.iter().any(|(_, launch)| launch.partial_blocks().is_some())
    }

    /// The device's grids.
    pub fn grids(&self) -> &Grids {
        self.device.grids()
    }

    /// Makes the next launch, with `generators` watching. `None` after the last, or after one that failed.
    /// Each grid that a kernel launches is a launch of its own.
    pub fn next_launch(&mut self, generators: &mut [&mut dyn TraceGenerator]) -> Option<Launched> {
        let cursor = self.next?;
        let mut records = self.host.enter(&self.plan.steps[cursor.step].ranges);
        deliver(&records, generators);

        let mut tree = self.tree.take().unwrap_or_else(|| {
            let (kernel, launch) = &self.launches[cursor.step];
            self.device.grids().queue(kernel.clone(), self.host.ask_for(launch))
        });
        let launched = self.run_grid(cursor, &mut tree, generators)?;
        match (&launched.result, tree.upcoming()) {
            (Err(_), _) => self.next = None,
            (Ok(()), Some(_)) => self.tree = Some(tree),
            (Ok(()), None) => self.next = cursor.advanced(&self.plan),
        }

        let staying_open = self.next.map_or(&[][..], |next| &self.plan.steps[next.step].ranges);
        let ending: Vec<_> = launched.record().into_iter().chain(self.host.leave(staying_open)).collect();
        deliver(&ending, generators);
        records.extend(ending);
        Some(Launched { records, ..launched })
    }

    /// Runs the tree's next grid, and holds it to the step's bounds unless it is a child.
    fn run_grid(
        &mut self,
        cursor: Cursor,
        tree: &mut GridTree,
        generators: &mut [&mut dyn TraceGenerator],
    ) -> Option<Launched> {
        let (step, upcoming) = (&self.plan.steps[cursor.step], tree.upcoming()?);
        let (kernel, launch) = (upcoming.kernel().clone(), upcoming.launch().clone());
        let bounds = if upcoming.lineage().parent.is_none() { &step.bounds[..] } else { &[] };
        let mut analyzers = self.referee.analyzers(bounds);
        let given = generators.iter_mut().map(|generator| &mut **generator as &mut dyn TraceGenerator);
        let mut all: Vec<_> =
            given.chain(analyzers.iter_mut().map(|analyzer| &mut **analyzer as _)).collect();

        let start = Instant::now();
        let outcome = self.device.run_next(tree, &mut all)?;
        let launched = Launched::new(&kernel, &launch, &outcome, start.elapsed());

        if outcome.result.is_ok() {
            self.referee.judge(cursor.step, bounds, &analyzers);
        }
        self.printed.extend(&outcome.printed);
        let result = outcome.result.map_err(|error| {
            let error = explain(error, &self.plan.modules[step.module]);
            step.place.iter().fold(error, Error::at)
        });
        Some(Launched { result, repeats_left: cursor.repeats_left, printed: outcome.printed, ..launched })
    }

    /// Opens a range that holds the launches until it is popped, and tells the generators. Gives the number of ranges
    /// that had been pushed and not popped; those that the launch file opens don't count.
    pub fn push_range(&mut self, message: &str, generators: &mut [&mut dyn TraceGenerator]) -> usize {
        let (depth, marker) = self.host.push(message.into());
        deliver(&[marker], generators);
        depth
    }

    /// Ends the latest range that [`push_range`](Self::push_range) opened, if there is one, and gives what that gave.
    pub fn pop_range(&mut self, generators: &mut [&mut dyn TraceGenerator]) -> Option<usize> {
        let (depth, marker) = self.host.pop()?;
        deliver(&[marker], generators);
        Some(depth)
    }

    /// The launch file's ranges for the next launch, if there is one.
    pub(crate) fn upcoming_ranges(&self) -> Option<&[Arc<str>]> {
        self.next.map(|next| &*self.plan.steps[next.step].ranges)
    }

    /// Sets up the analyzers that measure the metrics on which the launch file sets bounds.
    pub fn set_analyzer_settings(&mut self, settings: Settings) {
        self.referee.settings = settings;
    }
}

fn deliver(records: &[Record], generators: &mut [&mut dyn TraceGenerator]) {
    for record in records {
        generators.iter_mut().for_each(|generator| generator.record(record));
    }
}
