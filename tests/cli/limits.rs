//! Each row of `docs/limits.md`. On Linux, every refusal must come with less than 1 GB of memory.

use crate::{Finished, Folder};

const ONE_THREAD: &str = "--grid 1 --block 1";
const DEEP: usize = 200_000;

#[track_caller]
fn within_a_gigabyte(folder: &Folder, arguments: &str, status: i32) -> Finished {
    let setting = if cfg!(target_os = "linux") { "ulimit -d 976000" } else { ":" };
    Finished::new(folder.run_after(setting, arguments), status)
}

#[track_caller]
fn refuses(folder: &Folder, arguments: &str, status: i32, words: &str) {
    within_a_gigabyte(folder, arguments, status).complains(words);
}

#[track_caller]
fn refuses_module(text: &str, launch: &str, status: i32, words: &str) {
    refuses(&Folder::with_kernel(text), &format!("k.ptx --analyze none --threads 1 {launch}"), status, words);
}

fn kernel(body: &str) -> String {
    format!(".entry k() {{ .reg .b32 r; .reg .b64 at; .reg .pred p;\n{body}\n}}")
}

#[test]
fn the_size_of_a_file() {
    let folder = Folder::with(&[]);
    for (name, start, bytes, words) in [
        ("k.ptx", &b".version"[..], 512 << 20, "a text file may hold 512 MiB at most"),
        ("k.cubin", b"\x7fELF", 2 << 30, "a compiled file may hold 2048 MiB at most"),
    ] {
        folder.write(name, start);
        std::fs::File::options().write(true).open(folder.path(name)).unwrap().set_len(bytes + 1).unwrap();
        refuses(&folder, &format!("inspect {name}"), 2, words);
    }
    refuses(&folder, "inspect /dev/zero", 2, "512 MiB at most");
    refuses(&folder, "run /dev/zero", 2, "512 MiB at most");
}

#[test]
fn an_array_that_is_cut_short_is_not_read() {
    let folder = Folder::with(&["saxpy.ptx"]);
    let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1000000000,), }\n";
    folder.write("x.npy", [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat());
    std::fs::File::options().write(true).open(folder.path("x.npy")).unwrap().set_len(3 << 30).unwrap();
    refuses(&folder, "saxpy.ptx --arg 6 --arg 2 --arg x.npy --arg 0", 2, "the file is cut short");
}

#[test]
fn nesting() {
    let nested =
        |open: &str, inner, close: &str| format!("{}{inner}{}", open.repeat(DEEP), close.repeat(DEEP));
    let aliases: String = (0..65).map(|nth| format!(".func f{0}(); .alias f{0}, f{nth};", nth + 1)).collect();
    for (text, words) in [
        (kernel(&nested("{", "ret;", "}")), "scopes nest deeper than the limit of 2048"),
        (kernel(&format!("mov.u32 r, {};", nested("(", "1", ")"))), "nests deeper than the limit of 256"),
        (format!(".global .u8 x[1] = {};", nested("{", "1", "}")), "expected a number, found `{`"),
        (format!(".global .u8 x{};", "[1]".repeat(DEEP)), "the limit of 64"),
        (format!(".func f0() {{}} {aliases}"), "the limit of 64"),
        (kernel(".local .b32 x<2000000000>;"), "more than the limit of 500000 names"),
    ] {
        refuses_module(&text, ONE_THREAD, 2, words);
    }
    let folder = Folder::with(&[]);
    for (open, close) in [("[", "]"), ("{a=", "}")] {
        folder.write("k.toml", format!("launch = {}", nested(open, "1", close)));
        refuses(&folder, "run k.toml", 2, "nest deeper than the limit of 80");
        for depth in [80, 81] {
            folder.write("k.toml", format!("outputs = {}1{}", open.repeat(depth), close.repeat(depth)));
            assert_eq!(folder.run("run k.toml", 2).stderr.contains("the limit of 80"), depth > 80);
        }
    }
}

#[test]
fn only_registers_that_are_used_count() {
    let folder = Folder::with_kernel(&kernel(".reg .b32 %r<2000000000>; mov.u32 %r1999999999, 1;"));
    let finished = within_a_gigabyte(&folder, &format!("k.ptx {ONE_THREAD}"), 0);
    assert!(finished.stdout.starts_with("k: grid 1, block 1: 1 warp instructions"), "{}", finished.stdout);
}

#[test]
fn the_registers_of_a_function() {
    // Each parameter is passed in 8,000 registers, which all live until the call.
    let each = |text: &str| (0..60).map(|nth| text.replace('#', &nth.to_string())).collect::<Vec<_>>();
    let (declared, given) = (each(".param .b8 a#[32000]").join(","), each("b#").join(","));
    let body = format!("{} call f, ({given});", each(".param .b8 b#[32000];").concat());
    let text = format!(".func f({declared}) {{ ret; }} {}", kernel(&body));
    refuses_module(&text, ONE_THREAD, 2, "needs more registers than the limit of 512 MiB");
}

