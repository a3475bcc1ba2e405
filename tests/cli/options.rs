//! The options of a run, its report and its exit status.

use serde_json::json;

use crate::Folder;

fn saxpy() -> Folder {
    Folder::with(&["saxpy.ptx", "saxpy.toml"])
}

#[test]
fn a_launch_file_runs_and_saves_its_outputs() {
    let folder = saxpy();
    let finished = folder.run("run saxpy.toml --out results/today --threads 2 --reconverge ipdom", 0);
    insta::assert_snapshot!(finished.timeless());
    let want: Vec<_> = (0..1000).map(|index| 2.0 * index as f32 + 0.5).collect();
    assert_eq!(folder.array::<f32>("results/today/y.npy"), want);
    assert_eq!(std::fs::read_dir(folder.path("results/today")).unwrap().count(), 1);
}

#[test]
fn quiet_leaves_only_what_the_kernel_prints() {
    let folder = Folder::with(&["hello.ptx", "hello.toml", "hello.txt"]);
    let finished = folder.run("run hello.toml --quiet --analyze all", 0);
    assert_eq!((finished.stdout, &*finished.stderr), (folder.read("hello.txt"), ""));
}

#[test]
fn the_report_has_an_entry_for_each_repeat() {
    let folder = saxpy();
    folder.write("twice.toml", folder.read("saxpy.toml").replace("[[launch]]", "[[launch]]\nrepeat = 2"));
    let finished = folder.run("run twice.toml --analyze banks,coalescing --report r.json", 1);
    finished.complains("`y` is not as expected");
    assert!(finished.stdout.contains("block 256, 2 times"), "{}", finished.stdout);

    let report = folder.json("r.json");
    assert_eq!((&report["format"], &report["findings"][0]["kind"]), (&json!(1), &json!("expectation")));
    assert_eq!(report["launches"].as_array().unwrap().len(), 2);
    for launch in report["launches"].as_array().unwrap() {
        assert_eq!([&launch["kernel"], &launch["grid"]], [&json!("saxpy"), &json!([4, 1, 1])]);
        // Two arrays of 4,000 bytes, read by 32 warps.
        assert_eq!(launch["metrics"]["global_load_requests"], 64);
        assert_eq!(launch["metrics"]["global_load_sectors"], 250);
        assert_eq!(launch["metrics"]["shared_load_wavefronts"], 0);
        assert_eq!(launch["analyses"]["coalescing"]["lines"][0]["source_line"], 5);
        assert!(launch["seconds"].is_f64() && launch["thread_instructions"].as_u64() > Some(10_000));
    }
}

#[test]
fn a_fault_is_shown_and_reported() {
    let folder = Folder::with(&["bugs/off_by_one.ptx", "bugs/off_by_one.toml"]);
    let finished = folder.run("run off_by_one.toml --report r.json --out out", 1);
    insta::assert_snapshot!(finished.stderr);
    assert!(!folder.path("out").exists());

    let finding = &folder.json("r.json")["findings"][0];
    let store = folder.read("off_by_one.ptx").lines().position(|line| line.contains("st.global")).unwrap();
    assert_eq!([&finding["kind"], &finding["ptx_lines"]], [&json!("out-of-bounds"), &json!([store + 1])]);
    assert_eq!([&finding["source_lines"], &finding["thread"]], [&json!([5]), &json!([232, 0, 0])]);
}

#[test]
fn a_fault_in_a_call_shows_the_stack() {
    let folder = Folder::with_kernel(
        ".func _Z5innerv() {\n.loc 1 3 0\ntrap;\n}\n.entry k() {\n.loc 1 9 0\ncall _Z5innerv;\n}\n.file 1 \"k.cu\"",
    );
    insta::assert_snapshot!(folder.run("k.ptx", 1).stderr);
}

