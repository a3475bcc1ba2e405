//! The analyzers' options, the ranked summary and `diff`.

use crate::Folder;

fn with_samples(names: &[&str]) -> Folder {
    let files: Vec<_> =
        names.iter().flat_map(|name| [format!("{name}.ptx"), format!("{name}.toml")]).collect();
    Folder::with(&Vec::from_iter(files.iter().map(String::as_str)))
}

#[test]
fn the_summary_ranks_the_remarks_of_all_analyzers() {
    let arguments =
        "run transpose_tiled.toml --analyze all --registers 128 --watch tile+132:4,out:4 --watch-limit 3";
    insta::assert_snapshot!(with_samples(&["transpose_tiled"]).run(arguments, 0).timeless());
}

#[test]
fn reports_are_the_same_on_one_thread_and_on_two() {
    // Long enough for the second thread to join in, and every block differs.
    let folder = Folder::with_kernel(
        ".entry k(.param .u64 data) {
            .reg .pred p; .reg .b32 t, b, r, s; .reg .b64 a, x; .shared .b32 tile[1024];
            ld.param.u64 x, [data]; mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; add.u32 r, t, b; and.b32 r, r, 7;
            LOOP: mul.lo.u32 s, t, r; st.shared.u32 tile[s], t;
            mad.lo.u32 s, b, 1024, s; mad.wide.u32 a, s, 4, x; ld.global.u32 s, [a]; st.global.u32 [a], s;
            sub.u32 r, r, 1; setp.ge.s32 p, r, 0; @p bra LOOP;
        }",
    );
    let launch = "k.ptx --grid 300 --block 72 --arg u32[307200] --quiet --report r.json";
    let together = "--analyze coalescing,divergence,banks,mix,blocks,parallelism,occupancy";
    for options in [together, "--analyze locality", "--analyze sharing", "--watch arg0+600000:8192"] {
        let [one, two] = [1, 2].map(|threads| {
            folder.run(&format!("{launch} {options} --threads {threads}"), 0);
            Vec::from_iter(
                folder.read("r.json").lines().filter(|line| !line.contains("\"seconds\"")).map(str::to_owned),
            )
        });
        assert_eq!(one, two, "{options}");
    }
}

#[test]
fn settings_turn_their_analyzers_on_and_reach_the_report() {
    let folder = with_samples(&["saxpy"]);
    let stdout =
        folder.run("run saxpy.toml --l1 1K,2 --l2 1M --registers 64 --watch y+8 --report r.json", 0).stdout;
    assert!(stdout.contains("L1 (1 KiB, 2-way)") && stdout.contains("L2 (1 MiB, 16-way)"), "{stdout}");
    let launch = &folder.json("r.json")["launches"][0];
    assert_eq!(launch["metrics"]["occupancy"], 0.5);
    let store = &launch["analyses"]["watch"]["accesses"][1];
    assert_eq!([&store["thread_x"], &store["bytes_written"], &store["source_line"]], [2, 4, 5]);
    assert_eq!(
        launch["analyses"]["locality"]["buffers"][0],
        serde_json::json!({"label": "x", "footprint_bytes": 4000})
    );
}

#[test]
fn bad_settings_are_refused() {
    let folder = with_samples(&["saxpy"]);
    for (options, words) in [
        ("--analyze watch", "nothing to watch"),
        ("--watch yy", "did you mean `y`?"),
        ("--watch y+four", "`four` is not a whole number"),
        ("--watch y+4000:4", "`y` has no byte 4000 to watch"),
        ("--watch y:0", "at least one byte"),
        ("--l1 1000", "a multiple of 128 bytes"),
        ("--l2 99999999999G", "up to 1G"),
        ("--l1 1K,0", "1 to 1024 ways"),
        ("--registers 256", "1..=255"),
        ("--lcov no/such/folder.info", "can't write"),
    ] {
        folder.run(&format!("run saxpy.toml {options}"), 2).complains(words);
    }
}

