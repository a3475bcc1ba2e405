//! Takes each barrier out of a correct kernel in turn.

use crate::{CLUSTER, ONE_WARP, TWO_WARPS, findings};

/// Each `|` in the body stands for the barrier. Says which of them a race shows to be needed.
fn needed(shape: &str, barrier: &str, body: &str) -> Vec<bool> {
    let without = |removed| {
        let piece =
            |(nth, piece)| format!("{}{piece}\n", if nth == 0 || nth == removed { "" } else { barrier });
        findings(shape, &body.split('|').enumerate().map(piece).collect::<String>())
    };
    assert!(without(0).is_empty(), "{:#?}", without(0));
    (1..=body.matches('|').count()).map(|nth| without(nth).iter().any(|it| it.kind == "race")).collect()
}

#[test]
fn from_a_tiled_loop() {
    let body = "| mov.u32 w, 0; LOOP: ld.global.u32 v, [mine]; st.shared.u32 [own], v; | ld.shared.u32 v, [mirror]; |
        add.u32 w, w, 1; setp.lt.u32 p, w, 3; @p bra LOOP; | st.global.u32 [mine], v;";
    assert_eq!(needed(TWO_WARPS, "bar.sync 0;", body), [false, true, true, false]);
}

#[test]
fn from_a_histogram() {
    let body = "st.shared.u32 [own], 0; | red.shared.add.u32 [mirror], 1; | red.shared.add.u32 [tile], 1; |
        ld.shared.u32 v, [own]; | red.global.add.u32 [mine], v;";
    assert_eq!(needed(TWO_WARPS, "bar.sync 0;", body), [true, false, true, false]);
}

#[test]
fn from_a_scan_in_one_warp() {
    let body = "st.shared.u32 [own], t; | ld.shared.u32 v, [own+4]; | st.shared.u32 [own], v; |
        ld.shared.u32 v, [own+8]; | st.global.u32 [mine], v;";
    assert_eq!(needed(ONE_WARP, "bar.warp.sync -1;", body), [true, true, true, false]);
}

#[test]
fn from_a_pipeline_of_copies() {
    let body =
        "cp.async.ca.shared.global [own], [mine], 4; | cp.async.wait_all; | ld.shared.u32 v, [mirror]; |
        cp.async.ca.shared.global [own], [mine+256], 4; cp.async.wait_all; | ld.shared.u32 v, [own];";
    assert_eq!(needed(TWO_WARPS, "bar.sync 0;", body), [false, true, true, false]);
}

#[test]
fn from_an_exchange_in_a_cluster() {
    let body = "xor.b32 w, b, 1; mapa.shared::cluster.u32 w, own, w; st.shared.u32 [own], 0; |
        st.shared::cluster.u32 [w], t; | ld.shared.u32 v, [own]; |";
    assert_eq!(needed(CLUSTER, "barrier.cluster.arrive; barrier.cluster.wait;", body), [true, true, false]);
}
