//! What stops a kernel, and how that is told.

use ptxemu_emulator::{Dim3, FaultKind};

use crate::Bench;

const HEAP: &str = ".extern .func (.param .b64 r) malloc(.param .b64 n); .extern .func free(.param .b64 p);";

#[track_caller]
fn assert_fault(before: &str, body: &str, kind: FaultKind, message: &str) {
    for fast_paths in [true, false] {
        let fault = Bench::with(before, body, |options| options.fast_paths = fast_paths).fault(1, 64);
        assert_eq!(fault.kind, kind, "{fault}");
        assert!(fault.message.contains(message), "{fault}");
    }
}

#[test]
fn a_fault_names_its_thread_its_lines_and_the_buffer_that_it_missed() {
    let body = ".loc 1 7 0\n.loc 1 20 0, function_name name, inlined_at 1 7 0\nld.global.u32 r0, [mine+900];";
    let before = r#".file 1 "a.cu" .section .debug_str { name: .b8 0 }"#;
    assert_eq!(
        Bench::with(before, body, |_| {}).fault(2, 64).to_string(),
        "out-of-bounds: global load of 4 bytes at 0x100001000400 is just past the end of `data` (1024 bytes at 0x100001000000)
  in kernel k, block (0,0,0), thread (31,0,0)
  at `ld.global.u32 r0, [mine+900]`, PTX line 5, a.cu:20, inlined at a.cu:7"
    );
}

#[test]
fn every_space_is_checked() {
    use FaultKind::{Misaligned, OutOfBounds};
    let cases = [
        ("st.global.u32 [mine+-8], t;", OutOfBounds, "is 8 bytes before `data`"),
        ("ld.u32 r0, [0];", OutOfBounds, "null pointer"),
        ("ld.global.u32 r0, [mine+2];", Misaligned, "isn't aligned to 4 bytes"),
        ("ld.global.v4.u32 {r0, r1, r2, r3}, [mine];", Misaligned, "isn't aligned to 16 bytes"),
        (
            ".shared .u32 s[8]; mov.u32 r0, s; mad.lo.u32 r0, t, 4, r0; st.shared.u32 [r0], t;",
            OutOfBounds,
            "past the end of `s`",
        ),
        (".shared .u32 s[8]; ld.shared.u32 r0, [s+-4];", OutOfBounds, "4 bytes before `s`"),
        (".local .u32 l[4]; st.local.u32 [l+16], t;", OutOfBounds, "outside the thread's stack"),
        ("ld.param.u32 r0, [pointer+8];", OutOfBounds, "past the end of the parameters"),
        ("ld.const.u32 r0, [c+4];", OutOfBounds, "past the end of `c`"),
        ("cvta.const.u64 w0, c; st.u32 [w0], t;", OutOfBounds, "read-only"),
        (
            ".shared .u32 s; cvta.shared.u64 w0, s; ld.global.u32 r0, [w0];",
            OutOfBounds,
            "of another state space",
        ),
    ];
    for (body, kind, message) in cases {
        assert_fault(".const .u32 c = 1;", body, kind, message);
    }
}

#[test]
fn an_index_that_wraps_is_far_away() {
    let body = "sub.u32 r0, t, 1; mul.wide.u32 w0, r0, 4; add.u64 w0, data, w0; ld.global.u32 r0, [w0+4];";
    assert_fault("", body, FaultKind::OutOfBounds, "17179868160 bytes past the end of `data`");
}

#[test]
fn heap_blocks_are_checked_to_the_byte() {
    let allocate = "call (w0), malloc, (10);";
    assert_fault(
        HEAP,
        &format!("{allocate} st.u8 [w0+10], 1;"),
        FaultKind::OutOfBounds,
        "past the end of a block from `malloc`",
    );
    assert_fault(
        HEAP,
        &format!("{allocate} call free, (w0); ld.u8 r0, [w0];"),
        FaultKind::UseAfterFree,
        "freed",
    );
    assert_fault(
        HEAP,
        &format!("{allocate} call free, (w0); call free, (w0);"),
        FaultKind::InvalidFree,
        "freed before",
    );
    let too_much = "call (w0), malloc, (0x1000000); setp.eq.u64 p, w0, 0; @p st.u32 [mine], 1;";
    assert_eq!(Bench::with(HEAP, too_much, |_| {}).run(1, 1)[0], 1);
}

