//! A launch file on a device: its memory, and its launches one by one.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::emulator::{Device, GridTree, Grids, Kernel, Launch, LoadedModule, Options, Outcome};
use crate::fault::{explain, explain_finding};
use crate::host::Host;
use crate::launch_file::{Buffer, Home, Plan, Referee, Step};
use crate::parser::ir::FunctionId;
use crate::trace::activity::{Caller, Grid, Interval, Operation, Record, Work, now};
use crate::trace::analyzers::Settings;
use crate::trace::checkers::Finding;
use crate::trace::{Dim3, KernelCode, Lineage, TraceGenerator};
use crate::{Array, Error, LaunchFile, Result};

/// The state of a [`LaunchFile`] that is being run, or has been.
pub struct Run {
    plan: Arc<Plan>,
    device: Device,
    /// The address of each buffer.
    addresses: Vec<u64>,
    /// What each step launches.
    launches: Vec<(Kernel, Launch)>,
    /// The next step, and how often it has run.
    next: (usize, u32),
    /// What is left of that step's launch, if its descendants haven't all run.
    tree: Option<GridTree>,
    printed: Vec<u8>,
    referee: Referee,
    host: Host,
}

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
        let interval = Interval { start: self.ended - self.time.as_nanos() as u64, end: self.ended };
        Some(Record::Work(Work::new(Operation::Launch(grid), self.caller.clone(), interval)))
    }
}

impl Run {
    /// Loads the modules and fills the buffers on a new device. Nothing is launched yet.
    ///
    /// # Errors
    /// If the device refuses a module, a buffer or a tensor map.
    pub fn new(file: &LaunchFile, options: Options) -> Result<Self> {
        let (plan, mut device) = (Arc::clone(&file.plan), Device::new(options));
        let load =
            |ptx: &crate::Ptx| device.load(Arc::clone(ptx.module())).map_err(|error| explain(error, ptx));
        let modules = plan.modules.iter().map(load).collect::<Result<Vec<_>>>()?;
        let place =
            |buffer: &Buffer| place(&mut device, &modules, buffer).map_err(|why| buffer.place.error(why));
        let addresses = plan.buffers.list.iter().map(place).collect::<Result<Vec<_>>>()?;
        let launches = plan.steps.iter().map(|step| prepare(step, &modules[step.module], &addresses));
        let launches = launches.collect::<Result<_>>()?;
        Ok(Self::start(plan, device, addresses, launches))
    }

    /// One launch on a device whose memory the caller manages, and takes back with `into_device`.
    #[doc(hidden)]
    pub fn on_device(
        device: Device,
        (ptx, id): (&crate::Ptx, FunctionId),
        kernel: Kernel,
        launch: Launch,
    ) -> Self {
        let plan = Plan::single(ptx, id, launch.clone(), Vec::new());
        Self::start(Arc::new(plan), device, Vec::new(), vec![(kernel, launch)])
    }

    #[doc(hidden)]
    pub fn into_device(self) -> Device {
        self.device
    }

    fn start(plan: Arc<Plan>, device: Device, addresses: Vec<u64>, launches: Vec<(Kernel, Launch)>) -> Self {
        Self {
            plan,
            device,
            addresses,
            launches,
            next: (0, 0),
            tree: None,
            printed: Vec::new(),
            referee: Referee::default(),
            host: Host::default(),
        }
    }

    /// Has each launch run only these blocks, as [`Launch::only_blocks`] numbers them.
    ///
    /// # Errors
    /// If no launch has any of them.
    pub fn only_blocks(&mut self, blocks: Range<u64>) -> Result<()> {
        let most = self.launches.iter().map(|(_, launch)| launch.grid.volume()).max().unwrap_or(0);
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
        while self.next.1 == self.plan.steps.get(self.next.0)?.repeat {
            self.next = (self.next.0 + 1, 0);
        }
        let (step, (kernel, launch)) = (&self.plan.steps[self.next.0], &self.launches[self.next.0]);
        let mut records = self.host.enter(&step.ranges);
        deliver(&records, generators);
        let queue = || self.device.grids().queue(kernel.clone(), self.host.ask_for(launch));
        let mut tree = self.tree.take().unwrap_or_else(queue);
        let upcoming = tree.upcoming()?;
        let (kernel, launch) = (upcoming.kernel().clone(), upcoming.launch().clone());
        let bounds = if upcoming.lineage().parent.is_none() { &step.bounds[..] } else { &[] };
        let mut analyzers = self.referee.analyzers(bounds);
        let given = generators.iter_mut().map(|generator| &mut **generator as &mut dyn TraceGenerator);
        let mut all: Vec<_> =
            given.chain(analyzers.iter_mut().map(|analyzer| &mut **analyzer as _)).collect();
        let start = Instant::now();
        let outcome = self.device.run_next(&mut tree, &mut all)?;
        let time = start.elapsed();
        if outcome.result.is_ok() {
            self.referee.judge(self.next.0, bounds, &analyzers);
        }

        self.printed.extend(&outcome.printed);
        let repeats_left = step.repeat - self.next.1 - 1;
        match (&outcome.result, tree.upcoming()) {
            (Err(_), _) => self.next = (usize::MAX, 0),
            (Ok(()), Some(_)) => self.tree = Some(tree),
            (Ok(()), None) => self.next.1 += 1,
        }
        let launched = Launched::new(&kernel, &launch, &outcome, time);
        let result = outcome.result.map_err(|error| {
            let error = explain(error, &self.plan.modules[step.module]);
            step.place.iter().fold(error, Error::at)
        });
        let launched = Launched { result, repeats_left, printed: outcome.printed, ..launched };
        let before = records.len();
        records.extend(launched.record());
        records.extend(self.host.leave(ranges_at(&self.plan, self.next).unwrap_or_default()));
        deliver(&records[before..], generators);
        Some(Launched { records, ..launched })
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
        ranges_at(&self.plan, self.next)
    }

