//! Activity and balance.

use ptxemu::trace::analyzers::Parallelism;

use crate::{analyze, assert_metrics, kernel, remarks};

/// Runs 5 instructions, and 3 more for each of `trips` trips, which must be 1 or more.
fn looping(trips: &str) -> String {
    format!("{trips}; LOOP: sub.u32 r, r, 1; setp.ne.u32 p, r, 0; @p bra LOOP; ret;")
}

#[test]
fn balance_is_that_of_the_trip_counts() {
    let (blocks, threads) = (3, 40);
    let parallelism =
        analyze(Parallelism::default(), &kernel("grid = 3, block = 40", &looping("mad.lo.u32 r, t, b, 1")));

    let work = |block: u32, thread: u32| f64::from(5 + 3 * (thread * block + 1));
    // A warp runs as long as its last thread. The second has only 8.
    let of_block = |block| work(block, 31) + work(block, 39);
    let sum = |of: &dyn Fn(u32) -> f64| (0..blocks).map(of).sum::<f64>();
    let (warps, lanes) = (sum(&of_block), sum(&|block| (0..threads).map(|thread| work(block, thread)).sum()));
    let levelled = sum(&|block| 32.0 * work(block, 31) + 8.0 * work(block, 39));
    assert_metrics(
        &parallelism,
        &[
            ("activity_factor", lanes / levelled),
            ("simd_parallelism", lanes / warps),
            ("block_parallelism", warps / of_block(2)),
            ("thread_balance", lanes / levelled),
            ("warp_balance", warps / sum(&|block| 2.0 * work(block, 39))),
            ("block_balance", warps / (3.0 * of_block(2))),
        ],
    );
}

#[test]
fn sides_of_equal_length_are_balanced_but_half_active() {
    let body = "setp.lt.u32 p, t, 16; @p bra OTHER; add.u32 r, r, 1; ret; OTHER: add.u32 r, r, 2; ret;";
    assert_metrics(
        &analyze(Parallelism::default(), &kernel("grid = 1, block = 32", body)),
        &[("activity_factor", 7.0 / 9.0), ("thread_balance", 1.0)],
    );
}

#[test]
fn one_long_warp_is_remarked_on() {
    // Each warp runs 10 instructions, but for the first of block 0, which runs 307.
    let body = looping("or.b32 s, t, b; setp.eq.u32 p, s, 0; selp.u32 r, 100, 1, p");
    assert_eq!(
        remarks(&analyze(Parallelism::default(), &kernel("grid = 4, block = 128", &body))),
        [
            "PTX line 6 the busiest block runs 337 warp instructions, 2.9 times the mean",
            "PTX line 6 a block's busiest warp runs 2.9 times the mean",
        ]
    );
}
