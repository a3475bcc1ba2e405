//! Misuse is a fault that says what is wrong, and what Hopper lacks is refused by name.

use ptxemu::emulator::{Error, Launch, Options};

use crate::kernel::{COMPLETES, pair, run};

/// Each body, which follows `setup`, with its fault.
fn faults(setup: &str, launch: &Launch, bodies: &str) -> String {
    let fault = |body: &str| {
        let whole = format!("{setup} {}", body.replace("COMPLETES", COMPLETES));
        match run(&whole, launch, Options::default(), &mut []) {
            Err(Error::Fault(fault)) => format!("{body}\n    {}: {}\n", fault.kind.name(), fault.message),
            other => panic!("`{body}` gave {other:?}"),
        }
    };
    bodies.lines().map(|body| fault(body.trim())).collect()
}

/// Only block 0 goes on, so that a fault doesn't depend on which block runs first.
const READY: &str = "@first mbarrier.init.shared.b64 [bar], 40; barrier.cluster.arrive; barrier.cluster.wait;
    mov.u32 a, %ctaid.x; setp.ne.u32 p, a, 0; @p exit;";

#[test]
fn of_mbarriers() {
    insta::assert_snapshot!(faults(
        READY,
        &pair(64),
        "mbarrier.arrive.shared.b64 _, [tile];
        st.shared.u64 [tile], 12345; mbarrier.test_wait.parity.shared.b64 p, [tile], 1;
        mbarrier.inval.shared.b64 [bar]; mbarrier.expect_tx.shared.b64 [bar], 16;
        mbarrier.init.shared.b64 [tile], 0;
        mbarrier.init.shared.b64 [tile], 1048576;
        mbarrier.init.shared.b64 [tile+4], 1;
        mbarrier.init.shared.b64 [bar+8], 1;
        mbarrier.init.b64 [data], 1;
        mbarrier.arrive.shared.b64 _, [bar];
        @first mbarrier.arrive.shared.b64 _, [bar], 41;
        @first mbarrier.arrive.noComplete.shared.b64 _, [bar], 40;
        mbarrier.expect_tx.shared.b64 [bar], 20000;
        @first mbarrier.complete_tx.shared.b64 [bar], -1;
        cvta.shared.u64 wide, bar; mapa.u64 wide, wide, 1; mbarrier.try_wait.parity.b64 p, [wide], 0;
        mapa.shared::cluster.u32 a, bar, 2; mbarrier.arrive.shared::cluster.b64 _, [a];
        mbarrier.init.shared::cluster.b64 [bar], 1;
        AGAIN: mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra AGAIN;"
    ));
}

#[test]
fn of_copies() {
    insta::assert_snapshot!(faults(
        READY,
        &Launch::new(1, 1),
        "cp.async.ca.shared.global [tile], [data+4], 8;
        cp.async.ca.shared.global [tile+4], [data], 8, 0;
        cp.async.cg.shared.global [tile], [data+192], 16;
        cp.async.cg.shared.global [tile], [data+192], 16, 9;
        cp.async.cg.shared.global [tile], [data], 16, 17;
        cp.async.cg.shared.global [tile], [data], 8;
        cp.async.bulk.shared::cluster.global.COMPLETES [tile], [data], 24, [bar];
        cp.async.bulk.shared::cluster.global.COMPLETES [tile+8], [data], 16, [bar];
        cp.async.bulk.shared::cluster.global.COMPLETES [tile], [data+8], 16, [bar];
        cp.async.bulk.shared::cluster.global.COMPLETES [tile+1008], [data], 32, [bar];
        cp.async.bulk.shared::cluster.global.COMPLETES [tile], [data], 16, [tile+512];
        cp.async.bulk.shared::cluster.global.COMPLETES.multicast::cluster [tile], [data], 16, [bar], 3;
        cp.async.bulk.shared::cluster.shared::cta.COMPLETES [tile], [tile+16], 16, [bar];
        cp.async.bulk.global.shared::cta.bulk_group [data+192], [tile], 16;
        cp.reduce.async.bulk.global.shared::cta.bulk_group.min.f32 [data], [tile], 16;
        cp.async.bulk.prefetch.L2.global [data+8], 16;
        st.async.shared::cluster.COMPLETES.u32 [tile], 1, [bar];
        st.bulk.shared::cta [tile], 12, 0;
        st.global.v4.b64 [data+8], {_, wide, _, wide};
        discard.global.L2 [data+256], 128;
        prefetch.tensormap [data+256];"
    ));
}

#[test]
fn of_tensor_copies() {
    insta::assert_snapshot!(faults(
        READY,
        &Launch::new(1, 1),
        "cp.async.bulk.tensor.2d.shared::cluster.global.COMPLETES [tile+64], [map, {0, 0}], [bar];
        cp.async.bulk.tensor.2d.shared::cluster.global.COMPLETES [tile+1024], [map, {0, 0}], [bar];
        cp.async.bulk.tensor.2d.shared::cluster.global.COMPLETES [tile], [map, {4, 0}], [bar];
        cp.async.bulk.tensor.1d.shared::cluster.global.COMPLETES [tile], [map, {0}], [bar];
        cp.async.bulk.tensor.2d.shared::cluster.global.COMPLETES [tile], [data, {0, 0}], [bar];
        cp.async.bulk.tensor.3d.global.shared::cta.im2col_no_offs.bulk_group [map, {0, 0, 0}], [tile];
        cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [map, {0, -1}], [tile];
        cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [map, {0, 0}], [tile];
        cvta.shared.u64 map, tile; cp.async.bulk.prefetch.tensor.2d.L2.global [map, {0, 0}];
        add.u64 map, data, 32; cp.async.bulk.prefetch.tensor.2d.L2.global [map, {0, 0}];"
    ));
}

#[test]
fn of_what_hopper_lacks() {
    insta::assert_snapshot!(faults(
        "",
        &Launch::new(1, 1),
        "multimem.st.global.b32 [data], a;
        clusterlaunchcontrol.try_cancel.async.shared::cta.COMPLETES.b128 [tile], [bar];
        tcgen05.fence::before_thread_sync;
        cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.COMPLETES [tile], [map, {0, 0, 1, 2, 3}], [bar];
        cp.async.bulk.tensor.2d.shared::cta.global.COMPLETES.cta_group::2 [tile], [map, {0, 0}], [bar];
        cp.async.bulk.global.shared::cta.bulk_group.cp_mask [data], [tile], 16, 1;
        tensormap.replace.tile.swizzle_atomicity.global.b1024.b32 [data], 1;
        tensormap.replace.tile.elemtype.global.b1024.b32 [data], 13;
        st.async.release.gpu.global.u32 [data], a;
        setmaxnreg.inc.sync.aligned.u32 20;"
    ));
}

/// As on the GPU, an address whose rank was cleared is one of block 0.
#[test]
fn of_own_shared_memory_without_its_rank() {
    let fault = faults("mov.u32 a, tile; and.b32 a, a, 0xffffff;", &pair(1), "st.shared.u32 [a], 1;");
    assert!(
        fault.contains("at 0x400 is in block 0 of the cluster, which only `.shared::cluster` reaches"),
        "{fault}"
    );
}

#[test]
fn of_a_box_at_the_end_of_the_address_space() {
    let copy = "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [map, {0, 0}], [wide];
        cp.async.bulk.tensor.2d.shared::cluster.global.COMPLETES [wide], [map, {0, 0}], [bar];";
    let fault = faults("mov.u64 wide, -16;", &Launch::new(1, 1), copy);
    assert_eq!(fault.matches("at 0xfffffff0").count(), 2, "{fault}");
}
