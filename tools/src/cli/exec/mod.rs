//! `ptxemu exec`: a command whose processes have the emulator for a GPU.
//!
//! There are two sides. The `ptxemu` process unpacks the [`libraries`], runs the [`command`] in an [`environment`] that
//! leads to them, and [`gather`]s the results. Each [`process`] that uses CUDA loads this crate as a shared library,
//! and writes to the [`spool`].

mod activity;
mod capture;
mod choice;
mod command;
mod debug;
mod entry;
mod environment;
mod gather;
mod kernels;
mod libraries;
mod observer;
mod per_process;
mod process;
mod records;
mod spool;
mod toolkit;
mod traces;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Stdio;

use super::analyzers::{self, Lcov};
use super::args::{ExecArgs, RunOptions};
use super::console::Console;
use super::{checkers, outputs, plugins};
use crate::{Error, Result};
use debug::Exchange;
use spool::{Request, Spool};

/// `arguments` is the command line that gave `args`.
pub(super) fn exec(args: &ExecArgs, arguments: Vec<OsString>, core: &[u8]) -> u8 {
    let mut console = Console::default();
    let status = run(&mut console, args, arguments, core).inspect_err(|error| console.fail(error));
    status.ok().filter(|&status| status != 0).unwrap_or(console.status())
}

fn run(console: &mut Console, args: &ExecArgs, arguments: Vec<OsString>, core: &[u8]) -> Result<u8> {
    let libraries = libraries::unpack(core, args.runtime.unwrap_or_else(|| toolkit::version(&args.command)))?;
    if args.libraries {
        console.print_raw(&[libraries.folder.as_os_str().as_bytes(), b"\n"].concat());
        return Ok(0);
    }
    outputs::refuse_clashes(&args.options, args.command.first().map(Path::new).as_slice())?;
    prepare(&args.options)?;
    args.capture.as_deref().map(capture::prepare).transpose()?;
    let folder = std::env::current_dir().map_err(|error| Error::reading(".".as_ref(), error))?;
    let spool = Spool::create(&Request { arguments, folder: folder.into(), stderr: spool::stderr_id() })?;
    let exchange = args.debug.then(|| Exchange::open(spool.path())).transpose()?;
    let input = if args.debug && Exchange::takes_input() { Stdio::null() } else { Stdio::inherit() };
    let variables = environment::variables(&libraries.folder, spool.path(), !args.no_lineinfo);
    let ending = command::run(&args.command, input, variables)?;
    drop(exchange);
    if let Some(signal) = &ending.crash {
        console.tell(true, &format!("ptxemu: {signal} ended {}\n", args.command[0].display()));
    }
    gather::conclude(console, args, &spool);
    Ok(ending.status)
}

/// Finds what is wrong with the options before the command has run.
fn prepare(options: &RunOptions) -> Result<()> {
    let refusals = [
        (options.out.is_some(), "--out", "--capture DIR saves what launches read and write"),
        (options.update_expect, "--update-expect", "--capture DIR writes launch files with expectations"),
        (
            options.blocks.is_some(),
            "--blocks",
            "the program needs whole results; --trace-blocks limits a trace",
        ),
        (!options.trace.trace_kernel.is_empty(), "--trace-kernel", "--kernel limits the trace too"),
    ];
    if let Some((_, option, help)) = refusals.into_iter().find(|&(is_given, ..)| is_given) {
        return Err(Error::new(format!("`exec` doesn't take {option}")).help(help));
    }
    options.analyzers.settings(analyzers::choices(options, &[]), |_| Ok(Vec::new()))?;
    for specification in &options.plugins {
        // SAFETY: the user named this library in order to run its code.
        unsafe { crate::plugin::table(plugins::split(specification, Path::new("")).0.as_ref()) }?;
    }
    outputs::try_reports(options)?;
    options
        .analyzers
        .lcov
        .iter()
        .filter(|path| !path.exists())
        .try_for_each(|it| Lcov::create(it, &[]).map(drop))?;
    traces::prepare(&options.trace)
}

fn is_checking(options: &RunOptions) -> bool {
    !checkers::create(&options.check).is_empty()
}
