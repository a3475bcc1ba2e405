//! The analyzers that `--analyze` can name.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use ptxemu::trace::analyzers::{Analyzer, Banks, Coalescing, Divergence};

type Constructor = fn() -> Box<dyn Analyzer>;

const ANALYZERS: &[(&str, Constructor)] = &[
    ("coalescing", || Box::new(Coalescing::default())),
    ("divergence", || Box::new(Divergence::default())),
    ("banks", || Box::new(Banks::default())),
];

/// What a PTX file gets unless it is told otherwise.
pub(super) const FIRST_LOOK: &[Choice] = &[Choice("coalescing"), Choice("divergence")];

/// An analyzer's name, `all` or `none`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Choice(&'static str);

impl Choice {
    pub(super) fn parser() -> impl TypedValueParser<Value = Self> {
        let names = || ANALYZERS.iter().map(|&(name, _)| name).chain(["all", "none"]);
        PossibleValuesParser::new(names())
            .map(move |written| Self(names().find(|name| *name == written).unwrap_or("none")))
    }
}

/// Each chosen analyzer once, in a fixed order.
pub(super) fn create(choices: &[Choice]) -> Vec<Box<dyn Analyzer>> {
    let chosen = |name| choices.contains(&Choice(name)) || choices.contains(&Choice("all"));
    ANALYZERS.iter().filter(|&&(name, _)| chosen(name)).map(|(_, new)| new()).collect()
}
