//! What the launches in a range add up to.

use serde::{Deserialize, Serialize};

use crate::Launched;
use crate::trace::WARP_SIZE;
use crate::trace::analyzers::{Analysis, Value};

/// Counts that describe a kernel or a set of addresses, so that their sum would mean nothing.
const NOT_ADDITIVE: [&str; 3] = ["static_instructions", "basic_blocks", "footprint_bytes"];
const NOTHING_ADDITIVE: &str = "occupancy";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub(crate) launches: u64,
    /// The launches' own time.
    pub(crate) nanoseconds: u64,
    pub(crate) warp_instructions: u64,
    pub(crate) thread_instructions: u64,
    pub(crate) analyzers: Vec<Sums>,
    pub(crate) findings: Vec<Found>,
}

/// One analyzer's counts over the launches that it watched.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sums {
    pub(crate) analyzer: String,
    /// The warp and the thread instructions of those launches.
    instructions: [u64; 2],
    counts: Vec<(String, u64)>,
}

/// A finding, and how often it happened in the range.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Found {
    pub(crate) kind: String,
    pub(crate) message: String,
    pub(crate) kernel: String,
    pub(crate) ptx_lines: Vec<u32>,
    pub(crate) source_lines: Vec<u32>,
    pub(crate) count: u64,
}

impl Totals {
    /// What was found in a launch. The launch itself is counted from its record.
    pub(crate) fn measured(launched: &Launched, analyses: &[Analysis], findings: Vec<Found>) -> Self {
        let count = |&(name, value): &(&str, Value)| match value {
            Value::Count(count) if !NOT_ADDITIVE.contains(&name) => Some((name.to_owned(), count)),
            _ => None,
        };
        let analyzers = analyses.iter().filter(|it| it.name != NOTHING_ADDITIVE).map(|analysis| Sums {
            analyzer: analysis.name.to_owned(),
            instructions: [launched.warp_instructions, launched.thread_instructions],
            counts: analysis.metrics.iter().filter_map(count).collect(),
        });
        Self { analyzers: analyzers.collect(), findings, ..Self::default() }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.launches += other.launches;
        self.nanoseconds += other.nanoseconds;
        self.warp_instructions += other.warp_instructions;
        self.thread_instructions += other.thread_instructions;
        for sums in &other.analyzers {
            match self.analyzers.iter_mut().find(|own| own.analyzer == sums.analyzer) {
                Some(own) => own.add(sums),
                None => self.analyzers.push(sums.clone()),
            }
        }
        for found in &other.findings {
            match self.findings.iter_mut().find(|own| own.place() == found.place()) {
                Some(own) => own.count += found.count,
                None => self.findings.push(found.clone()),
            }
        }
    }
}

impl Found {
    fn place(&self) -> (&str, &str, &[u32]) {
        (&self.kind, &self.kernel, &self.ptx_lines)
    }
}

impl Sums {
    /// An analyzer always gives the same names in the same order.
    fn add(&mut self, other: &Self) {
        self.instructions.iter_mut().zip(other.instructions).for_each(|(own, more)| *own += more);
        self.counts.iter_mut().zip(&other.counts).for_each(|(own, more)| own.1 += more.1);
    }

    /// The sums, and the quotients that follow from them.
    pub(crate) fn metrics(&self) -> Vec<(&str, Value)> {
        let sum = |name: &str| self.counts.iter().find(|it| it.0 == name).map_or(0.0, |it| it.1 as f64);
        let over = |dividend: f64, divisor: f64, none| if divisor == 0.0 { none } else { dividend / divisor };
        let [warps, lanes] = self.instructions.map(|count| count as f64);
        let hit_rate = |hits, accesses| Value::Ratio(over(sum(hits), sum(accesses), 0.0));
        let quotients = match &*self.analyzer {
            "divergence" => {
                let even = sum("branches") - sum("divergent_branches");
                vec![
                    ("branch_efficiency", Value::Ratio(over(even, sum("branches"), 1.0))),
                    ("simt_efficiency", Value::Ratio(over(lanes, WARP_SIZE as f64 * warps, 1.0))),
                ]
            }
            "parallelism" => vec![("simd_parallelism", Value::Real(over(lanes, warps, 0.0)))],
            "mix" => {
                let bytes = sum("global_bytes_loaded") + sum("global_bytes_stored");
                vec![("arithmetic_intensity", Value::Real(over(sum("flops"), bytes, 0.0)))]
            }
            "locality" => vec![
                ("model_l1_hit_rate", hit_rate("model_l1_hits", "model_l1_accesses")),
                ("model_l2_hit_rate", hit_rate("model_l2_hits", "model_l2_accesses")),
            ],
            _ => Vec::new(),
        };
        self.counts
            .iter()
            .map(|(name, count)| (name.as_str(), Value::Count(*count)))
            .chain(quotients)
            .collect()
    }
}
