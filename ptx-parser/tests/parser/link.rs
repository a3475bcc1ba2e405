use ptxemu_parser::image::Unit;
use ptxemu_parser::ir::{Function, Module, Variable};
use ptxemu_parser::link::link;

use super::{LEGACY, MODERN, parsed, with_header};

fn units(items: &[&str]) -> Vec<Unit> {
    ('a'..)
        .zip(items)
        .map(|(name, items)| Unit::new(Some(format!("{name}.ptx")), with_header(items)))
        .collect()
}

fn linked(items: &[&str]) -> Module {
    parsed(&link(&units(items)).unwrap())
}

fn refusal(items: &[&str]) -> String {
    link(&units(items)).unwrap_err().to_string()
}

fn function<'a>(module: &'a Module, name: &str) -> &'a Function {
    module.functions.iter().find(|it| it.name == name).unwrap()
}

fn variable<'a>(module: &'a Module, name: &str) -> &'a Variable {
    module.variables.iter().find(|it| it.name == name).unwrap()
}

fn instructions(module: &Module, name: &str) -> Vec<String> {
    let body = function(module, name).body.as_ref().unwrap();
    body.instructions.iter().map(|it| module.display_instruction(body, it).to_string()).collect()
}

#[test]
fn declarations_find_definitions_in_either_order() {
    let user = ".extern .func f(); .extern .global .align 16 .b8 table[];
                .visible .entry k() { .reg .b64 at; mov.u64 at, table; call f; }";
    let library = ".visible .func f() { ret; } .visible .global .u64 table[2] = {f, 7};";
    for module in [linked(&[user, library]), linked(&[library, user])] {
        assert_eq!(instructions(&module, "f"), ["ret"]);
        let table = variable(&module, "table");
        assert_eq!((table.size(), table.alignment(), table.initialiser.is_some()), (16, 16, true));
    }
}

#[test]
fn the_strongest_definition_is_kept() {
    let module = linked(&[
        ".weak .func f() { trap; } .weak .func g() { ret; } .common .global .b8 c[4];",
        ".visible .func f() { exit; } .weak .func g() { trap; } .common .global .u32 c[3];",
        ".weak .func f() { trap; } .common .global .b8 c[8];",
    ]);
    assert_eq!([instructions(&module, "f"), instructions(&module, "g")], [["exit"], ["ret"]]);
    assert_eq!(variable(&module, "c").size(), 12);
}

#[test]
fn private_names_stay_apart() {
    let module = linked(&[
        ".global .u32 n; .func f() { trap; } .extern .shared .b8 s[];
         .visible .entry a() { .reg .b32 r; ld.u32 r, [n]; call f; }",
        ".global .u32 n; .visible .func f() { ret; } .extern .shared .f32 s[];
         .visible .entry b() { .reg .b32 n$2; ld.u32 n$2, [n]; call f; }",
    ]);
    assert_eq!(instructions(&module, "a"), ["ld.u32 r, [n]", "call f$1"]);
    assert_eq!(instructions(&module, "b"), ["ld.u32 n$2, [n$2$2]", "call f"]);
    assert_eq!(instructions(&module, "f$1"), ["trap"]);
}

#[test]
fn no_name_is_taken_for_a_register_or_a_label() {
    let module = linked(&[
        ".global .u32 n; .global .u64 shape[1];",
        ".global .u32 n;
         .func f() { .reg .b64 n$<3>; ld.u64 n$2, [n]; call n$2, (), shape; shape: .callprototype _ (); }",
    ]);
    assert_eq!(instructions(&module, "f"), ["ld.u64 n$2, [n$2$2]", "call n$2, (), shape$0"]);
}

#[test]
fn what_a_body_says_of_other_functions_outlasts_it() {
    let module = linked(&[
        ".visible .func f() { exit; }",
        ".weak .func f() { .func g(); .func h(); .alias h, g; } .entry k() { call h; } .func g() { ret; }",
    ]);
    assert_eq!(module[function(&module, "h").alias_of.unwrap()].name, "g");
}

