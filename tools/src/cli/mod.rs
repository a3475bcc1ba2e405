//! The commands. They are in the library so that every front can run them, and are no part of its interface.

mod analyzers;
mod args;
mod bare;
mod checkers;
mod console;
mod debug;
#[cfg(has_exec)]
mod exec;
mod filters;
pub mod front;
mod input;
mod inspect;
mod instruments;
mod outputs;
mod plugins;
mod ranges;
mod run;
mod summary;
mod terminal;
mod trace_file;

use std::ffi::OsString;

use args::{Cli, Command};
use console::Console;

/// Does what the arguments ask for, and gives the exit status. The first is the program's name. `core` is this crate
/// as a shared library, from `ptxemu_embed::core_library!`.
pub fn main(arguments: impl IntoIterator<Item = OsString>, core: &[u8]) -> u8 {
    let arguments: Vec<_> = arguments.into_iter().collect();
    let mut console = Console::default();
    let Some(Cli { command, bare, options }) = input::arguments(&mut console, &arguments) else {
        return console.status();
    };
    match command {
        Some(Command::Run { file, options }) => {
            run::run(&mut console, &options, Some(&file), |_| input::launch_file(&file));
        }
        #[cfg(has_exec)]
        Some(Command::Exec(args)) => return exec::exec(&args, arguments, core),
        #[cfg(not(has_exec))]
        Some(Command::Exec(_)) => {
            _ = core;
            console.fail(&crate::Error::new("`exec` needs Linux with glibc, on x86-64 or AArch64"));
        }
        Some(Command::Debug(_)) => debug::debug(&mut console, arguments),
        Some(Command::Dap) => debug::dap(),
        Some(Command::Inspect(args)) => console.conclude(inspect::inspect(&args)),
        Some(Command::Diff { old, new }) => console.conclude(crate::diff(old, new)),
        None => run::run(&mut console, &options, bare.file.as_deref(), |console| {
            bare::job(console, &bare, &options)
        }),
    }
    console.status()
}
