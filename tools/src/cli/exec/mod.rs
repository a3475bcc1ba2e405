//! `ptxemu exec`: a command whose processes have the emulator for a GPU.
//!
//! There are two sides. The `ptxemu` process unpacks the [`libraries`], runs the [`command`] in an [`environment`] that
//! leads to them, and [`gather`]s the results. Each [`process`] that uses CUDA loads this crate as a shared library,
//! and writes to the [`spool`].

mod command;
mod entry;
mod environment;
mod gather;
mod libraries;
mod process;
mod records;
mod spool;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use super::args::ExecArgs;
use super::console::Console;
use crate::{Error, Result};
use spool::{Request, Spool};

/// `arguments` is the command line that gave `args`.
pub(super) fn exec(args: &ExecArgs, arguments: Vec<OsString>, core: &[u8]) -> u8 {
    let mut console = Console::default();
    let status = run(&mut console, args, arguments, core).inspect_err(|error| console.fail(error));
    status.ok().filter(|&status| status != 0).unwrap_or(console.status())
}

fn run(console: &mut Console, args: &ExecArgs, arguments: Vec<OsString>, core: &[u8]) -> Result<u8> {
    let libraries = libraries::unpack(core)?;
    if args.libraries {
        console.print_raw(&[libraries.as_os_str().as_bytes(), b"\n"].concat());
        return Ok(0);
    }
    let folder = std::env::current_dir().map_err(|error| Error::reading(".".as_ref(), error))?;
    let spool = Spool::create(&Request { arguments, folder: folder.into() })?;
    let ending = command::run(&args.command, environment::variables(&libraries, spool.path()))?;
    if let Some(signal) = &ending.crash {
        console.tell(true, &format!("ptxemu: {signal} ended {}\n", args.command[0].display()));
    }
    if let Err(error) = gather::conclude(&args.options, &spool) {
        console.fail(&error);
    }
    Ok(ending.status)
}
