//! The tool inside each of the command's processes.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::Parser;
use parking_lot::Mutex;
use ptxemu_cuda::internal::{self as cuda, Tool};

use super::activity::Activity;
use super::libraries;
use super::observer::Observer;
use super::records::{Covered, Failure, Told};
use super::spool::{Record, Request, Writer, stderr_id};
use crate::cli::args::{Cli, Command, ExecArgs};
use crate::cli::console::{self, Console};
use crate::emulator::{self, Device, GridTree, Options};
use crate::parser::ir::Module;
use crate::trace::KernelCode;
use crate::trace::analyzers::Coverage;
use crate::{Error, Ptx};

/// What kernels print waits for a synchronisation, as on a GPU, unless it is more than this.
const MAX_PRINTED_BYTES: usize = 16 << 20;
/// How long an exit waits for a launch on another thread.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

static PROCESS: OnceLock<Process> = OnceLock::new();

unsafe extern "C" {
    pub(super) static stdout: *mut libc::FILE;
}

pub(super) struct Process {
    pub(super) args: Box<ExecArgs>,
    /// Where the paths in `args` start from.
    pub(super) folder: PathBuf,
    /// `None` outside `exec`.
    pub(super) writer: Option<Writer>,
    pub(super) options: Options,
    pub(super) activity: Activity,
    stderr: Option<(u64, u64)>,
    /// The id of the process that made the device, or 0. What it holds is not for a fork of it to finish.
    owner: AtomicU32,
    pub(super) modules: Mutex<Vec<Ptx>>,
    printed: Mutex<Vec<u8>>,
    /// Made at the first launch.
    observer: Mutex<Option<Observer>>,
}

pub(super) fn install() {
    cuda::install(|| {
        libraries::hold_loaded();
        // SAFETY: the library is never unloaded.
        unsafe { libc::atexit(finish) };
        Box::new(PROCESS.get_or_init(Process::new))
    });
}

extern "C" fn finish() {
    let is_own = |process: &&Process| [0, std::process::id()].contains(&process.owner.load(Relaxed));
    let Some(process) = PROCESS.get().filter(is_own) else { return };
    cuda::finish();
    process.flush();
    if let Some(observer) = process.observer.try_lock_for(EXIT_PATIENCE).as_deref_mut() {
        // Plugins get the records of a process that launched nothing, too.
        if observer.is_none() && process.activity.has_waiting() {
            *observer = Some(Observer::new(process));
        }
        observer.iter_mut().for_each(Observer::finish);
    }
}

impl Process {
    fn new() -> Self {
        let opened =
            Writer::open().and_then(|opened| opened.inspect_err(|error| console::show(&error.styled())).ok());
        let asked = opened
            .and_then(|(writer, request)| Some((exec_args(&request.arguments)?, Some(writer), request)));
        let (args, writer, request) = asked.unwrap_or_else(|| {
            let plain = exec_args(&["ptxemu", "exec", "program"].map(Into::into));
            (plain.expect("a command needs no options"), None, Request::default())
        });
        Self {
            options: args.options.device(),
            activity: Activity::new(&args.options),
            args,
            folder: request.folder.into(),
            writer,
            stderr: request.stderr,
            owner: AtomicU32::new(0),
            modules: Mutex::default(),
            printed: Mutex::default(),
            observer: Mutex::default(),
        }
    }

    pub(super) fn append(&self, record: &impl Record) {
        if let Some(Err(error)) = self.writer.as_ref().map(|writer| writer.append(record)) {
            console::show(&error.note("what this process does from here on is in no report").styled());
        }
    }

    /// The module that a kernel is in, unless it has been unloaded.
    pub(super) fn module_with(&self, code: &KernelCode) -> Option<Ptx> {
        self.modules.lock().iter().rfind(|ptx| ptx.holds(code)).cloned()
    }

    /// Shows and records that we couldn't do what the options ask.
    pub(super) fn fail(&self, error: &Error) {
        self.tell(error, console::status_of(error));
    }

    /// Shows and records what went wrong in the program, which is told too. Only under `--check` does it decide the status.
    pub(super) fn blame(&self, error: &Error) {
        let counts = error.fault().is_some() && super::is_checking(&self.args.options);
        self.tell(error, if counts { console::status_of(error) } else { 0 });
    }

    fn tell(&self, error: &Error, status: u8) {
        let told = Told::new(error.styled(), status, |report| report.add_error(error));
        console::show(&told.styled);
        self.append(&Failure {
            told,
            is_fault: error.fault().is_some(),
            was_seen: stderr_id() == self.stderr,
        });
    }

    pub(super) fn print(&'static self, text: &[u8]) {
        let mut printed = self.printed.lock();
        printed.extend(text);
        if printed.len() > MAX_PRINTED_BYTES {
            drop(printed);
            self.flush();
        }
    }
}

fn exec_args(arguments: &[std::ffi::OsString]) -> Option<Box<ExecArgs>> {
    match Cli::try_parse_from(arguments).ok()?.command? {
        Command::Exec(args) => Some(args),
        _ => None,
    }
}

impl Tool for &'static Process {
    fn options(&self) -> Options {
        self.owner.store(std::process::id(), Relaxed);
        self.options.clone()
    }

    fn parse(&self, name: &str, text: String) -> Result<Arc<Module>, String> {
        let ptx =
            Ptx::parse(name, &text).inspect_err(|error| self.blame(error)).map_err(|it| it.to_string())?;
        if self.args.options.analyzers.lcov.is_some() {
            let mut lines = Coverage::default();
            lines.add_module(ptx.module(), name);
            self.append(&Covered(lines.into_parts()));
        }
        let (module, mut modules) = (Arc::clone(ptx.module()), self.modules.lock());
        // A module that nobody else holds has been unloaded.
        modules.retain(|ptx| Arc::strong_count(ptx.module()) > 1);
        modules.push(ptx);
        Ok(module)
    }

    fn launch(&self, device: &mut Device, tree: &mut GridTree) -> Result<(), emulator::Error> {
        self.observer.lock().get_or_insert_with(|| Observer::new(self)).launch(device, tree)
    }

    /// The text goes through the program's own buffer, to keep its place among what the program prints.
    fn flush(&self) {
        let mut printed = self.printed.lock();
        if !printed.is_empty() {
            // SAFETY: the bytes are valid during the call, and the stream is the C library's own.
            unsafe {
                libc::fwrite(printed.as_ptr().cast(), 1, printed.len(), stdout);
                libc::fflush(stdout);
            }
            printed.clear();
        }
    }

    fn record(&self, record: crate::trace::activity::Record) {
        self.note(record);
    }

    fn warn(&self, message: &str) {
        Console::default().tell(true, &format!("ptxemu: {message}\n"));
    }
}
