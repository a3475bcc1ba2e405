//! What is refused, and what stops a launch.

use ptxemu::emulator::{Error, FaultKind, Options};

use crate::{MMA, WGMMA, both_ways, run};

#[track_caller]
fn stops_with(options: Options, (body, threads): (&str, u32), kind: FaultKind, words: &str) {
    match run(body, threads, options, &mut []) {
        Err(Error::Fault(fault)) => {
            assert!(fault.kind == kind && fault.message.contains(words), "{body}\n{fault}")
        }
        other => panic!("{body}\ngave {other:?}"),
    }
}

#[track_caller]
fn stops(body: &str, threads: u32, kind: FaultKind, words: &str) {
    for options in both_ways() {
        stops_with(options, (body, threads), kind, words);
    }
}

#[test]
fn a_warp_must_be_whole() {
    let instructions = [
        "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {d0}, [row];",
        "stmatrix.sync.aligned.m8n8.x1.shared.b16 [row], {r};",
        "movmatrix.sync.aligned.m8n8.trans.b16 d0, r;",
        &format!("{MMA} {{d0, d1, d2, d3}}, {{r, r}}, {{r}}, {{r, r, r, r}};"),
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {wide, start}, {wide}, {wide}, {wide, wide};",
        "wmma.load.a.sync.aligned.row.m8n8k32.shared.s4 {d0}, [tile];",
        "wgmma.fence.sync.aligned;",
        &format!("{WGMMA}, start, start, 1, 1, 1, 0, 0;"),
    ];
    for instruction in instructions {
        stops(
            &format!("setp.eq.u32 p, thread, 33; @p exit; {instruction}"),
            128,
            FaultKind::Barrier,
            "0xfffffffd",
        );
        stops(instruction, 120, FaultKind::Barrier, "0x00ffffff");
    }
}

#[test]
fn a_warpgroup_must_be_whole() {
    let product = format!("{WGMMA}, start, start, 1, 1, 1, 0, 0;");
    stops(&product, 192, FaultKind::Barrier, "warp 6 has exited, or lies past the end");
    let body = format!("setp.eq.u32 p, warp, 2; @p exit; {product}");
    stops_with(Options::default(), (&body, 256), FaultKind::Barrier, "warp 2 has exited");
}

#[test]
fn every_access_is_checked() {
    use FaultKind::{Misaligned, OutOfBounds};
    for (body, kind, words) in [
        ("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {d0, d1}, [row+3856];", OutOfBounds, "0x1400"),
        ("stmatrix.sync.aligned.m8n8.x1.shared.b16 [row+8], {r};", Misaligned, "0x408"),
        ("ldmatrix.sync.aligned.m8n8.x1.b16 {d0}, [data];", OutOfBounds, "isn't in shared memory"),
        ("wmma.load.a.sync.aligned.row.m8n32k16.global.bf16 {d0, d1}, [data], 292;", OutOfBounds, "`data`"),
        ("wmma.store.d.sync.aligned.col.m8n8k32.shared.s32 [tile+3856], {r, r};", OutOfBounds, "`tile`"),
        ("wmma.load.a.sync.aligned.row.m8n32k16.shared.bf16 {d0, d1}, [tile], 20;", Misaligned, "0x428"),
        ("wmma.load.a.sync.aligned.row.m8n8k32.global.s4 {d0}, [data], 33;", Misaligned, "whole number"),
        (
            "cvta.local.u64 wide, stack; wmma.load.a.sync.aligned.row.m8n8k32.s4 {d0}, [wide];",
            OutOfBounds,
            "neither",
        ),
        (&format!("{WGMMA}, start, 0x139, 1, 1, 1, 0, 0;"), OutOfBounds, "0x1400"),
        (&format!("{WGMMA}, 0x3fff00000040, start, 1, 1, 1, 0, 0;"), OutOfBounds, "shared load"),
    ] {
        stops(body, 128, kind, words);
    }
    // The lanes that give no row may point anywhere.
    let body = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {d0}, [row+3968];";
    assert_eq!(run(body, 32, Options::default(), &mut []).unwrap(), [0.0; 32]);
}

