//! Textures and surfaces: their faults, refusals and events.

mod recorded;

use ptxemu_emulator::texture::{AddressMode, Channel, Filter, Image, Layout, Sampler};
use ptxemu_emulator::{Device, FaultKind, Launch};
use ptxemu_trace::{Access, TraceEvent, TraceGenerator};

use crate::Bench;

/// Handle 1 is a texture, and handle 2 a surface, of 4 by 4 floats in a buffer of their own, whose address is given.
fn bench(body: &str, change: impl FnOnce(&mut Sampler)) -> (Bench, u64) {
    let mut bench = Bench::with(".global .texref old;", body, |_| {});
    let texels = bench.device.allocate("texels", 80).unwrap();
    let image = Image::new(Layout::TwoD, [4, 4, 1], Channel::F32, 1).level(texels, 16).level(texels + 64, 8);
    let mut sampler = Sampler::default();
    change(&mut sampler);
    assert_eq!(bench.device.create_texture(image.clone(), sampler).unwrap(), 1);
    assert_eq!(bench.device.create_surface(image).unwrap(), 2);
    (bench, texels)
}

#[track_caller]
fn assert_fault(bench: &mut Bench, kind: FaultKind, words: &str) {
    let fault = bench.fault(1, 1);
    assert!(fault.kind == kind && fault.message.contains(words), "{fault}");
}

#[test]
fn bad_handles_and_places_fault() {
    use FaultKind::*;
    for (body, kind, words) in [
        ("tex.2d.v4.f32.s32 {r0, r1, r2, r3}, [w0, {0, 0}];", OutOfBounds, "handle 0x0 was never created"),
        ("mov.u64 w0, 2; txq.width.b32 r0, [w0];", OutOfBounds, "is that of a surface"),
        ("mov.u64 w0, 1; sust.b.2d.b32.zero [w0, {0, 0}], r0;", OutOfBounds, "is that of a texture"),
        ("mov.u64 w0, 2; suld.b.2d.b32.trap r0, [w0, {16, 0}];", OutOfBounds, "which is 16 bytes by 4 by 1"),
        ("mov.u64 w0, 2; sust.b.2d.b32.trap [w0, {0, -1}], r0;", OutOfBounds, "row -1"),
        ("mov.u64 w0, 2; suld.b.2d.b32.zero r0, [w0, {22, 0}];", Misaligned, "isn't aligned to 4 bytes"),
    ] {
        assert_fault(&mut bench(body, |_| {}).0, kind, words);
    }
}

#[test]
fn stale_handles_and_freed_texels_fault() {
    let (mut bench, texels) = bench("mov.u64 w0, 1; tex.2d.v4.f32.s32 {r0, _, _, _}, [w0, {0, 0}];", |_| {});
    bench.run(1, 1);
    bench.device.free(texels).unwrap();
    assert_fault(&mut bench, FaultKind::UseAfterFree, "inside `texels`, which was freed");
    assert!(bench.device.destroy_surface(1).is_err());
    bench.device.destroy_texture(1).unwrap();
    assert_fault(&mut bench, FaultKind::UseAfterFree, "handle 0x1 was destroyed");
    assert!(bench.device.destroy_texture(1).is_err());
}

#[test]
fn what_cannot_be_matched_is_refused_by_name() {
    for (instruction, words) in [
        ("tex.grad.2d.v4.f32.f32 ALL, [w0, {r0, r0}], {r0, r0}, {r0, r0}", "anisotropic"),
        ("tex.level.2d.v4.f32.f32 ALL, [w0, {r0, r0}], 0.5", "anisotropic"),
        ("tex.2d.v4.f32.f32 ALL, [w0, {r0, r0}], r1", "depth comparison"),
        ("tex.2d.v4.f32.f32 ALL, [w0, w1, {r0, r0}]", "separate samplers"),
        ("tex.2d.v4.f32.f32 ALL, [old, {r0, r0}]", "references"),
        ("tex.2dms.v4.f32.s32 ALL, [w0, {r0, r0, r0, r0}]", "multi-sample"),
        ("tex.2d.v4.f32.f32 ALL, [w0, {r0}]", "a vector of 2"),
        (".reg .v2 .s32 by; tex.cube.v4.f32.f32 ALL, [w0, {r0, r0, r0, r0}], by", "a cube has no offsets"),
        ("txq.filter_mode.b32 r0, [w0]", "only for its width"),
        ("istypep.texref p, w0", "references"),
    ] {
        let body = format!("mov.u64 w0, 1; {};", instruction.replace("ALL", "{r0, r1, r2, r3}"));
        let (mut bench, _) = bench(&body, |sampler| {
            (sampler.anisotropic, sampler.level_filter, sampler.greatest_level) = (true, Filter::Linear, 1.0);
        });
        assert_fault(&mut bench, FaultKind::Unsupported, words);
    }
}

#[test]
fn impossible_images_are_refused() {
    let image = |layout, size, channels| Image::new(layout, size, Channel::U16, channels);
    for (image, words) in [
        (image(Layout::TwoD, [4, 4, 1], 3).level(0, 24), "1, 2 or 4 channels"),
        (image(Layout::TwoD, [4, 0, 1], 1).level(0, 8), "out of range"),
        (image(Layout::Cube, [4, 5, 6], 1).level(0, 8), "doesn't fit its layout"),
        (image(Layout::TwoD, [4, 4, 1], 1), "1 to 18 levels"),
        (image(Layout::Buffer, [1 << 30, 1, 1], 4).level(0, 0), "not a surface"),
        (image(Layout::TwoD, [4, 4, 1], 2).level(0, 18), "multiple of a texel's bytes"),
    ] {
        let error = Device::default().create_surface(image).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn events_list_the_texels_that_are_touched() {
    struct Touches(Vec<(Access, u64, u32)>);
    impl TraceGenerator for Touches {
        fn event(&mut self, event: &TraceEvent<'_>) {
            self.0.extend(event.transfers.iter().map(|it| (it.access, it.address, it.size)));
        }
    }
    let body = "mov.u64 w0, 1; mov.u64 w1, 2;
        tex.2d.v4.f32.f32 {r0, r1, r2, r3}, [w0, {0.0, 0.5}];
        sust.b.2d.v2.b32.clamp [w1, {64, 1}], {r0, r1};
        sured.b.add.2d.u32.zero [w1, {4, 0}], 1;
        suld.b.2d.b32.zero r0, [w1, {0, 4}];";
    let (mut bench, texels) = bench(body, |sampler| {
        (sampler.filter, sampler.address_modes) = (Filter::Linear, [AddressMode::Border; 3]);
    });
    let mut touches = Touches(Vec::new());
    bench.launch(Launch::new(1, 1), &mut [&mut touches]).unwrap();
    let expected =
        [(Access::Load, 16, 4), (Access::Load, 32, 4), (Access::Store, 24, 8), (Access::Atomic, 4, 4)];
    assert_eq!(touches.0, expected.map(|(access, offset, size)| (access, texels + offset, size)));
}
