//! The command line's grammar.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::trace::Dim3;
use crate::trace::checkers::Suppression;
use crate::trace::sinks::Numbers;
use crate::{Flags, Options, Policy, Result, Run};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::analyzers::{AnalyzerArgs, Choice};
use super::trace_file::TraceArgs;
use super::{checkers, outputs};

/// Run, trace and profile CUDA kernels on a CPU
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(arg_required_else_help = true, disable_help_subcommand = true)]
#[command(
    after_help = "Exit status: 0 if all went well, 1 after a fault or a wrong result, 2 for unusable input."
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Option<Command>,
    #[command(flatten)]
    pub(super) bare: BareArgs,
    #[command(flatten)]
    pub(super) options: RunOptions,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run a launch file
    Run {
        /// The launch file
        #[arg(value_name = "LAUNCH.toml")]
        file: PathBuf,
        #[command(flatten)]
        options: Box<RunOptions>,
    },
    /// Run or build CUDA programs, with the emulator as their GPU
    Exec(Box<ExecArgs>),
    /// Step through kernels, with commands from the terminal or piped in
    Debug(Box<DebugArgs>),
    /// The debugger for editors: the Debug Adapter Protocol on standard input and output
    Dap,
    /// List the kernels of a PTX file
    Inspect(InspectArgs),
    /// Show what changed between two JSON reports
    Diff {
        /// The earlier report
        #[arg(value_name = "A.json")]
        old: PathBuf,
        /// The later report
        #[arg(value_name = "B.json")]
        new: PathBuf,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Launch (what is left out is guessed)")]
pub(super) struct BareArgs {
    /// The PTX file to run, compiled code that holds PTX, or - for standard input. Without launch flags, KERNEL.toml beside it says how
    #[arg(value_name = "KERNEL.ptx", required = true, help_heading = None::<&str>)]
    pub(super) file: Option<PathBuf>,
    /// The kernel, by its mangled or demangled name
    #[arg(long, value_name = "NAME")]
    pub(super) kernel: Option<String>,
    /// Blocks in the grid
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    grid: Option<Dim3>,
    /// Threads in a block
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    block: Option<Dim3>,
    /// Blocks in a cluster
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    cluster: Option<Dim3>,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES")]
    shared: Option<u32>,
    /// Run all blocks together, for grid-wide barriers
    #[arg(long)]
    cooperative: bool,
    /// The next argument: 1024, 2.5, u32:7, f32[1024], f32[1024]=iota, f32[1024]=random or x.npy
    #[arg(long = "arg", value_name = "ARG", allow_hyphen_values = true)]
    args: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub(super) struct RunOptions {
    /// Save each output as DIR/NAME.npy
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    /// Write nothing to standard output but what the kernels print
    #[arg(short, long)]
    pub(super) quiet: bool,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Give up on a launch after this long, and say where its warps are
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Where the lanes of a warp rejoin after a branch
    #[arg(long, value_name = "POLICY", value_enum, default_value_t)]
    reconverge: Reconverge,
    /// Run blocks and warps in another order, which is the same for the same seed
    #[arg(long, value_name = "SEED")]
    schedule: Option<u64>,
    /// Fill unwritten memory and registers with ones in place of zeros
    #[arg(long)]
    poison: bool,
    /// Analyzers to run [default: coalescing,divergence for a PTX file, otherwise none]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = Choice::parser())]
    pub(super) analyze: Option<Vec<Choice>>,
    /// Checkers to run; `all` leaves out `nan`
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = checkers::names())]
    pub(super) check: Vec<String>,
    /// Leave out a checker's findings of a kind, or those that involve a line: race, race:12, race:scan.cu:12 or race:ptx:41
    #[arg(long, value_name = "KIND[:[FILE:]LINE]", value_delimiter = ',', value_parser = checkers::suppression)]
    pub(super) suppress: Vec<Suppression>,
    /// Run only these blocks of each grid, as 7 or 0-99. Expectations aren't checked
    #[arg(long, value_name = "FIRST[-LAST]", conflicts_with = "update_expect")]
    pub(super) blocks: Option<Numbers>,
    /// Write a JSON report, even if the run fails
    #[arg(long, value_name = "FILE", value_parser = outputs::path())]
    pub(super) report: Option<PathBuf>,
    /// Write the report as one self-contained web page, even if the run fails
    #[arg(long, value_name = "FILE", value_parser = outputs::path())]
    pub(super) html: Option<PathBuf>,
    /// Write launches, copies and ranges for Perfetto, even if the run fails
    #[arg(long, value_name = "FILE", value_parser = outputs::path())]
    pub(super) timeline: Option<PathBuf>,
    /// Watch only the launches inside an NVTX range; may be repeated
    #[arg(long, value_name = "[DOMAIN@]MESSAGE")]
    pub(super) nvtx_include: Vec<super::ranges::Pattern>,
    /// Load a trace generator from a shared library; may be repeated
    #[arg(long = "plugin", value_name = "LIBRARY[=ARGS]")]
    pub(super) plugins: Vec<String>,
    /// Make the launch file expect the results of this run
    #[arg(long)]
    pub(super) update_expect: bool,
    #[command(flatten)]
    pub(super) analyzers: AnalyzerArgs,
    #[command(flatten)]
    pub(super) trace: TraceArgs,
}

