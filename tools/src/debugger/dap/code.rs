//! Frames, sources and instructions. An instruction's address is its PC.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Adapter;
use super::variables::Handle;
use crate::data::Number;
use crate::debugger::Target;
use crate::debugger::expression::Viewpoint;
use crate::debugger::program::{Line, Position, Unit, readable};
use crate::{Error, Result};

const MOST_INSTRUCTIONS: u64 = 1 << 16;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Disassemble {
    memory_reference: String,
    #[serde(default)]
    offset: i64,
    #[serde(default)]
    instruction_offset: i64,
    instruction_count: u64,
}

/// The PC or the address that a reference stands for, with an offset added.
pub(super) fn resolve(reference: &str, offset: i64) -> Result<i64> {
    let number = Number::parse(reference)?
        .to_integer()
        .ok_or_else(|| Error::new(format!("`{reference}` isn't an address")))?;
    Ok((number as i64).wrapping_add(offset))
}

/// PTX that is in no file of its own, as when it came from a fatbin, is to be had by its module's number.
pub(super) fn source(target: &Target<'_>, unit: &Unit, file: Option<u32>) -> Value {
    let (name, path) = (unit.file_name(file), unit.path(file));
    let number =
        target.state.program.units().iter().position(|it| std::ptr::eq(it, unit)).map(|index| index + 1);
    match file.is_some() || path.is_file() && crate::source::has_extension(&path, "ptx") {
        true => json!({ "name": name, "path": std::path::absolute(&path).unwrap_or(path).to_string_lossy() }),
        false => json!({ "name": name, "sourceReference": number }),
    }
}

impl Adapter {
    pub(super) fn line_number(&self, line: Line) -> u32 {
        line.number.saturating_sub(1 - self.first_line)
    }

    pub(super) fn source(&self, target: &Target<'_>, arguments: &Value) -> Result<Value> {
        let number =
            arguments["source"]["sourceReference"].as_u64().or(arguments["sourceReference"].as_u64());
        let unit =
            number.and_then(|number| target.state.program.units().get((number as usize).checked_sub(1)?));
        let source = unit
            .and_then(|unit| unit.source(None))
            .ok_or_else(|| Error::new("that source can't be found"))?;
        Ok(json!({ "content": source.text }))
    }

    /// The inlined calls that a step has only come to the start of are left out, as the step didn't enter them.
    pub(super) fn stack_trace(&mut self, target: &Target<'_>, arguments: &Value) -> Result<Value> {
        let (focus, unit) = (self.threads.focus(target, arguments)?, target.unit()?);
        let mut frames = target.frames(focus.thread)?;
        frames.drain(..frames.iter().take(focus.frame).take_while(|frame| frame.is_inlined).count());
        let number =
            |key: &str| arguments[key].as_u64().filter(|&number| number > 0).map(|number| number as usize);
        let wanted = frames
            .iter()
            .skip(number("startFrame").unwrap_or(0))
            .take(number("levels").unwrap_or(usize::MAX));
        let shown = wanted.map(|frame| {
            let line = if unit.source(frame.line.file).is_some() {
                frame.line
            } else {
                unit.ptx_line(frame.position)
            };
            let from = Viewpoint { thread: focus.thread, frame: Some((frame.calls_inside, frame.position)) };
            json!({
                "id": self.handle(Handle::Frame(from)),
                "name": frame.name,
                "source": source(target, unit, line.file),
                "line": self.line_number(line),
                "column": 1,
                "instructionPointerReference": format!("{:#x}", frame.pc),
            })
        });
        Ok(json!({ "stackFrames": shown.collect::<Vec<_>>(), "totalFrames": frames.len() }))
    }

    pub(super) fn disassemble(&self, target: &Target<'_>, arguments: Disassemble) -> Result<Value> {
        let (unit, code) = (target.unit()?, target.stopped()?.code());
        let first = resolve(
            &arguments.memory_reference,
            arguments.offset.wrapping_add(arguments.instruction_offset),
        )?;
        let instruction = |pc: i64| match Position::of(code, pc as usize) {
            Some(position) => json!({
                "address": format!("{pc:#x}"),
                "instruction": unit.text_of(position),
                "symbol": readable(&unit.module()[position.function].name),
                "location": source(target, unit, unit.line(position).file),
                "line": self.line_number(unit.line(position)),
            }),
            // The protocol wants as many as were asked for.
            None if pc < 0 => json!({ "address": "-1", "instruction": "", "presentationHint": "invalid" }),
            None => {
                json!({ "address": format!("{pc:#x}"), "instruction": "", "presentationHint": "invalid" })
            }
        };
        let pcs =
            (0..arguments.instruction_count.min(MOST_INSTRUCTIONS)).map(|nth| first.wrapping_add(nth as i64));
        Ok(json!({ "instructions": pcs.map(instruction).collect::<Vec<_>>() }))
    }
}
