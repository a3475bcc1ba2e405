//! `--poison` and `--schedule`.

use std::collections::HashSet;

use ptxemu::Options;

use crate::run;

fn words(body: &str, shape: [u32; 2], change: impl FnOnce(&mut Options)) -> Vec<u32> {
    let mut options = Options::default();
    change(&mut options);
    run(body, shape, options, None).buffer("out").unwrap().to_vec().unwrap()
}

#[test]
fn poison_fills_all_that_is_unwritten() {
    let body = ".shared .b32 s; .local .b32 l; .reg .b16 %h;
        st.global.u32 [%out], %r3; cvt.u32.u16 %r0, %h; st.global.u32 [%out+4], %r0;
        ld.shared.u32 %r0, [s]; st.global.u32 [%out+8], %r0;
        ld.local.u32 %r0, [l]; st.global.u32 [%out+12], %r0;
        { .param .b64 size; .param .b64 block; st.param.b64 [size], 4; call (block), malloc, (size);
          ld.param.b64 %rd1, [block]; }
        ld.u32 %r0, [%rd1]; st.global.u32 [%out+16], %r0;";
    assert_eq!(words(body, [2, 1], |_| ())[..6], [0; 6]);
    assert_eq!(words(body, [2, 1], |options| options.poison = true)[..6], [!0, 0xffff, !0, !0, !0, 0]);
}

#[test]
fn a_schedule_reorders_blocks_and_warps_repeatably() {
    // Each warp writes down when its turn came.
    let body =
        "and.b32 %r0, %t, 31; setp.ne.u32 %p, %r0, 0; @%p exit; atom.global.add.u32 %r1, [%out+252], 1;
        mov.u32 %r0, %ctaid.x; shr.u32 %r2, %t, 5; mad.lo.u32 %r0, %r0, 4, %r2;
        mad.wide.u32 %rd0, %r0, 4, %out; st.global.u32 [%rd0], %r1;";
    let order = |seed| words(body, [4, 128], |options| options.schedule = Some(seed))[..16].to_vec();
    let orders: Vec<_> = (0..12).map(order).collect();
    assert_eq!(orders[5], order(5));
    assert!(orders.iter().all(|order| (0..16).all(|turn| order.contains(&turn))));
    let firsts = || orders.iter().map(|order| order.iter().position(|&turn| turn == 0).unwrap());
    assert!(firsts().map(|first| first / 4).collect::<HashSet<_>>().len() > 2);
    assert!(firsts().map(|first| first % 4).collect::<HashSet<_>>().len() > 2);
}

#[test]
fn a_block_may_wait_for_an_earlier_one_under_any_schedule() {
    let body = "mov.u32 %r0, %ctaid.x;
        wait: ld.volatile.global.u32 %r1, [%out]; setp.ne.u32 %p, %r1, %r0; @%p bra wait;
        add.u32 %r0, %r0, 1; st.volatile.global.u32 [%out], %r0;";
    for seed in 0..3 {
        assert_eq!(words(body, [12, 1], |options| options.schedule = Some(seed))[0], 12);
    }
}
