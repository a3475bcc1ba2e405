//! Each misused barrier or collective, beside the correct kernel that it differs least from.

use crate::{ONE_WARP, TWO_WARPS, WARPGROUP, pair};

#[test]
fn lanes_may_exit_before_a_barrier_but_not_go_round_it() {
    let body = "setp.ge.u32 p, t, 40; @p bra ?; bar.sync 0; ON: st.global.u32 [mine], t; END:";
    pair(TWO_WARPS, body, ["END", "ON"], "lanes 0xffffff00 of the warp skip this barrier");
}

#[test]
fn lanes_go_round_a_loop_with_a_barrier_equally_often() {
    let body = "and.b32 v, ?, 1; LOOP: bar.sync 0; add.u32 v, v, 1; setp.lt.u32 p, v, 3; @p bra LOOP;
        st.global.u32 [mine], v;";
    pair(ONE_WARP, body, ["b", "t"], "skip this barrier");
}

#[test]
fn only_unaligned_barriers_may_be_reached_from_two_places() {
    let body = |side| format!("@{side} bra OTHER; ? 0; ret; OTHER: ? 0;");
    pair(TWO_WARPS, &body("low"), ["barrier.sync", "bar.sync"], "warps of one block meet at different");
    pair(
        ONE_WARP,
        &body("first"),
        ["barrier.sync", "barrier.sync.aligned"],
        "lanes of one warp meet at different",
    );
}

#[test]
fn all_warps_at_a_barrier_reduce_or_none_does() {
    let body = "barrier.sync 1; @low bra OTHER; ?; bra END; OTHER: barrier.red.popc.u32 v, 1, first; END: barrier.sync 1;";
    pair(TWO_WARPS, body, ["barrier.red.popc.u32 w, 1, first", "barrier.sync 1"], "only some of the threads");
    let body = "setp.ge.u32 p, t, 64; @p ret; bar.sync 1, 64;
        @low bra OTHER; ?; ret; OTHER: bar.red.popc.u32 v, 1, 64, first;";
    pair(
        WARPGROUP,
        body,
        ["bar.red.popc.u32 w, 1, 64, first", "bar.arrive 1, 64"],
        "only some of the threads",
    );
}

#[test]
fn a_mask_may_name_lanes_that_only_decide_to_exit() {
    let body = "setp.ge.u32 p, t, 2; @p bra PAST; st.shared.u32 [own], t; bar.warp.sync -1;
        PAST: setp.ge.u32 p, t, ?; @p bra END; st.global.u32 [mine], t; END:";
    pair(ONE_WARP, body, ["1", "3"], "lanes 0x00000004, which skip it");
}

#[test]
fn a_mask_names_its_caller() {
    pair(ONE_WARP, "@first bar.warp.sync ?;", ["1", "0"], "leaves it out");
}

#[test]
fn a_shuffle_reads_only_lanes_that_come() {
    let body = |mask| {
        format!(
            "setp.ge.u32 p, t, 16; @p ret; shfl.sync.bfly.b32 w, t, ?, 31, {mask}; st.global.u32 [mine], w;"
        )
    };
    pair(ONE_WARP, &body("0xffff"), ["8", "16"], "isn't in its mask");
    pair(ONE_WARP, &body("-1"), ["8", "16"], "exits without coming");
}

#[test]
fn a_vote_must_not_name_lanes_that_go_round_it() {
    let body =
        "setp.ge.u32 p, t, 16; @p bra ON; vote.sync.ballot.b32 v, first, ?; ON: st.global.u32 [mine], v;";
    pair(ONE_WARP, body, ["0xffff", "-1"], "waits for lanes 0xffff0000");
}

