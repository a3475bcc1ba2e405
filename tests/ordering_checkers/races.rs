//! Each planted race, beside the correct kernel that it differs least from.

use crate::{CLUSTER, ONE_WARP, TWO_BLOCKS, TWO_WARPS, WARPGROUP, findings, pair};

const WAIT: &str = "WAIT: mbarrier.try_wait.parity.shared.b64 p, [full], 0; @!p bra WAIT;";
const CLUSTER_SYNC: &str = "barrier.cluster.arrive; barrier.cluster.wait;";

#[test]
fn a_finding_has_both_threads_and_a_count() {
    let found = findings(TWO_WARPS, "st.shared.u32 [own], t;\nld.shared.u32 v, [mirror];");
    let [race] = &found[..] else { panic!("{found:#?}") };
    let message =
        "this read of byte 128 of `tile` in shared memory races with an earlier write by another warp";
    assert_eq!((race.kind, &*race.message, race.count), ("race", message, 64));
    let parties: Vec<_> =
        race.involved.iter().map(|it| (&*it.role, it.thread.x, it.stack[0].span.line)).collect();
    assert_eq!(parties, [("read", 31, 11), ("earlier write", 32, 10)]);
}

#[test]
fn lanes_may_store_one_value_together() {
    pair(ONE_WARP, "st.shared.u32 [flag], ?; ld.shared.u32 v, [flag];", ["b", "t"], "another lane");
}

#[test]
fn so_may_warps() {
    let body = "and.b32 v, t, 31; setp.eq.u32 p, v, 0; @p st.shared.v2.u32 [tile], {b, ?};";
    pair(TWO_WARPS, body, ["v", "t"], "another warp");
}

#[test]
fn bytes_of_one_word_are_apart() {
    let body = "mov.u32 v, tile; add.u32 v, v, t; st.shared.u8 [v], t; @first ld.shared.? w, [tile];";
    pair(ONE_WARP, body, ["u8", "u16"], "byte 1 of `tile`");
}

#[test]
fn a_warp_barrier_orders_only_its_members() {
    let body = "st.shared.u32 [own], t; and.b32 w, t, 16; shl.b32 w, 0xffff, w; bar.warp.sync w;
        xor.b32 v, own, ?; ld.shared.u32 v, [v];";
    pair(ONE_WARP, body, ["32", "64"], "__syncwarp");
}

#[test]
fn a_shuffle_or_a_vote_passes_on_no_store() {
    for collective in ["shfl.sync.bfly.b32 v, t, 1, 31, w;", "vote.sync.ballot.b32 v, first, w;"] {
        for mask in ["mov.u32 w, -1;", "and.b32 w, t, 16; shl.b32 w, 0xffff, w;"] {
            let body = format!("{mask} st.shared.u32 [own], t; ? xor.b32 v, own, 4; ld.shared.u32 v, [v];");
            pair(ONE_WARP, &body, ["bar.warp.sync w;", collective], "__syncwarp");
            let body = format!("{mask} ld.shared.u32 v, [own]; ? xor.b32 v, own, 4; st.shared.u32 [v], t;");
            pair(ONE_WARP, &body, [collective, ""], "earlier read");
        }
    }
}

#[test]
fn one_lane_can_pass_on_the_reads_that_a_shuffle_has_settled() {
    let body = format!(
        "@first mbarrier.init.shared.b64 [full], 1; bar.sync 0; @!low bra WAIT;
        ld.shared.u32 v, [own]; ? @first mbarrier.arrive.shared.b64 _, [full]; ret; {WAIT} st.shared.u32 [mirror], t;"
    );
    pair(TWO_WARPS, &body, ["redux.sync.add.u32 v, v, -1;", ""], "earlier read");
}

