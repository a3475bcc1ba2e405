//! Generators that measure a launch and say what cost it most.
//!
//! They use nothing but the public [`TraceGenerator`] trait. Their figures don't depend on the number of threads:
//! most run on every worker, and those to which the order of blocks matters keep the launch on one.

mod analysis;
mod banks;
mod blocks;
mod cache;
mod catalogue;
mod coalescing;
mod coverage;
mod divergence;
mod graph;
mod ledger;
mod locality;
mod mix;
mod occupancy;
mod parallelism;
mod patterns;
mod place;
mod requests;
mod reuse;
mod shapes;
mod sharing;
mod splits;
mod units;
mod watch;
mod wavefronts;
mod wording;
mod writers;

pub use analysis::{Analysis, Entry, Listing, Remark, Row, Table, Value};
pub use banks::Banks;
pub use blocks::Blocks;
pub use cache::CacheShape;
pub use catalogue::{Settings, create, names};
pub use coalescing::Coalescing;
pub use coverage::Coverage;
#[doc(hidden)]
pub use coverage::CoveragePart;
pub use divergence::Divergence;
pub use locality::Locality;
pub use mix::Mix;
pub use occupancy::Occupancy;
pub use parallelism::Parallelism;
pub use place::{Place, SourceLine};
pub use sharing::Sharing;
pub use watch::{Watch, Watchpoint};

use crate::TraceGenerator;

/// A generator whose findings can be shown by someone who doesn't know what it measures.
pub trait Analyzer: TraceGenerator {
    /// What it found in the last launch. Before any launch, the totals are zero and the tables empty.
    fn analysis(&self) -> Analysis;
}
