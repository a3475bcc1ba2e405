//! `ptxemu KERNEL.ptx`: finding out what to run.

use std::path::Path;
use std::time::Duration;

use crate::emulator::FaultKind;
use crate::{Error, Flags, Guess, LaunchFile, Ptx, Result, nearest};

use super::analyzers::FIRST_LOOK;
use super::args::{BareArgs, RunOptions};
use super::console::Console;
use super::run::Job;

/// A guess that failed its trial may never end, and its user didn't ask for it.
const FAILED_GUESS_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) fn job(console: &mut Console, args: &BareArgs, options: &RunOptions) -> Result<Job> {
    let (path, given) = (args.file.as_deref().unwrap_or(Path::new("")), args.flags());
    let has_flags = args.kernel.is_some() || given != Flags::default();
    if path.extension().is_some_and(|extension| extension == "toml") {
        return match has_flags {
            true => {
                Err(Error::new("a launch file takes no launch flags, since it describes its own launches"))
            }
            false => Ok(LaunchFile::load(path)?.into()),
        };
    }
    let beside = path.with_extension("toml");
    if !has_flags && path.is_file() && beside.is_file() {
        let file = LaunchFile::load(&beside)?;
        if file.modules().iter().any(|module| module.path().canonicalize().ok() == path.canonicalize().ok()) {
            if !options.quiet {
                console.print(&format!("using {}\n", beside.display()));
            }
            return Ok(Job { analyzers: FIRST_LOOK, ..file.into() });
        }
        console.tell(options.quiet, &format!("not using {}: it runs other modules\n", beside.display()));
    }

    let ptx = Ptx::load(path).map_err(|error| mistyped_command(path, error))?;
    if options.update_expect {
        let help = format!("write {} and give no launch flags", beside.display());
        return Err(Error::new("--update-expect needs a launch file").help(help));
    }
    let several = args.kernel.is_none() && ptx.module().kernels().next().is_some();
    let advise = |error: Error| if several { error.help("choose with --kernel NAME") } else { error };
    let kernel = ptx.kernel(args.kernel.as_deref()).map_err(advise)?;

    let guess = Guess::new(&ptx, kernel, &given, &options.device())?;
    let guessed = guess.assumed != Flags::default();
    if guessed {
        console.tell(options.quiet, &assumptions(&guess));
    }
    let file = LaunchFile::from_flags(&ptx, kernel, &guess.flags)?;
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

fn mistyped_command(path: &Path, error: Error) -> Error {
    match nearest(&path.to_string_lossy(), ["run", "inspect"]).filter(|_| path.extension().is_none()) {
        Some(command) if !path.exists() => error.help(format!("did you mean the command `{command}`?")),
        _ => error,
    }
}
