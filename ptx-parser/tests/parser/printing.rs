use ptxemu_parser::ir::{Comparison, Flag, Initialiser, Mnemonic, Modifier, Opcode, Shape, StateSpace, Type};
use ptxemu_parser::parse;

use crate::{LEGACY, MODERN, in_kernel, last_body, parsed, with_header};

#[test]
fn modern_module() {
    insta::assert_snapshot!(parsed(MODERN));
}

#[test]
fn legacy_module() {
    insta::assert_snapshot!(parsed(LEGACY));
}

#[test]
fn legacy_parameters_in_the_body_are_the_kernels() {
    let module = parsed(LEGACY);
    let names: Vec<_> = module.functions[0].parameters.iter().map(|&id| &module[id].name).collect();
    assert_eq!(names, ["__cudaparm_old_out", "__cudaparm_old_scale"]);
}

#[test]
fn legacy_initialisers_hold_generic_addresses() {
    let module = parsed(LEGACY);
    let pointer = module.variables.iter().find(|variable| variable.name == "pointer").unwrap();
    assert!(matches!(pointer.initialiser.as_deref(), Some([Initialiser::Address { generic: true, .. }])));
}

#[test]
fn an_instruction_is_one_line_and_its_span_is_its_text() {
    let written = "@ ! p ld .global\n.u32\t%r1 ,[ at + 4 ] ;";
    let text = in_kernel(written);
    let module = parsed(&text);
    let body = last_body(&module);
    let load = &body.instructions[0];
    assert_eq!(module.display_instruction(body, load).to_string(), "@!p ld.global.u32 %r1, [at+4]");
    assert_eq!(format!("{:15}|", load.name()), "ld.global.u32  |");
    assert_eq!((&text[load.span.start as usize..load.span.end as usize], load.span.line), (written, 3));
}

#[test]
fn instructions_in_different_places_are_equal_and_their_spans_are_not() {
    let module = parsed(&in_kernel("ret; ret; exit;"));
    let [first, second, third] = &last_body(&module).instructions[..] else { panic!("expected three") };
    assert!(first == second && second != third);
    assert_ne!(first.span, second.span);
}

#[test]
fn unknown_opcodes_and_modifiers_are_kept() {
    let module = parsed(&in_kernel("warp9.engage.u32 %r1, [at], done; add.quantum.u32 %r1; done:"));
    let body = last_body(&module);
    let [warp, add] = &body.instructions[..] else { panic!("expected two instructions") };
    assert_eq!(warp.mnemonic, Mnemonic::Unknown("warp9".into()));
    assert_eq!(module.display_instruction(body, warp).to_string(), "warp9.engage.u32 %r1, [at], done");
    assert_eq!(add.opcode(), Some(Opcode::Add));
    assert_eq!(add.modifiers[..], [Modifier::Unknown("quantum".into()), Modifier::Type(Type::U32)]);
}

#[test]
fn printing_runs_no_two_things_into_one() {
    let module = parsed(&in_kernel("ld.const.unified [4], %r1;"));
    let body = last_body(&module);
    assert_eq!(
        module.display_instruction(body, &body.instructions[0]).to_string(),
        "ld.const.unified [4], %r1"
    );

    let module = parsed(&with_header(".global .b32 none<0>; .target debug"));
    assert_eq!(module.target, ["sm_90", "debug"]);

    let error = parse(&with_header(".section .debug_info { .b32 .1e + 5 }")).unwrap_err();
    assert_eq!(error.message, "expected a label or a section, found `.1e`");
}

fn first_modifier(instruction: &str) -> Modifier {
    last_body(&parsed(&in_kernel(instruction))).instructions[0].modifiers[0].clone()
}

#[test]
fn modifiers_are_sorted_into_kinds() {
    assert_eq!(first_modifier("setp.hi.u32 p, 1, 2;"), Modifier::Comparison(Comparison::Hi));
    assert_eq!(first_modifier("mul.hi.u32 %r1, 1, 2;"), Modifier::Flag(Flag::Hi));
    assert_eq!(first_modifier("x.shared::cluster;"), Modifier::Space(StateSpace::SharedCluster));
    assert_eq!(first_modifier("x.m16n8k32;"), Modifier::Shape(Shape { m: 16, n: 8, k: 32 }));
    assert_eq!(first_modifier("x.m8n8k0;"), Modifier::Unknown("m8n8k0".into()));
    assert_eq!(first_modifier("x.v8;"), Modifier::Vector(8));
}

#[test]
fn every_flag_and_type_is_read_as_itself() {
    let flags = Flag::ALL.iter().copied().map(Modifier::Flag);
    for modifier in flags.chain(Type::ALL.iter().copied().map(Modifier::Type)) {
        assert_eq!(first_modifier(&format!("x{modifier};")), modifier);
    }
}

#[test]
fn files_as_people_save_them_give_the_same_module() {
    for text in [MODERN, LEGACY] {
        let saved = format!("\u{feff}// caf\u{e9}\n{}\0\0", text.replace('\n', "\r\n"));
        assert!(parsed(&saved) == parsed(text));
    }
}
