//! The paths of a warp through each shape of control flow, under each reconvergence policy.

use std::path::Path;

use ptxemu::trace::TraceGenerator;
use ptxemu::trace::analyzers::{Analyzer, Divergence, Value};
use ptxemu::trace::sinks::WarpPaths;
use ptxemu::{LaunchFile, Options, Policy, Ptx};

const ONE_WARP: &str = "launch = [{ grid = [1], block = [8], args = [] }]";

fn watch<G: TraceGenerator + Default>(shape: &str, launch: &str, adjust: impl FnOnce(&mut Options)) -> G {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/divergence/{shape}.ptx"));
    let file = LaunchFile::with_module(Ptx::load(path).unwrap(), launch).unwrap();
    let (mut generator, mut options) = (G::default(), Options::default());
    adjust(&mut options);
    file.run(options, &mut [&mut generator]).unwrap();
    generator
}

/// The three policies side by side.
fn pictures(shape: &str) -> String {
    let columns = [Policy::Frontier, Policy::Ipdom, Policy::Barrier].map(|policy| {
        let [fast, plain] = [true, false].map(|fast_paths| {
            let adjust = |options: &mut Options| (options.policy, options.fast_paths) = (policy, fast_paths);
            watch::<WarpPaths>(shape, ONE_WARP, adjust).to_string()
        });
        assert_eq!(fast, plain, "fast paths changed {shape} under {policy:?}");
        let steps = fast.lines().filter_map(|line| line.strip_prefix("  ")).map(str::to_owned);
        [format!("{policy:?}")].into_iter().chain(steps).collect::<Vec<_>>()
    });
    let line = |row: usize| {
        let cells = columns.iter().map(|column| format!("{:38}", column.get(row).map_or("", String::as_str)));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    (0..columns.iter().map(Vec::len).max().unwrap()).map(line).collect()
}

macro_rules! shapes {
    ($($shape:ident),*) => {$(
        #[test]
        fn $shape() {
            insta::assert_snapshot!(pictures(stringify!($shape)));
        }
    )*};
}

shapes!(uniform, if_then, if_else, nested, short_circuit_and, short_circuit_or, early_return);
shapes!(loop_trips, loop_break, loop_continue, loop_return, irreducible);
shapes!(switch, fall_through, calls, recursion, barrier_after_branch);

#[test]
fn warps_that_agree_are_drawn_once_on_any_number_of_threads() {
    let launch = "launch = [{ grid = [3], block = [64], args = [] }]";
    let [one, three] =
        [1, 3].map(|threads| watch::<WarpPaths>("if_then", launch, |options| options.threads = threads));
    assert_eq!(one.to_string(), three.to_string());
    insta::assert_snapshot!(one);
}

/// For each branch: its runs, splits and idle lanes, and the splits that rejoined.
fn branches(shape: &str, policy: Policy) -> Vec<[u64; 4]> {
    let table =
        watch::<Divergence>(shape, ONE_WARP, |options| options.policy = policy).analysis().instructions;
    let count = |value| if let Value::Count(count) = value { count } else { panic!("{value:?} is no count") };
    table.rows.iter().map(|row| [0, 1, 2, 3].map(|column| count(row.values[column]))).collect()
}

#[test]
fn nested_branches_share_the_idle_lanes() {
    // Outer: 4 lanes wait for 2 + 2 + 1 + 2 instructions, then 4 for 1. Inner: 3 wait for 2, then 1 for 1.
    assert_eq!(branches("nested", Policy::Frontier), [[1, 1, 4 * 7 + 4, 1], [1, 1, 3 * 2 + 1, 1]]);
}

#[test]
fn lanes_that_leave_a_loop_wait_for_its_remaining_trips() {
    // Pairs of lanes sit out 3, 2 and 1 trips of 3 instructions.
    assert_eq!(branches("loop_trips", Policy::Ipdom), [[5, 3, 2 * (3 + 2 + 1) * 3, 3]]);
}

#[test]
fn a_switch_rejoins_where_all_of_its_cases_do() {
    // Cases of 3, 3 and 2 lanes run 2, 2 and 1 instructions. Under `barrier` each also runs `ret` alone.
    assert_eq!(branches("switch", Policy::Frontier), [[1, 1, 5 * 2 + 5 * 2 + 6, 1]]);
    assert_eq!(branches("switch", Policy::Barrier), [[1, 1, 5 * 3 + 5 * 3 + 6 * 2, 0]]);
}

#[test]
fn indirect_call() {
    insta::assert_snapshot!(pictures("indirect_call"));
    assert_eq!(branches("indirect_call", Policy::Frontier), [[1, 1, 4 + 4, 1]]);
}
