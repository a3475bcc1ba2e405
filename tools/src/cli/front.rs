//! What the Python package shares with the commands. Like them, it is no part of the library's interface.

use clap::builder::TypedValueParser;

pub use crate::fault::explain;
pub use crate::guess::{Meaning, Pointer, meanings};
pub use crate::names::unknown;

use crate::trace::analyzers::{self, Analysis, Analyzer, Settings};
use crate::trace::checkers::Checker;
use crate::{Error, Launched, Result};

use super::summary::Totals;

/// As `--analyze` chooses them, with their usual settings.
///
/// # Errors
/// For an unknown name, and for `watch`, which has no usual settings.
pub fn analyzers(choices: &[String]) -> Result<Vec<Box<dyn Analyzer>>> {
    if choices.iter().any(|choice| choice == "watch") {
        return Err(Error::new("`watch` needs the command line's --watch"));
    }
    let names = || analyzers::names().filter(|&name| name != "watch");
    check("analyzer", choices, &names().chain(["all", "none"]).collect::<Vec<_>>())?;
    let chosen = names().filter(|name| choices.iter().any(|choice| choice == name || choice == "all"));
    Ok(chosen.filter_map(|name| analyzers::create(name, &Settings::default())).collect())
}

/// As `--check` chooses them.
///
/// # Errors
/// For an unknown name.
pub fn checkers(choices: &[String]) -> Result<Vec<Box<dyn Checker>>> {
    let known: Vec<_> = super::checkers::names().possible_values().into_iter().flatten().collect();
    check("checker", choices, &known.iter().map(|value| value.get_name()).collect::<Vec<_>>())?;
    Ok(super::checkers::create(choices))
}

fn check(what: &str, choices: &[String], known: &[&str]) -> Result<()> {
    let stranger = choices.iter().find(|choice| !known.contains(&choice.as_str()));
    stranger.map_or(Ok(()), |choice| Err(unknown(what, choice, known.iter().copied())))
}

/// What a command prints for one launch.
pub fn summary(launched: &Launched, analyses: &[Analysis]) -> String {
    let mut totals = Totals::default();
    totals.add(launched);
    super::summary::launch(launched, &mut totals, analyses)
}
