//! Generators that measure a launch and say what cost it most.
//!
//! They use nothing but the public [`TraceGenerator`] trait, and run on every worker thread. Their figures
//! don't depend on which worker ran which block.

mod analysis;
mod banks;
mod coalescing;
mod divergence;
mod patterns;
mod place;
mod requests;
mod shapes;
mod splits;
mod wavefronts;
mod wording;

pub use analysis::{Analysis, Entry, Listing, Remark, Row, Table, Value};
pub use banks::Banks;
pub use coalescing::Coalescing;
pub use divergence::Divergence;
pub use place::{Place, SourceLine};

use crate::TraceGenerator;

/// A generator whose findings can be shown by someone who doesn't know what it measures.
pub trait Analyzer: TraceGenerator {
    /// What it found in the last launch. Before any launch, the totals are zero and the tables empty.
    fn analysis(&self) -> Analysis;
}
