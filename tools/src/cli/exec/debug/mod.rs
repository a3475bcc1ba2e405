//! `exec --debug`. Each process has a debugger of its own, and borrows the terminal of `exec` over a [`line`].

mod line;

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

pub(super) use line::Exchange;
use line::Line;

use crate::Ptx;
use crate::cli::console::INTERRUPTED;
use crate::debugger::prompt::Prompt;
use crate::debugger::{Session, Signals};
use crate::emulator::{Device, GridTree, Outcome};
use crate::trace::TraceGenerator;
use crate::trace::checkers::Suppression;

static SIGNALS: OnceLock<Signals> = OnceLock::new();

pub(super) struct Debugging {
    session: Session,
    has_started: bool,
}

impl Debugging {
    /// `spool` is the folder that has the [`Exchange`].
    pub(super) fn new(spool: &Path, suppressions: &[Suppression]) -> Self {
        let name = std::env::args_os().next().unwrap_or_default();
        let title = format!("{}, process {}", name.display(), std::process::id());
        let prompt = Prompt::new(Line::new(spool), SIGNALS.get_or_init(Signals::default).clone());
        let mut session = Session::live(prompt.titled(title));
        session.suppress(suppressions);
        Self { session, has_started: false }
    }

    /// [`Device::run_next`] for a kernel of `ptx`, with the debugger too. The first launch waits for a command to run.
    pub(super) fn run_next(
        &mut self,
        (device, tree): (&mut Device, &mut GridTree),
        ptx: Option<Ptx>,
        mut generators: Vec<&mut dyn TraceGenerator>,
    ) -> Option<Outcome> {
        ptx.into_iter().for_each(|ptx| self.session.add_module(ptx));
        self.session.attach(device.grids());
        if !mem::replace(&mut self.has_started, true) {
            self.session.wait_for_start();
            self.end_if_asked();
        }
        if self.session.is_detached() {
            return device.run_next(tree, &mut generators);
        }
        let mut generators: Vec<&mut dyn TraceGenerator> = generators.into_iter().map(|it| it as _).collect();
        generators.push(self.session.attach(device.grids()));
        let outcome = catching_interruptions(|| device.run_next(tree, &mut generators));
        self.end_if_asked();
        outcome
    }

    /// The program's exit handlers would wait for the launch that this thread is in.
    fn end_if_asked(&mut self) {
        if !self.session.has_ended() {
            // SAFETY: the stream is the C library's own.
            unsafe {
                libc::fflush(super::process::stdout);
                libc::_exit(INTERRUPTED.into());
            }
        }
    }
}

/// While a kernel runs, Ctrl-C stops it. At other times it is the program's.
fn catching_interruptions<T>(run: impl FnOnce() -> T) -> T {
    extern "C" fn interrupt(_: libc::c_int) {
        SIGNALS.get().inspect(|signals| signals.interrupt.store(true, Relaxed));
    }
    // SAFETY: zeros are a valid `sigaction`, and the handler only uses atomics.
    let programs = unsafe {
        let [mut ours, mut programs]: [libc::sigaction; 2] = mem::zeroed();
        (ours.sa_sigaction, ours.sa_flags) =
            (interrupt as extern "C" fn(libc::c_int) as usize, libc::SA_RESTART);
        libc::sigaction(libc::SIGINT, &ours, &mut programs);
        programs
    };
    let result = run();
    // SAFETY: it is the action that was in force.
    unsafe { libc::sigaction(libc::SIGINT, &programs, ptr::null_mut()) };
    result
}
