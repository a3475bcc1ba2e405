//! Standard output, standard error and the exit status.

use std::io::{self, Write};

use crate::emulator::FaultKind;
use crate::error::printable;
use crate::{Error, ErrorKind};

const FAILED: u8 = 1;
const UNUSABLE: u8 = 2;
/// What a shell reports for a process that SIGINT ended, and for one that SIGPIPE did.
pub(super) const INTERRUPTED: u8 = 130;
const PIPE_CLOSED: u8 = 141;

#[derive(Default)]
pub(super) struct Console {
    status: u8,
    stdout_failed: bool,
    /// A kernel's text stopped short of a line's end.
    mid_line: bool,
}

impl Console {
    /// Prints our own text, in which a name from the input mustn't give orders to the terminal.
    pub(super) fn print(&mut self, text: &str) {
        let fresh_line = if self.mid_line && !text.is_empty() { "\n" } else { "" };
        self.print_raw(format!("{fresh_line}{}", printable(text)).as_bytes());
    }

    /// Ends a line that a kernel left open.
    pub(super) fn end_line(&mut self) {
        self.print_raw(if self.mid_line { b"\n" } else { b"" });
    }

    /// Prints what a kernel printed. Once nobody reads, the run goes on for the sake of its files and status.
    pub(super) fn print_raw(&mut self, bytes: &[u8]) {
        let Some(&last) = bytes.last().filter(|_| !self.stdout_failed) else { return };
        self.mid_line = last != b'\n';
        let mut stdout = io::stdout().lock();
        self.check_stdout(stdout.write_all(bytes).and_then(|()| stdout.flush()));
    }

    fn check_stdout(&mut self, written: io::Result<()>) {
        if let Err(error) = written {
            self.stdout_failed = true;
            if error.kind() != io::ErrorKind::BrokenPipe {
                self.fail(&Error::new(format!("can't write to standard output: {error}")));
            }
        }
    }

    /// Says something that must be seen even when standard output is the kernel's alone.
    pub(super) fn tell(&mut self, quiet: bool, text: &str) {
        match quiet {
            true => _ = io::stderr().write_all(printable(text).as_bytes()),
            false => self.print(text),
        }
    }

    /// Prints a command's whole output, or why there is none.
    pub(super) fn conclude(&mut self, output: crate::Result<String>) {
        match output {
            Ok(text) => self.print(&text),
            Err(error) => self.fail(&error),
        }
    }

    pub(super) fn fail(&mut self, error: &Error) {
        show(&error.styled());
        self.raise(status_of(error));
    }

    pub(super) fn raise(&mut self, status: u8) {
        self.status = self.status.max(status);
    }

    /// Shows the help, the version, or what is wrong with the arguments.
    pub(super) fn usage(&mut self, outcome: &clap::Error) {
        let written = outcome.print();
        if outcome.use_stderr() { self.raise(UNUSABLE) } else { self.check_stdout(written) }
    }

    /// The run was given up, since nobody reads its trace any more.
    pub(super) fn pipe_closed(&mut self) {
        (self.stdout_failed, self.status) = (true, PIPE_CLOSED);
    }

    pub(super) fn status(&self) -> u8 {
        self.status
    }
}

/// Writes an error's styled text, without its colours unless a terminal takes them.
pub(super) fn show(styled: &str) {
    // If even this can't be written, the status still tells.
    _ = writeln!(anstream::stderr(), "{styled}");
}

pub(super) fn status_of(error: &Error) -> u8 {
    match error.kind() {
        _ if error.fault().is_some_and(|fault| fault.kind == FaultKind::Interrupted) => INTERRUPTED,
        ErrorKind::Input => UNUSABLE,
        ErrorKind::Note => 0,
        _ => FAILED,
    }
}
