//! The tool inside each of the command's processes.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use clap::Parser;
use parking_lot::Mutex;
use ptxemu_cuda::Tool;

use super::records::{Failure, LaunchEntry, json};
use super::spool::{Record, Writer};
use crate::cli::args::{Cli, Command, ExecArgs};
use crate::cli::console::Console;
use crate::emulator::{self, Device, Kernel, Launch, Options};
use crate::fault::explain;
use crate::parser::ir::Module;
use crate::{Error, Launched, Ptx, Report};

static PROCESS: OnceLock<Process> = OnceLock::new();

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

struct Process {
    /// `None` outside `exec`.
    exec: Option<(Writer, Box<ExecArgs>)>,
    modules: Mutex<Vec<Ptx>>,
    printed: Mutex<Vec<u8>>,
}

pub(super) fn install() {
    ptxemu_cuda::install(|| {
        // SAFETY: the library is never unloaded.
        unsafe { libc::atexit(finish) };
        Box::new(PROCESS.get_or_init(Process::new))
    });
}

extern "C" fn finish() {
    ptxemu_cuda::finish();
    PROCESS.get().inspect(|process| process.flush());
}

fn show(error: &Error) {
    Console::default().fail(error);
}

impl Process {
    fn new() -> Self {
        let exec = Writer::open().and_then(|opened| {
            let (writer, request) = opened.inspect_err(show).ok()?;
            let Command::Exec(args) = Cli::try_parse_from(request.arguments).ok()?.command? else {
                return None;
            };
            Some((writer, args))
        });
        Self { exec, modules: Mutex::default(), printed: Mutex::default() }
    }

    fn append(&self, record: &impl Record) {
        self.exec.iter().filter_map(|(writer, _)| writer.append(record).err()).for_each(|error| show(&error));
    }
}

impl Tool for &'static Process {
    fn options(&self) -> Options {
        self.exec.as_ref().map(|(_, args)| args.options.device()).unwrap_or_default()
    }

    fn parse(&self, name: &str, ptx: String) -> Result<Arc<Module>, String> {
        let ptx = Ptx::parse(name, &ptx).inspect_err(show).map_err(|error| error.to_string())?;
        self.modules.lock().push(ptx.clone());
        Ok(Arc::clone(ptx.module()))
    }

    fn launch(&self, device: &mut Device, kernel: &Kernel, launch: &Launch) -> Result<(), emulator::Error> {
        let start = Instant::now();
        let outcome = device.launch(kernel, launch, &mut []);
        let mut report = Report::default();
        self.printed.lock().extend(&outcome.printed);
        if let Err(error) = &outcome.result {
            let modules = self.modules.lock();
            let ptx = modules.iter().find(|ptx| std::ptr::eq(&**ptx.module(), kernel.code().module()));
            let error = ptx.map_or_else(|| Error::new(error.to_string()), |ptx| explain(error.clone(), ptx));
            show(&error);
            report.add_error(&error);
            self.append(&Failure(json(&report.findings_and_notes()[0][0])));
        }
        if self.exec.as_ref().is_some_and(|(_, args)| args.options.report.is_some()) {
            let launched = Launched::new(kernel, launch, &outcome, start.elapsed());
            report.add_launch(&launched, &[]);
            self.append(&LaunchEntry(json(&report.launches()[0])));
        }
        outcome.result
    }

    fn flush(&self) {
        let printed = std::mem::take(&mut *self.printed.lock());
        if !printed.is_empty() {
            // SAFETY: the bytes are valid during the call, and the stream is the C library's own.
            unsafe {
                libc::fwrite(printed.as_ptr().cast(), 1, printed.len(), stdout);
                libc::fflush(stdout);
            }
        }
    }

    fn warn(&self, message: &str) {
        Console::default().tell(true, &format!("ptxemu: {message}\n"));
    }
}