    /// Sets up the analyzers that measure the metrics on which the launch file sets bounds.
    pub fn set_analyzer_settings(&mut self, settings: Settings) {
        self.referee.settings = settings;
    }

    /// What a buffer or a symbol holds now.
    ///
    /// # Errors
    /// If the launch file has none of that name.
    pub fn buffer(&self, name: &str) -> Result<Array<'_>> {
        Ok(self.array(self.plan.buffers.find(name)?))
    }

    /// The name and the contents of each output.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = (&str, Array<'_>)> {
        self.plan.outputs.iter().map(|&index| (&*self.plan.buffers.list[index].name, self.array(index)))
    }

    /// Whether a buffer holds anything but what the launch file put there. A symbol that it didn't fill
    /// counts as changed, and a name that it doesn't have as unchanged.
    pub(crate) fn has_changed(&self, name: &str) -> bool {
        self.plan.buffers.get(name).is_some_and(|index| {
            let Buffer { contents, home, .. } = &self.plan.buffers.list[index];
            *home == Home::UnfilledSymbol || !contents.is_in(self.array(index).bytes())
        })
    }

    /// Saves each output as `NAME.npy` in `folder`, which is created if need be.
    ///
    /// # Errors
    /// If a file can't be written.
    pub fn save_outputs(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        std::fs::create_dir_all(folder).map_err(|error| Error::writing(folder, error))?;
        self.outputs().try_for_each(|(name, array)| array.save(folder.join(format!("{name}.npy"))))
    }

    /// What a checker found in this run, pointed at its PTX and ready to be shown.
    pub fn explain(&self, finding: &Finding) -> Error {
        explain_finding(finding, &self.plan.modules)
    }

    /// All that the kernels have printed.
    pub fn printed(&self) -> &[u8] {
        &self.printed
    }

    pub(crate) fn breaches(&self) -> impl Iterator<Item = Error> {
        self.referee.breaches()
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(crate) fn array(&self, buffer: usize) -> Array<'_> {
        let contents = &self.plan.buffers.list[buffer].contents;
        let bytes = self.device.bytes(self.addresses[buffer], contents.size);
        Array::new(contents.ty, bytes.expect("a buffer lives as long as its run"))
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.outputs().map(|(name, array)| (name, array.to_string()))).finish()
    }
}

fn deliver(records: &[Record], generators: &mut [&mut dyn TraceGenerator]) {
    for record in records {
        generators.iter_mut().for_each(|generator| generator.record(record));
    }
}

/// The ranges of the launch that comes once a step has run so many times.
fn ranges_at(plan: &Plan, (step, mut done): (usize, u32)) -> Option<&[Arc<str>]> {
    let upcoming = plan.steps.iter().skip(step).find(|step| std::mem::take(&mut done) < step.repeat);
    upcoming.map(|step| &*step.ranges)
}

/// Finds or makes room for a buffer and fills it. Gives its address.
fn place(device: &mut Device, modules: &[LoadedModule], buffer: &Buffer) -> Result<u64, String> {
    let Buffer { name, contents, home, .. } = buffer;
    let address = match home {
        Home::Allocation => device.allocate(name, contents.size).map_err(|error| error.to_string())?,
        _ => modules[0].symbol(name).ok_or_else(|| format!("`{name}` is declared but not defined"))?.address,
    };
    let memory = device.bytes_mut(address, contents.size).map_err(|error| error.to_string())?;
    if *home == Home::Symbol || !contents.is_zeros() {
        contents.write(memory, 0);
    }
    Ok(address)
}

fn prepare(step: &Step, module: &LoadedModule, addresses: &[u64]) -> Result<(Kernel, Launch)> {
    let name = &module.ir()[step.kernel].name;
    let kernel = module.kernel(name).ok_or_else(|| Error::new(format!("`{name}` is not a kernel")))?;
    let mut launch = step.shape.clone();
    launch.arguments = step.arguments.iter().map(|each| each.bytes(addresses)).collect::<Result<_>>()?;
    Ok((kernel, launch))
}
