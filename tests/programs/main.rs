//! Whole programs under `ptxemu exec`. They are C, built by `cc`; those that need `nvcc` are in `tests/nvcc`.

#![cfg(has_exec)]

mod cache;
mod captures;
mod commands;
mod compilers;
mod debugging;
mod graphs;
mod inventory;
mod libraries;
mod linking;
mod memory;
mod options;
mod pools;
mod registration;
mod reports;
mod streams;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A folder to build and run programs in. `#include "cuda.h"` there gives a few declarations of our own.
struct Project(tempfile::TempDir);

struct Finished {
    stdout: String,
    stderr: String,
}

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("cuda.h", include_str!("cuda.h"));
        project
    }

    /// It has the program `./main`, built from this text and linked to the driver.
    #[track_caller]
    fn with_program(source: &str) -> Self {
        let project = Self::new();
        project.build("main", source, "-lcuda");
        project
    }

    /// As [`with_program`](Self::with_program), beside `kernels.ptx` and its source.
    #[track_caller]
    fn with_kernels(source: &str) -> Self {
        let project = Self::with_program(source);
        project.write("kernels.ptx", include_str!("kernels.ptx"));
        project.write("kernels.c", include_str!("kernels.c"));
        project
    }

    /// Builds `name` from C text that follows `#include "cuda.h"`.
    #[track_caller]
    fn build(&self, name: &str, source: &str, flags: &str) {
        self.write(&format!("{name}.c"), format!("#include \"cuda.h\"\n{source}"));
        self.run(&format!("exec -- cc -Werror {name}.c -o {name} {flags}"), 0);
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

    fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// `ptxemu` with these arguments, which spaces separate.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ptxemu"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).env("NO_COLOR", "1");
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> Finished {
        Finished::of(&mut self.command(arguments), status)
    }

    /// Runs a shell script under `exec` with these options.
    #[track_caller]
    fn shell(&self, options: &str, script: &str, status: i32) -> Finished {
        Finished::of(self.command(&format!("exec {options} -- sh -c")).arg(script), status)
    }
}

impl Finished {
    #[track_caller]
    fn of(command: &mut Command, status: i32) -> Self {
        let Output { status: ended, stdout, stderr } = command.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(ended.code(), Some(status), "{stdout}{stderr}");
        Self { stdout, stderr }
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.stderr.contains(words), "`{words}` is not in:\n{}", self.stderr);
        self
    }
}