#[test]
fn masks_in_one_collective_are_the_same_or_apart() {
    for collective in ["bar.warp.sync w", "vote.sync.ballot.b32 v, p, w", "shfl.sync.bfly.b32 v, t, 1, 31, w"]
    {
        let body =
            format!("setp.lt.u32 p, t, 16; selp.b32 w, 0xffff, ?, p; {collective}; st.global.u32 [mine], v;");
        pair(
            ONE_WARP,
            &body,
            ["0xffff0000", "-1"],
            "names lanes 0x0000ffff, which run it with another, 0x0000ffff",
        );
        pair(
            ONE_WARP,
            &format!("{body} bar.warp.sync -1;"),
            ["0xffff0000", "0xffff8000"],
            "names lanes 0x00008000",
        );
    }
}

#[test]
fn warps_may_exit_before_a_barrier_but_not_go_round_it() {
    for skipper in ["low", "!low"] {
        let body = format!("@{skipper} bra ?; bar.sync 0; ON: st.global.u32 [mine], t; END:");
        pair(WARPGROUP, &body, ["END", "ON"], "skips this barrier and carries on");
    }
    let body = "@low bra OWN; bar.sync 0; ON: st.global.u32 [mine], t; ret; OWN: st.global.u32 [mine], 0; bra ?; END:";
    pair(TWO_WARPS, body, ["END", "ON"], "warp 0 skips");
}

#[test]
fn only_barriers_with_a_count_or_without_alignment_are_for_some_warps() {
    let body = "@low ?; st.global.u32 [mine], t;";
    pair(TWO_WARPS, body, ["bar.sync 1, 32", "bar.sync 1"], "warp 1 skips");
    pair(TWO_WARPS, body, ["barrier.sync 1", "barrier.sync.aligned 1"], "warp 1 skips");
}

#[test]
fn warps_go_round_a_loop_with_a_barrier_equally_often() {
    let body = "shr.u32 v, ?, 5; LOOP: bar.sync 0; add.u32 v, v, 1; setp.lt.u32 p, v, 3; @p bra LOOP;
        st.global.u32 [mine], v;";
    pair(TWO_WARPS, body, ["b", "t"], "warp 1 skips");
}

const MAYBE_MEET: &str =
    ".func meet(.reg .b32 n) { .reg .pred q; setp.ge.u32 q, n, 32; @q bra OUT; bar.sync 0; OUT: ret; } $$";

#[test]
fn a_return_that_leads_only_to_the_exit_is_an_exit() {
    let body = format!("{MAYBE_MEET} call meet, (t); ?");
    pair(TWO_WARPS, &body, ["", "st.global.u32 [mine], t;"], "warp 1 skips");
}

#[test]
fn a_barrier_that_all_went_round_once_may_be_taken_after_some_exit() {
    let body = format!(
        "{MAYBE_MEET} mov.u32 v, ?; call meet, (v); st.global.u32 [mine], t; @!low ret; call meet, (b);"
    );
    pair(TWO_WARPS, &body, ["32", "t"], "warp 1 skips");
}

#[test]
fn specialised_warps_meet_from_their_own_loops() {
    let role = |name| {
        format!("mov.u32 v, 0; {name}: ?; add.u32 v, v, 1; setp.lt.u32 p, v, 3; @p bra {name}; bra ON;")
    };
    let body =
        format!("@low bra OTHER; {} OTHER: {} ON: st.global.u32 [mine], v;", role("MAKE"), role("TAKE"));
    pair(WARPGROUP, &body, ["bar.sync 1, 128", "bar.sync 1"], "meet at different");
}

#[test]
fn threads_that_have_exited_owe_no_later_barrier() {
    for (leavers, words) in [(32, "warp 1 skips"), (16, "skip")] {
        let body = format!(
            "{MAYBE_MEET} mov.u32 v, ?; call meet, (v); st.global.u32 [mine], t; setp.ge.u32 p, t, {leavers}; @p ret;
            call meet, (b); call meet, (b); st.global.u32 [mine], t;"
        )
        .replace("bar.sync 0;", "bar.sync 0; bar.sync 0;");
        pair(TWO_WARPS, &body, ["32", "t"], words);
    }
}
