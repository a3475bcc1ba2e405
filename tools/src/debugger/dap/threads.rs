//! Warps as the protocol's threads.

use serde_json::{Value, json};

use crate::debugger::Target;
use crate::debugger::target::{Focus, WARP};
use crate::trace::Dim3;
use crate::{Error, Result};

/// The block and the number of each warp that has been given an id. Ids count from 1.
#[derive(Default)]
pub(super) struct Threads(Vec<(Dim3, u32)>);

impl Threads {
    pub(super) fn id(&mut self, block: Dim3, warp: u32) -> usize {
        1 + self.0.iter().rposition(|&it| it == (block, warp)).unwrap_or_else(|| {
            self.0.push((block, warp));
            self.0.len() - 1
        })
    }

    /// The lane that speaks for the thread that a request names.
    pub(super) fn focus(&self, target: &Target<'_>, arguments: &Value) -> Result<Focus> {
        let warp = arguments["threadId"].as_u64().and_then(|id| self.0.get((id as usize).checked_sub(1)?));
        let &(block, warp) = warp.ok_or_else(|| Error::new("there is no such thread"))?;
        let thread = target.speaker(block, warp);
        target.path_of(thread)?;
        Ok(if thread == target.state.focus.thread { target.state.focus } else { Focus::on(thread) })
    }

    /// The answer to `threads`: the warps that have living lanes.
    pub(super) fn list(&mut self, target: &Target<'_>) -> Value {
        let mut threads = Vec::new();
        if let (Ok(stopped), Ok(warps)) = (target.stopped(), target.warps_per_block()) {
            for block in stopped.blocks() {
                for warp in (0..warps).filter(|&warp| !stopped.paths(block, warp).is_empty()) {
                    let lane = target.speaker(block, warp).number % WARP;
                    let name = format!("block {block}, warp {warp}, lane {lane}");
                    threads.push(json!({ "id": self.id(block, warp), "name": name }));
                }
            }
        }
        json!({ "threads": threads })
    }
}
