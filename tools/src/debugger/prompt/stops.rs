//! What is shown when a run stops.

use super::{Shell, Terminal};
use crate::debugger::{Reason, Target};
use crate::emulator::debug::{Doing, Moment};
use crate::{Error, Result};

/// What the last stop said, so that steps needn't repeat it.
#[derive(Default)]
pub(super) struct Shown {
    focus: String,
    pub(super) function: String,
}

/// A reason in a line, if it needs one.
pub(in crate::debugger) fn headline(reason: &Reason) -> Option<String> {
    Some(match reason {
        Reason::Breakpoint(id) => format!("Breakpoint {id}"),
        Reason::Watchpoint(id, seen) => format!("Watchpoint {id}: {seen}"),
        Reason::ThreadExited => "The thread has exited".to_owned(),
        Reason::Beginning => "This is the start of the run".to_owned(),
        Reason::Interrupted => "Interrupted".to_owned(),
        _ => return None,
    })
}

pub(super) fn show(shell: &mut Shell, target: &Target<'_>, reasons: &[Reason], terminal: &mut impl Terminal) {
    let complain = |terminal: &mut dyn Terminal, error: &Error| terminal.complain(&error.styled());
    for reason in reasons {
        match reason {
            Reason::Problem(error) | Reason::Loaded(Err(error)) => complain(terminal, error),
            Reason::Ended(ending) => {
                ending.errors.iter().for_each(|error| complain(terminal, error));
                terminal.say(&format!("{}[the run ended with status {}]\n", ending.summary, ending.status));
            }
            _ => {
                if let Some(line) = headline(reason) {
                    terminal.say(&(line + "\n"));
                }
            }
        }
    }
    if !matches!(reasons, [Reason::Step]) {
        shell.shown = Default::default();
    }
    if let Ok(text) = position(shell, target) {
        terminal.say(&text);
    }
}

/// Where the focus is, without what is the same as when that was last shown.
pub(super) fn position(shell: &mut Shell, target: &Target<'_>) -> Result<String> {
    let (unit, thread) = (target.unit()?, target.state.focus.thread);
    let (frame, path) = (target.frame()?, target.path_of(thread)?);
    let who = format!("[{}, with lanes {:#010x}]\n", target.describe(thread)?, path.mask);
    let last =
        std::mem::replace(&mut shell.shown, Shown { focus: who.clone(), function: frame.name.clone() });
    let mut text = String::new();
    let quoted = unit.quote(frame.line).filter(|_| frame.line.file.is_some());
    if who != last.focus {
        text += &who;
    }
    if frame.name != last.function || frame.line.file.is_some() && quoted.is_none() {
        text += &format!("{} at {}\n", frame.name, unit.cite(frame.line));
    }
    text.extend(quoted.map(|line| line + "\n"));
    let is_past =
        target.state.moment == Some(Moment::After) && path.doing == Doing::Running && frame.calls_inside == 0;
    let (line, instruction) = (unit.cite(unit.ptx_line(frame.position)), unit.text_of(frame.position));
    shell.listed = None;
    Ok(text + &format!("{} pc {}, {line}: {instruction}\n", if is_past { "after" } else { "=>" }, frame.pc))
}
