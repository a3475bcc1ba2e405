//! Basic blocks, edges and coverage.

use ptxemu::Options;
use ptxemu::trace::analyzers::{Blocks, Coverage};

use crate::{analyze, assert_metrics, kernel, listing, sample};

#[test]
fn a_loop_runs_once_more_than_it_goes_round() {
    // Thread t makes max(t, 1) trips: 7 for the warp, and 1 + 1 + 2 + ... + 7 for its lanes.
    let body = "mov.u32 r, 0;
        LOOP: add.u32 r, r, 1; setp.lt.u32 p, r, t; @p bra LOOP;
        setp.lt.u32 p, t, 100; @p ret;
        trap;";
    let blocks = analyze(Blocks::default(), &kernel("grid = 3, block = 8", body));
    assert_eq!(
        listing(&blocks, "blocks"),
        [("k", [3, 3 * 8]), ("LOOP", [3 * 7, 3 * 29]), ("LOOP+1", [3, 3 * 8]), ("LOOP+2", [0, 0])]
    );
    assert_eq!(
        listing(&blocks, "edges"),
        [
            ("k -> LOOP", [3, 3 * 8]),
            ("LOOP -> LOOP", [3 * 6, 3 * 21]),
            ("LOOP -> LOOP+1", [3 * 7, 3 * 8]),
            ("LOOP+1 -> (end)", [3, 3 * 8]),
            ("LOOP+1 -> LOOP+2", [0, 0]),
            ("LOOP+2 -> (end)", [0, 0]),
        ]
    );
    assert_metrics(
        &blocks,
        &[("basic_block_coverage", 0.75), ("edge_coverage", 4.0 / 6.0), ("line_coverage", 6.0 / 7.0)],
    );
}

#[test]
fn an_indexed_branch_credits_the_edges_that_its_lanes_take() {
    // Of threads 0 to 9, four go to A and three to B; 2, 5 and 8 skip the branch.
    let body = "rem.u32 r, t, 3; setp.ne.u32 p, r, 2;
        TARGETS: .branchtargets A, B, C;
        @p brx.idx r, TARGETS;
        add.u32 r, r, 1;
        A: add.u32 r, r, 1;
        B: ret;
        C: ret;";
    assert_eq!(
        listing(&analyze(Blocks::default(), &kernel("grid = 1, block = 10", body)), "edges")[..6],
        [
            ("k -> k+1", [1, 3]),
            ("k -> A", [1, 4]),
            ("k -> B", [1, 3]),
            ("k -> C", [0, 0]),
            ("k+1 -> A", [1, 3]),
            ("A -> B", [1, 7]),
        ]
    );
}

#[test]
fn a_branch_to_the_next_instruction_is_one_edge() {
    let body = "setp.lt.u32 p, t, 3; @p bra NEXT; NEXT: @p bra END; add.u32 r, r, 1; END:";
    assert_eq!(
        listing(&analyze(Blocks::default(), &kernel("grid = 1, block = 8", body)), "edges"),
        [
            ("k -> NEXT", [1, 8]),
            ("NEXT -> (end)", [1, 3]),
            ("NEXT -> NEXT+1", [1, 5]),
            ("NEXT+1 -> (end)", [1, 5])
        ]
    );
}

#[test]
fn coverage_adds_up_the_threads_of_every_launch() {
    let (file, mut blocks, mut coverage) = (sample("saxpy"), Blocks::default(), Coverage::default());
    for _ in 0..2 {
        file.run(Options::default(), &mut [&mut blocks]).unwrap();
        coverage.add_launch(&blocks, "saxpy.ptx");
    }
    let want = "TN: SF:saxpy.cu BRDA:4,0,0,48 BRDA:4,0,1,2000 BRF:2 BRH:2 \
                DA:2,2048 DA:3,2048 DA:4,2048 DA:5,2000 DA:7,2048 LF:5 LH:5 end_of_record ";
    assert_eq!(coverage.to_string(), want.replace(' ', "\n"));
}