#[test]
fn arriving_at_a_barrier_orders_only_what_came_before() {
    let body = "@!low bra READ; st.shared.u32 [own], t; bar.arrive 1, 64; st.shared.u32 [own+?], t; ret;
        READ: bar.sync 1, 64; ld.shared.u32 v, [mirror];";
    pair(TWO_WARPS, body, ["256", "0"], "another warp");
}

#[test]
fn one_reader_of_many_that_is_not_waited_for_is_found() {
    let body = "ld.shared.u32 v, [flag]; shr.u32 w, t, 5; setp.eq.u32 p, w, 1; @p bra LATE;
        bar.sync 1, 96; @low bar.sync 2, 64; @first st.shared.u32 [flag], 1; ret;
        LATE: bar.arrive 2, 64; ld.shared.u32 v, [?];";
    pair(WARPGROUP, body, ["tile", "flag"], "another warp");
}

#[test]
fn atomics_need_a_scope_that_holds_both() {
    pair(TWO_BLOCKS, "red.?.global.add.u32 [data], 1;", ["gpu", "cta"], "widen");
}

#[test]
fn atomics_race_with_a_plain_store() {
    let body = "@first st.shared.u32 [flag], 0; ? red.shared.add.u32 [flag], 1;";
    pair(TWO_WARPS, body, ["bar.sync 0;", ""], "strong write");
}

fn message(before_flag: &str, after_flag: &str) -> String {
    format!(
        "@!leader bra SPIN; st.global.u32 [mine+4], t; {before_flag} @first st.volatile.global.u32 [data], 1; ret;
        SPIN: ld.volatile.global.u32 v, [data]; setp.eq.u32 p, v, 0; @p bra SPIN; {after_flag}
        ld.global.u32 v, [mine+4];"
    )
}

#[test]
fn a_flag_needs_a_wide_enough_fence_on_each_side() {
    pair(TWO_BLOCKS, &message("bar.sync 0; membar.?;", "membar.gl;"), ["gl", "cta"], "another block");
    pair(TWO_BLOCKS, &message("bar.sync 0; membar.gl;", "?"), ["fence.acq_rel.gpu;", ""], "never acquired");
}

#[test]
fn a_fence_releases_other_lanes_writes_only_through_a_barrier() {
    pair(TWO_BLOCKS, &message("membar.gl; ?", "membar.gl;"), ["bar.warp.sync -1;", ""], "another block");
}

#[test]
fn the_last_ticket_follows_all_the_others() {
    let body = "@!first ret; mad.wide.u32 wide, b, 4, data; st.global.u32 [wide+4], b; membar.gl;
        atom.global.add.u32 v, [data], 1; setp.ne.u32 p, v, 99; @p ret;
        st.global.u32 [data], 0; ? ld.global.u32 v, [data+8];";
    pair("grid = [100], block = [32]", body, ["membar.gl;", ""], "byte 8 of `data`");
}

#[test]
fn a_lock_must_be_released() {
    let body = "@!first ret; LOCK: atom.acquire.gpu.global.cas.b32 v, [data], 0, 1; setp.ne.u32 p, v, 0; @p bra LOCK;
        ld.global.u32 v, [data+4]; st.global.u32 [data+4], t; st.?.gpu.global.u32 [data], 0;";
    pair(TWO_BLOCKS, body, ["release", "relaxed"], "byte 4 of `data`");
}

#[test]
fn a_wait_spares_the_newest_groups() {
    let body = "cp.async.ca.shared.global [own], [mine], 4; cp.async.commit_group;
        cp.async.ca.shared.global [own+256], [mine], 4; cp.async.commit_group;
        cp.async.wait_group 1; ld.shared.u32 v, [own+?];";
    pair(ONE_WARP, body, ["0", "256"], "cp.async.wait_group");
}

#[test]
fn a_thread_waits_only_for_its_own_copies() {
    let body = "cp.async.ca.shared.global [own], [mine], 4; cp.async.wait_all; ? ld.shared.u32 v, [mirror];";
    pair(TWO_WARPS, body, ["bar.sync 0;", ""], "asynchronous write");
}

