//! Lanes and warps meet for these instructions, whichever way they came.

use ptxemu::emulator::Policy;

use crate::{MMA, WGMMA, both_ways, run};

fn gives_everywhere(body: &str, threads: u32, wanted: f32) {
    for policy in [Policy::Frontier, Policy::Ipdom, Policy::Barrier] {
        for mut options in both_ways() {
            options.policy = policy;
            assert_eq!(
                run(body, threads, options, &mut []).unwrap(),
                vec![wanted; threads as usize],
                "{policy:?}"
            );
        }
    }
}

#[test]
fn lanes_that_parted_meet_at_a_product() {
    let body = format!(
        "and.b32 r, thread, 1; setp.eq.u32 p, r, 0; @p bra detour;
        mov.b32 r, ones;
        back: {MMA} {{d0, d1, d2, d3}}, {{r, r}}, {{ones}}, {{1.0, 1.0, 1.0, 1.0}};
        bra done;
        detour: mov.b32 r, 0x40004000; bra back;
        done:"
    );
    gives_everywhere(&body, 64, 13.0);
}

#[test]
fn results_may_replace_any_operand() {
    let body = format!(
        "mov.b32 d0, ones; mov.b32 d1, ones; mov.b32 d2, 2.0; mov.b32 d3, 3.0;
        {MMA} {{d3, d2, d1, d0}}, {{d0, d1}}, {{d0}}, {{d2, d2, d2, d3}};"
    );
    gives_everywhere(&body, 96, 11.0);
    // The first of its two products writes what the second reads.
    let body = "mov.b32 d1, 0x01010101; mov.b32 r, 0;
        wmma.mma.sync.aligned.row.col.m16n16k16.s32.s8.s8.s32
            {d1, d2, d3, d4, d0, d5, d6, d7}, {d1, d1}, {d1, d1}, {r, r, r, r, r, r, r, r};
        cvt.rn.f32.s32 d0, d0;";
    gives_everywhere(body, 64, 16.0);
}

#[test]
fn what_one_warp_of_a_group_waited_for_is_there_for_all() {
    let body = format!(
        "setp.eq.u32 p, warp, 3; @p st.shared.v4.b32 [row+-1536], {{ones, ones, ones, ones}};
        {WGMMA}, start, start, 0, 1, 1, 0, 0;"
    );
    gives_everywhere(&body, 128, 16.0);
}

#[test]
fn once_one_warp_of_a_group_has_waited_all_have_read() {
    for spoiler in [0, 3] {
        let body = format!(
            "st.shared.v4.b32 [row], {{ones, ones, ones, ones}}; bar.sync 0;
            {WGMMA}, start, start, 0, 1, 1, 0, 0;
            wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
            setp.eq.u32 p, warp, {spoiler}; @p st.shared.v4.b32 [row+-{}], {{0, 0, 0, 0}};",
            512 * spoiler
        );
        gives_everywhere(&body, 128, 16.0);
    }
}

#[test]
fn each_group_has_operands_of_its_own() {
    let body = format!(
        "shr.u32 r, thread, 7; mad.wide.u32 start, r, 128, start;
        setp.eq.u32 p, r, 0; selp.b32 r, ones, 0x38003800, p; selp.b32 d0, 99.0, 12.0, p;
        st.shared.v4.b32 [row], {{r, r, r, r}}; bar.sync 0;
        {WGMMA}, start, start, !p, 1, 1, 0, 0;"
    );
    gives_everywhere(&body, 256, 16.0);
}
