//! Kernels that launch kernels. They are in `children.cu`.

use std::sync::Arc;
use std::time::Duration;

use ptxemu_emulator::GridStatus::{Active, Pending, Sleeping, Terminated};
use ptxemu_emulator::{Device, FaultKind, GridKind, GridStatus, Grids, Launch, LoadedModule, Options};
use ptxemu_trace::checkers::{Barriers, Checker, Init, Memory, Races};
use ptxemu_trace::{LaunchInfo, TraceGenerator};

use super::{Bench, WORDS};

fn load(kernel: &str, change: impl FnOnce(&mut Options)) -> (Bench, LoadedModule) {
    let mut options = Options::default();
    change(&mut options);
    let mut device = Device::new(options);
    let module = device.load(Arc::new(ptxemu_parser::parse(include_str!("children.ptx")).unwrap())).unwrap();
    let data = device.allocate("data", 4 * WORDS as u64).unwrap();
    (Bench { device, kernel: module.kernel(kernel).unwrap(), data }, module)
}

fn bench(kernel: &str) -> Bench {
    load(kernel, |_| {}).0
}

#[test]
fn children_keep_the_order_of_their_streams_and_tail_launches_come_last() {
    assert_eq!(bench("order").run(1, 1)[..7], [6, 11, 12, 20, 31, 32, 40]);
}

#[test]
fn the_order_is_the_same_on_any_number_of_threads() {
    for threads in [1, 4] {
        let data = load("wide", |options| options.threads = threads).0.run(40, 2);
        assert_eq!(data[1..81], Vec::from_iter(0..80));
    }
}

/// For each launch: its id, its parent, its host thread, and the statuses of the first three grids.
struct Census(Grids, Vec<(u64, Option<u64>, u32, [GridStatus; 3])>);

impl TraceGenerator for Census {
    fn begin_launch(&mut self, LaunchInfo { lineage, caller, .. }: &LaunchInfo) {
        self.1.push((lineage.id, lineage.parent, caller.thread, [1, 2, 3].map(|id| self.0.status(id))));
    }
}

#[test]
fn a_parent_sleeps_while_its_children_run() {
    let mut bench = bench("middle");
    let mut launch = Launch::new(1, 1).argument(bench.data.to_le_bytes()).argument(0u32.to_le_bytes());
    launch.caller.thread = 9;
    let mut census = Census(bench.device.grids().clone(), Vec::new());
    bench.device.launch(&bench.kernel, &launch, &mut [&mut census]).result.unwrap();
    let expected = [
        (1, None, 9, [Active, GridStatus::Invalid, GridStatus::Invalid]),
        (3, Some(1), 9, [Sleeping, Pending, Active]),
        (2, Some(1), 9, [Sleeping, Active, Terminated]),
    ];
    assert_eq!(census.1, expected);
    assert_eq!(census.0.status(1), Terminated);
}

#[test]
fn each_thread_has_its_own_last_error() {
    assert_eq!(bench("errors").run(1, 4)[..9], [0, 9, 0, 9, 0, 0, 0, 0, 2]);
}

#[test]
fn copies_and_memsets_are_system_grids_in_their_streams() {
    let mut bench = bench("copies");
    assert_eq!(bench.run(1, 1)[..4], [0x0101_0101, 132, 0x0101_0101, 132]);
    assert_eq!([4, 5].map(|id| bench.device.grids().kind(id)), [GridKind::System, GridKind::Application]);
}

#[test]
fn children_need_none_of_the_heap() {
    assert_eq!(load("order", |options| options.heap_bytes = 0).0.run(1, 1)[0], 6);
}

#[test]
fn a_child_has_much_shared_memory_only_if_the_host_allows_it() {
    let (mut bench, module) = load("roomy", |_| {});
    assert_eq!(bench.run(1, 1)[..3], [9, 0, 0]);
    module.kernel("note").unwrap().set_child_shared_bytes(60_000);
    assert_eq!(bench.run(1, 1)[..3], [0, 1, 7]);
}

