//! The command's status, signals and environment.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::{Finished, Project};

#[test]
fn the_status_and_the_output_are_the_commands() {
    let project = Project::new();
    let done = project.shell("", "echo out; echo err >&2; exit 7", 7);
    assert_eq!((&*done.stdout, &*done.stderr), ("out\n", "err\n"));
    assert_eq!(project.run("exec echo --report -q", 0).stdout, "--report -q\n");
}

#[test]
fn a_signal_gives_the_status_that_a_shell_would() {
    Project::new().shell("", "kill -KILL $$", 137).says("SIGKILL ended sh");
}

#[test]
fn a_command_that_cannot_run_is_unusable_input() {
    let project = Project::new();
    project.run("exec -- nowhere-to-be-found", 2).says("can't run nowhere-to-be-found");
    project.run("exec -- cuda.h", 2).says("write ./cuda.h");
    project.run("exec", 2).says("COMMAND");
}

#[test]
fn a_signal_to_ptxemu_reaches_the_command_and_the_report_is_written() {
    let project = Project::new();
    let mut command = project.command("exec --report r.json -- sh -c");
    let mut child = command.arg("echo ready; exec sleep 600").stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    Finished::of(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]), 0);
    assert_eq!(child.wait().unwrap().code(), Some(143));
    assert_eq!(project.json("r.json")["format"], 1);
}

#[test]
fn the_users_variables_are_kept() {
    let project = Project::new();
    let folder = project.run("exec --libraries", 0).stdout.trim_end().to_owned();
    let mut command = project
        .command("exec printenv LD_LIBRARY_PATH LIBRARY_PATH NVCC_PREPEND_FLAGS CUPY_COMPILE_WITH_PTX");
    command.env("LD_LIBRARY_PATH", "/mine").env("LIBRARY_PATH", "");
    command.env("NVCC_PREPEND_FLAGS", "-O1").env("CUPY_COMPILE_WITH_PTX", "0");
    assert_eq!(
        Finished::of(&mut command, 0).stdout,
        format!("{folder}:/mine\n{folder}\n-lineinfo -L{folder} -O1\n0\n")
    );
}

#[test]
fn tritons_assembler_leaves_the_ptx_as_it_is() {
    let project = Project::new();
    project.write("a b.ptx", ".version 8.0");
    let script =
        "$TRITON_PTXAS_PATH --version && $TRITON_PTXAS_PATH -v --gpu-name=sm_90a 'a b.ptx' -o 'a b.ptx.o'";
    assert!(project.shell("", script, 0).stdout.contains("release 12.8"));
    assert_eq!(project.read("a b.ptx.o"), ".version 8.0\0");
}
