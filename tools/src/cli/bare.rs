//! `ptxemu KERNEL.ptx`: finding out what to run.

use std::path::Path;

use ptxemu::{Error, Flags, Guess, LaunchFile, Ptx, Result, nearest};

use super::analyzers::FIRST_LOOK;
use super::args::{BareArgs, RunOptions};
use super::console::Console;
use super::run::Job;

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
            return Ok(Job { file, analyzers: FIRST_LOOK, guessed: false });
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

    let Guess { flags, assumed, rejected, .. } = Guess::new(&ptx, kernel, &given, &options.device())?;
    let guessed = assumed != Flags::default();
    if guessed {
        let after = match rejected {
            0 => String::new(),
            1 => ", after a likelier launch failed".to_owned(),
            _ => format!(", after {rejected} likelier launches failed"),
        };
        console.tell(
            options.quiet,
            &format!("assumed{after} (give these flags to change them):\n  {assumed}\n"),
        );
    }
    Ok(Job { file: LaunchFile::from_flags(&ptx, kernel, &flags)?, analyzers: FIRST_LOOK, guessed })
}

fn mistyped_command(path: &Path, error: Error) -> Error {
    match nearest(&path.to_string_lossy(), ["run", "inspect"]).filter(|_| path.extension().is_none()) {
        Some(command) if !path.exists() => error.help(format!("did you mean the command `{command}`?")),
        _ => error,
    }
}
