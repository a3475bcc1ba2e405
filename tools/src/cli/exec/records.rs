//! What the command's processes tell `exec`.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::spool::Record;

/// A launch as the report has it.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct LaunchEntry(pub(super) Box<RawValue>);

impl Record for LaunchEntry {
    const TAG: &str = "launch";
}

/// A fault as the report has it.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Failure(pub(super) Box<RawValue>);

impl Record for Failure {
    const TAG: &str = "failure";
}

pub(super) fn json(entry: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(entry).expect("the report's keys are all strings")
}