#[test]
fn operands_of_the_whole_must_agree() {
    let kind = FaultKind::IllegalInstruction;
    stops(
        "wmma.load.a.sync.aligned.row.m8n8k32.shared.s4 {d0}, [row];",
        32,
        kind,
        "0x400 in lane 0 but 0x410 in lane 1",
    );
    stops("wmma.load.a.sync.aligned.row.m8n8k32.shared.s4 {d0}, [tile], thread;", 32, kind, "the stride");
    let from =
        |source| format!("mad.wide.u32 wide, {source}, 1, start; {WGMMA}, start, wide, 1, 1, 1, 0, 0;");
    stops(&from("thread"), 128, kind, "B's descriptor must be the same throughout the warp,");
    stops_with(Options::default(), (&from("warp"), 128), kind, "throughout the warpgroup");
}

#[test]
fn metadata_may_tear_only_zeros_apart() {
    let of = |a| {
        format!(
            "mov.b32 r, 0; mma.sp.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {{d0, d1, d2, d3}}, {{r, {a}}}, {{ones, ones}}, {{2.0, r, r, r}}, r, 0;"
        )
    };
    stops(&of("ones"), 32, FaultKind::IllegalInstruction, "and is 0b0000");
    assert_eq!(run(&of("r"), 32, Options::default(), &mut []).unwrap(), [2.0; 32]);
}

#[test]
fn forms_that_hopper_lacks_are_refused_by_name() {
    let operands = "{d0, d1, d2, d3}, {r, r, r, r}, {r, r}, {r, r, r, r}";
    let mma = |form: &str, more: &str| format!("mma.sync.aligned.{form} {operands}{more};");
    let wgmma =
        |form: &str| format!("wgmma.mma_async.sync.aligned.{form} {{d0, d1, d2, d3}}, start, start, 1;");
    for (body, words) in [
        ("tcgen05.fence::before_thread_sync;", "`tcgen05`"),
        ("ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {d0, d1}, [row];", "`.m16n16`"),
        ("ldmatrix.sync.aligned.m8n16.x1.shared.b8x16.b6x16_p32 {d0}, [row];", "`.b8x16`"),
        ("stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [row], {r};", "`.m16n8`"),
        (&mma("m16n8k32.row.col.kind::f8f6f4.f32.e3m2.e2m1.f32", ""), "`.kind::f8f6f4`"),
        (
            &mma("m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0", ", r, {0, 0}, r, {0, 0}"),
            "`.kind::mxf4`",
        ),
        (&mma("m16n8k32.row.col.f32.f16.f16.f32", ""), "`.m16n8k32` for `.f16`"),
        (&mma("m16n8k16.row.col.f32.f16.bf16.f32", ""), "`.f16` and `.bf16`"),
        (&mma("m16n8k16.col.col.f32.f16.f16.f32", ""), "`.row.col`"),
        (&mma("m16n8k16.row.col.f32.f16.f16.f16", ""), "one type"),
        (&mma("m16n8k16.row.col.satfinite.f32.f16.f16.f32", ""), "`.satfinite`"),
        (&mma("m16n8k8.row.col.f32.f16.f16.f32", ""), "a vector of 2"),
        (
            "mma.sp.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {d0, d1, d2, d3}, {r, r}, {r, r}, {r, r, r, r}, r, 2;",
            "constant 0 or 1",
        ),
        ("wmma.load.a.sync.aligned.col.m8n8k32.s4 {d0}, [data];", "along k"),
        ("wmma.load.a.sync.aligned.row.m8n8k32.local.s4 {d0}, [stack];", "only global"),
        (&wgmma("m64n40k32.s32.s8.s8"), "`.m64n40k32`"),
        (&wgmma("m64n8k64.s32.s4.s4"), "`.m64n8k64` for `.s4`"),
        (&format!("{WGMMA}, start, start, 1, 2, 1, 0, 0;"), "the scale of A must be the constant 1 or -1"),
        ("wgmma.wait_group.sync.aligned thread;", "constant"),
    ] {
        stops(body, 128, FaultKind::Unsupported, words);
    }
}