#[test]
fn an_alias_in_a_body_gives_way_to_a_stronger_definition() {
    let module = linked(&[
        ".visible .func f() { exit; }",
        ".weak .func f(); .func g() {} .entry k() { .alias f, g; }",
    ]);
    assert_eq!(
        (instructions(&module, "f"), function(&module, "f").alias_of),
        (vec!["exit".to_owned()], None)
    );
}

#[test]
fn a_target_needs_an_architecture() {
    let unit = Unit::new(None, ".version 8.0 .target debug".to_owned());
    let error = link(&[unit.clone(), unit]).unwrap_err();
    assert_eq!(error.to_string(), "unit 1, line 1: its `.target` names no architecture");
}

#[test]
fn source_lines_keep_their_files() {
    let module = linked(&[
        ".file 1 \"a.cu\" .file 2 \"both.h\" .visible .entry a() { .loc 1 5 0 ret; }",
        ".file 1 \"both.h\" .file 2 \"b.cu\"
         .visible .entry b() { .loc 2 9 0 .loc 1 3 0, function_name name, inlined_at 2 9 0 ret; }",
    ]);
    let body = function(&module, "b").body.as_ref().unwrap();
    let places = body.source_positions(&body.instructions[0]).map(|it| (module.file_path(it.file), it.line));
    assert_eq!(places.collect::<Vec<_>>(), [(Some("both.h"), 3), (Some("b.cu"), 9)]);
    assert_eq!(module.files.len(), 3);
}

#[test]
fn conflicts_are_refused_by_name() {
    let messages = [
        refusal(&[".visible .func f() {}", "\n.visible .func f() {}"]),
        refusal(&[".extern .func f(.param .b32 a);", ".visible .func f(.param .b64 a) {}"]),
        refusal(&[".extern .global .u64 v;", ".visible .global .u32 v;"]),
        refusal(&[".extern .const .u32 v;", ".visible .global .u32 v;"]),
        refusal(&[
            ".extern .global .b8 v[]; .func f() { .reg .b16 r; ld.u8 r, v[1]; }",
            ".visible .global .u32 v;",
        ]),
        refusal(&["", ".address_size 32"]),
        refusal(&["", ".entry"]),
        refusal(&[".weak .reg .b32 r<4>;", ".weak .reg .b32 r<4>;"]),
        refusal(&[".global .b32 %laneid;", ".func f() { .reg .b32 r; mov.b32 r, %laneid; }"]),
        refusal(&[
            ".extern .func f(); .extern .func unused(); .extern .func free(.param .b64 at);
             .func dead() { call unused; } .entry k() { .param .b64 at; call f; call free, (at); }",
            ".extern .global .u32 v; .extern .func g(); .visible .func f() { call g; st.u32 [v], 1; }",
        ]),
    ];
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn one_unit_is_left_alone_and_the_device_runtime_is_left_out() {
    let runtime = ".visible .func __cudaCDP2LaunchDeviceV2() { trap; }";
    let user = ".extern .func __cudaCDP2LaunchDeviceV2();\n.entry k() { call __cudaCDP2LaunchDeviceV2; }";
    assert_eq!(link(&units(&[runtime, user])).unwrap(), with_header(user));
}

#[test]
fn whole_modules_link_with_themselves() {
    // Its registers at module scope move into the kernel.
    let (registers, first_use) = (".reg .u32 %ra<17>;", "ld.param.u32 \t%ra1");
    let legacy = LEGACY.replace(registers, "").replace(first_use, &format!("{registers} {first_use}"));
    for text in [MODERN, &legacy] {
        // Names that start with `cuda` may stay undefined.
        let text =
            text.replace(".visible", ".weak").replace("fail", "cudaFail").replace("banked", "cudaBanked");
        let unit = Unit::new(None, text.clone());
        let (one, both) = (parsed(&text), parsed(&link(&[unit.clone(), unit]).unwrap()));
        assert!(one.kernels().all(|(_, kernel)| function(&both, &kernel.name).body.is_some()));
    }
}
