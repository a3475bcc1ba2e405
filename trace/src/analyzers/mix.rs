//! `mix`: instructions by kind, flops and bytes.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::coalescing::SECTOR;
use super::ledger::{Ledger, add};
use super::units::{Unit, flops};
use super::wording::counted;
use super::{Analysis, Analyzer, Listing, Remark, Value};
use crate::touches::{for_each_touch, may_touch};
use crate::{Access, GangEvent, LaunchInfo, Site, Space, Subscription, TraceEvent, TraceGenerator, forked};

const COLUMNS: [&str; FIGURES + 2] = [
    "warp_instructions",
    "active_thread_instructions",
    "global_bytes_loaded",
    "global_bytes_stored",
    "shared_bytes_loaded",
    "shared_bytes_stored",
    "local_bytes_loaded",
    "local_bytes_stored",
    "const_bytes_loaded",
    "param_bytes_loaded",
    "static_instructions",
    "f16_flops",
    "f32_flops",
    "f64_flops",
    "tensor_flops",
    "flops",
    "arithmetic_intensity",
];
const RUNS: usize = 0;
const ACTIVE: usize = 1;
/// Bytes stored follow bytes loaded.
const GLOBAL: usize = 2;
const SHARED: usize = 4;
const LOCAL: usize = 6;
const CONST: usize = 8;
const PARAM: usize = 9;
/// The figures before this are counted as the kernel runs, and the rest follow from them.
const STATIC: usize = 10;
const FLOPS: usize = 11;
const FIGURES: usize = 15;

const LOCAL_ADVICE: &str =
    "Index small arrays with constants, by unrolling their loops, so that they stay in registers.";

/// Counts instructions by opcode and unit, floating-point operations, and bytes by state space.
#[derive(Clone, Debug, Default)]
pub struct Mix {
    ledger: Ledger<STATIC>,
    /// By PC.
    touches: Arc<[bool]>,
}

impl TraceGenerator for Mix {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.ledger = Ledger::new(&launch.code);
        self.touches = launch.code.sites().map(|site| may_touch(site.instruction)).collect();
    }

    fn subscribe(&self, _: &Site<'_>) -> Subscription {
        Subscription::BEFORE
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        let counts = &mut self.ledger[event.pc];
        counts[RUNS] += 1;
        counts[ACTIVE] += u64::from(event.active.data.count_ones());
        for_each_touch(event, |touch| {
            let (loaded, writable) = match touch.space {
                Space::Shared => (SHARED, true),
                Space::Local => (LOCAL, true),
                Space::Const => (CONST, false),
                Space::Param => (PARAM, false),
                Space::Global | Space::Generic => (GLOBAL, true),
            };
            if touch.access != Access::Store {
                counts[loaded] += u64::from(touch.size);
            }
            if touch.access != Access::Load && writable {
                counts[loaded + 1] += u64::from(touch.size);
            }
        });
    }

    fn gang_event(&mut self, gang: &GangEvent<'_>) {
        if self.touches[gang.pc] {
            return gang.each_warp(|event| self.event(event));
        }
        let counts = &mut self.ledger[gang.pc];
        counts[RUNS] += u64::from(gang.warps);
        counts[ACTIVE] += u64::from(gang.active.iter().map(|lanes| lanes.count_ones()).sum::<u32>());
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        Some(Box::new(Self { ledger: self.ledger.fork(), touches: Arc::clone(&self.touches) }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        self.ledger.merge(&forked::<Self>(fork).ledger);
    }
}

fn figures(site: &Site<'_>, counts: &[u64; STATIC]) -> [u64; FIGURES] {
    let mut figures = [1; FIGURES];
    figures[..STATIC].copy_from_slice(counts);
    figures[FLOPS..].copy_from_slice(&flops(site.instruction).map(|each| each * counts[ACTIVE]));
    figures
}

/// The floating-point operations, and the bytes of global memory.
fn work(figures: &[u64; FIGURES]) -> (u64, u64) {
    (figures[FLOPS..].iter().sum(), figures[GLOBAL] + figures[GLOBAL + 1])
}

fn values(figures: &[u64; FIGURES]) -> [Value; FIGURES + 2] {
    let (flops, bytes) = work(figures);
    let mut values = [Value::Count(flops); FIGURES + 2];
    values[..FIGURES].copy_from_slice(&figures.map(Value::Count));
    values[FIGURES + 1] = Value::quotient(flops, bytes);
    values
}

/// Each label with its instructions' counts, the most executed first.
fn ranked<'a>(ledger: &'a Ledger<FIGURES>, label: impl Fn(&Site<'a>) -> &'a str) -> Vec<(&'a str, [u64; 3])> {
    let mut sums = BTreeMap::new();
    for (site, figures) in ledger.sites() {
        add(sums.entry(label(&site)).or_insert([0; 3]), &[STATIC, RUNS, ACTIVE].map(|nth| figures[nth]));
    }
    let mut ranked = Vec::from_iter(sums);
    ranked.sort_by_key(|&(_, [_, runs, _])| Reverse(runs));
    ranked
}

fn unit_name(metric: &str) -> &str {
    metric.trim_end_matches("_instructions")
}

impl Analyzer for Mix {
    fn analysis(&self) -> Analysis {
        let ledger = self.ledger.map(figures);
        let remarks = ledger.lines().filter_map(|(place, figures)| {
            let bytes = figures[LOCAL] + figures[LOCAL + 1];
            let text = format!("moves {} to and from local memory", counted(bytes, "byte"));
            (bytes > 0).then(|| Remark::new(place, bytes.div_ceil(SECTOR), text, LOCAL_ADVICE))
        });
        let mut analysis = ledger.analysis("mix", (COLUMNS, values), remarks.collect());

        let units = ranked(&ledger, |site| unit_name(Unit::METRICS[Unit::of(site.instruction) as usize]));
        let opcodes = ranked(&ledger, |site| site.instruction.opcode().map_or("unknown", |it| it.name()));
        let runs =
            |metric| units.iter().find(|(name, _)| *name == unit_name(metric)).map_or(0, |(_, sums)| sums[1]);
        analysis.metrics.extend(Unit::METRICS.map(|metric| (metric, Value::Count(runs(metric)))));

        let total = ledger.total();
        let share =
            |&(name, [_, runs, _]): &(&str, [u64; 3])| format!("{name} {}", Value::share(runs, total[RUNS]));
        let shares: Vec<_> = units.iter().take_while(|(_, sums)| sums[1] > 0).take(4).map(share).collect();
        let (flops, bytes) = work(&total);
        analysis.headline = Some(format!(
            "{}; {} for {} of global memory ({} a byte)",
            shares.join(", "),
            counted(flops, "flop"),
            counted(bytes, "byte"),
            Value::quotient(flops, bytes)
        ));
        analysis.listings = Vec::from([("units", units), ("opcodes", opcodes)].map(|(name, ranked)| {
            let entries =
                ranked.into_iter().map(|(label, sums)| (label.to_owned(), None, sums.map(Value::Count)));
            Listing::new(name, [STATIC, RUNS, ACTIVE].map(|nth| COLUMNS[nth]), entries)
        }));
        analysis
    }
}
