//! Launch files. Everything that can be checked without running is checked as the file is read.

mod argument;
mod bounds;
mod buffers;
mod expect;
mod flags;
mod node;
mod printed;
mod read;
mod update;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use argument::{Argument, check_parameters};
pub(crate) use bounds::Referee;
pub(crate) use buffers::{Buffer, Buffers, Home};
pub(crate) use flags::Flags;
#[cfg(has_exec)]
pub(crate) use update::quoted;

use crate::emulator::{Launch, Options};
use crate::parser::ir::FunctionId;
use crate::source::{Place, Source};
use crate::trace::TraceGenerator;
use crate::{Ptx, Result, Run};

/// Modules, buffers, launches and the results to expect; `docs/launch-files.md` has the format.
/// It can be run any number of times, each from fresh memory. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct LaunchFile {
    pub(crate) plan: Arc<Plan>,
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// `None` if it was made from [`Flags`].
    source: Option<Arc<Source>>,
    /// The default module, if there is one, comes first.
    pub(crate) modules: Vec<Ptx>,
    /// As the launch file names them.
    module_files: Vec<PathBuf>,
    pub(crate) buffers: Buffers,
    /// Indices into `buffers`.
    pub(crate) outputs: Vec<usize>,
    pub(crate) steps: Vec<Step>,
    expectations: Vec<expect::Expectation>,
    expected_stdout: Option<printed::ExpectedText>,
}

/// One `[[launch]]`.
#[derive(Debug)]
pub(crate) struct Step {
    /// An index into [`Plan::modules`].
    pub(crate) module: usize,
    pub(crate) kernel: FunctionId,
    /// It has no arguments, since those wait for the buffers' addresses.
    pub(crate) shape: Launch,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) repeat: u32,
    /// The messages of the ranges that it lies in, the outermost first.
    pub(crate) ranges: Vec<Arc<str>>,
    pub(crate) bounds: Vec<bounds::Bound>,
    pub(crate) place: Option<Place>,
}

impl LaunchFile {
    /// Reads a launch file, with the modules and the input arrays that it names.
    ///
    /// # Errors
    /// If any of them can't be read or used.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read::plan(&Source::read(path.as_ref())?, None).map(Self::from)
    }

    /// Takes `text` as if it had been read from `path`, which needn't exist.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn parse(path: impl Into<PathBuf>, text: &str) -> Result<Self> {
        read::plan(&Source::new(path, text), None).map(Self::from)
    }

    /// Takes `text` as a launch file beside `module`, which stands in for its `module` key.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn with_module(module: Ptx, text: &str) -> Result<Self> {
        read::plan(&Source::new(module.path().with_extension("toml"), text), Some(module)).map(Self::from)
    }

    /// The modules that it uses.
    pub fn modules(&self) -> &[Ptx] {
        &self.plan.modules
    }

    /// How many launches it makes, repeats included.
    pub(crate) fn launch_count(&self) -> u64 {
        self.plan.steps.iter().map(|step| u64::from(step.repeat)).sum()
    }

    /// The files that it names, but for arrays.
    pub(crate) fn inputs(&self) -> Vec<&Path> {
        let expected_text = self.plan.expected_stdout.as_ref().map(|text| &text.path);
        self.plan.module_files.iter().chain(expected_text).map(PathBuf::as_path).collect()
    }

    /// How many expectations it has, `expect_stdout` and bounds included.
    pub fn expectation_count(&self) -> usize {
        let bounds: usize = self.plan.steps.iter().map(|step| step.bounds.len()).sum();
        bounds + self.plan.expectations.len() + usize::from(self.plan.expected_stdout.is_some())
    }

    /// Runs every launch, with `generators` watching.
    ///
    /// # Errors
    /// At the first launch that fails. A result that isn't the expected one is no error: see
    /// [`Run::mismatches`].
    pub fn run(&self, options: Options, generators: &mut [&mut dyn TraceGenerator]) -> Result<Run> {
        let mut run = Run::new(self, options)?;
        while let Some(launched) = run.next_launch(generators) {
            launched.result?;
        }
        Ok(run)
    }
}

impl Plan {
    /// One launch, and no buffers.
    pub(crate) fn single(ptx: &Ptx, kernel: FunctionId, shape: Launch, arguments: Vec<Argument>) -> Self {
        let step = Step {
            module: 0,
            kernel,
            shape,
            arguments,
            repeat: 1,
            ranges: Vec::new(),
            bounds: Vec::new(),
            place: None,
        };
        Self { modules: vec![ptx.clone()], steps: vec![step], ..Self::default() }
    }
}

impl From<Plan> for LaunchFile {
    fn from(plan: Plan) -> Self {
        Self { plan: Arc::new(plan) }
    }
}
