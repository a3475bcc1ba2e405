//! The commands. They are in the library so that every front can run them, and are no part of its interface.

mod analyzers;
mod args;
mod bare;
mod checkers;
mod console;
mod inspect;
mod plugins;
mod run;
mod summary;
mod trace_file;
mod watch;

use std::path::Path;
use std::process::ExitCode;

use crate::{Error, LaunchFile, Result};
use args::{Cli, Command};
use clap::Parser;
use console::Console;

/// Does what the process's arguments ask for.
pub fn main() -> ExitCode {
    let (Cli { command, bare, options }, mut console) = (Cli::parse(), Console::default());
    match command {
        Some(Command::Run { file, options }) => {
            run::run(&mut console, &options, |_| launch_file(&file));
        }
        Some(Command::Inspect(args)) => console.conclude(inspect::inspect(&args)),
        Some(Command::Diff { old, new }) => console.conclude(crate::diff(old, new)),
        None => run::run(&mut console, &options, |console| bare::job(console, &bare, &options)),
    }
    console.status()
}

fn launch_file(path: &Path) -> Result<run::Job> {
    if path.extension().is_some_and(|extension| extension == "ptx") {
        let help = format!("a PTX file needs no command: ptxemu {}", path.display());
        return Err(Error::new("`run` takes a launch file").help(help));
    }
    Ok(LaunchFile::load(path)?.into())
}
