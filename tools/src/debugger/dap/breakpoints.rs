//! The editor's breakpoints. Each request replaces a whole set: a file's, the functions', or the instructions'.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Adapter, brief, code};
use crate::debugger::Target;
use crate::debugger::engine::Kind;
use crate::debugger::program::Location;
use crate::{Error, Result};

#[derive(PartialEq, Eq, Hash)]
enum Set {
    File(String),
    Functions,
    Instructions,
}

/// The ids in each set.
#[derive(Default)]
pub(super) struct Sets(FxHashMap<Set, Vec<u32>>);

#[derive(Deserialize)]
pub(super) struct Arguments {
    #[serde(default)]
    source: Value,
    #[serde(default)]
    breakpoints: Vec<Wanted>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wanted {
    #[serde(default)]
    line: u32,
    #[serde(default)]
    name: String,
    #[serde(default)]
    instruction_reference: String,
    #[serde(default)]
    offset: i64,
    condition: Option<String>,
}

impl Sets {
    /// The protocol's word for a stop at that breakpoint.
    pub(super) fn reason(&self, id: u32) -> &'static str {
        match self.0.iter().find(|(_, ids)| ids.contains(&id)) {
            Some((Set::Functions, _)) => "function breakpoint",
            Some((Set::Instructions, _)) => "instruction breakpoint",
            _ => "breakpoint",
        }
    }
}

impl Adapter {
    pub(super) fn set_breakpoints(
        &mut self,
        target: &mut Target<'_>,
        command: &str,
        arguments: Arguments,
    ) -> Result<Value> {
        let path = ["path", "name"].iter().find_map(|key| arguments.source[key].as_str());
        let set = match command {
            "setBreakpoints" => {
                Set::File(path.ok_or_else(|| Error::new("the request names no file"))?.to_owned())
            }
            "setFunctionBreakpoints" => Set::Functions,
            _ => Set::Instructions,
        };
        let (old, mut ids, mut answers) =
            (self.breakpoints.0.remove(&set).unwrap_or_default(), Vec::new(), Vec::new());
        target.state.points.retain(|point| !old.contains(&point.id));
        for wanted in arguments.breakpoints {
            let location = match &set {
                Set::File(file) => Ok(Location::Line {
                    file: file.clone(),
                    number: wanted.line.saturating_add(1 - self.first_line),
                }),
                Set::Functions => Location::parse(wanted.name.trim(), || {
                    Err(Error::new("a line needs its file, as FILE:LINE"))
                }),
                Set::Instructions => code::resolve(&wanted.instruction_reference, wanted.offset)
                    .map(|pc| Location::Pc(pc as usize)),
            };
            let condition =
                target.condition(wanted.condition.as_deref().filter(|text| !text.trim().is_empty()));
            answers.push(match location.and_then(|location| Ok((location, condition?))) {
                Ok((location, condition)) => {
                    let id = target.state.points.add(Kind::Code(location.clone()), condition).id;
                    ids.push(id);
                    self.describe_breakpoint(target, id, &location)
                }
                Err(error) => json!({ "verified": false, "reason": "failed", "message": brief(&error) }),
            });
        }
        self.breakpoints.0.insert(set, ids);
        Ok(json!({ "breakpoints": answers }))
    }

    fn describe_breakpoint(&self, target: &Target<'_>, id: u32, location: &Location) -> Value {
        match location.find(&target.state.program) {
            _ if matches!(location, Location::Pc(_)) => json!({ "id": id, "verified": true }),
            Ok((unit, line, _)) => json!({
                "id": id,
                "verified": true,
                "source": code::source(target, unit, line.file),
                "line": self.line_number(line),
            }),
            Err(_) if !self.is_loaded => json!({ "id": id, "verified": false, "reason": "pending" }),
            Err(error) => {
                json!({ "id": id, "verified": false, "reason": "failed", "message": brief(&error) })
            }
        }
    }

    /// Tells of those that were set before the code was there.
    pub(super) fn confirm_breakpoints(&mut self, target: &Target<'_>) {
        for point in target.state.points.all() {
            if let Kind::Code(location) = &point.kind {
                let breakpoint = self.describe_breakpoint(target, point.id, location);
                self.outbox.event("breakpoint", json!({ "reason": "changed", "breakpoint": breakpoint }));
            }
        }
    }
}
