//! Checkers, faults and the report, across processes and their ends.

use serde_json::{Value, json};

use crate::Project;

/// Launches `race` twice, and then ends as its argument says.
const RACY: &str = r#"
    int main(int count, char **words) {
        void *module = start("kernels.ptx");
        uint64_t out = allocate(4);
        for (int turn = 0; turn < 2; turn++) CHECK(launch(module, "race", 1, 64, (void *[]){&out}));
        const char *end = count > 1 ? words[1] : "";
        if (!strcmp(end, "abort")) abort();
        if (!strcmp(end, "segv")) raise(SIGSEGV);
        if (!strcmp(end, "kill")) raise(SIGKILL);
        if (!strcmp(end, "fork") && fork()) wait(NULL);
        return atoi(end);
    }"#;

pub(crate) fn column(report: &Value, list: &str, key: &str) -> Value {
    report[list].as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

#[test]
fn a_race_is_shown_once_at_its_source_line_and_decides_the_status() {
    let project = Project::with_kernels(RACY);
    assert_eq!(project.run("exec ./main", 0).stderr, "");
    let done = project.run("exec --check all --report r.json ./main", 1);
    done.says("kernels.c:5").says("5 | last = tid;").says("checkers' findings: 1\n");
    assert_eq!((done.stderr.matches("error: race").count(), &*done.stdout), (1, ""));
    assert_eq!(column(&project.json("r.json"), "findings", "source_lines"), json!([[5]]));

    project.run("exec --check race ./main 5", 5);
    project.run("exec --check race --suppress race:kernels.c:5 ./main", 0).says("findings: 0, suppressed: 1");
}

#[test]
fn the_report_survives_a_crash_and_a_fork() {
    let project = Project::with_kernels(RACY);
    for (end, status) in [("abort", 134), ("segv", 139), ("kill", 137), ("fork", 1)] {
        let script = format!("ulimit -c 0; exec ./main {end}");
        project.shell("--check race --report r.json --html r.html", &script, status).says("error: race");
        let report = project.json("r.json");
        assert_eq!(column(&report, "launches", "kernel"), json!(["race", "race"]), "{end}");
        assert_eq!(column(&report, "findings", "kind"), json!(["race"]), "{end}");
        assert!(project.read("r.html").contains("last = tid;"), "{end}");
    }
}

#[test]
fn make_test_builds_and_runs_and_gives_one_report() {
    let project = Project::with_kernels(RACY);
    project.run("exec --check race --report one.json ./main", 1);
    project.write("Makefile", "test: built\n\t./built\n\tmkdir sub && cp kernels.* sub && cd sub && ../built\nbuilt:\n\tcc main.c -o $@ -lcuda\n");
    let done = project.run("exec --check race --report two.json -- make -s test", 1);
    assert_eq!(done.stderr.matches("error: race").count(), 1);
    let [one, two] = ["one.json", "two.json"].map(|name| project.json(name));
    assert_eq!(two["launches"].as_array().unwrap().len(), 4);
    assert_eq!(column(&two, "findings", "count"), json!([2 * one["findings"][0]["count"].as_u64().unwrap()]));
}

#[test]
fn processes_that_fork_before_they_use_cuda_are_all_reported() {
    let project = Project::with_kernels(
        r#"int cuDriverGetVersion(int *);
        int main(void) {
            int version;
            cuDriverGetVersion(&version), fork(), fork();
            CHECK(launch(start("kernels.ptx"), "greet", 1, 1, NULL));
            while (wait(NULL) > 0) {}
        }"#,
    );
    assert_eq!(project.run("exec --report r.json ./main", 0).stdout, "device\n".repeat(4));
    assert_eq!(project.json("r.json")["launches"].as_array().unwrap().len(), 4);
}

#[test]
fn a_fault_is_the_programs_to_handle_unless_it_is_being_checked() {
    let project = Project::with_kernels(
        r#"int main(void) {
            void *module = start("kernels.ptx");
            uint64_t out = allocate(4);
            printf("%d\n", launch(module, "fill", 1, 2, (void *[]){&out, &(int){7}}));
        }"#,
    );
    assert_eq!(project.run("exec --report r.json ./main", 0).says("kernels.c:2").stdout, "700\n");
    assert_eq!(column(&project.json("r.json"), "findings", "kind"), json!(["out-of-bounds"]));
    for script in ["./main", "./main 2>/dev/null"] {
        let done = project.shell("--check memory", script, 1);
        assert_eq!(done.says("findings: 1").stderr.matches("error: out-of-bounds").count(), 1, "{script}");
    }
}

#[test]
fn a_launch_that_never_ends_times_out() {
    let project = Project::with_kernels(
        r#"int main(void) { printf("%d", launch(start("kernels.ptx"), "spin", 1, 1, NULL)); }"#,
    );
    assert_eq!(project.run("exec --timeout 0.1 ./main", 0).says("error: timeout").stdout, "702");
}

#[test]
fn what_kernels_print_keeps_its_place() {
    let project = Project::with_kernels(
        r#"int main(void) {
            void *greet, *module = start("kernels.ptx");
            CHECK(cuModuleGetFunction(&greet, module, "greet"));
            puts("before");
            CHECK(cuLaunchKernel(greet, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
            puts("launched");
            CHECK(cuCtxSynchronize());
            puts("after");
        }"#,
    );
    assert_eq!(project.run("exec ./main", 0).stdout, "before\nlaunched\ndevice\nafter\n");
}

#[test]
fn checking_nothing_is_said() {
    Project::new().run("exec --check all true", 0).says("no kernel was launched");
}

#[test]
fn a_runtime_of_nvidias_is_told_how_to_relink() {
    let project = Project::with_program(
        r#"int cuGetExportTable(void **table, const void *id);
        static const char id[16] = {1};
        int main(void) { void *table; printf("%d", cuGetExportTable(&table, id)); }"#,
    );
    assert_eq!(
        project.run("exec ./main", 0).says("NVIDIA's CUDA runtime").says("-cudart shared").stdout,
        "801"
    );
}
