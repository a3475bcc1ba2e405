//! The analyzers that `--analyze` can name, and the options that set them up.

mod lcov;
mod watchpoints;

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
pub(super) use lcov::Lcov;
pub(super) use watchpoints::{find, variables};

use super::args::RunOptions;
use crate::trace::analyzers::{self, Analyzer, CacheShape, Settings, Watchpoint};
use crate::{Error, Result};

/// What a PTX file gets unless it is told otherwise.
pub(super) const FIRST_LOOK: &[Choice] = &[Choice("coalescing"), Choice("divergence")];
/// What `--html` gets unless it is told otherwise.
const ILLUSTRATED: &[Choice] = &[Choice("coalescing"), Choice("divergence"), Choice("banks")];

/// An analyzer's name, `all` or `none`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Choice(&'static str);

/// The analyzers that the options ask for. `usual` stands for a missing `--analyze`, unless there is a page to fill.
pub(super) fn choices<'a>(options: &'a RunOptions, usual: &'a [Choice]) -> &'a [Choice] {
    options.analyze.as_deref().unwrap_or(if options.html.is_some() { ILLUSTRATED } else { usual })
}

impl Choice {
    pub(super) fn parser() -> impl TypedValueParser<Value = Self> {
        let names = || analyzers::names().chain(["all", "none"]);
        PossibleValuesParser::new(names())
            .map(move |written| Self(names().find(|name| *name == written).unwrap_or("none")))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Analyzers' settings (each turns its analyzer on)")]
pub(super) struct AnalyzerArgs {
    /// blocks: write line and branch coverage as an lcov tracefile
    #[arg(long, value_name = "FILE", value_parser = super::outputs::path())]
    pub(super) lcov: Option<PathBuf>,
    /// locality: the model's L1 cache [default: 256K,4]
    #[arg(long, value_name = "SIZE[,WAYS]", value_parser = |text: &str| cache(text, CacheShape::L1))]
    l1: Option<CacheShape>,
    /// locality: the model's L2 cache [default: 50M,16]
    #[arg(long, value_name = "SIZE[,WAYS]", value_parser = |text: &str| cache(text, CacheShape::L2))]
    l2: Option<CacheShape>,
    /// occupancy: a thread's registers, as `ptxas -v` gives them [default: .maxnreg, or 32]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=255))]
    registers: Option<u32>,
    /// watch: a buffer or variable, a part of one as y+4096:8, or an address as 0x100001000000:4
    #[arg(long, value_name = "NAME[+OFFSET][:BYTES]", value_delimiter = ',', value_parser = watchpoints::parse)]
    pub(super) watch: Vec<Watchpoint>,
    /// watch: how many accesses of each launch to list [default: 10000]
    #[arg(long, value_name = "N", requires = "watch")]
    watch_limit: Option<usize>,
}

impl AnalyzerArgs {
    /// `find` gives a watchpoint under each name that it may mean.
    pub(super) fn settings(
        &self,
        choices: &[Choice],
        find: impl Fn(&Watchpoint) -> Result<Vec<Watchpoint>>,
    ) -> Result<Settings> {
        if choices.contains(&Choice("watch")) && self.watch.is_empty() {
            return Err(Error::new("`watch` has nothing to watch").help("give --watch NAME[+OFFSET][:BYTES]"));
        }
        let mut settings = Settings::default();
        (settings.l1, settings.l2) = (self.l1.unwrap_or(settings.l1), self.l2.unwrap_or(settings.l2));
        settings.registers = self.registers;
        settings.watch_limit = self.watch_limit.unwrap_or(settings.watch_limit);
        for watchpoint in &self.watch {
            settings.watchpoints.extend(find(watchpoint)?);
        }
        Ok(settings)
    }

    /// Each chosen analyzer once, in a fixed order.
    pub(super) fn create(&self, choices: &[Choice], settings: &Settings) -> Vec<Box<dyn Analyzer>> {
        let is_set_up = |name| match name {
            "blocks" => self.lcov.is_some(),
            "locality" => self.l1.or(self.l2).is_some(),
            "occupancy" => self.registers.is_some(),
            "watch" => !self.watch.is_empty(),
            _ => false,
        };
        let is_named =
            |name| choices.contains(&Choice(name)) || name != "watch" && choices.contains(&Choice("all"));
        let chosen = analyzers::names().filter(|&name| is_named(name) || is_set_up(name));
        chosen.filter_map(|name| analyzers::create(name, settings)).collect()
    }
}

fn number(text: &str) -> Result<u64, String> {
    let parsed =
        text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    parsed.map_err(|_| format!("`{}` is not a whole number", text.escape_debug()))
}

fn cache(text: &str, usual: CacheShape) -> Result<CacheShape, String> {
    let (size, ways) = match text.split_once(',') {
        Some((size, ways)) => (size, number(ways)?.try_into().unwrap_or(u32::MAX)),
        None => (text, usual.ways()),
    };
    let units = [("K", 10), ("M", 20), ("G", 30)];
    let (digits, shift) = units
        .into_iter()
        .find_map(|(unit, shift)| Some((size.strip_suffix(unit)?, shift)))
        .unwrap_or((size, 0));
    CacheShape::new(number(digits)?.saturating_mul(1 << shift), ways).ok_or_else(|| {
        "a cache has 1 to 1024 ways, and its size is a multiple of 128 bytes for each way, up to 1G"
            .to_owned()
    })
}
