//! `ptxemu KERNEL.ptx`: finding out what to run.

use std::path::Path;
use std::time::Duration;

use crate::emulator::FaultKind;
use crate::guess::doubts;
use crate::modules::{cuda_source, numbered};
use crate::source::has_extension;
use crate::{Error, Flags, Guess, LaunchFile, Ptx, Result};

use super::analyzers::FIRST_LOOK;
use super::args::{BareArgs, RunOptions};
use super::console::Console;
use super::input;
use super::run::Job;

/// A guess that failed its trial may never end, and its user didn't ask for it.
const FAILED_GUESS_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) fn job(console: &mut Console, args: &BareArgs, options: &RunOptions) -> Result<Job> {
    let (path, given) = (args.file.as_deref().unwrap_or(Path::new("")), args.flags());
    let has_flags = args.kernel.is_some() || given != Flags::default();
    if has_extension(path, "toml") {
        return match has_flags {
            true => {
                Err(Error::new("a launch file takes no launch flags, since it describes its own launches"))
            }
            false => Ok(LaunchFile::load(path)?.into()),
        };
    }
    if let Some(error) = cuda_source(path).filter(|_| path.is_file()) {
        return Err(error);
    }
    let beside = path.with_extension("toml");
    if !has_flags && path.is_file() && beside.is_file() {
        let file = LaunchFile::load(&beside)?;
        let origin =
            |ptx: &Ptx| numbered(ptx.path()).map_or(ptx.path(), |(file, _)| file).canonicalize().ok();
        if file.modules().iter().any(|ptx| origin(ptx) == path.canonicalize().ok()) {
            if !options.quiet {
                console.print(&format!("using {}\n", beside.display()));
            }
            return Ok(Job { analyzers: FIRST_LOOK, ..file.into() });
        }
        console.tell(options.quiet, &format!("not using {}: it runs other modules\n", beside.display()));
    }

    let modules = input::modules(path).map_err(|error| input::mistyped_command(path).unwrap_or(error))?;
    if options.update_expect {
        let help = format!("write {} and give no launch flags", beside.display());
        return Err(Error::new("--update-expect needs a launch file").help(help));
    }
    let has_kernels = |ptx: &Ptx| ptx.module().kernels().next().is_some();
    let several = args.kernel.is_none() && modules.all().iter().any(has_kernels);
    let advise = |error: Error| if several { error.help("choose with --kernel NAME") } else { error };
    let (ptx, kernel) = modules.kernel(args.kernel.as_deref()).map_err(advise)?;

    let guess = Guess::new(ptx, kernel, &given, &options.device())?;
    let guessed = guess.assumed != Flags::default();
    if guessed {
        console.tell(options.quiet, &assumptions(&guess));
    }
    let file = LaunchFile::from_flags(ptx, kernel, &guess.flags)?;
    if !given.args.is_empty() {
        doubts(&file, &given.args).iter().for_each(|note| console.fail(note));
    }
    Ok(Job { file, analyzers: FIRST_LOOK, guessed, timeout: guess.failed.then_some(FAILED_GUESS_TIMEOUT) })
}

fn assumptions(Guess { assumed, rejected, failed, unfilled, .. }: &Guess) -> String {
    let mut text = format!("assumed (give these flags to change them):\n  {assumed}\n");
    if *failed {
        text += "  note: this launch failed when tried, and so did every smaller one\n";
    } else if let Some(first) = rejected.first() {
        let cause = match first.fault().map(|fault| (fault.kind, fault.stack.first())) {
            Some((FaultKind::Interrupted | FaultKind::Timeout, _)) => "it ran too long".to_owned(),
            Some((kind, Some(place))) => format!("{} at PTX line {}", kind.name(), place.span.line),
            _ => first.message().to_owned(),
        };
        text += &format!("  note: this is guess {}; the likeliest failed: {cause}\n", rejected.len() + 1);
    }
    for name in unfilled {
        text +=
            &format!("  note: the constant `{name}` holds zeros; a launch file's [symbols] can fill it\n");
    }
    text
}
