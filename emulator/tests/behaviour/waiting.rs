//! Locks, spins, barriers and time limits.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use ptxemu_emulator::{Dim3, FaultKind, Launch, Policy};
use ptxemu_trace::TraceGenerator;

use crate::Bench;

const POLICIES: [Policy; 3] = [Policy::Frontier, Policy::Ipdom, Policy::Barrier];

#[test]
fn a_lock_is_passed_between_the_lanes_of_a_warp() {
    let body = "L: atom.cas.b32 r0, [data], 0, 1; setp.ne.u32 p, r0, 0; @p bra L;
                ld.volatile.u32 r1, [data+4]; add.u32 r1, r1, 1; st.volatile.u32 [data+4], r1; atom.exch.b32 _, [data], 0;";
    for policy in POLICIES {
        assert_eq!(Bench::with("", body, |options| options.policy = policy).run(2, 40)[..2], [0, 80]);
    }
}

#[test]
fn blocks_may_wait_for_later_ones_that_a_gpu_would_hold_at_once() {
    let body = "red.add.u32 [data], 1; L: ld.acquire.gpu.u32 r0, [data]; setp.lt.u32 p, r0, 20; @p bra L; red.add.u32 [data+4], 1;";
    for threads in [1, 3] {
        assert_eq!(Bench::with("", body, |options| options.threads = threads).run(20, 1)[..2], [20, 20]);
    }
}

#[test]
fn a_spin_that_nothing_will_end_is_a_deadlock() {
    let body = "setp.ne.u32 p, b, 1; @p ret; L: ld.volatile.u32 r0, [data]; setp.eq.u32 p, r0, 0; @p bra L;";
    for threads in [1, 2] {
        let fault = Bench::with("", body, |options| options.threads = threads).fault(4, 40);
        assert_eq!((fault.kind, fault.block.x), (FaultKind::Deadlock, 1));
        assert_eq!(fault.waiting[0].threads, "threads 0-39");
    }
}

#[test]
fn a_spin_that_counts_or_watches_the_clock_is_left_to_end() {
    let counts = "L: ld.volatile.u32 r0, [data]; add.u32 r1, r1, 1; setp.lt.u32 p, r1, 40000; @p bra L; st.u32 [data], r1;";
    assert_eq!(Bench::new(counts).run(1, 1)[0], 40_000);
    let waits = "L: nanosleep.u32 10; mov.u64 w0, %globaltimer; setp.lt.u64 p, w0, 1000000; mov.u64 w0, 0; @p bra L; st.u32 [data], 1;";
    assert_eq!(Bench::new(waits).run(1, 1)[0], 1);
}

#[test]
fn a_deadlock_at_barriers_says_who_waits_for_what() {
    let body = "setp.lt.u32 p, t, 8; @p shfl.sync.idx.b32 r0, t, 0, 31, -1;\nbar.sync 0;";
    for blocks in [1, 6] {
        let fault = Bench::new(body).fault(blocks, 64);
        let waiting: Vec<_> =
            fault.waiting.iter().map(|it| (&*it.threads, &*it.state, it.place.span.line)).collect();
        assert_eq!((fault.kind, fault.block.x, fault.thread.x), (FaultKind::Barrier, 0, 0));
        assert_eq!(
            waiting,
            [
                ("threads 0-7", "waiting for lanes 0xffffffff of the warp", 3),
                ("threads 8-31", "waiting at barrier 0 for the rest of the warp", 4),
                ("threads 32-63", "waiting at barrier 0 for 32 more threads", 4),
            ]
        );
    }
}

#[test]
fn misused_barriers_are_faults() {
    let cases = [
        ("add.u32 r0, t, 16; bar.sync r0;", "there is no barrier 16"),
        ("mov.u32 r0, 40; bar.sync 1, r0;", "isn't a multiple of 32"),
        ("and.b32 r0, t, 32; add.u32 r0, r0, 64; bar.sync 1, r0;", "is given 96 threads here, and 64"),
        ("barrier.cluster.wait;", "without having arrived"),
    ];
    for (body, message) in cases {
        let fault = Bench::new(body).fault(1, 96);
        assert!(fault.kind == FaultKind::Barrier && fault.message.contains(message), "{fault}");
    }
}

