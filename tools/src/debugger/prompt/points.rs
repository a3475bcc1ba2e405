//! The commands for breakpoints and watchpoints.

use super::columns::columns;
use super::{Shell, code};
use crate::debugger::Target;
use crate::debugger::engine::{Kind, Sees};
use crate::debugger::program::Location;
use crate::names::counted;
use crate::{Error, Result};

/// What comes before `if`, and the condition after it.
fn split_condition(text: &str) -> (&str, Option<&str>) {
    let is_word = |&(at, _): &(usize, &str)| {
        (at == 0 || text[..at].ends_with(char::is_whitespace))
            && !text[at + 2..].starts_with(|it: char| it.is_alphanumeric() || it == '_')
    };
    text.match_indices("if")
        .find(is_word)
        .map_or((text, None), |(at, _)| (text[..at].trim(), Some(&text[at + 2..])))
}

pub(super) fn add_breakpoint(target: &mut Target<'_>, text: &str, is_temporary: bool) -> Result<String> {
    let (place, condition) = split_condition(text);
    let location = match place {
        "" => {
            let line = target.unit()?.ptx_line(target.frame()?.position);
            Location::Line {
                file: target.unit()?.ptx.path().to_string_lossy().into_owned(),
                number: line.number,
            }
        }
        _ => code::location(target, place)?,
    };
    let condition = target.condition(condition)?;
    let found = match (&location, location.find(&target.state.program)) {
        (Location::Pc(pc), _) if *pc < target.stopped()?.code().len() => location.to_string(),
        (Location::Pc(pc), _) => return Err(Error::new(format!("the kernel has no pc {pc}"))),
        (Location::Launch(None), _) | (Location::Launch(_), Ok(_)) => location.to_string(),
        (_, Ok((unit, line, positions))) if positions.len() > 1 => {
            format!("{}, in {}", unit.cite(line), counted(positions.len(), "place"))
        }
        (_, Ok((unit, line, _))) => unit.cite(line),
        (_, Err(_)) if target.state.is_live => format!("{location}, once a module has that"),
        (_, Err(error)) => return Err(error),
    };
    let point = target.state.points.add(Kind::Code(location), condition);
    point.is_temporary = is_temporary;
    Ok(format!("Breakpoint {} at {found}\n", point.id))
}

pub(super) fn add_watchpoint(target: &mut Target<'_>, text: &str, sees: Sees) -> Result<String> {
    let (place, condition) = split_condition(text);
    let (kind, condition) = (target.watch(place, sees)?, target.condition(condition)?);
    Ok(format!("Watchpoint {} on {place}\n", target.state.points.add(kind, condition).id))
}

fn number(text: &str) -> Result<u32> {
    text.parse().map_err(|_| Error::new(format!("`{text}` isn't a breakpoint's number")))
}

/// Those that are named, all of which exist, or else all.
fn chosen(target: &mut Target<'_>, text: &str) -> Result<Vec<u32>> {
    let points = &mut target.state.points;
    if text.is_empty() {
        return Ok(points.all().iter().map(|point| point.id).collect());
    }
    text.split_whitespace().map(|word| Ok(points.get_mut(number(word)?)?.id)).collect()
}

pub(super) fn delete(_: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    let ids = chosen(target, text)?;
    target.state.points.retain(|point| !ids.contains(&point.id));
    Ok(String::new())
}

pub(super) fn enable(target: &mut Target<'_>, text: &str, is_enabled: bool) -> Result<String> {
    for id in chosen(target, text)? {
        target.state.points.get_mut(id)?.is_enabled = is_enabled;
    }
    Ok(String::new())
}

pub(super) fn condition(_: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    let (id, condition) =
        text.split_once(char::is_whitespace).map_or((text, None), |(id, rest)| (id, Some(rest)));
    target.state.points.get_mut(number(id)?)?.condition = target.condition(condition)?;
    Ok(String::new())
}

pub(super) fn list(_: &mut Shell, target: &mut Target<'_>, _: &str) -> Result<String> {
    let rows = target.state.points.all().iter().map(|point| {
        let (command, place) = match &point.kind {
            Kind::Code(location) => {
                (if point.is_temporary { "tbreak" } else { "break" }, location.to_string())
            }
            Kind::Watch(watch) => {
                let command = match watch.sees {
                    Sees::Changes => "watch",
                    Sees::Reads => "rwatch",
                    Sees::Accesses => "awatch",
                };
                (command, watch.text.clone())
            }
        };
        let condition = point.condition.as_ref().map(|it| format!(" if {}", it.text)).unwrap_or_default();
        vec![
            point.id.to_string(),
            command.to_owned(),
            place + &condition,
            if point.is_enabled { "" } else { "disabled" }.to_owned(),
        ]
    });
    Ok(Some(columns(rows))
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "There are no breakpoints\n".to_owned()))
}