#[test]
fn coverage_without_line_information_is_of_the_ptx_and_of_every_kernel() {
    let folder = Folder::with_kernel(".entry used() {\nret;\n}\n.entry unused() {\nret;\n}");
    folder.run("k.ptx --kernel used --grid 2 --block 3 --lcov k.info", 0);
    assert_eq!(
        folder.read("k.info"),
        "TN:\nSF:k.ptx\nBRF:0\nBRH:0\nDA:5,6\nDA:8,0\nLF:2\nLH:1\nend_of_record\n"
    );
}

#[test]
fn a_broken_bound_fails_the_run_and_names_the_line() {
    let folder = with_samples(&["transpose"]);
    let bound = "bounds.global_store_sectors = { per = 'global_store_ideal_sectors', max = 1.1 }\nargs =";
    folder.write("transpose.toml", folder.read("transpose.toml").replace("args =", bound));
    insta::assert_snapshot!(folder.run("run transpose.toml --report r.json", 1).stderr);
    assert_eq!(folder.json("r.json")["findings"][0]["kind"], "expectation");
}

#[test]
fn diff_shows_what_a_change_did() {
    let folder = with_samples(&["transpose", "transpose_tiled"]);
    folder.run("run transpose.toml --analyze coalescing,banks --report a.json", 0);
    folder.run("run transpose_tiled.toml --analyze coalescing,banks,occupancy --report b.json", 0);
    insta::assert_snapshot!(folder.run("diff a.json b.json", 0).stdout);
    assert_eq!(folder.run("diff a.json a.json", 0).stdout, "no differences\n");
}

#[test]
fn diff_pairs_launches_by_kernel_and_folds_repeats() {
    let folder = Folder::with(&[]);
    let report = |launches: &[(&str, u32)], findings: &str| {
        let launch = |(kernel, count): &(&str, u32)| {
            format!(
                r#"{{"kernel": "{kernel}", "grid": [1,1,1], "block": [1,1,1], "seconds": {count},
                "warp_instructions": 1, "thread_instructions": 1, "metrics": {{"flops": {count}}}}}"#
            )
        };
        let launches = Vec::from_iter(launches.iter().map(launch)).join(",");
        format!(r#"{{"format": 1, "launches": [{launches}], "findings": [{findings}]}}"#)
    };
    folder.write("a.json", report(&[("f", 4), ("f", 4), ("g", 1), ("f", 4)], ""));
    folder.write(
        "b.json",
        report(&[("g", 1), ("f", 5), ("f", 5), ("h", 1)], r#"{"kind": "trap", "message": "oh"}"#),
    );
    let want = "f, 2 times:\n  flops  4 -> 5  +25.0%\nf:\n  only in the first report\n\
                h:\n  only in the second report\nfindings:\n  + trap: oh\n";
    assert_eq!(folder.run("diff a.json b.json", 0).stdout, want);
}

#[test]
fn diff_refuses_what_is_no_report() {
    let folder = Folder::with(&[]);
    for (text, words) in [
        ("[1,\n2", "a.json is not a ptxemu report"),
        (r#"{"format": 1, "launches": []}"#, "missing field `findings` at line 1"),
        (r#"{"format": 2}"#, "has format 2"),
    ] {
        folder.write("a.json", text);
        folder.run("diff a.json a.json", 2).complains(words);
    }
    folder.run("diff none.json a.json", 2).complains("can't read none.json");
}

#[test]
fn a_misaligned_store_across_the_tools_pages_is_a_fault_like_any_other() {
    for (start, offset) in [("mov.u64 at, table;", 1023), ("call (at), malloc, (128);", 63)] {
        let folder = Folder::with_kernel(&format!(
            ".extern .func (.param .b64 block) malloc(.param .b64 size); .global .align 1024 .b8 table[2048];
             .entry k() {{ .reg .b64 at; {start} st.u8 [at], 1; st.u32 [at+{offset}], 1; }}"
        ));
        folder.run("k.ptx --grid 1 --block 1 --analyze all --check all", 1).complains("misaligned");
    }
}
