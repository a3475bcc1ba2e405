//! The `ptxemu` command, run as a user runs it.

mod analyzers;
mod bare;
mod grids;
mod guesses;
mod html;
mod images;
mod inspect;
#[cfg(unix)]
mod limits;
mod mistakes;
mod nvtx;
mod options;
mod plugins;
mod saved_files;
mod stopping;
mod stored;
mod traces;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use ptxemu::{Array, Element};

const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";

/// A folder to run commands in.
struct Folder(tempfile::TempDir);

struct Finished {
    stdout: String,
    stderr: String,
}

impl Folder {
    /// It holds copies of these files from `ptx-samples`.
    fn with(samples: &[&str]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for sample in samples.iter().map(|sample| Path::new("ptx-samples").join(sample)) {
            fs::copy(&sample, folder.path(sample.file_name().unwrap())).unwrap();
        }
        folder
    }

    /// It holds `k.ptx`, with these declarations.
    fn with_kernel(declarations: &str) -> Self {
        let folder = Self::with(&[]);
        folder.write("k.ptx", format!("{HEADER}{declarations}"));
        folder
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn array<T: Element>(&self, name: &str) -> Vec<T> {
        Array::load(self.path(name)).unwrap().to_vec().unwrap()
    }

    fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The command with these arguments, which spaces separate.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ptxemu"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).env("NO_COLOR", "1");
        command
    }

    /// Runs the command in a shell, which first runs `setting`.
    #[cfg(unix)]
    fn run_after(&self, setting: &str, arguments: &str) -> Output {
        let script = format!("{setting}; exec \"$0\" {arguments}");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script, env!("CARGO_BIN_EXE_ptxemu")])
            .current_dir(self.0.path())
            .env("NO_COLOR", "1");
        shell.output().unwrap()
    }

    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> Finished {
        Finished::new(self.command(arguments).output().unwrap(), status)
    }
}

impl Finished {
    #[track_caller]
    fn new(output: Output, status: i32) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{stdout}{stderr}");
        Self { stdout, stderr }
    }

    /// Standard output, without the times.
    fn timeless(&self) -> String {
        let untimed = |line: &str| match line.split_once(" instructions in ") {
            Some((start, _)) => format!("{start} instructions in [time]\n"),
            None => format!("{line}\n"),
        };
        self.stdout.lines().map(untimed).collect()
    }

    #[track_caller]
    fn complains(&self, words: &str) {
        assert!(self.stderr.contains(words), "no {words:?} in:\n{}", self.stderr);
    }
}