#[test]
fn the_large_parameters_of_calls() {
    let callees = ".func f(.param .b8 a[32000]) { ret; } .func (.param .b8 b[32000]) g() { ret; }";
    for call in [
        "{ .param .b8 x[32000]; call f, (x); }",
        "{ .param .b8 x[32000]; st.param.u8 [x], 1; }",
        "call f, (shared);",
        "call (r), g;",
    ] {
        let text =
            format!("{callees} {}", kernel(&format!(".param .b8 shared[32000]; {}", call.repeat(5000))));
        refuses_module(&text, ONE_THREAD, 2, "over 64 bytes come to more than the limit of 8 MiB");
    }
    let results: Vec<_> = (0..500).map(|nth| format!(".param .b8 x{nth}[64]")).collect();
    let callee = format!(".func ({}) f() {{ .reg .pred p; {} }}", results.join(","), "@p ret;".repeat(5000));
    refuses_module(&format!("{callee} {}", kernel("call f;")), ONE_THREAD, 2, "the limit of 8 MiB");
}

#[test]
fn a_petabyte_in_each_space() {
    for (space, status, words) in [
        ("global", 2, "the limit on device memory is 80 GiB"),
        ("const", 2, "the limit of 64 KiB of constant memory"),
        ("shared", 2, "bytes of shared memory are over the limit of 232448"),
        ("local", 1, "the thread's stack is over the limit of 512 KiB"),
    ] {
        let text = kernel(&format!(".{space} .b8 x[1000000000000000]; ld.{space}.u8 r, [x];"));
        refuses_module(&text, ONE_THREAD, status, words);
    }
}

#[test]
fn parameters_and_buffers() {
    let folder = Folder::with_kernel(".entry k(.param .b8 x[32765]) { ret; }");
    refuses(&folder, "k.ptx", 2, "over the limit of 32764 bytes");
    folder.write("k.toml", "module = 'k.ptx'\nbuffers.x = { type = 'u8', len = 1000000000000000 }");
    refuses(&folder, "run k.toml", 2, "past the limit of 64 GiB");

    let far = ".entry k(.param .b8 x[1000000000000000]) { .reg .b32 r; ld.param.u8 r, [x+999999999999999]; }";
    let folder = Folder::with_kernel(far);
    folder.write("a.toml", "module = 'k.ptx'\nlaunch = [{ grid = 1, block = 1, args = [0] }]");
    for arguments in ["k.ptx", "k.ptx --arg 0", "a.toml"] {
        refuses(&folder, arguments, 2, "over the limit of 32764 bytes");
    }
    let header = "{'descr': '|u1', 'fortran_order': False, 'shape': (1000000000000000,), }\n";
    folder.write("x.npy", [&b"\x93NUMPY\x01\0"[..], &[header.len() as u8, 0], header.as_bytes()].concat());
    folder.write("a.toml", "buffers.x.file = 'x.npy'");
    refuses(&folder, "a.toml", 2, "its shape is past the limit of 64 GiB");
    folder.write("x.npy", b"\x93NUMPY\x02\0\xff\xff\xff\xff");
    refuses(&folder, "a.toml", 2, "its header is past the limit of 1 MiB");
}

#[test]
fn a_name_that_doubles_at_each_step_stays_mangled() {
    let pairs: String = ('0'..='9').chain('A'..='Z').map(|it| format!("S_IS{it}_S{it}_E")).collect();
    let name = format!("_Z1k1AIiiE{pairs}");
    let folder = Folder::with_kernel(&format!(".entry {name}() {{ ret; }}"));
    let stdout = within_a_gigabyte(&folder, "inspect k.ptx", 0).stdout;
    assert!(stdout.contains(&name) && !stdout.contains("A<"), "{stdout}");
}

#[test]
fn the_shape_of_a_launch() {
    for (launch, words) in [
        ("--grid 1 --block 33,32", "a block of 1056 threads is over the limit of 1024"),
        ("--grid 1 --block 1,1,65", "outside the limits, (1,1,1) to (1024,1024,64)"),
        ("--grid 1,65536 --block 1", "outside the limits, (1,1,1) to (2147483647,65535,65535)"),
        ("--grid 17 --block 1 --cluster 17", "outside the limits, 1 to 16 in all"),
        ("--grid 265 --block 1024 --cooperative", "over the limit of 264 of this size"),
        ("--grid 1 --block 1 --shared 232449", "over the limit of 232448"),
    ] {
        refuses_module(&kernel("ret;"), launch, 2, words);
    }
}

