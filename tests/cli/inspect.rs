//! `ptxemu inspect`, and how errors in PTX are shown.

use ptxemu::Ptx;

use crate::Folder;

const MODULE: &str = ".const .f32 weights[3] = {1.0, 2.0, 1.0};
.global .u32 unused;
.extern .shared .align 16 .b8 pool[];
.func _Z6helperv() {
    .local .u64 stack[4];
    st.local.u64 [stack], 0;
}
.entry _Z4blurPf4Size(.param .u64 .ptr .global image, .param .align 4 .b8 size[8]) .maxntid 16, 16 {
    .shared .f32 tile[16][17];
    .reg .f32 w;
    ld.const.f32 w, [weights+4];
    st.shared.f32 [tile], w;
    st.shared.f32 [pool], w;
    call _Z6helperv;
}
.entry idle() .reqntid 32 .reqnctapercluster 2 { ret; }";

#[test]
fn kernels_are_listed_with_their_parameters_and_memory() {
    let folder = Folder::with_kernel(MODULE);
    insta::assert_snapshot!(folder.run("inspect k.ptx", 0).stdout);
    assert!(!folder.run("inspect k.ptx --kernel idle", 0).stdout.contains("blur"));
}

#[test]
fn the_printed_module_is_the_same_module() {
    let folder = Folder::with_kernel(MODULE);
    let printed = Ptx::parse("printed.ptx", &folder.run("inspect k.ptx --print", 0).stdout).unwrap();
    assert_eq!(printed.module(), Ptx::load(folder.path("k.ptx")).unwrap().module());
}

#[test]
fn each_chosen_kernel_has_a_graph() {
    let folder = Folder::with_kernel(MODULE);
    assert_eq!(folder.run("inspect k.ptx --cfg", 0).stdout.matches("digraph").count(), 2);
    let chosen = folder.run("inspect k.ptx --cfg --kernel blur", 0).stdout;
    assert!(chosen.starts_with("digraph") && chosen.contains("ld.const.f32") && !chosen.contains("idle"));
}

#[test]
fn a_parse_error_has_a_file_a_line_and_a_caret() {
    let folder = Folder::with_kernel(".entry k() {\n\t.reg .u32 a;\n\tadd.u32 a, b, 1;\n}");
    insta::assert_snapshot!(folder.run("inspect k.ptx", 2).stderr);
    folder.write("cut.ptx", ".version 8.0\n.target sm_90\n.entry k() {\n\n");
    folder.run("inspect cut.ptx", 2).complains("cut.ptx:3:");
    folder.write("empty.ptx", "");
    folder.run("inspect empty.ptx", 2).complains("empty.ptx");
}

#[test]
fn control_characters_in_the_input_never_reach_the_terminal() {
    let folder = Folder::with_kernel(".file 1 \"\x1b[2J.cu\"\n.entry k() {\n.loc 1 1 0\ntrap; // \x1b[2J\n}");
    let mut command = folder.command("k.ptx");
    let output = command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output().unwrap();
    let stderr = crate::Finished::new(output, 1).stderr;
    assert!(stderr.contains("[2J.cu") && !stderr.contains("\x1b[2J"), "{stderr:?}");
}
