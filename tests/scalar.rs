//! Instructions that can't be run are refused, with the reason.

use std::sync::Arc;

use ptxemu_emulator::{Device, Launch};

fn refusal(target: &str, instruction: &str) -> String {
    let text = format!(
        ".version 9.0 .target {target} .address_size 64
         .entry k() {{ .reg .b16 h; .reg .b32 r; .reg .b64 l; .reg .pred p; {instruction}; }}"
    );
    let mut device = Device::default();
    let kernel = device.load(Arc::new(ptxemu_parser::parse(&text).unwrap())).unwrap().kernel("k").unwrap();
    device.launch(&kernel, &Launch::new(1, 1), &mut []).result.expect_err(instruction).to_string()
}

#[test]
fn forms_without_a_sure_meaning_are_refused() {
    let cases = [
        ("fma.f32 r, r, r, r", "lacks a rounding"),
        ("mad.f32 r, r, r, r", "lacks a rounding"),
        ("div.f32 r, r, r", "needs a rounding or `.approx`"),
        ("sin.f32 r, r", "needs `.approx`"),
        ("fma.rz.bf16 h, h, h, h", "rounds only to nearest"),
        ("add.sat.f64 l, l, l", "`.sat` isn't supported"),
        ("add.f16x2 r, r, 1.0", "can't be a `.f16x2`"),
        ("min.xorsign.f32 r, r, r", "go together"),
        ("madc.hi.u16 h, h, h, h", "`.u16` isn't supported"),
        ("setp.lt.b32 p, r, r", "doesn't compare `.b32`"),
        ("setp.lo.f32 p, r, r", "doesn't compare floats"),
        ("cvt.s32.f32 r, r", "needs `.rni`"),
        ("cvt.f16.f32 h, r", "lacks a rounding"),
        ("cvt.sat.s32.s16 r, h", "has no `.sat`"),
        ("cvt.rn.e4m3x2.f32 h, r, r", "no such conversion"),
        ("cvt.rs.satfinite.e4m3x4.f32 r, {r, r, r, r}, r", "`.e4m3x4` isn't supported"),
        ("lop3.b32 r, r, r, r, r", "isn't a constant"),
        ("isspacep p, l", "lacks a state space"),
        ("bar.arrive 1", "needs a number of threads"),
        ("ld.local.v4.b64 {l, l, l, l}, [l]", "no access of 256 bits"),
        ("vadd.u32.u32.u32.add r.b0, r, r, r", "both merge and"),
        ("vadd2.u32.u32.u32 r, r.h0, r, r", "must name 2 elements"),
    ];
    for (instruction, reason) in cases {
        let message = refusal("sm_100a", instruction);
        assert!(message.contains(reason), "{instruction}: {message}");
    }
}

#[test]
fn f64_is_refused_where_the_target_maps_it_to_f32() {
    assert!(refusal("sm_10, map_f64_to_f32", "add.f64 l, l, l").contains("`map_f64_to_f32` isn't supported"));
}
