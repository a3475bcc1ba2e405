//! Kernels with one bug each, and correct ones that look like them.

use std::path::Path;
use std::process::Command;

use ptxemu::trace::checkers::{Checker, Init, Memory};
use ptxemu::{LaunchFile, Options, Ptx};

const FOLDER: &str = "tests/memory_checkers";

fn launch_file(kernel: &str) -> String {
    format!(
        r#"buffers.in = {{ type = "i32", len = 64, init = "iota" }}
        buffers.out = {{ type = "i32", len = 64 }}
        launch = [{{ kernel = "{kernel}", grid = [1], block = [64], shared = 256, args = ["in", "out", 16] }}]"#
    )
}

/// Gives the number of kernels with a bug.
fn check_every_kernel(name: &str, kind: &str) -> usize {
    let path = Path::new(FOLDER).join(name);
    let source = std::fs::read_to_string(path.with_extension("cu")).unwrap();
    let ptx = Ptx::load(path.with_extension("ptx")).unwrap();
    let (mut kernel, mut marks) = ("", Vec::new());
    for (line, text) in (1..).zip(source.lines()) {
        kernel = text.strip_prefix("KERNEL(").and_then(|rest| rest.split(')').next()).unwrap_or(kernel);
        if let Some((_, rest)) = text.split_once(&format!("// {kind}")) {
            marks.push((rest.strip_prefix(" in ").unwrap_or(kernel), line));
        }
    }
    for (_, kernel) in ptx.module().kernels() {
        let (name, mut memory, mut init) = (&kernel.name, Memory::default(), Init::default());
        let file = LaunchFile::with_module(ptx.clone(), &launch_file(name)).unwrap();
        file.run(Options::default(), &mut [&mut memory, &mut init]).unwrap();
        let findings = [memory.findings(), init.findings()].concat();
        let line = marks.iter().find(|(marked, _)| marked == name).map(|&(_, line)| line);
        assert_eq!(
            [line.is_some(), !findings.is_empty()],
            [name.starts_with("bad_"); 2],
            "{name}: {findings:#?}"
        );
        for finding in findings {
            let mut lines = finding.involved.last().unwrap().stack[0].source.iter();
            assert!(
                finding.kind == kind && lines.any(|source| Some(source.1) == line),
                "{name}: {}",
                finding.message
            );
        }
    }
    marks.len()
}

#[test]
fn overruns_are_found_and_their_look_alikes_are_not() {
    assert_eq!(check_every_kernel("overruns", "out-of-bounds"), 6);
}

#[test]
fn uses_of_unwritten_memory_are_found_and_their_look_alikes_are_not() {
    assert_eq!(check_every_kernel("unwritten", "uninitialized"), 7);
}

/// The command's status, standard error and report.
fn command(module: &str, kernel: &str, flags: &str) -> (i32, String, serde_json::Value) {
    let folder = tempfile::tempdir().unwrap();
    for file in [module, "unwritten.cu"] {
        std::fs::copy(Path::new(FOLDER).join(file), folder.path().join(file)).unwrap();
    }
    std::fs::write(folder.path().join("run.toml"), format!("module = \"{module}\"\n{}", launch_file(kernel)))
        .unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptxemu"));
    command
        .args("run run.toml --report r.json --check memory,init".split(' '))
        .args(flags.split_whitespace());
    let output = command.current_dir(folder.path()).env("NO_COLOR", "1").output().unwrap();
    let report =
        std::fs::read(folder.path().join("r.json")).map(|json| serde_json::from_slice(&json).unwrap());
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap(), report.unwrap_or_default())
}

#[test]
fn a_finding_is_shown_and_reported_with_its_calls() {
    let (status, stderr, report) = command("unwritten.ptx", "bad_stale_frame", "");
    let finding = &report["findings"][0];
    assert_eq!((status, &finding["kind"], &finding["count"]), (1, &"uninitialized".into(), &64.into()));
    assert_eq!(finding["involved"][1]["stack"][1]["function"], "bad_stale_frame");
    insta::assert_snapshot!(stderr + &command("overruns.ptx", "bad_through_calls", "").1);
}

#[test]
fn findings_are_suppressed_by_kind_and_line() {
    let status = |rule| command("overruns.ptx", "bad_before_the_start", &format!("--suppress {rule}")).0;
    assert_eq!(["out-of-bounds", "out-of-bounds:15", "out-of-bounds:overruns.cu:15"].map(status), [0; 3]);
    assert_eq!(
        ["race", "out-of-bounds:14", "out-of-bounds:runs.cu:15", "out-of-bounds:ptx:15"].map(status),
        [1; 4]
    );
    assert_eq!(["15", "race:here", "racee"].map(status), [2; 3]);
}
