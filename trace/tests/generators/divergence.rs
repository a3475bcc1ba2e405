//! The divergence analyzer, on events made for it.

use ptxemu_trace::analyzers::{Analyzer, Divergence, Value};
use ptxemu_trace::{Dim3, LaneMask, LaunchInfo, TraceGenerator};

use crate::{count, event, launch, remarks};

const IF_ELSE: &str =
    "@p bra ELSE;\nadd.u32 r, r, 1;\nadd.u32 r, r, 2;\nbra DONE;\nELSE: add.u32 r, r, 3;\nDONE: ret;";

/// The PC, the lanes present and the lanes active, for a warp of which `taken` go to `ELSE`.
fn steps(taken: u32) -> Vec<(usize, u32, u32)> {
    let lanes = [u32::MAX, !taken, !taken, !taken, taken, u32::MAX];
    let steps = lanes.into_iter().enumerate().filter(|&(_, lanes)| lanes != 0);
    steps.map(|(pc, lanes)| (pc, lanes, if pc == 0 { taken } else { lanes })).collect()
}

fn send(
    launch: &LaunchInfo,
    generator: &mut dyn TraceGenerator,
    block: u32,
    (pc, present, active): (usize, u32, u32),
) {
    let mut event = event(launch, pc, present);
    (event.block_id, event.active) = (Dim3::new(block, 0, 0), LaneMask::new(active));
    if generator.subscribe(&event.site()).before {
        generator.event(&event);
    }
}

fn started(launch: &LaunchInfo) -> Divergence {
    let mut divergence = Divergence::default();
    divergence.begin_launch(launch);
    divergence
}

#[test]
fn a_branch_is_charged_for_the_lanes_that_it_keeps_idle() {
    let launch = launch(IF_ELSE);
    let mut divergence = started(&launch);
    [0xff, 0, u32::MAX].into_iter().flat_map(steps).for_each(|step| send(&launch, &mut divergence, 0, step));
    let analysis = divergence.analysis();
    // 8 lanes sit out three instructions, and 24 one. The three warps run 6, 5 and 3 instructions.
    assert_eq!(analysis.instructions.rows[0].values, [3, 1, 48, 1, 5, 15].map(Value::Count));
    assert_eq!(analysis.metric("branch_efficiency"), Some(Value::Ratio(2.0 / 3.0)));
    assert_eq!(analysis.metric("simt_efficiency"), Some(Value::Ratio(400.0 / 448.0)));
    assert_eq!(
        remarks(&analysis),
        [
            "PTX line 10 splits the warp in 1 of 3 runs, which wastes 2 warp instructions; lanes rejoin at PTX line 15"
        ]
    );
}

#[test]
fn blocks_may_interleave_or_go_to_forks() {
    let launch = launch(IF_ELSE);
    let (mut interleaved, mut forked) = (started(&launch), started(&launch));
    let mut forks = [forked.fork().unwrap(), forked.fork().unwrap()];
    for pair in steps(0x0f).into_iter().zip(steps(0xfff0_0000)) {
        for (block, step) in [(0, pair.0), (1, pair.1)] {
            send(&launch, &mut interleaved, block, step);
            send(&launch, &mut *forks[block as usize], block, step);
        }
    }
    forks.into_iter().rev().for_each(|fork| forked.merge(fork));
    assert_eq!(count(&forked.analysis(), "idle_lanes"), (3 * 4 + 28) + (3 * 12 + 20));
    assert_eq!(forked.analysis(), interleaved.analysis());
}

#[test]
fn lanes_that_exit_stay_idle_to_the_end_of_their_block_and_no_longer() {
    let launch = launch("@p exit;\nadd.u32 r, r, 1;\nret;");
    let mut divergence = started(&launch);
    for (block, leaving) in [(0, 0xffff), (1, 0)] {
        for step in [(0, u32::MAX, leaving), (1, !leaving, !leaving), (2, !leaving, !leaving)] {
            send(&launch, &mut divergence, block, step);
        }
        divergence.end_block(Dim3::new(block, 0, 0));
    }
    assert_eq!(
        remarks(&divergence.analysis()),
        ["PTX line 10 splits the warp in 1 of 2 runs, which wastes 1 warp instruction; lanes never rejoin"]
    );
}

#[test]
fn a_new_launch_starts_from_nothing() {
    let launch = launch(IF_ELSE);
    let mut divergence = started(&launch);
    steps(1).into_iter().for_each(|step| send(&launch, &mut divergence, 0, step));
    divergence.begin_launch(&launch);
    assert_eq!(divergence.analysis(), Divergence::default().analysis());
    assert_eq!(divergence.analysis().metric("simt_efficiency"), Some(Value::Ratio(1.0)));
}
