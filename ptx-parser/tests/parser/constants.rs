//! Every expected value here is the one that `ptxas` 13.0 puts in the cubin.

use ptxemu_parser::ir::{Constant, Initialiser};

use crate::{parsed, with_header};

fn value(expression: &str) -> Constant {
    let module = parsed(&with_header(&format!(".global .b64 x = {expression};")));
    match module.variables[0].initialiser.as_deref() {
        Some(&[Initialiser::Constant(constant)]) => constant,
        other => panic!("{expression} gave {other:?}"),
    }
}

#[test]
fn integers() {
    let cases: &[(&str, i64)] = &[
        ("0777 + 0b101 + 0X1f + 4U + WARP_SZ", 583),
        ("0x1e+1", 31),
        ("18446744073709551615", -1),
        ("1 + 2 * 3 - 4 - 5", -2),
        ("1 << 4 | 5 & 3 ^ 8", 25),
        ("- - 3 - -4 + +5", 12),
        ("!0 + !5 + (2 && 3) + (0 || 0)", 2),
        ("0 ? 1 : 0 ? 2 : 3", 3),
        ("-7 / 2", -3),
        ("-7 % 4", 1),
        ("~0 / 2", i64::MAX),
        ("-1 < 1", 1),
        ("-1 < 1U", 0),
        ("(1.5 < 2.5) + (2 == 2) * 2 + (2 != 2) * 4 + (3 >= 3) * 8", 11),
        ("-8 >> 1U", -4),
        ("-8U >> 60", 15),
        ("(.s64)~0 >> 60", -1),
        ("(.u64)-1 >> 60", 15),
        ("-9223372036854775808 >> 1", 1 << 62),
        ("1 << 65", 2),
        ("(-8 & -8) >> 60", -1),
        ("(-8 % -1) >> 60", 15),
        ("(1 ? -1 : 1U) >> 60", -1),
        ("0xff00(0x1234)", 0x12),
    ];
    for &(expression, expected) in cases {
        assert_eq!(value(expression), Constant::Integer(expected as u64), "{expression}");
    }
}

#[test]
fn floats() {
    let cases = [
        ("3.", 3.0),
        ("-.5e-1", -0.05),
        ("010.5", 10.5),
        ("-0.0", -0.0),
        ("1.0 / 3.0", 1.0 / 3.0),
        ("-(2.5 - 1E1) * 2.0", 15.0),
        ("0d4000000000000000 + 0.125", 2.125),
    ];
    for (expression, expected) in cases {
        assert_eq!(value(expression), Constant::F64(f64::to_bits(expected)), "{expression}");
    }
    assert_eq!(value("(0f7FC00001)"), Constant::F32(0x7fc0_0001));
}

#[test]
fn short_rows_are_packed_and_still_count_towards_an_open_length() {
    let module = parsed(&with_header(".global .u32 x[][2] = {{1}, {2}, {3}};"));
    let packed = [1, 2, 3].map(|number| Initialiser::Constant(Constant::Integer(number)));
    assert_eq!(module.variables[0].dimensions[..], [3, 2]);
    assert_eq!(module.variables[0].initialiser.as_deref(), Some(&packed[..]));
}