#[test]
fn shapes_are_checked_before_buffers_are_filled() {
    let folder = Folder::with_kernel(&kernel("ret;"));
    let launches = "launch = [{ grid = 1, block = 1 }, { grid = 1, block = [33, 32] }]";
    folder.write(
        "k.toml",
        format!("module = 'k.ptx'\nbuffers.x = {{ type = 'u8', len = 2000000000, init = 1 }}\n{launches}"),
    );
    refuses(&folder, "run k.toml", 2, "a block of 1056 threads is over the limit of 1024");
}

#[test]
fn a_thread_may_have_all_of_its_local_memory() {
    let using = |bytes: u32| kernel(&format!(".local .b8 x[{bytes}]; st.local.u8 [x + {}], 1;", bytes - 1));
    Folder::with_kernel(&using(512 << 10)).run(&format!("k.ptx {ONE_THREAD}"), 0);
    refuses_module(&using((512 << 10) + 1), ONE_THREAD, 1, "over the limit of 512 KiB");
}

/// A kernel that never stops calling, with these statements before and after each call.
fn recursion(before: &str, after: &str) -> String {
    let function = format!(".func f() {{ .reg .b32 v<300>; {before} bar.sync 0; call f; {after} ret; }}");
    format!(".shared .b32 s; {function} {}", kernel("call f;"))
}

fn recursion_with_many_registers() -> String {
    let each =
        |statement: &str| (0..300).map(|nth| statement.replace('N', &nth.to_string())).collect::<String>();
    recursion(&each("mov.u32 vN, %clock;"), &each("st.shared.u32 [s], vN;"))
}

fn recursion_with_a_large_stack() -> String {
    recursion(".local .b8 x[100000]; st.local.u8 [x], 1;", "")
}

#[test]
fn endless_recursion() {
    for (text, words) in [
        (recursion("", ""), "calls are 4096 deep; the limits are 4096 calls"),
        (recursion_with_many_registers(), "512 MiB of registers and stacks"),
        (recursion_with_a_large_stack(), "the limit of 512 KiB"),
    ] {
        refuses_module(&text, "--grid 1 --block 1024", 1, words);
    }
}

#[test]
fn endless_recursion_takes_no_more_on_many_threads_or_with_a_gang_for_each_warp() {
    let folder = Folder::with_kernel(&recursion_with_many_registers());
    for launch in ["--grid 64 --threads 32", "--grid 1 --reconverge ipdom"] {
        refuses(
            &folder,
            &format!("k.ptx --analyze none --block 1024 {launch}"),
            1,
            "512 MiB of registers and stacks",
        );
    }
    refuses_module(&recursion_with_a_large_stack(), "--grid 1 --block 1024 --reconverge ipdom", 1, "512 KiB");
}

#[test]
fn endless_recursion_in_a_cooperative_launch() {
    let meet = "red.add.u32 [count], 1; add.u32 v0, v0, 65536; \
                SPIN: ld.volatile.u32 v1, [count]; setp.lt.u32 p, v1, v0; @p bra SPIN;";
    for (before, inside) in [(meet, ""), ("", meet)] {
        let folder = Folder::with_kernel(&format!(
            ".global .u32 count; .func f(.reg .b32 n) {{ .reg .b32 v<2>; .reg .pred p; .local .b8 x[1000]; \
             st.local.u8 [x], 1; mov.u32 v0, n; {inside} bar.sync 0; call f, (v0); ret; }} {}",
            kernel(&format!(".reg .b32 v<2>; mov.u32 v0, 0; {before} call f, (v0);"))
        ));
        for threads in [1, 8] {
            let launch =
                format!("k.ptx --analyze none --cooperative --grid 64 --block 1024 --threads {threads}");
            refuses(&folder, &launch, 1, "512 MiB of registers and stacks");
        }
    }
}

#[test]
fn endless_recursion_that_polls_at_each_level() {
    let polls = ".local .b8 x[1000]; st.local.u8 [x], 1; .reg .pred p; mov.u32 v0, 0; \
                 POLL: ld.volatile.shared.u32 v1, [s]; add.u32 v0, v0, 1; add.u32 v0, v0, v1; \
                 setp.lt.u32 p, v0, 40; @p bra POLL;";
    refuses_module(&recursion(polls, ""), "--grid 64 --block 1024", 1, "512 MiB of registers and stacks");
}

#[test]
fn endless_recursion_in_a_cluster() {
    let text =
        recursion(".local .b8 x[1000]; st.local.u8 [x], 1;", "").replace("k()", "k() .reqnctapercluster 8");
    refuses_module(&text, "--grid 8 --block 1024", 1, "512 MiB of registers and stacks");
}

