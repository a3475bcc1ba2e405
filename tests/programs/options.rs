//! Analyzers, traces, plugins and the choice of kernels.

use serde_json::json;

use crate::Project;
use crate::reports::column;

/// Fills a buffer's first 8, 32 and 16 words, then copies as many as its argument says, 32 by default.
const PIPELINE: &str = r#"
    int main(int count, char **words) {
        void *module = start(getenv("KERNELS") ? getenv("KERNELS") : "kernels.ptx");
        uint64_t from = allocate(256), to = allocate(256);
        for (int nth = 0; nth < 3; nth++) CHECK(launch(module, "fill", 1 + nth % 2, (int[]){8, 32, 16}[nth], (void *[]){&from, &nth}));
        CHECK(launch(module, "copy", 1, count > 1 ? atoi(words[1]) : 32, (void *[]){&to, &from}));
        int last;
        CHECK(cuMemcpyDtoH_v2(&last, from + 252, 4));
        printf("%d\n", last);
        if (count > 2) _exit(0);
    }"#;
const ELSEWHERE: &str = "export KERNELS=$PWD/kernels.ptx; mkdir -p sub; cd sub; ../main && ../main";

#[test]
fn analyzers_sum_up_each_kernel_and_the_report_has_each_launch() {
    let project = Project::with_kernels(PIPELINE);
    let done = project.run("exec --analyze coalescing --report r.json ./main", 0);
    done.says("fill: 3 launches, 20 warp instructions in ")
        .says("; the largest has grid 2, block 32\n  coalescing: ");
    assert_eq!(done.says("copy: grid 1, block 32: 7 warp").stderr.matches("coalescing:").count(), 2);
    let report = project.json("r.json");
    let sectors =
        report["launches"].as_array().unwrap().iter().map(|it| &it["metrics"]["global_store_sectors"]);
    assert_eq!(sectors.collect::<Vec<_>>(), [1, 8, 2, 4]);
    assert_eq!(project.run("exec -q --analyze all ./main", 0).stderr, "");
}

#[test]
fn only_the_chosen_kernels_are_watched() {
    let project = Project::with_kernels(PIPELINE);
    project.run("exec --kernel c*y --analyze divergence --report r.json ./main", 0);
    let metrics = column(&project.json("r.json"), "launches", "metrics");
    let watched = metrics.as_array().unwrap().iter().map(|metrics| *metrics != json!({}));
    assert_eq!(watched.collect::<Vec<_>>(), [false, false, false, true]);
    project
        .run("exec --kernel cpoy --check all ./main", 0)
        .says("fits no kernel")
        .says("did you mean `copy`?");
}

#[test]
fn init_knows_exactly_what_unwatched_kernels_wrote() {
    let project = Project::with_kernels(PIPELINE);
    project.run("exec --kernel copy --check init ./main 32", 0).says("findings: 0");
    project.run("exec --kernel copy --check init ./main 33", 1).says("uninitialized").says("thread (32,0,0)");
}

#[test]
fn the_devices_options_reach_it() {
    let project = Project::with_kernels(PIPELINE);
    assert_eq!(project.run("exec --threads 1 --schedule 3 --poison ./main", 0).stdout, "-1\n");
}

#[test]
fn coverage_adds_up_over_processes() {
    let project = Project::with_kernels(PIPELINE);
    project.shell("--lcov c.info", ELSEWHERE, 0);
    let coverage = project.read("c.info");
    assert!(coverage.contains("DA:2,176\nDA:3,64\nDA:5,0\n"), "{coverage}");
}

#[test]
fn each_process_writes_a_trace_of_its_own() {
    let project = Project::with_kernels(PIPELINE);
    project.shell("--trace t.txt --kernel copy", ELSEWHERE, 0).says("2 processes wrote a trace");
    assert_eq!(project.read("t.txt"), project.read("t.2.txt"));
    assert_eq!(project.read("t.txt").matches("st.global").count(), 1);
    project.run("exec --trace t.txt true", 0);
    assert!(!project.read("t.txt").contains("st.global"));
}

#[test]
fn a_sudden_end_leaves_a_trace_of_lines_but_no_broken_table() {
    let project = Project::with_kernels(PIPELINE);
    project.run("exec --trace t.txt ./main 1 now", 0);
    assert_eq!(project.read("t.txt").matches("end launch").count(), 4);
    project.run("exec --trace t.parquet ./main", 0);
    assert!(std::fs::read(project.path("t.parquet")).unwrap().ends_with(b"PAR1"));
    project.run("exec --trace t.parquet ./main 1 now", 2).says("ended without `exit`");
    assert!(!project.path("t.parquet").exists());
}

#[test]
fn a_plugin_runs_in_each_process() {
    let project = Project::with_kernels(PIPELINE);
    let root = env!("CARGO_MANIFEST_DIR");
    let mut build = project.command("exec -- cc -shared -fPIC -o plugin.so");
    crate::Finished::of(
        build.args([format!("{root}/plugins/c/traffic.c"), format!("-I{root}/trace/include")]),
        0,
    );
    let alone = project.run("exec --plugin plugin.so ./main", 0).stderr;
    assert!(alone.contains("fill"), "{alone}");
    assert_eq!(project.shell("--plugin plugin.so", ELSEWHERE, 0).stderr, alone.repeat(2));
}

#[test]
fn a_variable_is_watched_in_a_module_that_comes_later() {
    let project = Project::with_kernels(
        r#"int main(void) { void *module = start("kernels.ptx"); return launch(module, "race", 1, 1, (void *[]){&(uint64_t){allocate(4)}}); }"#,
    );
    project.run("exec --watch last ./main", 0).says("stores 4 bytes at last+0");
    project.run("exec --watch lats ./main", 0).says("did you mean `last`?");
    project.run("exec --watch last+4096 ./main", 0).says("note: `last` has no byte 4096 to watch");
}

#[test]
fn a_trace_filter_that_no_launch_matched_is_noted() {
    let project = Project::with_kernels(PIPELINE);
    project.run("exec --trace t.txt --trace-warps 0,31 ./main", 0).says("note: there is no warp 31 to trace");
    assert_eq!(project.run("exec --trace t.txt --trace-warps 0 ./main", 0).stderr, "");
}

#[test]
fn what_cannot_work_is_refused_before_the_command_runs() {
    let project = Project::new();
    for (options, cause) in [
        ("--out o", "doesn't take --out"),
        ("--blocks 1", "doesn't take --blocks"),
        ("--update-expect", "doesn't take --update-expect"),
        ("--trace t --trace-kernel k", "--kernel limits the trace"),
        ("--trace -", "standard output is the program's"),
        ("--trace t.xml", "no trace format"),
        ("--analyze watch", "nothing to watch"),
        ("--plugin none.so", "can't read none.so"),
        ("--report no/r.json", "can't write no/r.json"),
        ("--lcov no/c.info", "can't write no/c.info"),
        ("--capture cuda.h", "can't write cuda.h"),
    ] {
        assert_eq!(project.run(&format!("exec {options} -- echo ran"), 2).says(cause).stdout, "");
    }
}
