//! `ptxemu debug`, driven by scripts. `tests/dap` drives `ptxemu dap` with a client that isn't ours.

mod input;
mod protocol;
mod random_scripts;
mod sessions;

use std::io::{Read, Write};
use std::process::{Command, Stdio};

/// `ptxemu` with these arguments, which spaces separate.
fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptxemu"));
    command.args(arguments.split_whitespace()).env("NO_COLOR", "1");
    command
}

/// Standard output and standard error together, and the exit status.
fn piped(arguments: &str, input: impl AsRef<[u8]>) -> (String, Option<i32>) {
    let (mut output, writer) = std::io::pipe().unwrap();
    let mut child = command(arguments)
        .stdin(Stdio::piped())
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    let (mut stdin, input, mut bytes) = (child.stdin.take().unwrap(), input.as_ref(), Vec::new());
    std::thread::scope(|scope| {
        // It may quit before it has read everything.
        scope.spawn(move || stdin.write_all(input));
        output.read_to_end(&mut bytes).unwrap();
    });
    (String::from_utf8_lossy(&bytes).into_owned(), child.wait().unwrap().code())
}

/// What a script shows. Semicolons separate its commands.
#[track_caller]
fn debug(arguments: &str, script: &str, status: i32) -> String {
    let (text, code) = piped(
        &format!("debug {arguments}"),
        script
            .replace('\n', " ")
            .replace(';', "\n")
            .lines()
            .map(|line| format!("{}\n", line.trim()))
            .collect::<String>(),
    );
    assert_eq!(code, Some(status), "{text}");
    text
}
