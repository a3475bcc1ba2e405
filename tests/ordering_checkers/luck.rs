//! Races that the order of this run's atomics would hide.

use crate::{TWO_BLOCKS, TWO_WARPS, pair};

/// Each thread draws a ticket `v`, and stores it or stores by it.
const DRAWS: [&str; 2] = [
    "atom.global.add.u32 v, [data], 1; st.global.u32 [mine+4], v;",
    "atom.global.add.u32 v, [data], 1; mad.wide.u32 wide, v, 4, data; st.global.u32 [wide+4], t;",
];

#[test]
fn a_counter_is_read_after_a_barrier() {
    for draw in DRAWS {
        for wrong in ["", "bar.warp.sync -1;"] {
            let body = format!("{draw} ? setp.eq.u32 p, t, 63; @p ld.global.u32 w, [data];");
            pair(TWO_WARPS, &body, ["bar.sync 0;", wrong], "byte 0 of `data`");
        }
    }
}

#[test]
fn or_by_whoever_holds_the_last_ticket() {
    for draw in DRAWS {
        for access in ["ld.global.u32 w, [data];", "st.global.u32 [data], 0;"] {
            let body =
                format!("{draw} setp.ne.u32 p, ?, 63; @p bra ON; {access} ON: st.shared.u32 [own], t;");
            pair(TWO_WARPS, &body, ["v", "t"], "byte 0 of `data`");
        }
    }
}

#[test]
fn a_ticket_may_travel_through_memory_shuffles_and_calls() {
    for (functions, travel) in [
        ("", "@first st.shared.u32 [flag], v; bar.sync 0; ld.shared.u32 v, [flag];"),
        ("", "shfl.sync.idx.b32 v, v, 0, 31, -1;"),
        (
            ".func (.reg .b32 y) same(.reg .b32 x) { mov.b32 y, x; ret; } $$",
            "call (v), same, (v); bar.warp.sync -1;",
        ),
    ] {
        let body = format!(
            "{functions} mov.u32 v, 0; @first atom.global.add.u32 v, [data], 1; {travel}
            setp.eq.u32 p, ?, 1; @p ld.global.u32 w, [data];"
        );
        pair(TWO_BLOCKS, &body, ["v", "b"], "another block");
    }
}

#[test]
fn the_last_block_is_the_one_with_the_last_ticket() {
    let body = "@!first ret; mad.wide.u32 wide, b, 4, data; st.global.u32 [wide+4], b; membar.gl;
        atom.global.add.u32 v, [data], 1; membar.gl; mad.wide.u32 wide, v, 4, data; st.global.u32 [wide+64], b;
        setp.eq.u32 p, ?, 1; @p ld.global.u32 v, [data+4];";
    pair(TWO_BLOCKS, body, ["v", "b"], "doesn't depend on that value");
}

#[test]
fn a_flag_is_waited_for_and_not_just_read() {
    for read in ["ld.shared.u32 w, [tile];", "ld.shared.u32 w, [flag];"] {
        let body = format!(
            "@first st.shared.u32 [tile], 1; @first st.release.cta.shared.u32 [flag], 1; @low ret;
            SPIN: ld.acquire.cta.shared.u32 v, [flag]; setp.eq.u32 p, v, 0; ? st.global.u32 [mine], v; {read}"
        );
        pair(TWO_WARPS, &body, ["@p bra SPIN;", ""], "another warp");
    }
}

#[test]
fn one_warp_may_wait_for_the_others() {
    let body = "@leader bra MAKE; @low bra SPIN; bar.sync 1, 64; ld.global.u32 v, [data+4]; ret;
        SPIN: ld.acquire.gpu.global.u32 v, [data]; setp.eq.u32 p, v, 0; ? bar.arrive 1, 64; ret;
        MAKE: @first st.global.u32 [data+4], 1; @first st.release.gpu.global.u32 [data], 1;";
    pair("grid = [2], block = [64]", body, ["@p bra SPIN;", ""], "another block");
}

#[test]
fn a_relaxed_wait_may_end_in_one_acquire() {
    let body =
        "@!first ret; @!leader bra SPIN; st.global.u32 [data+4], 1; st.release.gpu.global.u32 [data], 1; ret;
        SPIN: ld.relaxed.gpu.global.u32 v, [data]; setp.eq.u32 p, v, 0; @p bra SPIN;
        ld.?.gpu.global.u32 w, [data]; ld.global.u32 v, [data+4];";
    pair(TWO_BLOCKS, body, ["acquire", "relaxed"], "never acquired");
}