#[test]
fn endless_work_is_ended_by_a_timeout_or_an_interruption() {
    let endless = [
        ("", "L: bra L;", 1),
        (
            ".func f(.reg .b32 n) { .reg .pred p; setp.eq.u32 p, n, 0; @p ret; sub.u32 n, n, 1; call f, (n); call f, (n); }",
            "call f, (90);",
            1,
        ),
        ("", "", i32::MAX as u32),
    ];
    for (before, body, blocks) in endless {
        let fault = Bench::with(before, body, |options| options.timeout = Some(Duration::from_millis(20)))
            .fault(blocks, 256);
        assert_eq!((fault.kind, fault.waiting[0].state.as_str()), (FaultKind::Timeout, "running"));
    }
    let mut bench = Bench::new("L: bra L;");
    bench.device.options().progress.interrupt();
    assert_eq!(bench.fault(1, 32).kind, FaultKind::Interrupted);
}

#[test]
fn an_interruption_is_noticed_as_soon_under_every_policy() {
    for policy in POLICIES {
        let mut bench = Bench::with("", "L: bra L;", |options| options.policy = policy);
        bench.device.options().progress.interrupt();
        let launch = Launch::new(1, 1024).argument(bench.data.to_le_bytes());
        assert_eq!(bench.device.launch(&bench.kernel, &launch, &mut []).warp_instructions, 32 << 15);
    }
}

#[test]
fn a_cluster_shares_memory_and_a_barrier() {
    let body = ".shared .u32 s; mov.u32 r0, s; st.shared.u32 [r0], b; barrier.cluster.arrive; barrier.cluster.wait;
                xor.b32 r1, %cluster_ctarank, 1; mapa.shared::cluster.u32 r0, r0, r1; ld.shared::cluster.u32 r2, [r0];
                mad.wide.u32 w0, b, 4, data; st.u32 [w0], r2; barrier.cluster.arrive; barrier.cluster.wait;";
    let mut launch = Launch::new(4, 300);
    launch.cluster = Some(2.into());
    assert_eq!(Bench::new(body).launch(launch, &mut []).unwrap()[..4], [1, 0, 3, 2]);
}

#[test]
fn a_lock_changes_hands_without_a_long_spin_each_time() {
    let body = "L: atom.cas.b32 r0, [data], 0, 1; setp.ne.u32 p, r0, 0; @p bra L; red.add.u32 [data+4], 1; atom.exch.b32 _, [data], 0;";
    let mut bench = Bench::with("", body, |options| options.threads = 1);
    let outcome =
        bench.device.launch(&bench.kernel, &Launch::new(4, 32).argument(bench.data.to_le_bytes()), &mut []);
    assert_eq!(bench.device.bytes(bench.data + 4, 4).unwrap(), 128u32.to_le_bytes());
    // Each warp spins 1,024 turns once, and 16 for each lane after that.
    assert!(outcome.warp_instructions < 4 * 3 * (1024 + 32 * 32), "{}", outcome.warp_instructions);
}

#[test]
fn the_clock_moves_on_between_two_reads() {
    let body = "mov.u32 r0, %clock; mov.u32 r1, %clock; sub.u32 r1, r1, r0; st.u32 [data], r1;";
    assert_eq!(Bench::new(body).run(1, 1)[0], 4);
}

/// Workers take turns at a recursion this large, so the first must make way for those that it waits for.
#[test]
fn blocks_meet_at_the_bottom_of_a_deep_recursion() {
    let function = ".func f(.reg .b64 at, .reg .b32 n) { .local .b8 x[1024]; .reg .b32 r; .reg .pred p; \
        st.local.u8 [x], 1; setp.ne.u32 p, n, 0; sub.u32 r, n, 1; @p call f, (at, r); @p ret; \
        red.add.u32 [at], 1; SPIN: ld.volatile.u32 r, [at]; setp.lt.u32 p, r, 4096; @p bra SPIN; ret; }";
    let mut bench = Bench::with(function, "call f, (data, 40);", |options| options.threads = 4);
    assert_eq!(bench.run(4, 1024)[0], 4096);
}

