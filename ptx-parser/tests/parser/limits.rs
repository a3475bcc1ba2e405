use ptxemu_parser::ir::Operand;
use ptxemu_parser::{limits, parse};

use crate::{in_kernel, last_body, parsed, with_header};

#[track_caller]
fn assert_refused(text: &str, limit: usize) {
    let message = parse(text).map(drop).unwrap_err().message;
    assert!(message.contains(&format!("the limit of {limit}")), "{message}");
}

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn scopes() {
    parsed(&in_kernel(&nested("{", "ret;", "}", limits::SCOPE_DEPTH)));
    for depth in [limits::SCOPE_DEPTH + 1, 200_000] {
        assert_refused(&in_kernel(&nested("{", "ret;", "}", depth)), limits::SCOPE_DEPTH);
    }
}

#[test]
fn expressions() {
    let moved = |open, close, depth| in_kernel(&format!("mov.u32 %r1, {};", nested(open, "1", close, depth)));
    parsed(&moved("(", ")", limits::EXPRESSION_DEPTH));
    for (open, close) in [("(", ")"), ("-", ""), ("(.s64)", ""), ("1?", ":0"), ("0?0:", ""), ("1|1&1+(", ")")]
    {
        assert_refused(&moved(open, close, 200_000), limits::EXPRESSION_DEPTH);
    }
}

#[test]
fn a_long_flat_expression_has_no_limit() {
    let module = parsed(&in_kernel(&format!("mov.u32 %r1, 0{};", "+1".repeat(20_000))));
    assert!(module.to_string().contains("mov.u32 %r1, 20000;"));
}

#[test]
fn nothing_else_nests() {
    for (open, close) in [("{", "}"), ("[", "]"), ("0xff(", ")")] {
        let deep = nested(open, "1", close, 200_000);
        assert!(parse(&in_kernel(&format!("ld.u32 %r1, {deep};"))).is_err());
        assert!(parse(&with_header(&format!(".global .u32 x[1] = {deep};"))).is_err());
    }
}

#[test]
fn dimensions() {
    let array = |depth| {
        with_header(&format!(".global .u8 x{} = {};", "[1]".repeat(depth), nested("{", "1", "}", depth)))
    };
    parsed(&array(limits::DIMENSIONS));
    assert_refused(&array(200_000), limits::DIMENSIONS);
}

#[test]
fn huge_declarations_take_no_room() {
    let module = parsed(&in_kernel(
        ".reg .b32 %x<2000000000>; mov.u32 %x1999999999, 1;
         .global .u32 vast[1000000000000000][1000000000000000] = {{1}};",
    ));
    let operand = &last_body(&module).instructions[0].operands[0];
    assert!(matches!(operand, Operand::Register(register, None) if register.index == 1_999_999_999));
    assert_eq!(module.variables.len(), 5);
    assert_eq!(module.variables[4].size(), u64::MAX);
}

#[test]
fn runs_of_other_names() {
    assert_refused(&in_kernel(".local .b32 x<2000000000>;"), limits::EXPANDED_NAMES);
    assert_refused(&in_kernel("T: .branchtargets L<2000000000>;"), limits::EXPANDED_NAMES);
    assert_refused(
        &in_kernel(&format!(".local .b32 {}<400000>;", "x".repeat(100_000))),
        limits::EXPANDED_NAMES,
    );
}

#[test]
fn aliases_in_either_order() {
    for backwards in [false, true] {
        let chain = |length| {
            let functions: String = (1..=length).map(|nth| format!(".func f{nth}();")).collect();
            let mut links: Vec<_> = (0..length).map(|nth| format!(".alias f{}, f{nth};", nth + 1)).collect();
            if backwards {
                links.reverse();
            }
            with_header(&format!(".func f0() {{}} {functions} {}", links.concat()))
        };
        parsed(&chain(limits::ALIAS_CHAIN));
        assert_refused(&chain(limits::ALIAS_CHAIN + 1), limits::ALIAS_CHAIN);
    }
    let ring: String = (0..100).map(|nth| format!(".alias f{nth}, f{};", (nth + 1) % 100)).collect();
    let functions: String = (0..100).map(|nth| format!(".func f{nth}();")).collect();
    assert_refused(&with_header(&(functions + &ring)), limits::ALIAS_CHAIN);
}

#[test]
fn a_list_of_targets_counts_for_each_branch_that_uses_it() {
    const LENGTH: usize = 4096;
    let list = ["L"; LENGTH].join(",");
    let branches =
        |count| in_kernel(&format!("T: .branchtargets {list}; L: {}", "brx.idx %r1, T;".repeat(count)));
    parsed(&branches(limits::BRANCH_TARGETS / LENGTH));
    assert_refused(&branches(limits::BRANCH_TARGETS / LENGTH + 1), limits::BRANCH_TARGETS);
}
