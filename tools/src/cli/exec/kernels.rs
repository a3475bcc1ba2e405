//! The analyzers' results, kernel by kernel: a program may launch each thousands of times.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::records::{Example, Rank, Tally};
use super::spool::Spool;
use crate::html::MAX_LAUNCHES;
use crate::trace::analyzers::Value;
use crate::{HtmlReport, Result, demangle};

/// The busiest first.
pub(super) struct Kernels(Vec<(String, Totals)>);

#[derive(Default)]
struct Totals {
    launches: u64,
    time: Duration,
    warp_instructions: u64,
    best: Option<(Rank, Example)>,
}

impl Kernels {
    pub(super) fn gather(spool: &Spool) -> Result<Self> {
        let mut kernels = BTreeMap::<_, Totals>::new();
        spool.each(|_, Tally { kernel, time, rank, example }| {
            let totals = kernels.entry(kernel).or_default();
            totals.launches += 1;
            totals.time += time;
            totals.warp_instructions += rank.warp_instructions;
            if let Some(example) = example.filter(|_| totals.rank() < Some(rank)) {
                totals.best = Some((rank, example));
            }
        })?;
        let mut kernels = Vec::from_iter(kernels);
        kernels.sort_by_key(|(_, totals)| {
            Reverse((totals.rank().map(|rank| rank.failed), totals.warp_instructions))
        });
        Ok(Self(kernels))
    }

    pub(super) fn summary(&self) -> String {
        self.0.iter().filter_map(|(name, totals)| totals.summary(&demangle(name))).collect()
    }

    /// It shows one launch of each kernel.
    pub(super) fn into_page(self) -> HtmlReport {
        let mut page = HtmlReport::default();
        page.left_out = self.0.iter().map(|(_, totals)| totals.launches).sum();
        for panel in self.0.into_iter().filter_map(|(_, totals)| totals.best?.1.panel).take(MAX_LAUNCHES) {
            page.add(panel);
            page.left_out -= 1;
        }
        page
    }
}

impl Totals {
    fn rank(&self) -> Option<Rank> {
        self.best.as_ref().map(|(rank, _)| *rank)
    }

    fn summary(&self, name: &str) -> Option<String> {
        let (rank, Example { shape, text, .. }) = self.best.as_ref()?;
        let work = format!("{} warp instructions in {:.1?}", Value::Count(self.warp_instructions), self.time);
        let launches = Value::Count(self.launches);
        Some(match (self.launches, rank.failed) {
            (1, false) => format!("{name}: {shape}: {work}\n{text}"),
            (1, true) => format!("{name}: {shape}: stopped after {work}\n{text}"),
            (_, false) => format!("{name}: {launches} launches, {work}; the largest has {shape}\n{text}"),
            (_, true) => {
                format!("{name}: {launches} launches, {work}; the one that stopped has {shape}\n{text}")
            }
        })
    }
}
