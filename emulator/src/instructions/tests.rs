//! Runs single instructions: against other implementations, and against the manual where no GPU was at hand.

use std::sync::Arc;

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Half};

use crate::numeric::tests::{Random, canonical_bits};
use crate::{Device, Launch, Options};

/// What `code` leaves in `d` for each row of `a`, `b` and `c`. Those have 32 bits, and the same names with 8, 16 or 64
/// after them have that many. The result must be the same with and without vector instructions.
fn run(code: &str, rows: &[[u64; 3]]) -> Vec<u64> {
    let loads = ["8", "16", "", "64"].map(|bits| {
        let ty = if bits.is_empty() { "32" } else { bits };
        format!(
            ".reg .b{ty} a{bits}, b{bits}, c{bits}, d{bits};
             ld.global.b{ty} a{bits}, [at]; ld.global.b{ty} b{bits}, [at+8]; ld.global.b{ty} c{bits}, [at+16];"
        )
    });
    let bits = ["8", "16", "64"].into_iter().find(|bits| code.contains(&format!(" d{bits},")));
    let text = format!(
        ".version 9.2 .target sm_120a .address_size 64
         .entry k(.param .u64 rows) {{
             .reg .b64 at; .reg .b32 row;
             ld.param.u64 at, [rows]; mov.u32 row, %tid.x; mad.wide.u32 at, row, 24, at;
             {} {code}; st.global.b64 [at], 0; st.global.b{} [at], d{};
         }}",
        loads.concat(),
        bits.unwrap_or("32"),
        bits.unwrap_or(""),
    );
    let module = Arc::new(ptxemu_parser::parse(&text).unwrap());
    let bytes: Vec<u8> = rows.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect();
    let [vectorized, portable] = [true, false].map(|simd| {
        let mut device = Device::new(Options { simd, threads: 1, ..Options::default() });
        let kernel = device.load(module.clone()).unwrap().kernel("k").unwrap();
        let at = device.allocate("rows", bytes.len() as u64).unwrap();
        device.bytes_mut(at, bytes.len() as u64).unwrap().copy_from_slice(&bytes);
        let launch = Launch::new(1, rows.len() as u32).argument(at.to_le_bytes());
        device.launch(&kernel, &launch, &mut []).result.unwrap();
        let results = device.bytes(at, bytes.len() as u64).unwrap().chunks(24);
        results.map(|row| u64::from_le_bytes(row[..8].try_into().unwrap())).collect::<Vec<_>>()
    });
    assert_eq!(vectorized, portable, "{code}");
    vectorized
}

fn assert_matches(code: &str, mut draw: impl FnMut(usize) -> u64, model: impl Fn([u64; 3]) -> u64) {
    let rows: Vec<[u64; 3]> = (0..1024).map(|row| std::array::from_fn(|_| draw(row))).collect();
    for (row, got) in rows.iter().zip(run(code, &rows)) {
        assert_eq!(got, model(*row), "{code} of {row:x?}");
    }
}

/// Each case is an instruction, its operands and its result.
fn assert_cases(cases: &[(&str, [u64; 3], u64)]) {
    for &(code, row, want) in cases {
        assert_eq!(run(code, &[row, [0; 3]])[0], want, "{code} of {row:x?}");
    }
}

fn assert_half_arithmetic<F: Float>(ty: &str, exponent_bits: u32) {
    let mut random = Random(5);
    let mut half = || random.float(exponent_bits, 15 - exponent_bits);
    let mut check = |opcode: &str, operands: &str, operation: fn([F; 3]) -> F| {
        let one = |row: [u64; 3], first: u32| {
            u64::from(canonical_bits(operation(
                row.map(|pair| F::from_bits((pair >> first & 0xffff).into())),
            )))
        };
        let code = format!("{opcode}.{ty}x2 {operands}");
        assert_matches(&code, |_| half() << 16 | half(), |row| one(row, 16) << 16 | one(row, 0));
    };
    check("add", "d, a, b", |[a, b, _]| (a + b).value);
    check("sub", "d, a, b", |[a, b, _]| (a - b).value);
    check("mul", "d, a, b", |[a, b, _]| (a * b).value);
    check("fma.rn", "d, a, b, c", |[a, b, c]| a.mul_add(b, c).value);
}

#[test]
fn half_arithmetic_rounds_once() {
    assert_half_arithmetic::<Half>("f16", 5);
    assert_half_arithmetic::<BFloat>("bf16", 8);
}

