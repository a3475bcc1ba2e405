//! `ptxemu KERNEL.ptx`: the launch file beside it, launch flags, and choosing a kernel.

use crate::Folder;

#[test]
fn the_launch_file_beside_a_module_is_used() {
    let folder = Folder::with(&["copy_strided.ptx", "copy_strided.toml"]);
    insta::assert_snapshot!(folder.run("copy_strided.ptx", 0).timeless());
}

#[test]
fn a_launch_file_for_another_module_is_not() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml", "hello.ptx"]);
    folder.write("hello.toml", folder.read("saxpy.toml"));
    let finished = folder.run("hello.ptx --quiet", 0);
    finished.complains("not using hello.toml");
    assert!(finished.stdout.starts_with("Hello from thread 0"));
}

#[test]
fn a_module_alone_gets_a_guess_a_preview_and_its_worst_lines() {
    insta::assert_snapshot!(Folder::with(&["transpose.ptx"]).run("transpose.ptx", 0).timeless());
}

#[test]
fn every_kind_of_argument_can_be_given() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    let shape = "saxpy.ptx --grid 2 --block 2 --quiet";
    let finished =
        folder.run(&format!("{shape} --arg u32:3 --arg -2.5 --arg f32[4]=iota --arg f32[4]=1.5 --out a"), 0);
    assert_eq!(finished.stderr, "");
    assert_eq!(folder.array::<f32>("a/arg3.npy"), [1.5, -1.0, -3.5, 1.5]);

    folder.run(&format!("{shape} --arg 2 --arg 2 --arg a/arg3.npy --arg arg2+8 --out b"), 0);
    assert_eq!(folder.array::<f32>("b/arg2.npy"), [1.5, -1.0, -0.5, -0.5]);

    folder
        .run(&format!(r#"{shape} --arg 0 --arg 0 --arg ["i16[3]=random,seed=2,max=15"] --arg 0 --out c"#), 0);
    assert_eq!(folder.array::<i16>("c/arg2_0.npy"), [14, 2, 15]);
}

#[test]
fn a_missing_shape_covers_the_given_arguments() {
    let folder = Folder::with(&["saxpy.ptx", "reduction.ptx"]);
    let finished = folder.run("saxpy.ptx -q --arg 700 --arg 1 --arg f32[9000]=1 --arg f32[9000] --out a", 0);
    finished.complains("  --grid 3 --block 256\n");
    assert_eq!(folder.array::<f32>("a/arg3.npy").iter().sum::<f32>(), 700.0);

    folder.run("reduction.ptx --block 64 --arg i32[128]=iota --arg i32[2] --out b", 0);
    assert_eq!(folder.array::<i32>("b/arg1.npy"), [(0..64).sum(), (64..128).sum::<i32>()]);
}

#[test]
fn only_a_guessed_launch_is_blamed_for_a_fault() {
    let folder = Folder::with_kernel(".entry k(.param .u32 n) { trap; }");
    folder.run("k.ptx", 1).complains("the cause may be the guess");
    assert!(!folder.run("k.ptx --grid 1 --block 1 --arg 0", 1).stderr.contains("guess"));
}

const OVERLOADS: &str = ".entry _ZN4math4fillIfEEvi(.param .u32 n) { ret; }
    .entry _ZN4math4fillIdEEvi(.param .u32 n) { ret; }
    .entry _Z4scanii(.param .u32 m, .param .u32 n) { ret; }";

#[test]
fn several_kernels_are_listed() {
    insta::assert_snapshot!(Folder::with_kernel(OVERLOADS).run("k.ptx", 2).stderr);
    Folder::with_kernel("").run("k.ptx", 2).complains("k.ptx has no kernel");
}

#[test]
fn a_kernel_is_chosen_by_any_spelling_that_fits_it_alone() {
    let folder = Folder::with_kernel(OVERLOADS);
    let cases = [
        ("_Z4scanii", "scan(int, int):"),
        ("scan", "scan(int, int):"),
        ("scan(int,int)", "scan(int, int):"),
        ("math::fill<double>", "math::fill<double>(int):"),
    ];
    for (spelling, heading) in cases {
        assert!(folder.run(&format!("k.ptx --kernel {spelling}"), 0).stdout.contains(heading), "{spelling}");
    }
    folder.run("k.ptx --kernel fill", 2).complains("`fill` fits 2 kernels");
    folder.run("k.ptx --kernel scna", 2).complains("did you mean `scan`?");
}