#[test]
fn an_mbarrier_hears_of_copies_only_when_told_to() {
    let body = format!(
        "@first mbarrier.init.shared.b64 [full], 64; bar.sync 0; cp.async.ca.shared.global [own], [mine], 4;
        ? mbarrier.arrive.shared.b64 _, [full]; {WAIT} ld.shared.u32 v, [mirror];"
    );
    pair(TWO_WARPS, &body, ["cp.async.mbarrier.arrive.shared.b64 [full];", ""], "asynchronous write");
}

#[test]
fn an_mbarrier_is_initialised_before_others_use_it() {
    let body = "@first mbarrier.init.shared.b64 [full], 64; ? mbarrier.arrive.shared.b64 _, [full];";
    pair(TWO_WARPS, body, ["bar.sync 0;", ""], "`full`");
}

#[test]
fn a_bulk_store_reads_its_source_until_it_is_waited_for() {
    let body = "@!first ret; cp.async.bulk.global.shared::cta.bulk_group [data], [tile], 256;
        cp.async.bulk.commit_group; ? st.shared.u32 [tile+16], t;";
    pair(ONE_WARP, body, ["cp.async.bulk.wait_group.read 0;", ""], "asynchronous read");
}

#[test]
fn a_bulk_load_must_not_overwrite_what_is_being_read() {
    let body = format!(
        "@first mbarrier.init.shared.b64 [full], 1; bar.sync 0; ld.shared.u32 v, [own]; ?
        @first mbarrier.arrive.expect_tx.shared.b64 _, [full], 256;
        @first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [data], 256, [full];
        {WAIT} ld.shared.u32 v, [mirror];"
    );
    pair(TWO_WARPS, &body, ["bar.sync 0;", ""], "this asynchronous write");
}

#[test]
fn wgmma_reads_its_operands_until_it_is_waited_for() {
    let body = "mov.u64 wide, tile; shr.u64 wide, wide, 4; wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {f0, f1, f2, f3}, wide, wide, 0, 1, 1, 0, 0;
        wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned ?; bar.sync 0; st.shared.u32 [own], t;";
    pair(WARPGROUP, body, ["0", "1"], "wgmma.wait_group");
}

#[test]
fn another_blocks_shared_memory_needs_the_clusters_barrier() {
    let start = format!("{CLUSTER_SYNC} xor.b32 w, b, 1; mapa.shared::cluster.u32 w, own, w;");
    let body = format!("{start} st.shared.u32 [own], t; ? ld.shared::cluster.u32 v, [w]; {CLUSTER_SYNC}");
    pair(CLUSTER, &body, [CLUSTER_SYNC, "bar.sync 0;"], "another block of the cluster");
    pair(
        CLUSTER,
        &format!("{start} ld.shared::cluster.u32 v, [w]; ?"),
        [CLUSTER_SYNC, ""],
        "exit of the block",
    );
}

#[test]
fn a_heap_block_is_remembered_whole_when_its_neighbours_are_freed() {
    let body = ".extern .func (.param .b64 block) malloc(.param .b64 size); .extern .func free(.param .b64 block);
        $$ .reg .b64 before, after;
        @first call (before), malloc, (16); @first call (wide), malloc, (256); @first call (after), malloc, (16);
        @first st.u64 [data], wide; @first st.u32 [before], t; @first st.u32 [after], t; bar.sync 0;
        ld.u64 wide, [data]; mad.wide.u32 mine, t, 4, wide; st.u32 [mine], t;
        @first call free, (before); @first call free, (after); bar.warp.sync -1; ?
        xor.b32 v, t, 32; mad.wide.u32 mine, v, 4, wide; ld.u32 v, [mine];";
    let count =
        |filling| findings(TWO_WARPS, &body.replace('?', filling)).iter().map(|it| it.count).sum::<u64>();
    assert_eq!([count("bar.sync 0;"), count("")], [0, 64]);
}
