//! Input that ends early, is no text, or is Ctrl-C.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use crate::{command, piped};

#[test]
fn the_input_may_end_anywhere() {
    for script in
        [&b""[..], b"start", b"start\nstep\nreverse-ste", b"\xff\xfe\0\n\x1b[2J\nstart\r\n", &[b'('; 100_000]]
    {
        let (text, status) = piped("debug ptx-samples/saxpy.toml", script);
        assert!(status == Some(0) && !text.contains('\x1b'), "{text}");
    }
}

#[test]
fn a_deep_expression_is_refused() {
    let (text, status) =
        piped("debug ptx-samples/saxpy.toml", format!("start\nprint {}1\n", "(-".repeat(20_000)));
    assert!(status == Some(0) && text.contains("an expression may have 100 terms at most"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_a_run_and_the_script_goes_on() {
    let mut debugger = command("debug tests/debugger/cases/endless.toml");
    let mut child = debugger.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"set notify event\nrun\nprint %ntid\n").unwrap();
    let (mut output, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    while !text.contains("launched") {
        assert_ne!(output.read_line(&mut text).unwrap(), 0);
    }
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    output.read_to_string(&mut text).unwrap();
    assert!(child.wait().unwrap().success());
    assert!(text.contains("\nInterrupted\n") && text.ends_with("%ntid = {40, 1, 1}\n"), "{text}");
}
