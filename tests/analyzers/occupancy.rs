//! Resident blocks, and what limits them.

use std::sync::Arc;

use ptxemu::trace::analyzers::{Analysis, Analyzer, Occupancy};
use ptxemu::trace::{KernelCode, LaunchInfo, TraceGenerator};

use crate::{assert_counts, assert_metrics, remarks};

fn occupancy(directives: &str, threads: u32, registers: Option<u32>, shared_bytes: u32) -> Analysis {
    let text = format!(".version 8.0\n.target sm_90\n.address_size 64\n.entry k() {directives} {{ ret; }}");
    let module = Arc::new(ptxemu::parser::parse(&text).unwrap());
    let kernel = module.kernels().next().unwrap().0;
    let mut launch = LaunchInfo::new(Arc::new(KernelCode::new(module, kernel)), 1.into(), threads.into());
    launch.shared_bytes = shared_bytes;
    let mut occupancy = Occupancy::new(registers);
    occupancy.begin_launch(&launch);
    occupancy.analysis()
}

/// The table holds answers of `cuOccupancyMaxActiveBlocksPerMultiprocessor` on an H200.
#[test]
fn resident_blocks_are_those_that_the_driver_gives() {
    for row in include_str!("occupancy.tsv").lines().skip(1) {
        let numbers: Vec<u32> = row.split('\t').map(|number| number.parse().unwrap()).collect();
        assert_counts(
            &occupancy("", numbers[0], Some(numbers[1]), numbers[2]),
            &[("resident_blocks", numbers[3])],
        );
    }
}

#[test]
fn the_tightest_limit_is_named() {
    // 128 registers leave room for 16 warps.
    let by_registers = occupancy(".maxnreg 128", 256, None, 0);
    assert_metrics(
        &by_registers,
        &[("occupancy", 0.25), ("thread_registers", 128.0), ("blocks_by_warps", 8.0)],
    );
    assert_eq!(
        remarks(&by_registers),
        ["PTX line 4 a multiprocessor holds 16 of its 64 warps, because of registers"]
    );
    assert_eq!(
        remarks(&occupancy("", 64, None, 100_000)),
        ["PTX line 4 a multiprocessor holds 4 of its 64 warps, because of shared memory"]
    );
    assert_eq!(remarks(&occupancy("", 256, None, 0)), [""; 0]);
}
