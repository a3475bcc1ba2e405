//! Taking the arguments and the files that they name, with advice where one is mistaken for another.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use clap::{CommandFactory, Parser};

use crate::modules::cuda_source;
use crate::names::shell_word;
use crate::source::{has_extension, read_bounded};
use crate::{Error, LaunchFile, Modules, Result, nearest};

use super::args::Cli;
use super::console::Console;
use super::run::Job;

/// `None` if they have been answered already, with help or an error.
pub(super) fn arguments(console: &mut Console, words: &[OsString]) -> Option<Cli> {
    let answer = |outcome: clap::Error| match words.get(1).and_then(|word| mistyped_command(word.as_ref())) {
        Some(error) => console.fail(&error),
        None => console.usage(&outcome),
    };
    Cli::try_parse_from(words).map_err(answer).ok()
}

/// The error for a first argument that names no file, and nearly names a command.
pub(super) fn mistyped_command(word: &Path) -> Option<Error> {
    let written = word.to_str().filter(|text| text.chars().all(char::is_alphabetic) && !word.exists())?;
    let grammar = Cli::command();
    let command = nearest(written, grammar.get_subcommands().map(|command| command.get_name()))?;
    let error = Error::new(format!("`{written}` is neither a command nor a file"));
    (command != written).then(|| error.help(format!("did you mean the command `{command}`?")))
}

/// The modules in a file, or for `-` on standard input.
pub(super) fn modules(path: &Path) -> Result<Modules> {
    if path != "-" {
        return Modules::load(path);
    }
    let name = Path::new("<stdin>");
    Modules::parse(name, read_bounded(io::stdin().lock(), 0).map_err(|error| Error::reading(name, error))?)
}

pub(super) fn launch_file(path: &Path) -> Result<Job> {
    if path == "-" {
        let error =
            Error::new("a launch file can't come on standard input, since its paths start from its folder");
        return Err(error.help("PTX can, and needs no command: ptxemu -"));
    }
    if ["ptx", "cubin", "fatbin"].iter().any(|extension| has_extension(path, extension)) {
        let help = format!("a PTX file needs no command: ptxemu {}", shell_word(&path.to_string_lossy()));
        return Err(Error::new("`run` takes a launch file").help(help));
    }
    cuda_source(path).map_or_else(|| Ok(LaunchFile::load(path)?.into()), Err)
}
