//! `locality`: footprint, reuse, and a model of the caches.

use std::collections::BTreeMap;

use super::cache::Cache;
use super::coalescing::SECTOR;
use super::ledger::Ledger;
use super::reuse::Reuse;
use super::wording::{counted, grouped, size};
use super::{Analysis, Analyzer, CacheShape, Listing, Remark, Value};
use crate::touches::{for_each_touch, last_byte, may_touch};
use crate::{Access, Allocations, LaunchInfo, Site, Space, Subscription, TraceEvent, TraceGenerator};

const COLUMNS: [&str; 10] = [
    "sector_accesses",
    "footprint_bytes",
    "mean_reuse_distance",
    "model_l1_accesses",
    "model_l1_hits",
    "model_l1_hit_rate",
    "model_l1_refetches",
    "model_l2_accesses",
    "model_l2_hits",
    "model_l2_hit_rate",
];
const ACCESSES: usize = 0;
const FIRST_USES: usize = 1;
const DISTANCES: usize = 2;
const L1_ACCESSES: usize = 3;
const L1_HITS: usize = 4;
const REFETCHES: usize = 5;
const L2_HITS: usize = 6;
type Counts = [u64; 7];

const ADVICE: &str = "Work in tiles that fit the cache, or keep what the block uses again in shared memory.";

/// Measures the footprint and the reuse distances of global memory, and runs its accesses through a model of an L1
/// and an L2 cache. The model isn't any GPU's.
///
/// The order of blocks matters to it, so the launch runs on one thread.
#[derive(Clone, Debug)]
pub struct Locality {
    shapes: [CacheShape; 2],
    caches: [Cache; 2],
    reuse: Reuse,
    ledger: Ledger<7>,
    /// Revisits, by the number of bits in their distance.
    histogram: BTreeMap<u32, u64>,
    /// While a launch runs.
    allocations: Allocations,
    /// Once it has ended: bytes, by the name of their buffer.
    footprints: BTreeMap<String, u64>,
    /// Owns the launch's lines in the L2, which is too large to be emptied for each.
    launch_number: u64,
    /// The current event's sectors, each with its access.
    request: Vec<(Access, u64)>,
}

impl Locality {
    /// With caches of those shapes.
    pub fn new(l1: CacheShape, l2: CacheShape) -> Self {
        Self {
            shapes: [l1, l2],
            caches: Default::default(),
            reuse: Reuse::default(),
            ledger: Ledger::default(),
            histogram: BTreeMap::new(),
            allocations: Allocations::default(),
            footprints: BTreeMap::new(),
            launch_number: 0,
            request: Vec::new(),
        }
    }

    fn footprints(&self) -> Listing {
        let entries =
            self.footprints.iter().map(|(name, &bytes)| (name.clone(), None, [Value::Count(bytes)]));
        Listing::new("buffers", ["footprint_bytes"], entries)
    }

    fn distances(&self) -> Listing {
        let entries = self.histogram.iter().map(|(&bits, &accesses)| {
            let (least, most) = (1 << bits >> 1, (1 << bits) - 1);
            let label =
                if bits < 2 { grouped(most) } else { format!("{} to {}", grouped(least), grouped(most)) };
            (label, None, [least, most, accesses].map(Value::Count))
        });
        Listing::new("reuse_distances", ["least", "most", "sector_accesses"], entries)
    }
}

impl Default for Locality {
    fn default() -> Self {
        Self::new(CacheShape::L1, CacheShape::L2)
    }
}

impl TraceGenerator for Locality {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let [l1, l2] = self.shapes;
        let l2_cache =
            if self.launch_number == 0 { Cache::new(l2) } else { std::mem::take(&mut self.caches[1]) };
        *self = Self {
            caches: [Cache::new(l1), l2_cache],
            ledger: Ledger::new(&launch.code),
            allocations: launch.allocations.clone(),
            launch_number: self.launch_number + 1,
            ..Self::new(l1, l2)
        };
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        Subscription::before_if(may_touch(site.instruction))
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        for_each_touch(event, |touch| {
            if touch.space == Space::Global {
                let sectors = touch.address / SECTOR..=last_byte(&touch) / SECTOR;
                self.request.extend(sectors.map(|sector| (touch.access, sector)));
            }
        });
        self.request.sort_unstable();
        self.request.dedup();
        let (block, counts) = (event.grid_dim.index(event.block_id), &mut self.ledger[event.pc]);
        let [l1, l2] = &mut self.caches;
        for (access, sector) in self.request.drain(..) {
            let is_load = access == Access::Load;
            let revisit = self.reuse.access(sector, is_load.then_some(block));
            counts[ACCESSES] += 1;
            counts[L1_ACCESSES] += u64::from(is_load);
            match revisit {
                None => counts[FIRST_USES] += 1,
                Some(revisit) => {
                    counts[DISTANCES] += revisit.distance;
                    *self.histogram.entry(u64::BITS - revisit.distance.leading_zeros()).or_default() += 1;
                }
            }
            if is_load && l1.access(block, sector) {
                counts[L1_HITS] += 1;
            } else {
                counts[REFETCHES] +=
                    u64::from(is_load && revisit.is_some_and(|it| it.last_reader == Some(block)));
                counts[L2_HITS] += u64::from(l2.access(self.launch_number, sector));
            }
        }
    }

    fn end_launch(&mut self) {
        let (allocations, mut bytes) = (std::mem::take(&mut self.allocations), BTreeMap::new());
        for sector in std::mem::take(&mut self.reuse).sectors() {
            let buffer = allocations.at(Space::Global, sector * SECTOR);
            *bytes.entry(buffer.map_or("(elsewhere)", |buffer| &buffer.name)).or_default() += SECTOR;
        }
        self.footprints.extend(bytes.into_iter().map(|(name, bytes)| (name.to_owned(), bytes)));
    }
}

fn values(
    &[accesses, first_uses, distances, l1_accesses, l1_hits, refetches, l2_hits]: &Counts,
) -> [Value; 10] {
    [
        Value::Count(accesses),
        Value::Count(first_uses * SECTOR),
        Value::quotient(distances, accesses - first_uses),
        Value::Count(l1_accesses),
        Value::Count(l1_hits),
        Value::share(l1_hits, l1_accesses),
        Value::Count(refetches),
        Value::Count(accesses - l1_hits),
        Value::Count(l2_hits),
        Value::share(l2_hits, accesses - l1_hits),
    ]
}

impl Analyzer for Locality {
    fn analysis(&self) -> Analysis {
        let [l1, l2] = self.shapes;
        let remarks =
            self.ledger.lines().filter(|(_, counts)| counts[REFETCHES] > 0).map(|(place, counts)| {
                let sectors = counted(counts[REFETCHES], "sector");
                let text =
                    format!("loads fetch {sectors} that their block had loaded, and the model's L1 had lost");
                Remark::new(place, counts[REFETCHES], text, ADVICE)
            });
        let mut analysis = self.ledger.analysis("locality", (COLUMNS, values), remarks.collect());
        let total = self.ledger.total();
        let (footprint, [.., l1_rate, _, _, _, l2_rate]) = (size(total[FIRST_USES] * SECTOR), values(&total));
        analysis.headline = Some(format!(
            "footprint {footprint}; in a model, L1 ({l1}) hits {l1_rate}, L2 ({l2}) hits {l2_rate}"
        ));
        analysis.listings = vec![self.footprints(), self.distances()];
        analysis
    }
}