/// The options that `exec` refuses.
const FOR_LAUNCH_FILES: [&str; 4] = ["out", "blocks", "update_expect", "trace_kernel"];

#[derive(Args)]
#[cfg_attr(not(has_exec), allow(dead_code))]
#[command(after_help = "Exit status: the command's, or 1 if that is 0 and a checker found something.")]
#[command(mut_arg("quiet", |quiet| quiet.help("Leave out the analyzers' and the checkers' summaries")))]
#[command(mut_args(|it| if FOR_LAUNCH_FILES.contains(&it.get_id().as_str()) { it.hide(true) } else { it }))]
pub(super) struct ExecArgs {
    /// The command and its arguments
    #[arg(value_name = "COMMAND", trailing_var_arg = true, required_unless_present = "libraries")]
    pub(super) command: Vec<OsString>,
    /// Print the folder that holds ptxemu's CUDA libraries, to link with them by hand
    #[arg(long, conflicts_with = "command")]
    pub(super) libraries: bool,
    /// The CUDA version whose runtime a build links [default: that of the nvcc at hand, or 13]
    #[arg(long, value_name = "12|13", value_parser = clap::value_parser!(u32).range(12..=13))]
    pub(super) runtime: Option<u32>,
    /// Don't give -lineinfo to NVRTC, nvJitLink and nvcc, which warns of it beside -G
    #[arg(long)]
    pub(super) no_lineinfo: bool,
    /// Watch only this kernel, by its mangled or demangled name, in which * stands for any text; may be repeated
    #[arg(long = "kernel", value_name = "NAME")]
    pub(super) kernels: Vec<String>,
    /// Save each watched launch in a folder of its own there, for `ptxemu run` to replay
    #[arg(long, value_name = "DIR")]
    pub(super) capture: Option<PathBuf>,
    /// Capture only the first N launches
    #[arg(long, value_name = "N", requires = "capture")]
    pub(super) capture_limit: Option<u64>,
    /// Step through the watched kernels, with commands from the terminal or piped in
    #[arg(long, conflicts_with = "timeout")]
    pub(super) debug: bool,
    #[command(flatten)]
    pub(super) options: RunOptions,
}

/// The options that `debug` takes besides the launch flags. It hides the rest, and refuses them.
const FOR_DEBUGGING: [&str; 7] = ["out", "reconverge", "schedule", "poison", "check", "suppress", "blocks"];

#[derive(Args)]
#[command(after_help = "At the prompt, `help` lists the commands.")]
#[command(mut_arg("file", |it| it.value_name("KERNEL.ptx|LAUNCH.toml").help("What to debug")))]
#[command(mut_args(|it| {
    let is_launch_flag = it.is_positional() || it.get_help_heading().is_some_and(|it| it.starts_with("Launch"));
    let is_taken = is_launch_flag || FOR_DEBUGGING.contains(&it.get_id().as_str());
    it.hide(!is_taken)
}))]
pub(super) struct DebugArgs {
    #[command(flatten)]
    pub(super) launch: BareArgs,
    #[command(flatten)]
    pub(super) options: RunOptions,
}

#[derive(Args)]
pub(super) struct InspectArgs {
    /// The PTX file, compiled code that holds PTX, or - for standard input
    #[arg(value_name = "KERNEL.ptx")]
    pub(super) file: PathBuf,
    /// Print the parsed module as PTX
    #[arg(long, conflicts_with_all = ["cfg", "kernel"])]
    pub(super) print: bool,
    /// Print control-flow graphs for Graphviz
    #[arg(long)]
    pub(super) cfg: bool,
    /// Only this kernel, by its mangled or demangled name
    #[arg(long, value_name = "NAME")]
    pub(super) kernel: Option<String>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Reconverge {
    #[default]
    Frontier,
    Ipdom,
    Barrier,
}

impl BareArgs {
    pub(super) fn flags(&self) -> Flags {
        let Self { grid, block, cluster, shared, cooperative, .. } = *self;
        Flags { grid, block, cluster, shared, cooperative, args: self.args.clone() }
    }
}

impl RunOptions {
    pub(super) fn device(&self) -> Options {
        let mut options = Options::default();
        options.threads = self.threads.map_or(0, usize::from);
        options.timeout = self.timeout;
        (options.schedule, options.poison) = (self.schedule, self.poison);
        options.policy = match self.reconverge {
            Reconverge::Frontier => Policy::Frontier,
            Reconverge::Ipdom => Policy::Ipdom,
            Reconverge::Barrier => Policy::Barrier,
        };
        options
    }

    /// Carries out `--blocks`.
    pub(super) fn choose_blocks(&self, run: &mut Run) -> Result<()> {
        let Some(Numbers(blocks)) = &self.blocks else { return Ok(()) };
        run.only_blocks(*blocks.start()..blocks.end().saturating_add(1))
    }
}

fn sizes(text: &str) -> Result<Dim3, String> {
    Flags::parse_sizes(text).map_err(|error| error.message().to_owned())
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds <= 1e9);
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds above 0, and at most 1e9")
}

#[test]
fn the_grammar_is_consistent() {
    <Cli as clap::CommandFactory>::command().debug_assert();
}
