//! Registers as variables, expressions, and memory.

use base64::Engine;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Adapter, code};
use crate::debugger::Target;
use crate::debugger::expression::{Expression, Format, Viewpoint};
use crate::debugger::prompt::{Reply, Shell};
use crate::emulator::debug::Unreachable;
use crate::{Error, Result};

const MOST_BYTES: u64 = 1 << 20;
const COORDINATES: [&str; 7] =
    ["threadIdx", "blockIdx", "blockDim", "gridDim", "%warpid", "%laneid", "%gridid"];

/// What an id stands for.
#[derive(Clone)]
pub(super) enum Handle {
    Frame(Viewpoint),
    Scope(Viewpoint, Scope),
    /// An expression in each lane of the warp.
    Lanes(Viewpoint, Expression),
}

#[derive(Clone, Copy)]
pub(super) enum Scope {
    Registers,
    Parameters,
    Coordinates,
}

struct Variable {
    expression: Expression,
    from: Viewpoint,
    /// Whether it opens to show the warp's lanes.
    opens: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReadMemory {
    memory_reference: String,
    #[serde(default)]
    offset: i64,
    count: u64,
}

fn format_of(arguments: &Value) -> Format {
    Format { style: (arguments["format"]["hex"] == true).then_some('x'), ..Format::default() }
}

fn text<'a>(arguments: &'a Value, key: &str) -> Result<&'a str> {
    arguments[key].as_str().ok_or_else(|| Error::new(format!("the request lacks `{key}`")))
}

impl Adapter {
    pub(super) fn handle(&mut self, handle: Handle) -> usize {
        self.handles.push(handle);
        self.handles.len()
    }

    fn meaning(&self, id: &Value) -> Result<Handle> {
        let handle = id.as_u64().and_then(|id| self.handles.get((id as usize).checked_sub(1)?));
        handle.cloned().ok_or_else(|| Error::new(format!("{id} is no frame or variable of this stop")))
    }

    fn viewpoint(&self, id: &Value) -> Result<Viewpoint> {
        self.meaning(id).map(|(Handle::Frame(from) | Handle::Scope(from, _) | Handle::Lanes(from, _))| from)
    }

    pub(super) fn scopes(&mut self, arguments: &Value) -> Result<Value> {
        let from = self.viewpoint(&arguments["frameId"])?;
        let scopes = [
            ("Registers", "registers", Scope::Registers),
            ("Parameters", "arguments", Scope::Parameters),
            ("Coordinates", "locals", Scope::Coordinates),
        ];
        let scopes = scopes.map(|(name, hint, scope)| {
            let id = self.handle(Handle::Scope(from, scope));
            json!({ "name": name, "presentationHint": hint, "expensive": false, "variablesReference": id })
        });
        Ok(json!({ "scopes": scopes }))
    }

    /// A handle's variables, each with its name.
    fn members(&self, target: &Target<'_>, id: &Value) -> Result<Vec<(String, Variable)>> {
        Ok(match self.meaning(id)? {
            Handle::Frame(_) => Vec::new(),
            Handle::Scope(from, scope) => {
                let names = match scope {
                    Scope::Registers => target.registers(from)?,
                    Scope::Parameters => target.parameters(from)?,
                    Scope::Coordinates => COORDINATES.map(str::to_owned).into(),
                };
                let opens = matches!(scope, Scope::Registers);
                let member = |name: String| {
                    (name.clone(), Variable { expression: Expression::Name(name), from, opens })
                };
                names.into_iter().map(member).collect()
            }
            Handle::Lanes(from, expression) => {
                let member = |(lane, from): (usize, Option<Viewpoint>)| {
                    let variable = Variable { expression: expression.clone(), from: from?, opens: false };
                    Some((format!("lane {lane:02}"), variable))
                };
                target.across_warp(from)?.into_iter().enumerate().filter_map(member).collect()
            }
        })
    }

    /// The fields that a variable, an evaluation and an assignment's result share.
    fn describe(&mut self, target: &mut Target<'_>, variable: Variable, format: Format) -> Result<Value> {
        let Variable { expression, from, opens } = variable;
        let (value, address) = target.show(&expression, from, format)?;
        let lanes = if opens { self.handle(Handle::Lanes(from, expression)) } else { 0 };
        let mut described = json!({ "value": value, "variablesReference": lanes });
        if let Some(address) = address {
            described["memoryReference"] = format!("{address:#x}").into();
        }
        Ok(described)
    }

    pub(super) fn variables(&mut self, target: &mut Target<'_>, arguments: &Value) -> Result<Value> {
        let members = self.members(target, &arguments["variablesReference"])?.into_iter();
        let variables = members.filter_map(|(name, member)| {
            let mut variable = self.describe(target, member, format_of(arguments)).ok()?;
            variable["name"] = name.into();
            Some(variable)
        });
        Ok(json!({ "variables": variables.collect::<Vec<_>>() }))
    }

    pub(super) fn set_variable(&mut self, target: &mut Target<'_>, arguments: &Value) -> Result<Value> {
        let name = text(arguments, "name")?;
        let members = self.members(target, &arguments["variablesReference"])?;
        let found = members.into_iter().find(|(own, _)| own == name);
        let (_, variable) = found.ok_or_else(|| Error::new(format!("there is no `{name}` there")))?;
        let value = Expression::parse(text(arguments, "value")?)?;
        let edit = target.assignment(&variable.expression, &value, variable.from)?;
        target.edit(edit)?;
        self.describe(target, variable, format_of(arguments))
    }

    /// The editor's console takes the prompt's commands too, by their full names.
    pub(super) fn evaluate(&mut self, target: &mut Target<'_>, arguments: &Value) -> Result<Value> {
        let written = text(arguments, "expression")?;
        if Self::is_command(arguments) {
            let Reply::Text(text) = self.shell.run(target, written)? else {
                return Err(Error::new("the editor's own controls do that"));
            };
            return Ok(json!({ "result": text.trim_end(), "variablesReference": 0 }));
        }
        let from = if arguments["frameId"].is_null() {
            target.viewpoint()
        } else {
            self.viewpoint(&arguments["frameId"])
        }?;
        let variable = Variable { expression: Expression::parse(written)?, from, opens: true };
        let mut result = self.describe(target, variable, format_of(arguments))?;
        result["result"] =
            result.as_object_mut().and_then(|fields| fields.remove("value")).unwrap_or_default();
        Ok(result)
    }

    pub(super) fn is_command(arguments: &Value) -> bool {
        arguments["context"] == "repl" && arguments["expression"].as_str().is_some_and(Shell::is_command)
    }
}

/// A reference is a generic address, as the thread in focus sees it.
pub(super) fn read_memory(target: &mut Target<'_>, arguments: ReadMemory) -> Result<Value> {
    let (address, thread) =
        (code::resolve(&arguments.memory_reference, arguments.offset)? as u64, target.state.focus.thread);
    let mut bytes = vec![0; arguments.count.min(MOST_BYTES) as usize];
    let readable = match target.stopped_mut()?.read(thread, address, &mut bytes) {
        Err(Unreachable::Memory(end)) => end.wrapping_sub(address) as usize,
        other => other.map(|()| bytes.len())?,
    };
    let data = base64::engine::general_purpose::STANDARD.encode(&bytes[..readable]);
    Ok(json!({ "address": format!("{address:#x}"), "data": data, "unreadableBytes": bytes.len() - readable }))
}