#[test]
fn a_fault_in_a_child_ends_the_whole_tree() {
    let mut bench = bench("bad_child");
    let fault = bench.fault(1, 1);
    assert_eq!((fault.kind, &*fault.kernel), (FaultKind::OutOfBounds, "note"));
    assert_eq!(bench.device.bytes(bench.data, 4).unwrap(), [0; 4]);
    assert!(bench.device.grids().all().iter().map(|grid| grid.status).eq([Terminated; 3]));
}

#[test]
fn bad_memsets_and_unknown_functions_fault() {
    assert_eq!(bench("long_memset").fault(1, 1).kind, FaultKind::OutOfBounds);
    assert_eq!(bench("hasty_free").fault(1, 1).kind, FaultKind::UseAfterFree);
    let fault = bench("unsupported").fault(1, 1);
    assert_eq!(fault.kind, FaultKind::Unsupported);
    assert!(fault.message.contains("`cudaOccupancyMaxActiveBlocksPerMultiprocessor"), "{fault}");
}

#[test]
fn endless_launches_are_stopped() {
    let (mut bench, _) = load("endless", |options| (options.child_grids, options.launch_depth) = (100, 5));
    assert_eq!(bench.fault(1, 1).message, "the launch has more than the limit of 100 descendants");
    assert_eq!(bench.device.bytes(bench.data, 4).unwrap(), 101u32.to_le_bytes());

    let (mut bench, _) = load("endless", |options| options.timeout = Some(Duration::from_millis(1)));
    assert_eq!(bench.fault(1, 1).kind, FaultKind::Timeout);
    let (mut bench, _) = load("endless", |options| options.progress.interrupt());
    assert_eq!(bench.fault(1, 1).kind, FaultKind::Interrupted);
}

#[test]
fn a_tree_is_stopped_between_children_that_are_too_short_to_notice() {
    let (mut bench, _) = load("wide", |_| {});
    let launch = Launch::new(4, 2).argument(bench.data.to_le_bytes());
    let mut tree = bench.device.grids().queue(bench.kernel.clone(), launch);
    bench.device.run_next(&mut tree, &mut []).unwrap().result.unwrap();
    bench.device.options().progress.interrupt();
    let error = bench.device.run_next(&mut tree, &mut []).unwrap().result.unwrap_err();
    assert!(error.to_string().starts_with("interrupted"), "{error}");
    assert!(tree.upcoming().is_none());
    // One child ran, and the interruption is used up.
    assert_eq!(bench.run(1, 1)[0], 2);
}

#[test]
fn a_tree_is_stopped_at_a_queued_memset() {
    let mut bench = bench("copies");
    let progress = bench.device.options().progress.clone();
    bench.device.grids().on_launch(move |grid| {
        if grid.kind() == GridKind::System {
            progress.interrupt();
        }
    });
    let fault = bench.fault(1, 1);
    assert_eq!((fault.kind, &*fault.kernel), (FaultKind::Interrupted, "copies"));
}

#[test]
fn checkers_follow_memory_from_parent_to_child() {
    let findings = |kernel| {
        let (mut init, mut memory, mut races, mut barriers): (Init, Memory, Races, Barriers) =
            Default::default();
        bench(kernel)
            .launch(Launch::new(1, 1), &mut [&mut init, &mut memory, &mut races, &mut barriers])
            .unwrap();
        let all = [init.findings(), memory.findings(), races.findings(), barriers.findings()].concat();
        all.iter().map(|finding| finding.kind.to_string()).collect::<Vec<_>>()
    };
    assert_eq!([findings("order"), findings("copies")].concat(), [""; 0]);
    let found = findings("unwritten");
    assert!(!found.is_empty() && found.iter().all(|kind| kind.contains("uninit")), "{found:?}");
}

#[test]
fn a_kernels_variables_include_its_childrens() {
    let before = ".global .u32 unused, used; .entry child() { st.u32 [used], 1; }";
    let bench = Bench::with(before, "mov.u64 w0, child;", |_| {});
    assert!(bench.kernel.variables().map(|(variable, _)| &variable.name).eq(["used"]));
}
