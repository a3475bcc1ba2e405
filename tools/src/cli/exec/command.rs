//! Running the user's command, and passing signals on to it.

use std::ffi::{OsString, c_int};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{io, mem, ptr};

use libc::{SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
use signal_hook::low_level::signal_name;

use crate::error::without_code;
use crate::{Error, Result};

/// The command's process id while it runs, or else 0.
static CHILD: AtomicI32 = AtomicI32::new(0);
/// A signal that came while there was no process to pass it to.
static PENDING: AtomicI32 = AtomicI32::new(0);

/// How the command ended.
pub(super) struct Ending {
    /// As a shell gives it.
    pub(super) status: u8,
    /// The signal that ended it, unless a shell wouldn't mention that one.
    pub(super) crash: Option<String>,
}

pub(super) fn run(words: &[OsString], input: Stdio, variables: Vec<(&str, OsString)>) -> Result<Ending> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(variables).stdin(input);
    // SAFETY: between fork and exec, this makes one system call. It has the command die if we are killed.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    };
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().for_each(pass_on);
    let ended = command.spawn().and_then(|mut child| {
        CHILD.store(child.id() as i32, SeqCst);
        send_pending();
        child.wait()
    });
    CHILD.store(0, SeqCst);
    let ended = ended.map_err(|error| unrunnable(words[0].as_ref(), &error))?;
    let crash = ended.signal().filter(|signal| ![SIGINT, SIGPIPE].contains(signal));
    Ok(Ending {
        status: ended.code().or(ended.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8,
        crash: crash
            .map(|signal| signal_name(signal).map_or_else(|| format!("signal {signal}"), str::to_owned)),
    })
}

fn unrunnable(program: &Path, cause: &io::Error) -> Error {
    let error = Error::new(format!("can't run {}: {}", program.display(), without_code(&cause.to_string())));
    match cause.kind() == io::ErrorKind::NotFound && program.is_file() && program.components().count() == 1 {
        true => error.help(format!("for the file in this folder, write ./{}", program.display())),
        false => error,
    }
}

/// We outlive the signal, to write the report once the command has ended.
fn pass_on(signal: c_int) {
    // SAFETY: zeros are a valid `sigaction`, and the call only fills it in.
    let is_ignored = unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    };
    let handler = move |info: &libc::siginfo_t| {
        // A terminal sends Ctrl-C to the command too.
        if info.si_code != libc::SI_KERNEL || signal == SIGHUP || CHILD.load(SeqCst) == 0 {
            PENDING.store(signal, SeqCst);
            send_pending();
        }
    };
    if !is_ignored {
        // SAFETY: the handler uses atomics and `kill`, which a signal handler may.
        _ = unsafe { signal_hook_registry::register_sigaction(signal, handler) };
    }
}

fn send_pending() {
    let child = CHILD.load(SeqCst);
    if child != 0 {
        // SAFETY: it touches no memory. Signal 0 sends nothing.
        unsafe { libc::kill(child, PENDING.swap(0, SeqCst)) };
    }
}
