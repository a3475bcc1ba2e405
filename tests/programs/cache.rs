//! Which folders of other builds `exec` removes from the cache.

use std::fs::{self, File, FileTimes};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use crate::{Finished, Project};

const OLDER_BUILD: &str = "ptxemu/0.0.1-0123456789abcdef";

/// `ptxemu` with the project's folder for its cache.
fn ptxemu(project: &Project, arguments: &str) -> Command {
    let mut command = project.command(arguments);
    command.env("XDG_CACHE_HOME", project.path(""));
    command
}

/// Tidies the cache, and gives this build's folder in it.
fn unpack(project: &Project) -> PathBuf {
    let printed = Finished::of(&mut ptxemu(project, "exec --libraries"), 0).stdout;
    Path::new(printed.trim_end()).parent().unwrap().to_owned()
}

/// Has a file, or all those under a folder, last read that long ago.
fn age(path: &Path, days: u64) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|entry| age(&entry.unwrap().path(), days));
    }
    let then = SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60);
    File::open(path).unwrap().set_times(FileTimes::new().set_accessed(then)).unwrap();
}

/// Waits for its first line. It goes on until its input ends.
fn start(command: &mut Command) -> Child {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

#[track_caller]
fn stays_just_while_needed(project: &Project, mut user: Child) {
    let folder = project.path(OLDER_BUILD);
    age(&folder, 91);
    unpack(project);
    assert!(folder.join("runtime-13/libcuda.so").exists());
    assert!(user.wait().unwrap().success());
    unpack(project);
    assert!(folder.exists(), "it was in use a moment ago");
    age(&folder, 91);
    unpack(project);
    assert!(!folder.exists());
}

#[test]
fn only_builds_that_nothing_has_read_for_90_days_are_removed() {
    let project = Project::new();
    let folders = [
        ("0.0.1-0000000000000001", [91, 91], false),
        ("0.0.1-rc.1-0000000000000002", [91, 91], false),
        ("0.0.1-0000000000000003", [89, 91], true),
        ("0.0.1-0000000000000004", [91, 89], true),
        ("0.0.1-mine", [91, 91], true),
    ];
    for (name, days, _) in folders {
        fs::create_dir_all(project.path(format!("ptxemu/{name}/runtime-13"))).unwrap();
        for (file, days) in ["libptxemu.so", "runtime-13/libcudart_static.a"].into_iter().zip(days) {
            let file = format!("ptxemu/{name}/{file}");
            project.write(&file, "");
            age(&project.path(file), days);
        }
    }
    let own = unpack(&project);
    for (name, _, stays) in folders {
        assert_eq!(project.path("ptxemu").join(name).exists(), stays, "{name}");
    }
    age(&own, 91);
    assert!(unpack(&project).join("libptxemu.so").exists());
}

#[test]
fn a_running_exec_keeps_its_folder() {
    let project = Project::new();
    let exec = start(ptxemu(&project, "exec -- sh -c").arg("echo ready; read line; true"));
    fs::rename(unpack(&project), project.path(OLDER_BUILD)).unwrap();
    stays_just_while_needed(&project, exec);
}

#[test]
fn so_does_a_program_that_runs_without_exec() {
    let project = Project::new();
    fs::rename(unpack(&project), project.path(OLDER_BUILD)).unwrap();
    let source = r#"int main(void) { CHECK(cuInit(0)); puts("ready"), fflush(stdout), getchar(); }"#;
    project.build("main", source, &format!("-lcuda -Wl,-rpath,$ORIGIN/{OLDER_BUILD}/runtime-13"));
    stays_just_while_needed(&project, start(&mut Command::new(project.path("main"))));
}
