//! The launches that are guessed for kernels that come with none.

use crate::{Finished, Folder};

/// The flags that a bare run assumes.
fn assumed(folder: &Folder, module: &str) -> String {
    let stdout = folder.run(&format!("{module} --out guessed"), 0).stdout;
    stdout.lines().nth(1).unwrap().trim().to_owned()
}

#[test]
fn every_sample_runs_with_no_launch_file() {
    let files = std::fs::read_dir("ptx-samples").unwrap().map(|entry| entry.unwrap().file_name());
    let modules: Vec<_> =
        files.filter_map(|name| name.into_string().ok()).filter(|name| name.ends_with(".ptx")).collect();
    assert!(modules.len() >= 10);
    for module in modules {
        // It has its children's kernels too.
        let arguments = module.replace("child_launch.ptx", "child_launch.ptx --kernel add_up");
        assert!(assumed(&Folder::with(&[&module]), &arguments).contains("--grid"), "{module}");
    }
}

#[test]
fn typical_kernels_get_typical_launches() {
    let names = ["saxpy", "matmul_tiled", "transpose_tiled", "histogram", "reduction", "hello"];
    let guesses = names
        .map(|name| format!("{name}.ptx"))
        .map(|module| format!("{module} {}\n", assumed(&Folder::with(&[&module]), &module)));
    insta::assert_snapshot!(guesses.concat());
}

/// As LLVM writes it: floats move as bits, and here the work is done in a call, on a struct's fields.
const UNTYPED: &str = "
    .func (.param .b32 result) scaled(.param .b64 from, .param .b32 factor) {
        .reg .b64 address; .reg .b32 x, a; .reg .b16 half;
        ld.param.b64 address, [from];
        ld.param.b32 a, [factor];
        ld.b16 half, [address];
        cvt.f32.f16 x, half;
        mul.f32 x, x, a;
        st.param.b32 [result], x;
    }
    .entry k(.param .align 8 .b8 view[32], .param .b64 out, .param .u64 .ptr .global scratch) .reqntid 32 {
        .reg .b64 from, to, skip, index; .reg .b32 thread, a, y;
        ld.param.b64 from, [view+8];
        ld.param.b64 skip, [view+16];
        ld.param.b32 a, [view+24];
        ld.param.b64 to, [out];
        mov.u32 thread, %tid.x;
        cvt.u64.u32 index, thread;
        mad.lo.s64 from, index, skip, from;
        {
            .param .b64 p0; .param .b32 p1; .param .b32 r;
            st.param.b64 [p0], from;
            st.param.b32 [p1], a;
            call (r), scaled, (p0, p1);
            ld.param.b32 y, [r];
        }
        mad.wide.u32 to, thread, 4, to;
        st.global.b32 [to], y;
    }";

#[test]
fn types_come_from_how_values_are_used() {
    assert_eq!(
        assumed(&Folder::with_kernel(UNTYPED), "k.ptx"),
        r#"--grid 1 --block 32 --arg '["u64:0", "f16[1008]=random", "i64:64", "f32:0.5"]' --arg 'f32[32]' --arg 0"#
    );
}

#[cfg(unix)]
#[test]
fn the_assumed_flags_reproduce_the_run_in_a_shell() {
    let folder = Folder::with_kernel(UNTYPED);
    let script = format!("\"$0\" k.ptx --out again {}", assumed(&folder, "k.ptx"));
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_ptxemu")]).current_dir(folder.path(""));
    assert!(!Finished::new(shell.output().unwrap(), 0).stdout.contains("assumed"));
    let results = folder.array::<f32>("again/arg1.npy");
    assert_eq!(results, folder.array::<f32>("guessed/arg1.npy"));
    assert!(results.iter().all(|result| (f32::MIN_POSITIVE..0.5).contains(result)));
}

#[test]
fn a_block_that_overruns_shared_memory_gives_way_to_a_smaller_one() {
    let folder = Folder::with_kernel(
        ".entry k(.param .u32 unused) {
            .shared .u32 slots[64]; .reg .u32 thread, address;
            mov.u32 thread, %tid.x;
            mov.u32 address, slots;
            mad.lo.u32 address, thread, 4, address;
            st.shared.u32 [address], thread;
        }",
    );
    let finished = folder.run("k.ptx --quiet", 0);
    finished.complains("this is guess 3; the likeliest failed: out-of-bounds at PTX line 9");
    finished.complains("--grid 1 --block 64 --arg 0\n");
}

#[test]
fn directives_and_dynamic_shared_memory_are_honoured() {
    let body = "{ .reg .u32 r; mov.u32 r, %tid.x; mov.u32 r, %ctaid.x; st.shared.u32 [pool], r; }";
    let cases = [
        (".maxntid 96", "--grid 1 --block 32 --shared 49152"),
        (".reqntid 8, 2\n.reqnctapercluster 3", "--grid 6 --block 8,2 --shared 49152"),
        (".explicitcluster", "--grid 2 --block 32 --cluster 2 --shared 49152"),
    ];
    for (directives, flags) in cases {
        let folder =
            Folder::with_kernel(&format!(".extern .shared .u32 pool[];\n.entry k() {directives} {body}"));
        assert_eq!(assumed(&folder, "k.ptx"), flags);
    }
}

#[test]
fn a_tensor_map_is_not_guessed() {
    let folder = Folder::with_kernel(".entry k(.param .align 64 .b8 map[128]) { ret; }");
    folder.run("k.ptx", 2).complains("`k` takes a tensor map, which can't be guessed");
}

#[test]
fn constants_that_a_host_program_would_fill_are_pointed_out() {
    let finished = Folder::with(&["constant_filter.ptx"]).run("constant_filter.ptx --quiet", 0);
    finished.complains("holds zeros; a launch file's [symbols] can fill it");
}

#[test]
fn a_guess_that_never_ends_is_given_up() {
    let folder = Folder::with_kernel(
        ".entry k(.param .u32 n) {\n.reg .u32 i;\nagain: add.u32 i, i, 1;\nbra again;\n}",
    );
    let finished = folder.run("k.ptx --quiet --timeout 0.05", 1);
    finished.complains("this launch failed when tried");
    finished.complains("the cause may be the guess");
}

#[test]
fn a_collective_gets_a_whole_warp_though_no_thread_asks_which_it_is() {
    let folder = Folder::with_kernel(".entry k(.param .u32 unused) { bar.warp.sync -1; }");
    assert_eq!(assumed(&folder, "k.ptx"), "--grid 1 --block 32 --arg 0");
}