#[test]
fn division_by_way_of_f64_is_exact() {
    let mut random = Random(6);
    macro_rules! check {
        ($name:literal, $suffix:literal, $ty:ty, $bits:ty) => {
            for opcode in ["div", "rem"] {
                // Whole warps of small numbers take the quick way in 64 bits.
                let draw = |row| match row {
                    ..512 => random.integer(<$ty>::BITS) as u64,
                    _ => random.integer(51).unsigned_abs() + 1,
                };
                let model = |[a, b, _]: [u64; 3]| match (a as $ty, b as $ty) {
                    (_, 0) => !0,
                    (a, b) if opcode == "div" => a.wrapping_div(b),
                    (a, b) => a.wrapping_rem(b),
                };
                let code = format!("{opcode}.{} d{1}, a{1}, b{1}", $name, $suffix);
                assert_matches(&code, draw, |row| (model(row) as $bits).into());
            }
        };
    }
    check!("s16", "16", i16, u16);
    check!("u32", "", u32, u32);
    check!("s32", "", i32, u32);
    check!("u64", "64", u64, u64);
    check!("s64", "64", i64, u64);
}

#[test]
fn floats_become_integers_as_in_rust() {
    let mut random = Random(7);
    let mut draw = |_| (random.integer(40) as f64 / f64::from(1 << random.below(8))).to_bits();
    let float = |[a, ..]: [u64; 3]| f64::from_bits(a);
    assert_matches("cvt.rzi.s32.f64 d, a64", &mut draw, |row| (float(row) as i32 as u32).into());
    assert_matches("cvt.rpi.u32.f64 d, a64", &mut draw, |row| (float(row).ceil() as u32).into());
    assert_matches("cvt.rni.s16.f64 d, a64", &mut draw, |row| {
        (float(row).round_ties_even() as i16 as u32).into()
    });
}

/// No GPU gives these bits. They are pinned so that a host that gives others is noticed.
#[test]
fn approximations_are_the_same_on_every_host() {
    let mut random = Random(8);
    let rows: Vec<_> = (0..1024).map(|_| [random.float(8, 23), random.float(8, 23), 0]).collect();
    let unary = ["ex2", "lg2", "sin", "cos", "tanh", "rcp", "sqrt", "rsqrt"]
        .map(|it| format!("{it}.approx.f32 d, a"));
    let others = ["div.approx.f32 d, a, b", "ex2.approx.f16x2 d, a", "tanh.approx.bf16x2 d, a"];
    let results = unary.iter().map(String::as_str).chain(others).flat_map(|code| run(code, &rows));
    assert_eq!(results.fold(0, |digest, bits| Random(digest ^ bits).bits()), 0xb686_b820_ffcb_cfce);
}

fn bits(value: f32) -> u64 {
    value.to_bits().into()
}

const NAN: u64 = 0x7fff_ffff;

#[test]
fn the_root_of_a_negative_number_is_the_canonical_nan() {
    let codes = ["sqrt.rn.f32 d, a", "sqrt.rn.ftz.f32 d, a", "sqrt.approx.f32 d, a", "sqrt.rn.f32 d, -1.0"];
    assert_cases(&codes.map(|code| (code, [bits(-1.0); 3], NAN)));
}

#[test]
fn newer_arithmetic_follows_the_manual() {
    let pair = |high, low| bits(high) << 32 | bits(low);
    let three = [bits(-3.0), bits(f32::NAN), bits(2.0)];
    assert_cases(&[
        ("sub.f32x2 d64, a64, b64", [pair(5.0, 1.0), pair(2.0, 4.0), 0], pair(3.0, -3.0)),
        (
            "fma.rp.f32x2 d64, a64, b64, c64",
            [pair(1e-9, 2.0), pair(1.0, 3.0), pair(1.0, 1.0)],
            pair(1.0000001, 7.0),
        ),
        ("mul.ftz.f32x2 d64, a64, b64", [pair(1e-20, 2.0), pair(-1e-20, 3.0), 0], pair(-0.0, 6.0)),
        ("min.f32 d, a, b, c", three, bits(-3.0)),
        ("max.abs.f32 d, a, b, c", three, bits(3.0)),
        ("max.NaN.f32 d, a, b, c", three, NAN),
        ("sub.rz.f32.bf16 d, a16, b", [0x3f80, bits(1e-9), 0], bits(0.99999994)),
        ("fma.rn.sat.f32.f16 d, a16, b16, c", [0x3800, 0x3400, bits(0.5)], bits(0.625)),
        ("redux.sync.max.abs.f32 d, a, 3", [bits(-2.0); 3], bits(2.0)),
        ("redux.sync.min.f32 d, a, 3", [bits(-f32::NAN); 3], 0),
        ("redux.sync.min.NaN.f32 d, a, 3", [bits(-f32::NAN); 3], NAN),
        ("add.sat.s8x4 d, a, b", [0x7f80_01ff, 0x01ff_0101, 0], 0x7f80_0200),
        ("sub.u8x4 d, a, b", [0x0001_0203, 0x0101_0101, 0], 0xff00_0102),
        ("add.sat.u16x2 d, a, b", [0xffff_0001, 0x0001_0001, 0], 0xffff_0002),
        ("add.sat.u32 d, a, b", [0xffff_fff0, 0x20, 0], 0xffff_ffff),
        ("neg.s8x4 d, a", [0x8001_00ff; 3], 0x80ff_0001),
        ("min.relu.s8x4 d, a, b", [0x05ff_0280, 0x0301_0401, 0], 0x0300_0200),
    ]);
}