#[test]
fn a_freed_buffer_is_named() {
    let mut bench = Bench::new("st.global.u32 [mine], t;");
    bench.device.free(bench.data).unwrap();
    assert!(bench.fault(1, 1).message.ends_with("is inside `data`, which was freed"));
}

#[test]
fn endless_recursion_and_huge_frames_overflow_the_stack() {
    assert_fault(".func f() { call f; }", "call f;", FaultKind::StackOverflow, "calls are 4096 deep");
    assert_fault(
        "",
        ".local .u8 l[1000000000000000]; st.local.u8 [l], 1;",
        FaultKind::StackOverflow,
        "512 KiB",
    );
    assert_fault("", "mov.u64 w1, -1; alloca.u64 w0, w1;", FaultKind::StackOverflow, "512 KiB");
}

#[test]
fn wild_control_flow_is_caught() {
    let illegal = FaultKind::IllegalInstruction;
    assert_fault(
        "",
        "T: .branchtargets A, A; brx.idx t, T; A:",
        illegal,
        "the index is 2, and there are 2 targets",
    );
    assert_fault("", "P: .callprototype _ (); call data, P;", illegal, "isn't a function");
    let body = "P: .callprototype _ (); mov.u64 w0, f; call w0, P;";
    assert_fault(".func f(.param .b32 x) { ret; }", body, illegal, "parameters differ");
}

#[test]
fn what_cannot_be_run_is_refused_only_when_reached() {
    assert_eq!(Bench::new("setp.gt.u32 p, t, 99; @p frobnicate.u32 r0; st.u32 [mine], 5;").run(1, 4)[3], 5);
    let cases = [
        ("frobnicate.u32 r0;", "no such instruction"),
        ("add.banana.u32 r0, r0, 1;", "`.banana` isn't supported"),
        ("add.u32 w0, r0, 1;", "`w0` is `.b64`, where a register of 32 bits is needed"),
        (".shared .u32 s; mov.b1 r0, s;", "an address can't be a single bit"),
        ("call elsewhere;", "`elsewhere` is declared but not defined"),
    ];
    for (body, message) in cases {
        assert_fault(".extern .func elsewhere();", body, FaultKind::Unsupported, message);
    }
}

#[test]
fn a_fault_in_a_call_shows_the_callers() {
    let fault = Bench::with(".func g() { trap; } .func f() { call g; }", "call f;", |_| {}).fault(1, 1);
    assert_eq!(fault.stack.iter().map(|place| &*place.function).collect::<Vec<_>>(), ["g", "f", "k"]);
}

#[test]
fn the_lowest_block_that_faults_is_told_on_any_number_of_threads() {
    let body = "L: add.u32 r0, r0, 1; setp.lt.u32 p, r0, 100; @p bra L; setp.ge.u32 p, b, 301; setp.eq.and.u32 p, t, 9, p; @p trap;";
    for (threads, block) in [(1, 10), (4, 10), (4, 100)] {
        let fault = Bench::with("", body, |options| options.threads = threads).fault(1000, block);
        assert_eq!(
            (fault.kind, fault.block, fault.thread),
            (FaultKind::Trap, Dim3::new(301, 0, 0), Dim3::new(9, 0, 0))
        );
    }
}

#[test]
fn small_blocks_that_share_a_gang_cannot_reach_one_anothers_shared_memory() {
    let body = ".shared .u32 s[32]; mov.u32 r0, s; mad.lo.u32 r0, t, 4, r0; mad.lo.u32 r0, b, 4, r0; st.shared.u32 [r0], t;";
    let fault = Bench::new(body).fault(8, 32);
    assert_eq!((fault.block.x, fault.thread.x), (1, 31));
}
