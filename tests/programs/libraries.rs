//! How programs find the libraries, and what they meet there.

use std::fs;
use std::process::Command;

use crate::{Finished, Project};

/// There is no display to share a buffer with.
const LACKING: &str = r#"
    int cudaGraphicsGLRegisterBuffer(void **resource, unsigned buffer, unsigned flags);
    __attribute__((constructor)) static void early(void) { printf("%d\n", cudaGraphicsGLRegisterBuffer(0, 0, 0)); }
    int main(void) {}"#;

#[test]
fn a_function_that_we_lack_fails_by_name_in_every_runtime() {
    let project = Project::new();
    for library in ["-lcudart", "-l:libcudart.so.12", "-lcudart_static -ldl"] {
        project.build("main", LACKING, library);
        assert_eq!(project.run("exec ./main", 0).says("cudaGraphicsGLRegisterBuffer").stdout, "801\n");
    }
}

#[test]
fn the_runtime_to_link_is_that_of_the_compiler() {
    let project = Project::new();
    let source = "int cudaRuntimeGetVersion(int *);\nint main(void) { int v; return cudaRuntimeGetVersion(&v) ? 1 : v / 1000; }";
    project.write("main.c", source);
    for (release, library) in [(12, "cudart"), (12, "cudart_static"), (13, "cudart_static")] {
        let script = format!(
            "printf '#!/bin/sh\necho Cuda compilation tools, release {release}.4, V1' >nvcc; chmod +x nvcc"
        );
        project.shell("", &script, 0);
        let mut command = project.command("exec -- sh -c");
        command.arg(format!("cc main.c -l{library} -ldl && ./a.out")).env("CUDACXX", project.path("nvcc"));
        Finished::of(&mut command, release);
    }
    project.shell("--runtime 12", "cc main.c -lcudart && ./a.out", 12);
}

#[test]
fn outside_exec_the_static_runtime_says_how_to_run_the_program() {
    let project = Project::new();
    project.build("main", LACKING, "-lcudart_static -ldl");
    let done = Finished::of(&mut Command::new(project.path("main")), 0);
    assert_eq!(done.says("run it with `ptxemu exec -- PROGRAM`").stdout, "100\n");
}

#[test]
fn the_shared_libraries_work_outside_exec() {
    let project = Project::new();
    project.build("main", LACKING, "-lcudart");
    let folder = project.run("exec --libraries", 0).stdout;
    let done = Finished::of(Command::new(project.path("main")).env("LD_LIBRARY_PATH", folder.trim_end()), 0);
    assert_eq!(done.stdout, "801\n");
}

#[test]
fn an_rpath_to_another_runtime_does_not_win() {
    let project = Project::new();
    project.write("versions", "libcudart.so.13 { global: *; };");
    let flags = "-shared -Wl,-soname,libcudart.so.13,--version-script,versions";
    project.build("libcudart.so.13", "int cudaGraphicsGLRegisterBuffer(void) { return 7; }", flags);
    project.build("main", LACKING, "./libcudart.so.13 -Wl,--disable-new-dtags,-rpath,$ORIGIN");
    assert_eq!(Finished::of(&mut Command::new(project.path("main")), 0).stdout, "7\n");
    assert_eq!(project.run("exec ./main", 0).stdout, "801\n");
}

#[test]
fn a_first_call_may_come_from_inside_dlopen() {
    let project = Project::new();
    project.build("plugin.so", LACKING, "-shared -fPIC -lcudart_static -ldl");
    project.build(
        "main",
        "#include <dlfcn.h>\nint main(void) { return dlclose(dlopen(\"./plugin.so\", RTLD_NOW)); }",
        "-ldl",
    );
    assert_eq!(project.run("exec ./main", 0).stdout, "801\n");
}

#[test]
fn without_a_cache_they_go_to_a_private_folder_and_come_back_if_removed() {
    let project = Project::new();
    let unpack = || {
        let mut command = project.command("exec --libraries");
        command.env_remove("XDG_CACHE_HOME").env_remove("HOME").env("TMPDIR", project.path(""));
        std::path::PathBuf::from(Finished::of(&mut command, 0).stdout.trim_end())
    };
    let folder = unpack();
    assert!(folder.starts_with(project.path("")), "{folder:?}");
    fs::remove_file(folder.join("libcuda.so.1")).unwrap();
    assert!(unpack().join("libcuda.so").exists());
}
