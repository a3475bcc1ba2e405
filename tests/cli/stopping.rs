//! Runs that don't end by themselves, and output that can't be written.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::{Finished, Folder};

const ENDLESS: &str = ".entry k() {\n.reg .u32 n;\nagain: add.u32 n, n, 1;\nbra again;\n}";

/// Starts a command and waits for its first line of output.
fn started(folder: &Folder, arguments: &str) -> Child {
    let mut child = folder.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap() > 0);
    child
}

#[cfg(unix)]
fn interrupt(child: &Child) {
    let signal = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &signal]).status().unwrap().success());
}

#[test]
fn a_timeout_says_where_the_warps_are() {
    let folder = Folder::with_kernel(ENDLESS);
    let finished = folder.run("k.ptx --grid 1 --block 40 --timeout 0.05 --report r.json", 1);
    finished.complains("error: timeout");
    finished.complains("block (0,0,0): threads 0-39");
    assert_eq!(folder.json("r.json")["findings"][0]["kind"], "timeout");
}

#[cfg(unix)]
#[test]
fn so_does_ctrl_c() {
    let folder = Folder::with_kernel(&format!("{ENDLESS}\n.entry first() {{ ret; }}"));
    let launches = "[{ kernel = 'first', grid = 1, block = 1 }, { kernel = 'k', grid = 1, block = 40 }]";
    folder.write("k.toml", format!("module = 'k.ptx'\nlaunch = {launches}"));
    let child = started(&folder, "run k.toml --timeout 60 --report r.json");
    interrupt(&child);
    let finished = Finished::new(child.wait_with_output().unwrap(), 130);
    finished.complains("error: interrupted");
    finished.complains("block (0,0,0): threads 0-39");
    assert_eq!(folder.json("r.json")["findings"][0]["kind"], "interrupted");
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_a_run_of_short_launches() {
    let folder = Folder::with_kernel(".entry k() { ret; }");
    let launches = "[{ grid = 1, block = 1 }, { grid = 1, block = 1, repeat = 1000000 }]";
    folder.write("k.toml", format!("module = 'k.ptx'\nlaunch = {launches}"));
    let child = started(&folder, "run k.toml");
    interrupt(&child);
    Finished::new(child.wait_with_output().unwrap(), 130).complains("error: interrupted");
}

#[test]
fn a_trace_that_nobody_reads_ends_the_run_quietly() {
    let folder = Folder::with_kernel(ENDLESS);
    let mut child = started(&folder, "k.ptx --grid 1 --block 1 --trace - --timeout 60");
    drop(child.stdout.take());
    assert_eq!(Finished::new(child.wait_with_output().unwrap(), 141).stderr, "");
}

#[test]
fn a_closed_pipe_loses_only_the_text() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    for arguments in ["saxpy.ptx --out out", "inspect saxpy.ptx --print"] {
        let (_, unread) = std::io::pipe().unwrap();
        assert_eq!(Finished::new(folder.command(arguments).stdout(unread).output().unwrap(), 0).stderr, "");
    }
    assert_eq!(folder.array::<f32>("out/y.npy").len(), 1000);
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_may_go_to_a_closed_pipe() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    for flag in ["--report", "--html", "--timeline", "--lcov"] {
        let (_, unread) = std::io::pipe().unwrap();
        let output =
            folder.command(&format!("saxpy.ptx {flag} /dev/stdout")).stdout(unread).output().unwrap();
        assert_eq!(Finished::new(output, 0).stderr, "");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    let full = || std::fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    for arguments in ["inspect saxpy.ptx", "run saxpy.toml --trace -", "--help", "--version"] {
        let output = folder.command(arguments).stdout(full()).output().unwrap();
        Finished::new(output, 2).complains("No space left on device");
    }
}

/// A limit on the size of files kills the writer half-way, or fails its write if that signal is ignored.
#[cfg(unix)]
#[test]
fn a_write_that_is_cut_short_leaves_the_old_file() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    let stale = folder.read("saxpy.toml").replace("sha256 = \"", "sha256 = \"0000\" # ");
    std::fs::create_dir(folder.path("out")).unwrap();
    for (options, name) in [
        ("--out out", "out/y.npy"),
        ("--report r.json", "r.json"),
        ("--html r.html", "r.html"),
        ("--timeline t.json", "t.json"),
        ("--trace t.jsonl", "t.jsonl"),
        ("--lcov r.info", "r.info"),
        ("--trace t.txt", "t.txt"),
        ("--trace t.parquet", "t.parquet"),
        ("--update-expect", "saxpy.toml"),
    ] {
        let (arguments, old) =
            (format!("run saxpy.toml {options}"), if name == "saxpy.toml" { &stale } else { "old" });
        folder.write(name, old);
        let files = || std::fs::read_dir(folder.path(name).parent().unwrap()).unwrap().count();
        let before = files();
        Finished::new(folder.run_after("trap '' XFSZ; ulimit -f 0", &arguments), 2)
            .complains("File too large");
        assert_eq!((&*folder.read(name), files()), (old, before));
        assert_eq!(folder.run_after("ulimit -c 0; ulimit -f 0", &arguments).status.code(), None);
        assert_eq!(folder.read(name), old);
    }
}
