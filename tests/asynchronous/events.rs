//! Events tell of every byte that an instruction touches.

use std::fmt::Write;

use ptxemu::emulator::{Launch, Options};
use ptxemu::parser::ir::Opcode;
use ptxemu::trace::{Site, Subscription, TraceEvent, TraceGenerator};

use crate::kernel::{COMPLETES, pair, run};

#[derive(Default)]
struct Accesses(String);

impl TraceGenerator for Accesses {
    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        use Opcode::*;
        let opcode = site.instruction.opcode();
        Subscription::before_if(!matches!(opcode, Some(Ld | Cvta | Mov | Setp | Mad | Mul | Mapa | Barrier)))
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        let text = event.to_string();
        let words = text.split(' ').filter(|word| {
            ["load=", "store=", "atomic=", "addresses=", "transfers="].iter().any(|key| word.starts_with(key))
        });
        if event.active.any() && event.block_id.x == 0 {
            writeln!(self.0, "{}", event.instruction.name()).unwrap();
            words.flat_map(|word| word.split(',')).for_each(|item| writeln!(self.0, "    {item}").unwrap());
        }
    }
}

/// They are the same with and without the fast paths.
fn accesses(body: &str, launch: &Launch) -> String {
    let [fast, slow] = [true, false].map(|fast_paths| {
        let (mut accesses, mut options) = (Accesses::default(), Options::default());
        options.fast_paths = fast_paths;
        if let Err(error) = run(body, launch, options, &mut [&mut accesses]) {
            accesses.0 += error.to_string().lines().next().unwrap();
        }
        accesses.0
    });
    assert_eq!(fast, slow);
    fast
}

#[test]
fn of_mbarriers_and_small_copies() {
    let body = "@first mbarrier.init.shared.b64 [bar], 3;
        mov.u32 a, tile; mad.lo.u32 a, thread, 16, a; mad.wide.u32 wide, thread, 32, data; mul.lo.u32 b, thread, 8;
        cp.async.cg.shared.global [a+64], [wide+16], 16, b;
        cp.async.commit_group;
        cp.async.mbarrier.arrive.noinc.shared.b64 [bar];
        cvta.shared.u64 wide, bar;
        @!first mbarrier.try_wait.parity.b64 p, [wide], 0;
        @first mbarrier.inval.shared.b64 [bar];";
    insta::assert_snapshot!(accesses(body, &Launch::new(1, 3)));
}

#[test]
fn of_bulk_copies_and_messages() {
    let body = format!(
        "mbarrier.init.shared.b64 [bar], 1;
        barrier.cluster.arrive; barrier.cluster.wait;
        cp.async.bulk.shared::cluster.global.{COMPLETES}.multicast::cluster [tile+16], [data+32], 48, [bar], 3;
        cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [data], [tile], 32;
        cp.async.bulk.shared::cta.global.{COMPLETES}.ignore_oob [tile], [data+176], 32, 3, 8, [bar];
        mapa.shared::cluster.u32 a, tile, 1;
        st.async.shared::cluster.{COMPLETES}.v2.u32 [a+8], {{1, 2}}, [bar];
        red.async.relaxed.cluster.shared::cluster.{COMPLETES}.add.u32 [a], 1, [bar];
        st.bulk.shared::cta [tile+8], 24, 0;
        st.global.v4.b64 [data+32], {{_, wide, _, wide}};
        prefetch.global.L2 [data];
        discard.global.L2 [data], 128;"
    );
    insta::assert_snapshot!(accesses(&body, &pair(1)));
}

/// A load lists the rows that are inside the tensor, and a store the 16 bytes in which each ends.
#[test]
fn of_tensor_copies() {
    let body = format!(
        "mbarrier.init.shared.b64 [bar], 1;
        cp.async.bulk.tensor.2d.shared::cluster.global.{COMPLETES} [tile], [map, {{16, -1}}], [bar];
        cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [map, {{32, 2}}], [tile+128];
        cp.async.bulk.prefetch.tensor.2d.L2.global [map, {{0, 0}}];
        tensormap.replace.tile.rank.shared::cta.b1024.b32 [tile+256], 1;
        tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [data], [tile+256], 128;"
    );
    insta::assert_snapshot!(accesses(&body, &Launch::new(1, 1)));
}

#[test]
fn end_with_the_access_that_faults() {
    let copy =
        |size| format!("cp.async.bulk.shared::cluster.global.{COMPLETES} [tile], [data], {size}, [bar];");
    // One that no shared memory could hold isn't listed.
    let listed = ["256", "0xfffffff0"].map(|size| accesses(&copy(size), &Launch::new(1, 1)));
    insta::assert_snapshot!(listed.join("\n"));
}