#[test]
fn newer_conversions_follow_the_manual() {
    assert_cases(&[
        ("cvt.rn.satfinite.e2m1x2.f32 d8, a, b", [bits(-2.5), bits(100.0), 0], 0xc7),
        ("cvt.rn.relu.satfinite.e2m3x2.f32 d16, a, b", [bits(f32::NAN), bits(-1.0), 0], 0x1f00),
        ("cvt.rn.satfinite.e3m2x2.bf16x2 d16, a", [0xbf80_3d80; 3], 0x2c01),
        ("cvt.rn.f16x2.e2m1x2 d, a8", [0xf1; 3], 0xc600_3800),
        ("cvt.rn.scaled::n2::ue8m0.bf16x2.e4m3x2 d, a16, b16", [0x387e, 0x80fe, 0], 0x4000_7f80),
        ("cvt.rn.satfinite.scaled::n2::ue8m0.bf16x2.e4m3x2 d, a16, b16", [0x387e, 0xfffe, 0], 0x7fff_7f7f),
        ("cvt.rp.satfinite.ue8m0x2.f32 d16, a, b", [bits(-3.0), bits(f32::MAX), 0], 0x81fe),
        ("cvt.rz.ue8m0x2.f32 d16, a, b", [bits(3.0), bits(f32::INFINITY), 0], 0x80ff),
        ("cvt.rn.bf16x2.ue8m0x2 d, a16", [0x00ff; 3], 0x0040_7fff),
        (
            "cvt.rn.satfinite.scaled::n2::ue8m0.s2f6x2.f32 d16, a, b, c16",
            [bits(3.0), bits(-9.0), 0x807f],
            0x6080,
        ),
        ("cvt.rn.bf16x2.s2f6x2 d, a16", [0x80_01; 3], 0xc000_3c80),
        ("cvt.rs.bf16x2.f32 d, a, b, c", [0x3f80_4000, 0xbf80_4000, 0xbfff_c000], 0x3f80_bf81),
        ("cvt.rs.f16x2.f32 d, a, b, c", [0x3f80_0001, 0x3f80_0001, 0x1fff_1ffe], 0x3c01_3c00),
        ("cvt.rn.satfinite.tf32.f32 d, a", [bits(f32::MAX); 3], 0x7f7f_e000),
    ]);
}

/// ptxas makes something else of these.
#[test]
fn video_instructions_follow_the_manual() {
    assert_cases(&[
        ("vadd.u32.u32.u32.sat d, a, b", [0x7fff, 0xffff_ffff, 0], 0xffff_ffff),
        ("vsub.s32.s32.s32.sat d.b1, a, b, c", [1, 500, 0x1122_3344], 0x1122_8044),
        ("vmin.u32.u32.u32 d.h1, a, b, c", [0x1234, 0x5678, 0xaaaa_bbbb], 0x1234_bbbb),
        ("vset.s32.s32.lt.min d, a, b, c", [1, 2, 0xffff_ffff], 1),
        ("vmad.u32.u32.u32.shr15 d, a, b, c", [0, 0, 0x8001_e801], 0x0001_0003),
    ]);
}

#[test]
fn operands_are_taken_as_ptxas_takes_them() {
    assert_cases(&[
        ("lop3.b32 d, a, b, c, ~(0xf0 & 0xcc)", [0b1100, 0b1010, 0], 0xffff_fff7),
        ("cvta.to.global.u64 d64, a64+8", [0x1000; 3], 0x1008),
        ("mapa.shared::cluster.u32 d, a+8, 1", [0x400; 3], 0x100_0408),
    ]);
}
