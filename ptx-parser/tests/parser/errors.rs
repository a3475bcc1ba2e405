use ptxemu_parser::parse;

use crate::{in_kernel, with_header};

/// Each case's error, under the line that it points to.
fn report(cases: &[&str], wrap: fn(&str) -> String) -> String {
    let draw = |case: &&str| {
        let text = wrap(case);
        let Err(error) = parse(&text) else { panic!("this is accepted: {case}") };
        let (before, marked) = text[..error.span.end as usize].split_at(error.span.start as usize);
        let column = before.rsplit('\n').next().unwrap().chars().count();
        let line = text.split('\n').nth(error.span.line as usize - 1).unwrap();
        let carets = "^".repeat(marked.chars().count().max(1));
        format!("{line}\n{:column$}{carets} {}\n", "", error.message)
    };
    cases.iter().map(draw).collect()
}

#[test]
fn header() {
    let cases = [
        "",
        "__global__ void k() {}",
        ".version 8",
        ".version 8.0 .address_size 64",
        ".version 8.0 .target sm_90 .address_size 48",
        ".version 8.0 .target sm_90 .version 8.0",
        "#include <stdio.h>",
    ];
    insta::assert_snapshot!(report(&cases, str::to_owned));
}

#[test]
fn items() {
    let cases = [
        "/* open",
        ".file 1 \"open",
        ".file 1 \"a\" .file 1 \"b\"",
        ".glboal .u32 x;",
        "}",
        ".section .debug_info { .b8 256 }",
        ".entry k() { { ret; }",
        ".entry k()",
        ".func f() .reg .b32 a; }",
        ".entry k(.reg .b32 a) {}",
        ".entry k(.param .b8 a[]) {}",
        ".entry k(.param .b32 a .param .b32 b) {}",
        ".entry k(.param .b32 a, .param .b32 a) {}",
        ".entry k() .maxntid 1, 2, 3, 4 {}",
        ".func f(.param .b32 _) {}",
        ".func f(.global .b32 a);",
        ".func f() {} .func f() {}",
        ".func f(.param .b32 a); .func f(.param .b64 a) {}",
        ".extern .func f() {}",
        ".common .func f();",
        ".global .u32 f; .func f();",
        ".func f(); .global .u32 f;",
        ".func f(); .func g(); .alias f, g; .alias g, f;",
        ".func f() {} .func g() {} .alias f, g;",
    ];
    insta::assert_snapshot!(report(&cases, with_header));
}

#[test]
fn variables() {
    let cases = [
        ".global .align 3 .u32 x;",
        ".global .align 0 .u32 x;",
        ".global .align 4294967296 .u32 x;",
        ".global .attribute(.managed, .managed) .u32 x;",
        ".global .bf16 x;",
        ".global .pred x;",
        ".global .v4 .f64 x;",
        ".param .u32 x;",
        ".reg .u32 x[2];",
        ".global .u32 x[];",
        ".extern .global .u32 x[2][];",
        ".global .u32 x, x;",
        ".extern .shared .u32 x; .global .u32 x;",
        ".shared .u32 x = 1;",
        ".extern .global .u32 x = 1;",
        ".global .u32 x[2] = {1, 2, 3};",
        ".global .u32 x[2][2] = {1, 2};",
        ".global .v2 .u32 x = {1};",
        ".global .f32 x = 1;",
        ".global .u32 x = 1.0;",
        ".global .u8 x = 0xf0(1);",
        ".global .u64 x = x;",
        ".shared .u32 s; .global .u64 x = s;",
    ];
    insta::assert_snapshot!(report(&cases, with_header));
}

#[test]
fn constants() {
    let cases = [
        "1 / (2 - 2)",
        "1 % 0",
        "1.0 / 0.0",
        "99999999999999999999999",
        "1e999",
        "1e-999",
        "09",
        "1.5f",
        "0x",
        "0f3F80",
        "-0f3F800000",
        "1 + 2.0",
        "1.0 << 2.0",
        "~1.0",
        "1 ? 2 : 3.0",
        "(1",
        "1 +",
    ];
    insta::assert_snapshot!(report(&cases, |case| with_header(&format!(".global .b64 x = {case};"))));
}

#[test]
fn statements() {
    let cases = [
        "mov.u32 %r1, 1\nret;",
        "mov.u32 %r1, %r2\n.loc 1 2 3",
        "ret",
        "mov.u32 %r1, , 1;",
        "mov.u32 %r1, \u{201c}1;",
        "$L1 ret;",
        "add.u32 %r1, %r2;",
        "min.f32 %r1;",
        "setp.lt.and.u32 p, 1, 2;",
        "ret 0;",
        "@%r1 ret;",
        "@q ret;",
        "selp.b32 %r1, 1, 2, !at;",
        "mov.u32 %r4, 1;",
        "mov.u32 %rr1, 1;",
        "mov.u32 %r1, %lanid;",
        "mov.u32 %r1, %envreg32;",
        "mov.u32 %r1, %laneid.x;",
        "mov.u32 %r1, %laneid+1;",
        "mov.u32 %r1, %r2.x;",
        ".reg .v2 .b32 v; mov.u32 %r1, v.z;",
        ".reg .b32 total; mov.u32 totla, 1;",
        "{ .reg .b32 inner; } mov.u32 inner, 1;",
        "{ .reg .b32 %r1; mov.u32 %r01, 1; }",
        ".reg .b32 %r3;",
        ".reg .b32 %r<9>;",
        ".reg .b32 s7, s2, s<3>;",
        "ld.u32 %r1, [at-4];",
        "ld.u32 %r1, [at+1.0];",
        "ld.u32 %r1, [%laneid];",
        "bra finsh; finish:",
        "bra hidden; { hidden: }",
        "L: L:",
        "L: mov.u64 at, L;",
        "L: brx.idx %r1, L;",
        "T: .branchtargets T;",
        "call missing;",
        "call at, (), missing;",
        "T: .calltargets at;",
    ];
    insta::assert_snapshot!(report(&cases, in_kernel));
}
