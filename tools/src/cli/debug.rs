//! `ptxemu debug` and `ptxemu dap`: making a file's launches for the debugger, as often as it asks.

use std::ffi::OsString;
use std::io;
use std::sync::Arc;

use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches};
use signal_hook::consts::SIGINT;
use signal_hook::flag;

use super::args::{Cli, DebugArgs, RunOptions};
use super::console::{self, Console};
use super::instruments::Instruments;
use super::terminal::Keyboard;
use super::{bare, summary};
use crate::debugger::dap::Adapter;
use crate::debugger::prompt::Prompt;
use crate::debugger::{Ending, Reason, Request, Session, Signals};
use crate::{Error, LaunchFile, Result, Run};

/// What is debugged.
struct Subject {
    file: LaunchFile,
    options: RunOptions,
}

/// `arguments` is the whole command line.
pub(super) fn debug(console: &mut Console, arguments: Vec<OsString>) {
    let signals = Signals::default();
    let mut session = Session::new(Prompt::new(Keyboard::new(false), signals.clone()));
    match load(&mut session, console, arguments, false) {
        Err(error) => console.fail(&error),
        Ok(subject) => {
            // A Ctrl-C that finds the last one still unanswered ends the process. So does any, if these fail.
            _ = flag::register_conditional_default(SIGINT, Arc::clone(&signals.interrupt));
            _ = flag::register(SIGINT, signals.interrupt);
            console.raise(serve(&mut session, Some(subject)));
        }
    }
}

pub(super) fn dap() {
    serve(&mut Session::new(Adapter::new(io::stdin(), io::stdout())), None);
}

/// Gives the status of the latest run, as far as that got.
fn serve(session: &mut Session, mut subject: Option<Subject>) -> u8 {
    let (mut reason, mut status) = (None, 0);
    loop {
        match session.next_request(reason.take()) {
            Request::Load(words) => {
                let arguments =
                    ["ptxemu".to_owned(), "debug".to_owned()].into_iter().chain(words).map(Into::into);
                let loaded = load(session, &mut Console::default(), arguments.collect(), true);
                reason = Some(Reason::Loaded(loaded.map(|loaded| subject = Some(loaded))));
            }
            Request::Run => {
                let ending = subject.as_ref().and_then(|subject| pass(session, subject));
                status = ending.as_ref().map_or(0, |ending| ending.status);
                reason = ending.map(Reason::Ended);
            }
            Request::Kill => {}
            Request::Quit => return session.shown().iter().map(console::status_of).fold(status, u8::max),
        }
    }
}

fn load(
    session: &mut Session,
    console: &mut Console,
    arguments: Vec<OsString>,
    quiet: bool,
) -> Result<Subject> {
    let misused = |error: clap::Error| {
        Error::new(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
    };
    let mut grammar = Cli::command();
    let matches = grammar.try_get_matches_from_mut(arguments).map_err(misused)?;
    let (grammar, matches) = grammar
        .find_subcommand("debug")
        .zip(matches.subcommand_matches("debug"))
        .ok_or_else(|| Error::new("no file is named"))?;
    let mut hidden = grammar.get_arguments().filter(|option| option.is_hide_set());
    if let Some(option) =
        hidden.find(|option| matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine))
    {
        return Err(Error::new(format!("`debug` doesn't take --{}", option.get_long().unwrap_or_default())));
    }
    let DebugArgs { launch, mut options } = DebugArgs::from_arg_matches(matches).map_err(misused)?;
    if launch.file.as_ref().is_some_and(|file| file == "-") {
        return Err(Error::new(
            "`debug` reads its commands from standard input, so the PTX must be in a file",
        ));
    }
    options.quiet = quiet;
    let file = bare::job(console, &launch, &options)?.file;
    file.check_expected_files()?;
    session.load(&file);
    session.suppress(&options.suppress);
    Ok(Subject { file, options })
}

/// Makes the launches once. There is no ending if the debugger gave them up, or only searched them.
fn pass(session: &mut Session, Subject { file, options }: &Subject) -> Option<Ending> {
    let (mut instruments, mut ending, mut failure) = (Instruments::new(options), Ending::default(), None);
    let run = Run::new(file, options.device()).and_then(|mut run| {
        options.choose_blocks(&mut run)?;
        let mut generators = instruments.generators(true);
        generators.push(session.attach(run.grids()));
        failure = std::iter::from_fn(|| run.next_launch(&mut generators))
            .find_map(|launched| launched.result.err());
        Ok(run)
    });
    if !session.has_ended() {
        return None;
    }
    let concluded = run.and_then(|run| {
        let (_, findings) = instruments.findings(failure.is_none(), &options.suppress);
        ending.errors.extend(findings.iter().map(|finding| run.explain(finding)));
        failure.map_or(Ok(()), Err)?;
        ending.summary = summary::outputs(&run);
        options.out.iter().try_for_each(|folder| run.save_outputs(folder))?;
        if !run.is_partial() {
            let mismatches = run.mismatches()?;
            ending.summary += &summary::expectations(file.expectation_count(), mismatches.len());
            ending.errors.extend(mismatches);
        }
        Ok(())
    });
    ending.errors.extend(concluded.err());
    ending.status = ending.errors.iter().map(console::status_of).max().unwrap_or(0);
    ending.errors.retain(|error| !session.shown().iter().any(|shown| shown.message() == error.message()));
    Some(ending)
}