/// Together they hold more than a cooperative launch's limit. The barrier makes each take many rounds.
#[test]
fn cooperating_blocks_may_each_recurse_deeply_in_turn() {
    let function = ".func f(.reg .b32 n) { .local .b8 x[65536]; .reg .b32 r; .reg .pred p; st.local.u8 [x], 1; \
        bar.sync 0; setp.ne.u32 p, n, 0; sub.u32 r, n, 1; @p call f, (r); ret; }";
    let body =
        "red.add.u32 [data], 1; SPIN: ld.volatile.u32 r0, [data]; setp.lt.u32 p, r0, 4096; @p bra SPIN;
                call f, (4); red.add.u32 [data + 4], 1;";
    let mut bench = Bench::with(function, body, |options| options.threads = 1);
    let mut launch = Launch::new(8, 512);
    launch.cooperative = true;
    assert_eq!(bench.launch(launch, &mut []).unwrap()[1], 4096);
}

/// Together they too hold more than that, and their polling makes the worker take on all of them.
#[test]
fn blocks_that_poll_inside_a_recursion_share_no_limit() {
    let function = ".func f(.reg .b64 at, .reg .b32 n) { .local .b8 x[65536]; .reg .b32 r; .reg .pred p; \
        st.local.u8 [x], 1; setp.ne.u32 p, n, 0; sub.u32 r, n, 1; @p call f, (at, r); @p ret; \
        red.add.u32 [at], 1; SPIN: ld.volatile.u32 r, [at]; setp.lt.u32 p, r, 4096; @p bra SPIN; ret; }";
    let mut bench = Bench::with(function, "call f, (data, 4);", |options| options.threads = 1);
    assert_eq!(bench.run(8, 512)[0], 4096);
}

#[test]
fn a_generator_that_panics_leaves_no_block_waiting() {
    struct Panics;
    impl TraceGenerator for Panics {
        fn begin_block(&mut self, block: Dim3) {
            assert!(block.x != 1, "a fault of the generator's");
        }

        fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
            Some(Box::new(Self))
        }
    }
    // The spin counts its turns, so it is never taken for a deadlock.
    let spin =
        "SPIN: red.add.u32 [data + 4], 1; ld.volatile.u32 r0, [data]; setp.eq.u32 p, r0, 0; @p bra SPIN;";
    let mut bench = Bench::with("", spin, |options| options.threads = 2);
    let launch = AssertUnwindSafe(|| bench.launch(Launch::new(2, 32), &mut [&mut Panics]));
    assert!(catch_unwind(launch).is_err());
}

/// One block counts up in every element of a vector, while the other counts the times that they differ.
/// The first stores while it waits, or its worker would soon take on the second too.
#[test]
fn another_worker_never_sees_half_of_a_vector() {
    for (store, load, differ) in [
        ("st.relaxed.gpu.v2.u32 [data], {r0, r0}", "ld.relaxed.gpu.v2.u32 {r0, r1}, [data]", "u32 q, r0, r1"),
        (
            "st.v4.u32 [data], {r0, r0, r0, r0}",
            "ld.volatile.v4.u32 {r0, r2, r3, r1}, [data]",
            "u32 q, r0, r1",
        ),
        (
            "st.cg.v2.u64 [data], {w0, w0}",
            "ld.cg.v2.u64 {w0, w1}, [data]; cvt.u32.u64 r0, w0",
            "u64 q, w0, w1",
        ),
    ] {
        let body = format!(
            "setp.ne.u32 p, b, 0; @p bra READ;
             WAIT: st.u32 [data + 24], 1; ld.volatile.u32 r1, [data + 16]; setp.eq.u32 p, r1, 0; @p bra WAIT; mov.u32 r0, 0;
             WRITE: add.u32 r0, r0, 1; cvt.u64.u32 w0, r0; {store}; setp.lt.u32 p, r0, 20000; @p bra WRITE; ret;
             READ: st.volatile.u32 [data + 16], 1;
             AGAIN: {load}; setp.ne.{differ}; @q red.add.u32 [data + 20], 1; setp.lt.u32 p, r0, 20000; @p bra AGAIN;"
        );
        let data = Bench::with("", &body, |options| options.threads = 2).run(2, 32);
        assert_eq!((data[0], data[5]), (20000, 0), "{store}");
    }
}