#[test]
fn unusable_input_is_reported_too() {
    let folder = Folder::with_kernel(".entry k() {\n  frobnicate.b32;\n}");
    folder.run("k.ptx --report r.json", 2).complains("k.ptx:5:3");
    assert_eq!(folder.json("r.json")["findings"][0]["kind"], "unsupported");
    folder.run("run missing.toml --report r.json", 2).complains("can't read missing.toml: No such file");
    assert_eq!(folder.json("r.json")["findings"][0]["kind"], "input");
}

#[test]
fn a_trace_goes_to_a_file_or_to_standard_output() {
    let folder = saxpy();
    folder.run("run saxpy.toml --trace t.txt --report r.json", 0);
    let trace = folder.read("t.txt");
    let events = trace.lines().filter(|line| line.contains(" pc=")).count();
    assert_eq!(folder.json("r.json")["launches"][0]["warp_instructions"], events);
    assert_eq!(folder.run("run saxpy.toml --trace - --quiet", 0).stdout, trace);
}

#[test]
fn update_expect_makes_a_failing_file_pass() {
    let folder = saxpy();
    let good = folder.read("saxpy.toml");
    folder.write("saxpy.toml", good.replace("sha256 = \"", "sha256 = \"0"));
    folder.run("run saxpy.toml --out out", 1).complains("saxpy.toml:15:10");
    assert!(folder.path("out/y.npy").exists());
    assert!(folder.run("run saxpy.toml --update-expect", 0).stdout.ends_with("updated expectations: y\n"));
    assert_eq!(folder.read("saxpy.toml"), good);
}

#[test]
fn files_work_however_they_were_saved() {
    let folder = saxpy();
    let utf16 = format!("\u{feff}{}\0", folder.read("saxpy.ptx").replace('\n', "\r\n"));
    folder.write("saxpy.ptx", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    folder.write("saxpy.toml", [b"\xef\xbb\xbf# caf\xe9\r\n", folder.read("saxpy.toml").as_bytes()].concat());
    assert!(folder.run("saxpy.toml", 0).stdout.ends_with("expectations met: 1 of 1\n"));
}

#[test]
fn misuse_gets_status_2_and_a_reason() {
    let folder = saxpy();
    let cases = [
        ("", "Usage:"),
        ("run saxpy.toml --analyze divergance", "a similar value exists: 'divergence'"),
        ("run saxpy.toml --reconverge stack", "frontier, ipdom, barrier"),
        ("run saxpy.toml --timeout 0", "a number of seconds above 0"),
        ("run saxpy.toml --threads 0", "0 is not in 1..=1024"),
        ("run saxpy.toml --trace t.xml", "there is no trace format `.xml`"),
        ("run saxpy.toml --report nowhere/r.json", "can't write nowhere/r.json: No such file or directory\n"),
        ("run saxpy.toml --out saxpy.ptx", "can't write saxpy.ptx"),
        ("run saxpy.ptx", "ptxemu saxpy.ptx"),
        ("saxpy.toml --grid 2", "a launch file takes no launch flags"),
        ("saxpy.ptx --grid 1,2,3,4", "expected one to three sizes"),
        ("saxpy.ptx --block 2000", "1024"),
        ("saxpy.ptx --grid 1 --update-expect", "--update-expect needs a launch file"),
        ("saxpy.ptx --arg 1", "`saxpy` takes 4 arguments, not 1"),
        ("saxpy.ptx --arg 1 --arg two --arg 0 --arg 0", "`two` is not an argument"),
        ("saxpy.ptx --arg 1 --arg 2 --arg f32[1e15] --arg 0", "past the limit of 64 GiB"),
        ("saxpy.ptx --arg 1 --arg 2 --arg f32[4]=itoa --arg 0", "did you mean `iota`?"),
        ("saxpy.ptx --arg 1 --arg 2 --arg saxpy.npy --arg 0", "can't read saxpy.npy"),
        ("saxpy.ptx --arg f32[4] --arg 2 --arg 0 --arg 0", "too many for the 4-byte parameter"),
        ("inspct", "did you mean the command `inspect`?"),
        (".", "can't read .: Is a directory"),
    ];
    for (arguments, reason) in cases {
        folder.run(arguments, 2).complains(reason);
    }
}
