//! `list` and `disassemble`.

use super::Shell;
use super::commands::columns;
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

pub(super) fn list(shell: &mut Shell, target: &mut Target<'_>, text: &str) -> Result<String> {
    let (program, here) = (&target.state.program, current(target));
    let centred = |unit, line: Line| {
        (unit, Line { number: line.number.saturating_sub(SHOWN as u32 / 2).max(1), ..line })
    };
    let (unit, first) = match (text, shell.listed) {
        ("", Some((unit, line))) => (&program.units()[unit], line),
        // Without the source, the PTX is the next best.
        ("", None) => here.clone().map(|(unit, line, at)| {
            centred(unit, if unit.source(line.file).is_some() { line } else { unit.ptx_line(at) })
        })?,
        _ => {
            let location = location(target, text)?;
            let written = program.units().iter().find_map(|unit| match &location {
                Location::Line { file, number } => {
                    Some((unit, Line { file: unit.file_named(file)?, number: *number }))
                }
                _ => None,
            });
            let (unit, line) =
                written.map_or_else(|| location.find(program).map(|(unit, line, _)| (unit, line)), Ok)?;
            centred(unit, line)
        }
    };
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
    let here = current(target);
    let (unit, at, range) = match text {
        "" => here
            .clone()
            .map(|(unit, _, at)| (unit, at, at.index.saturating_sub(SHOWN / 2)..at.index + SHOWN))?,
        _ => location(target, text)?
            .find(&target.state.program)
            .map(|(unit, _, positions)| (unit, positions[0], 0..usize::MAX))?,
    };
    let Some((body, _)) = unit.instruction(at) else {
        return Err(Error::new("the function has no instructions"));
    };
    let is_running = target.unit().is_ok_and(|own| std::ptr::eq(own, unit));
    let (code, here) = (
        target.stopped.as_ref().filter(|_| is_running).map(|it| it.code()),
        here.ok().filter(|_| is_running),
    );
    let mut rows = vec![
        ["", "pc", "line", &format!("{}:", readable(&unit.module()[at.function].name))]
            .map(str::to_owned)
            .to_vec(),
    ];
    let mut last = None;
    for position in
        (range.start..range.end.min(body.instructions.len())).map(|index| Position { index, ..at })
    {
        let labels =
            body.labels.iter().filter(|label| label.target == LabelTarget::Instruction(position.index));
        rows.extend(
            labels.map(|label| vec![String::new(), String::new(), String::new(), format!("{}:", label.name)]),
        );
        let line = unit.line(position);
        rows.push(vec![
            if here.is_some_and(|(.., own)| own == position) { "=>" } else { "" }.to_owned(),
            code.and_then(|code| position.pc(code)).map(|pc| pc.to_string()).unwrap_or_default(),
            unit.ptx_line(position).number.to_string(),
            format!("  {}", unit.text_of(position)),
            if line.file.is_some() && last.replace(line) != Some(line) {
                unit.cite(line)
            } else {
                String::new()
            },
        ]);
    }
    Ok(columns(rows))
}
