//! The analyzers that `--analyze` can name, and the options that set them up.

use std::path::{Path, PathBuf};

use crate::parser::ir::StateSpace;
use crate::trace::analyzers::{self, Analyzer, CacheShape, Coverage, Settings, Watchpoint};
use crate::{AtomicFile, Error, Ptx, Result, Run, demangle, nearest};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::args::RunOptions;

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
    #[arg(long, value_name = "FILE")]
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
    #[arg(long, value_name = "NAME[+OFFSET][:BYTES]", value_delimiter = ',', value_parser = watchpoint)]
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

/// The file that `--lcov` asks for: the coverage of all of a run's launches.
pub(super) struct Lcov {
    file: AtomicFile,
    pub(super) coverage: Coverage,
}

impl Lcov {
    /// Every line of these modules counts.
    pub(super) fn create(path: &Path, modules: &[Ptx]) -> Result<Self> {
        let mut coverage = Coverage::default();
        modules.iter().for_each(|ptx| coverage.add_module(ptx.module(), &ptx.path().to_string_lossy()));
        Ok(Self { file: AtomicFile::create(path)?, coverage })
    }

    pub(super) fn save(self) -> Result<()> {
        self.file.finish_with(&[self.coverage.to_string().as_bytes()])
    }
}

/// The mangled names of a module's variables that can be watched.
pub(super) fn variables(ptx: &Ptx) -> impl Iterator<Item = &str> {
    let in_memory = |space| matches!(space, StateSpace::Global | StateSpace::Shared | StateSpace::Const);
    ptx.module().variables.iter().filter(move |it| in_memory(it.space)).map(|it| &*it.name)
}

/// The watchpoint under each name that it may mean: a buffer's, or those of variables, mangled or as their source has them.
pub(super) fn find<'a>(
    watchpoint: &Watchpoint,
    variables: impl Iterator<Item = &'a str>,
    run: Option<&Run>,
) -> Result<Vec<Watchpoint>> {
    let is_buffer = |name| run.is_some_and(|run| run.buffer(name).is_ok());
    let Some(written) = watchpoint.name.as_deref().filter(|&name| !is_buffer(name)) else {
        return Ok(vec![watchpoint.clone()]);
    };
    let named: Vec<_> = variables.map(|name| (name, demangle(name))).collect();
    let last_part = |name: &'_ str| name.rsplit("::").next().unwrap_or_default().to_owned();
    let fitting = named
        .iter()
        .filter(|(name, plain)| *name == written || plain == written || last_part(plain) == written);
    let under = |&(name, _): &(&str, _)| {
        let mut found = watchpoint.clone();
        found.label = found.name.replace(name.to_owned());
        found
    };
    let found: Vec<_> = fitting.map(under).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let error = Error::new(format!("there is no buffer or variable `{written}` to watch"));
    let variables: Vec<_> = named.iter().map(|(_, plain)| last_part(plain)).collect();
    let buffers = run.into_iter().flat_map(Run::outputs).map(|(name, _)| name);
    Err(match nearest(written, buffers.chain(variables.iter().map(String::as_str))) {
        Some(name) => error.help(format!("did you mean `{name}`?")),
        None => error,
    })
}

fn number(text: &str) -> Result<u64, String> {
    let parsed =
        text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    parsed.map_err(|_| format!("`{}` is not a whole number", text.escape_debug()))
}

fn watchpoint(text: &str) -> Result<Watchpoint, String> {
    let sized = text.rsplit_once(':').filter(|(place, _)| !place.ends_with(':'));
    let (place, bytes) =
        (sized.map_or(text, |(place, _)| place), sized.map(|(_, bytes)| number(bytes)).transpose()?);
    if bytes == Some(0) {
        return Err("there must be at least one byte to watch".to_owned());
    }
    Ok(match place.split_once('+') {
        _ if place.starts_with(|first: char| first.is_ascii_digit()) => {
            Watchpoint::new(None, number(place)?, bytes)
        }
        Some((name, offset)) => Watchpoint::new(Some(name.to_owned()), number(offset)?, bytes.or(Some(1))),
        None => Watchpoint::new(Some(place.to_owned()), 0, bytes),
    })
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
