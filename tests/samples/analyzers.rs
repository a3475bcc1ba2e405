//! The numbers here are worked out from the kernels' sources and launch shapes.

use std::collections::BTreeSet;

use ptxemu::trace::analyzers::{Analysis, Analyzer, Banks, Coalescing, Divergence, Value};
use ptxemu::trace::{LaunchInfo, TraceEvent, TraceGenerator};
use ptxemu::{Options, Policy};

use crate::{folder, load, names};

fn analyze<A: Analyzer + Default>(name: &str, options: Options) -> Analysis {
    let mut analyzer = A::default();
    load(name).run(options, &mut [&mut analyzer]).unwrap();
    analyzer.analysis()
}

fn assert_metrics<A: Analyzer + Default>(name: &str, want: [u64; 6]) {
    let got: Vec<_> = analyze::<A>(name, Options::default()).metrics.iter().map(|metric| metric.1).collect();
    assert_eq!(got, want.map(Value::Count), "{name}");
}

#[test]
fn requests_sectors_and_ideal_sectors_of_loads_then_stores() {
    // 1,000 floats fill 125 sectors, and take 32 warps.
    assert_metrics::<Coalescing>("saxpy", [2 * 32, 2 * 125, 2 * 125, 32, 125, 125]);
    // 16 warps make 8 steps.
    assert_metrics::<Coalescing>("copy_coalesced", [128, 128 * 4, 128 * 4, 128, 128 * 4, 128 * 4]);
    assert_metrics::<Coalescing>("copy_strided", [128, 128 * 32, 128 * 4, 128, 128 * 32, 128 * 4]);
    assert_metrics::<Coalescing>("struct_fields", [16, 16 * 16, 16 * 4, 16, 16 * 4, 16 * 4]);
    assert_metrics::<Coalescing>("constant_filter", [8 * 5, 8 * (4 + 4 * 5), 8 * 5 * 4, 8, 8 * 4, 8 * 4]);
    assert_metrics::<Coalescing>("transpose", [256, 256 * 4, 256 * 4, 256, 256 * 32, 256 * 4]);
    assert_metrics::<Coalescing>("transpose_tiled", [256, 256 * 4, 256 * 4, 256, 256 * 4, 256 * 4]);
    // 4,096 bytes are read 32 at a time, and atomics don't count.
    assert_metrics::<Coalescing>("histogram", [128, 128, 128, 0, 0, 0]);
}

#[test]
fn requests_wavefronts_and_ideal_wavefronts_of_loads_then_stores() {
    assert_metrics::<Banks>("transpose_tiled", [256, 256 * 32, 256, 256, 256, 256]);
    assert_metrics::<Banks>("transpose_padded", [256; 6]);
    // For each of 2 pairs of tiles, 32 warps store twice and load 32 times.
    assert_metrics::<Banks>("matmul_tiled", [2048, 2048, 2048, 128, 128, 128]);
}

#[test]
fn a_ragged_loop_splits_once_for_each_trip_count_but_the_longest() {
    let next = |&n: &u64| (n != 1).then_some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let trips: Vec<u64> =
        (1..=256).map(|n| std::iter::successors(Some(n), next).count() as u64 - 1).collect();
    let warps = trips.chunks(32).map(BTreeSet::from_iter);
    // A test before the loop, and one after each trip.
    let runs: u64 = warps.clone().map(|trips| 1 + *trips.last().unwrap()).sum();
    let splits: u64 = warps.map(|trips| trips.len() as u64 - 1).sum();

    let analysis = analyze::<Divergence>("ragged_loop", Options::default());
    assert_eq!(analysis.metric("branches"), Some(Value::Count(runs)));
    assert_eq!(analysis.metric("divergent_branches"), Some(Value::Count(splits)));
}

/// Counts every instruction, where `Divergence` counts basic blocks.
#[derive(Default)]
struct LaneCount {
    present: usize,
    slots: usize,
}

impl TraceGenerator for LaneCount {
    fn begin_launch(&mut self, _: &LaunchInfo) {
        *self = Self::default();
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        self.present += event.present.count_ones();
        self.slots += 32;
    }
}

#[test]
fn simt_efficiency_is_that_of_every_instruction_counted_singly() {
    for name in names(&folder()) {
        for policy in [Policy::Frontier, Policy::Ipdom, Policy::Barrier] {
            let (mut options, mut count) = (Options::default(), LaneCount::default());
            options.policy = policy;
            load(&name).run(options.clone(), &mut [&mut count]).unwrap();
            let want = Value::Ratio(count.present as f64 / count.slots as f64);
            assert_eq!(
                analyze::<Divergence>(&name, options).metric("simt_efficiency"),
                Some(want),
                "{name}, {policy:?}"
            );
        }
    }
}

fn analyze_all(name: &str, options: &Options) -> [Analysis; 3] {
    [analyze::<Coalescing>, analyze::<Banks>, analyze::<Divergence>]
        .map(|analyze| analyze(name, options.clone()))
}

#[test]
fn threads_and_fast_paths_change_no_figure() {
    let (mut plain, mut parallel) = (Options::default(), Options::default());
    (plain.threads, plain.fast_paths, parallel.threads) = (1, false, 3);
    for name in names(&folder()) {
        assert_eq!(analyze_all(&name, &plain), analyze_all(&name, &parallel), "{name}");
    }
}

#[test]
fn remarks() {
    let analyses = names(&folder()).into_iter().flat_map(|name| analyze_all(&name, &Options::default()));
    let remarks: Vec<_> =
        analyses.flat_map(|analysis| analysis.remarks).map(|remark| remark.to_string()).collect();
    insta::assert_snapshot!(remarks.join("\n"));
}
