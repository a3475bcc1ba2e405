//! Taking a gang at once, and remembering its pattern, must give what its warps' events give.

use ptxemu::Options;
use ptxemu::trace::analyzers::{Analyzer, Settings, create};
use ptxemu::trace::{Dim3, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator};

use crate::kernel;

/// Hides an analyzer's `gang_event`.
struct WarpByWarp(Box<dyn Analyzer>);

impl TraceGenerator for WarpByWarp {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.0.begin_launch(launch);
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        self.0.subscribe(site)
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        self.0.event(event);
    }

    fn end_block(&mut self, block_id: Dim3) {
        self.0.end_block(block_id);
    }
}

#[test]
fn random_regular_accesses_cost_the_same_either_way() {
    let mut state = 7u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for _ in 0..60 {
        let block = ["40", "300", "[16, 20]", "[5, 9]", "[32, 3]"][below(5)];
        let (size, ty, register) = [(1, "u8", "h"), (4, "u32", "r"), (8, "u64", "wide")][below(3)];
        let (x, y, by_block, threads) = (below(7) as i32 - 2, below(40), below(9), 1 + below(40));
        let body = format!(
            ".reg .b64 wide; .reg .b32 y, step; .shared .align 16 .b8 big[32768];
            mov.u32 y, %tid.y; mov.u32 step, 0;
            LOOP: mad.lo.s32 s, t, {x}, 600; mad.lo.s32 s, y, {y}, s; mad.lo.s32 s, b, {by_block}, s;
            mad.lo.s32 s, t, step, s; mul.wide.s32 a, s, {size}; add.u64 a, a, x;
            add.u32 r, t, b; setp.lt.u32 p, r, {threads};
            ld.global.{ty} {register}, [a]; @p st.{ty} [a], {register};
            mov.u32 r, big; mad.lo.s32 s, s, {size}, r; cvt.u64.u32 a, s; cvta.shared.u64 a, a;
            @!p bra SKIP; ld.shared.{ty} {register}, [s]; SKIP: st.{ty} [a], {register};
            add.u32 step, step, 1; setp.lt.u32 p, step, 3; @p bra LOOP;"
        );
        let file = kernel(&format!("grid = 9, block = {block}"), &body);
        for name in ["coalescing", "banks", "divergence", "mix"] {
            let [mut whole, single] = [(); 2].map(|()| create(name, &Settings::default()).unwrap());
            let mut single = WarpByWarp(single);
            file.run(Options::default(), &mut [&mut *whole, &mut single]).unwrap();
            assert_eq!(whole.analysis(), single.0.analysis(), "{block}: {body}");
        }
    }
}
