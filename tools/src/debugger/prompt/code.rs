//! `list` and `disassemble`.

use super::Shell;
use super::columns::columns;
use crate::debugger::Target;
use crate::debugger::program::{Line, Location, Position, Unit, readable};
use crate::parser::ir::LabelTarget;
use crate::{Error, Result};

/// How many lines or instructions are shown round a place.
const SHOWN: usize = 10;

/// The line in focus, or while nothing runs, the first of the first kernel.
fn current<'a>(target: &'a Target<'_>) -> Result<(&'a Unit, Line, Position)> {
    if target.stopped.is_some() {
        let frame = target.frame()?;
        return Ok((target.unit()?, frame.line, frame.position));
    }
    let (unit, line, positions) =
        Location::Launch(None).find(&target.state.program).map_err(|_| Error::new("no kernel is loaded"))?;
    Ok((unit, line, positions[0]))
}

pub(super) fn location(target: &Target<'_>, text: &str) -> Result<Location> {
    Location::parse(text, || {
        current(target).map(|(unit, line, _)| unit.written_path(line.file).to_string_lossy().into_owned())
    })
}

/// Where `list` begins.
fn first_listed<'a>(shell: &Shell, target: &'a Target<'_>, text: &str) -> Result<(&'a Unit, Line)> {
    let program = &target.state.program;
    let (unit, middle) = match (text, shell.listed) {
        ("", Some((unit, line))) => return Ok((&program.units()[unit], line)),
        ("", None) => {
            let (unit, line, at) = current(target)?;
            // Without the source, the PTX is the next best.
            (unit, if unit.source(line.file).is_some() { line } else { unit.ptx_line(at) })
        }
        _ => {
            let location = location(target, text)?;
            // A line can be listed though it has no code.
            let written = program.units().iter().find_map(|unit| match &location {
                Location::Line { file, number } => {
                    Some((unit, Line { file: unit.file_named(file)?, number: *number }))
                }
                _ => None,
            });
            written.map_or_else(|| location.find(program).map(|(unit, line, _)| (unit, line)), Ok)?
        }
    };
    Ok((unit, Line { number: middle.number.saturating_sub(SHOWN as u32 / 2).max(1), ..middle }))
}

pub(super) fn list(shell: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    let (unit, first) = first_listed(shell, target, text)?;
    let (program, here) = (&target.state.program, current(target));
    let source = unit
        .source(first.file)
        .ok_or_else(|| Error::new(format!("can't find {}", unit.path(first.file).display())))?;
    let is_here = |number| {
        let line = Line { number, ..first };
        here.as_ref().is_ok_and(|&(own, source, at)| {
            target.stopped.is_some() && std::ptr::eq(own, unit) && [source, unit.ptx_line(at)].contains(&line)
        })
    };
    let lines = (1..).zip(source.text.lines()).skip(first.number as usize - 1).take(SHOWN);
    let text: String = lines
        .map(|(number, line)| format!("{} {number}\t{line}\n", if is_here(number) { "=>" } else { "  " }))
        .collect();
    if text.is_empty() {
        return Err(Error::new(format!(
            "{} ends at line {}",
            unit.file_name(first.file),
            source.text.lines().count()
        )));
    }
    let index = program.units().iter().position(|it| std::ptr::eq(it, unit));
    shell.listed =
        index.map(|index| (index, Line { number: first.number.saturating_add(SHOWN as u32), ..first }));
    shell.again = "list".to_owned();
    Ok(text)
}

pub(super) fn disassemble(_: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    let (unit, at, range) = if text.is_empty() {
        let (unit, _, at) = current(target)?;
        (unit, at, at.index.saturating_sub(SHOWN / 2)..at.index + SHOWN)
    } else {
        let (unit, _, positions) = location(target, text)?.find(&target.state.program)?;
        (unit, positions[0], 0..usize::MAX)
    };
    let (body, _) = unit.instruction(at).ok_or_else(|| Error::new("the function has no instructions"))?;
    // Only the module that runs has PCs, and a focus.
    let running = target.stopped.as_ref().filter(|_| target.unit().is_ok_and(|own| std::ptr::eq(own, unit)));
    let here = running.and(target.frame().ok()).map(|frame| frame.position);

    let function = format!("{}:", readable(&unit.module()[at.function].name));
    let mut rows = vec![["", "pc", "line", &function].map(str::to_owned).to_vec()];
    let mut last_line = None;
    for index in range.start..range.end.min(body.instructions.len()) {
        for label in body.labels.iter().filter(|label| label.target == LabelTarget::Instruction(index)) {
            rows.push(["", "", "", &format!("{}:", label.name)].map(str::to_owned).to_vec());
        }
        let position = Position { index, ..at };
        let (pc, line) = (running.and_then(|stopped| position.pc(stopped.code())), unit.line(position));
        let begins_a_line = line.file.is_some() && last_line.replace(line) != Some(line);
        rows.push(vec![
            if here == Some(position) { "=>" } else { "" }.to_owned(),
            pc.map(|pc| pc.to_string()).unwrap_or_default(),
            unit.ptx_line(position).number.to_string(),
            format!("  {}", unit.text_of(position)),
            if begins_a_line { unit.cite(line) } else { String::new() },
        ]);
    }
    Ok(columns(rows))
}
