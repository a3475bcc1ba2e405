//! `exec --debug`.

use std::fs::File;

use crate::{Finished, Project};

const FILL: &str = r#"int main(void) {
    void *module = start("kernels.ptx");
    uint64_t out = allocate(16);
    int value = 7, got[4];
    CHECK(launch(module, "fill", 1, 4, (void *[]){&out, &value}));
    CHECK(launch(module, "greet", 1, 1, NULL));
    CHECK(cuMemcpyDtoH_v2(got, out, 16));
    printf("%d %d, and %d from the input\n", got[0], got[2], getchar());
}"#;

fn debug(project: &Project, command: &str, script: &str, status: i32) -> Finished {
    project.write("script", script);
    let mut exec = project.command("exec --debug -- sh -c");
    Finished::of(exec.arg(command).stdin(File::open(project.path("script")).unwrap()), status)
}

#[test]
fn a_script_stops_changes_and_leaves_a_program() {
    let script = "break kernels.ptx:20 if lane == 2\nbreak launch greet\nrun\nset v = 9\nreverse-stepi\ncontinue\ninfo grids\n";
    let finished = debug(&Project::with_kernels(FILL), "./main 2>/dev/null", script, 0);
    assert_eq!(finished.stdout, "device\n7 9, and -1 from the input\n");
    finished
        .says("lane 2, thread (2,0,0)")
        .says("a whole program can't be replayed")
        .says("terminated  application  cpu     -       fill");
}

#[test]
fn each_process_gets_the_prompt_in_turn() {
    let script = "start\nset value = 1\ndetach\nstart\nquit\n";
    let finished = debug(&Project::with_kernels(FILL), "echo A | ./main; ./main", script, 130);
    assert_eq!(finished.stdout, "device\n1 1, and 65 from the input\n");
    assert_eq!(finished.stderr.matches("is at its first launch").count(), 2);
}
