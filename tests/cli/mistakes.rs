//! One kind of file given for another, and misspelt names.

use crate::{Finished, Folder};

#[test]
fn cuda_source_gets_the_command_that_compiles_it() {
    let folder = Folder::with(&["saxpy.cu", "saxpy.ptx", "saxpy.toml"]);
    folder.write("a.toml", folder.read("saxpy.toml").replace(".ptx", ".cu"));
    for arguments in ["saxpy.cu", "inspect saxpy.cu", "run saxpy.cu", "a.toml"] {
        let finished = folder.run(arguments, 2);
        finished.complains("saxpy.cu is CUDA source, and ptxemu runs PTX");
        finished.complains("nvcc -ptx -arch=sm_90 -lineinfo saxpy.cu -o saxpy.ptx\n");
    }
}

#[test]
fn cuda_source_is_known_without_its_extension() {
    let folder = Folder::with(&["saxpy.cu"]);
    folder.write("saxpy.txt", folder.read("saxpy.cu"));
    let finished = folder.run("saxpy.txt", 2);
    finished.complains("saxpy.txt is CUDA source, and ptxemu runs PTX");
    finished.complains("nvcc -ptx -arch=sm_90 -lineinfo kernel.cu -o kernel.ptx\n");
}

#[test]
fn a_launch_file_needs_a_path() {
    Folder::with(&[]).run("run -", 2).complains("a launch file can't come on standard input");
}

#[test]
fn no_output_takes_the_place_of_an_input_or_of_another() {
    let names = ["hello.ptx", "hello.toml", "hello.txt"];
    let folder = Folder::with(&names);
    folder.write("app", folder.read("hello.ptx"));
    folder.write("app.toml", folder.read("hello.toml").replace("hello.ptx", "app"));
    let contents = || ["app"].iter().chain(&names).map(|name| folder.read(name)).collect::<Vec<_>>();
    let before = contents();
    for (arguments, words) in [
        ("hello.ptx --report hello.ptx", "--report would overwrite the input hello.ptx"),
        ("hello.ptx --html ./hello.toml", "--html would overwrite the input ./hello.toml"),
        ("run missing.toml --timeline hello.ptx", "--timeline would overwrite the input hello.ptx"),
        ("run hello.toml --trace hello.txt", "--trace would overwrite the input hello.txt"),
        ("app.toml --report app", "--report would overwrite the input app"),
        ("app#1 --report app", "--report would overwrite the input app"),
        ("hello.ptx --report - --trace -", "--report and --trace both name /dev/stdout"),
        ("hello.ptx --report new/", "can't write new/: is a directory"),
        ("app --lcov app", "--lcov would overwrite the input app"),
        #[cfg(has_exec)]
        ("exec --report app -- ./app", "--report would overwrite the input app"),
        ("hello.ptx --report x.json --timeline ./x.json", "--report and --timeline both name ./x.json"),
    ] {
        folder.run(arguments, 2).complains(words);
        assert_eq!(contents(), before, "{arguments}");
    }
}

#[cfg(unix)]
#[test]
fn a_dash_is_standard_output_for_a_report_too() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    let report = folder.run("saxpy.ptx -q --report - --html /dev/null --timeline /dev/null", 0).stdout;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&report).unwrap()["launches"][0]["kernel"], "saxpy");
}

#[test]
fn arguments_of_another_type_are_questioned() {
    let folder = Folder::with_kernel(
        ".entry k(.param .u32 n, .param .b32 a, .param .align 8 .b8 s[16]) { .reg .b32 r<3>; .reg .b64 at;
         ld.param.u32 r0, [n]; ld.param.b32 r1, [a]; ld.param.u64 at, [s + 8];
         cvt.rn.f32.u32 r2, r0; mul.f32 r2, r2, r1; st.global.f32 [at], r2; }",
    );
    let notes = |n, a, buffer| {
        let arguments = format!(r#"--arg {n} --arg {a} --arg ["u64:0","{buffer}"]"#);
        folder.run(&format!("k.ptx --grid 1 --block 1 {arguments}"), 0)
    };
    assert_eq!(notes("3", "2.0", "f32[1]").stderr, "");
    assert_eq!(notes("f32:3", "0", "u8[4]").stderr, "");
    let all = notes("1e3", "2", "f64[1]");
    all.complains("note: arg0 is passed as the bits of a float, and its parameter is .u32");
    all.complains("note: arg1 is passed as the bits of an integer, and the kernel takes it for f32");
    all.complains("write f32:2");
    all.complains("note: arg2_1 holds f64, and the kernel takes its elements for f32");
}

#[test]
fn the_command_is_safe_to_paste() {
    let (folder, name) = (Folder::with(&[]), "-it's a; b.cu");
    folder.write(name, "__global__ void k() {}");
    let finished = Finished::new(folder.command("--").arg(name).output().unwrap(), 2);
    finished.complains(r"-lineinfo './-it'\''s a; b.cu' -o './-it'\''s a; b.ptx'");
}

#[test]
fn a_listing_is_told_from_ptx() {
    let folder = Folder::with(&[]);
    folder.write("k.ptx", "\nFatbin ptx code:\n================\narch = sm_90\n");
    folder.run("k.ptx", 2).complains("give ptxemu the file that was listed");
}

#[test]
fn a_misspelt_argument_gets_the_nearest_name() {
    let folder = Folder::with(&["saxpy.ptx"]);
    for (arguments, offer) in [
        ("insepct saxpy.ptx", "did you mean the command `inspect`?"),
        ("dif a.json b.json", "did you mean the command `diff`?"),
        ("Run a.toml --quiet", "did you mean the command `run`?"),
        ("saxpy.ptx --kernel saxyp", "did you mean `saxpy`?"),
        ("inspect saxpy.ptx --kernel SAXPY", "did you mean `saxpy`?"),
        ("saxpy.ptx --analyze banks,coalesing", "a similar value exists: 'coalescing'"),
        ("saxpy.ptx --check races", "a similar value exists: 'race'"),
        ("saxpy.ptx --suppress uninitialised", "did you mean `uninitialized`?"),
        ("saxpy.ptx --analyse all", "a similar argument exists: '--analyze'"),
    ] {
        folder.run(arguments, 2).complains(offer);
    }
}

#[test]
fn a_misspelt_word_in_a_launch_file_does_too() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    folder.write("a.toml", "module = 'saxpy.ptx'\nlaunch = [{ kernel = 'saxyp' }]");
    folder.run("a.toml", 2).complains("did you mean `saxpy`?");
    for (right, wrong) in [("outputs", "output"), ("grid", "gird"), ("iota", "itoa"), ("sha256", "sha265")] {
        folder.write("a.toml", folder.read("saxpy.toml").replace(right, wrong));
        folder.run("a.toml", 2).complains(&format!("did you mean `{right}`?"));
    }
}

#[test]
fn a_kernel_is_offered_in_the_spelling_that_was_tried() {
    let folder = Folder::with_kernel(".entry _ZN4math6reduceIfEEvv() { ret; }");
    folder.run("k.ptx --kernel redcue", 2).complains("did you mean `reduce`?");
    folder.run("k.ptx --kernel _ZN4math6reduceIdEEvv", 2).complains("did you mean `_ZN4math6reduceIfEEvv`?");
}
