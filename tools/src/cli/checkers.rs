//! The checkers that `--check` can name.

use crate::trace::checkers::{Barriers, Checker, Init, Memory, Nan, Races, Suppression};
use clap::builder::PossibleValuesParser;

type Constructor = fn() -> Box<dyn Checker>;

const CHECKERS: &[(&str, Constructor)] = &[
    ("memory", || Box::new(Memory::default())),
    ("race", || Box::new(Races::default())),
    ("init", || Box::new(Init::default())),
    ("sync", || Box::new(Barriers::default())),
    ("nan", || Box::new(Nan::default())),
];

/// Correct code makes infinities too, so `all` leaves this one out.
const ONLY_BY_NAME: &str = "nan";

pub(super) fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(CHECKERS.iter().map(|&(name, _)| name).chain(["all", "none"]))
}

/// A rule for a kind that one of the checkers reports.
pub(super) fn suppression(text: &str) -> Result<Suppression, String> {
    const KINDS: [&str; 6] = ["out-of-bounds", "leak", "race", "uninitialized", "barrier", "nan"];
    let rule: Suppression = text.parse()?;
    if KINDS.contains(&rule.kind()) {
        return Ok(rule);
    }
    let offer = crate::nearest(rule.kind(), KINDS).map(|kind| format!("; did you mean `{kind}`?"));
    Err(format!("the kinds are {}{}", KINDS.join(", "), offer.unwrap_or_default()))
}

/// Each chosen checker once, in a fixed order.
pub(super) fn create(choices: &[String]) -> Vec<Box<dyn Checker>> {
    let chosen =
        |name| choices.iter().any(|choice| choice == name || choice == "all" && name != ONLY_BY_NAME);
    CHECKERS.iter().filter(|&&(name, _)| chosen(name)).map(|(_, new)| new()).collect()
}

pub(super) fn summary(findings: usize, notes: usize, suppressed: usize) -> String {
    let extras = [("notes", notes), ("suppressed", suppressed)].into_iter().filter(|&(_, count)| count > 0);
    let extras: String = extras.map(|(what, count)| format!(", {what}: {count}")).collect();
    format!("checkers' findings: {findings}{extras}\n")
}
