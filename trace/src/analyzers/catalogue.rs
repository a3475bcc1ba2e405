//! The analyzers by name.

use super::{
    Analyzer, Banks, Blocks, CacheShape, Coalescing, Divergence, Locality, Mix, Occupancy, Parallelism,
    Sharing, Watch, Watchpoint,
};

type Constructor = fn(&Settings) -> Box<dyn Analyzer>;

const ANALYZERS: [(&str, Constructor); 10] = [
    ("coalescing", |_| Box::new(Coalescing::default())),
    ("divergence", |_| Box::new(Divergence::default())),
    ("banks", |_| Box::new(Banks::default())),
    ("mix", |_| Box::new(Mix::default())),
    ("blocks", |_| Box::new(Blocks::default())),
    ("parallelism", |_| Box::new(Parallelism::default())),
    ("locality", |settings| Box::new(Locality::new(settings.l1, settings.l2))),
    ("sharing", |_| Box::new(Sharing::default())),
    ("occupancy", |settings| Box::new(Occupancy::new(settings.registers))),
    ("watch", |settings| Box::new(Watch::new(settings.watchpoints.clone(), settings.watch_limit))),
];

/// What the analyzers can be told.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The first cache of [`Locality`].
    pub l1: CacheShape,
    /// Its second.
    pub l2: CacheShape,
    /// A thread's registers, for [`Occupancy`].
    pub registers: Option<u32>,
    /// What [`Watch`] watches.
    pub watchpoints: Vec<Watchpoint>,
    /// How many accesses of a launch it lists.
    pub watch_limit: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            l1: CacheShape::L1,
            l2: CacheShape::L2,
            registers: None,
            watchpoints: Vec::new(),
            watch_limit: 10_000,
        }
    }
}

/// The name of every analyzer in this crate.
pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    ANALYZERS.into_iter().map(|(name, _)| name)
}

/// A new analyzer of that name, if there is one.
pub fn create(name: &str, settings: &Settings) -> Option<Box<dyn Analyzer>> {
    ANALYZERS.iter().find(|(known, _)| *known == name).map(|(_, new)| new(settings))
}