#[test]
fn printed_text() {
    let format = "%30000c".bytes().map(|byte| byte.to_string()).collect::<Vec<_>>().join(",");
    let text = format!(
        ".extern .func (.param .b32 n) vprintf(.param .b64 a, .param .b64 b); .global .b8 text[9] = {{{format}}}; {}",
        kernel("mov.u64 at, text; AGAIN: call (r), vprintf, (at, at); bra AGAIN;")
    );
    let folder = Folder::with_kernel(&text);
    refuses(&folder, &format!("k.ptx {ONE_THREAD} >/dev/null"), 2, "printed more than the limit of 256 MiB");
}

#[test]
fn the_targets_of_branches() {
    let body =
        format!("T: .branchtargets {}; L: {}", ["L"; 50_000].join(","), "brx.idx r, T;".repeat(50_000));
    refuses_module(&kernel(&body), ONE_THREAD, 2, "more than the limit of 4194304 targets");
}

/// A kernel in whose body `LAUNCH` launches it again on one thread, with zeros for arguments, and leaves the code in `r`.
fn relauncher(parameters: &str, body: &str) -> String {
    let body = body.replace("LAUNCH", "call (r), cudaLaunchDevice, (at, buffer, one, one, 0, 0);");
    format!(
        ".extern .func (.param .b32 code) cudaLaunchDevice(.param .b64 kernel, .param .b64 buffer,
             .param .align 4 .b8 grid[12], .param .align 4 .b8 block[12], .param .b32 shared, .param .b64 stream);
         .global .u32 grids, last_code, zeros[8000];
         .entry k({parameters}) {{
             .reg .b32 r; .reg .b64 at, buffer; .param .align 4 .b8 one[12];
             st.param.b32 [one], 1; st.param.b32 [one+4], 1; st.param.b32 [one+8], 1;
             mov.u64 at, k; mov.u64 buffer, zeros;
             {body}
         }}"
    )
}

#[test]
fn the_arguments_of_children_that_wait() {
    let text = relauncher(".param .align 8 .b8 large[32000]", "AGAIN: LAUNCH bra AGAIN;");
    refuses_module(&text, ONE_THREAD, 2, "children that wait to run are over the limit of 256 MiB");
}

#[test]
fn the_nesting_of_child_launches() {
    let folder = Folder::with_kernel(&relauncher(
        "",
        "red.global.add.u32 [grids], 1; LAUNCH st.global.u32 [last_code], r;",
    ));
    let launch = "[[launch]]\nkernel = 'k'\ngrid = 1\nblock = 1";
    // The root and 2,048 descendants run, and the last gets `cudaErrorLaunchPendingCountExceeded`.
    let expected = "[expect]\ngrids.values = [2049]\nlast_code.values = [69]";
    folder.write("k.toml", format!("module = 'k.ptx'\n{launch}\n{expected}"));
    let stdout = folder.run("run k.toml", 0).stdout;
    assert!(stdout.contains("expectations met: 2 of 2"), "{stdout}");
}

#[test]
fn the_descendants_of_a_launch() {
    // Memsets are the quickest children to queue.
    let text = format!(
        ".extern .func (.param .b32 code) cudaMemsetAsync(.param .b64 to, .param .b32 value, .param .b64 count,
             .param .b64 stream); .global .b8 byte; {}",
        kernel("mov.u64 at, byte; AGAIN: call (r), cudaMemsetAsync, (at, 0, 1, 0); bra AGAIN;")
    );
    refuses_module(
        &text,
        "--grid 1 --block 256",
        2,
        "the launch has more than the limit of 1048576 descendants",
    );
}

#[test]
fn tools_pay_little_for_small_heap_blocks_and_nothing_for_freed_ones() {
    for (threads, bytes, end) in [(1 << 18, 16, ""), (1 << 17, 1024, "call free, (block);")] {
        let folder = Folder::with_kernel(&format!(
            ".extern .func (.param .b64 block) malloc(.param .b64 size); .extern .func free(.param .b64 block); {}",
            kernel(&format!(
                ".reg .b64 block, last; call (block), malloc, ({bytes}); add.u64 last, block, {bytes}; mov.u64 at, block;
                 AGAIN: st.u8 [at], 1; add.u64 at, at, 64; setp.lt.u64 p, at, last; @p bra AGAIN; {end}"
            ))
        ));
        for tool in ["--analyze none --check race", "--analyze sharing"] {
            let arguments = format!("k.ptx {tool} --threads 1 --grid {} --block 32", threads / 32);
            within_a_gigabyte(&folder, &arguments, 0);
        }
    }
}
