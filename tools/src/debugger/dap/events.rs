//! Telling the editor why nothing runs.

use serde_json::{Value, json};

use super::{Adapter, brief};
use crate::debugger::prompt::headline;
use crate::debugger::target::WARP;
use crate::debugger::{Reason, Target};
use crate::{Error, Result};

impl Adapter {
    pub(super) fn report(&mut self, target: &mut Target<'_>, reasons: &[Reason]) {
        self.handles.clear();
        self.problem = None;
        let (mut why, mut hit) = (None, Vec::new());
        for reason in reasons {
            why.get_or_insert(match reason {
                Reason::Loaded(outcome) => return self.loaded(target, outcome),
                Reason::Ended(ending) => {
                    ending
                        .errors
                        .iter()
                        .for_each(|error| self.outbox.output("stderr", &format!("{error}\n")));
                    self.outbox.output("console", &ending.summary);
                    self.outbox.event("exited", json!({ "exitCode": ending.status }));
                    return self.outbox.event("terminated", json!({}));
                }
                Reason::Problem(error) => {
                    self.outbox.output("stderr", &format!("{error}\n"));
                    self.problem.get_or_insert(error.clone());
                    "exception"
                }
                Reason::Breakpoint(id) => {
                    hit.push(*id);
                    self.breakpoints.reason(*id)
                }
                Reason::Watchpoint(..) => "data breakpoint",
                Reason::Entry | Reason::Beginning => "entry",
                Reason::Step | Reason::ThreadExited => "step",
                Reason::Interrupted => "pause",
            });
        }
        let Some(why) = why else { return };
        let thread = target.state.focus.thread;
        let id = self.threads.id(thread.block, thread.number / WARP);
        let mut body =
            json!({ "reason": why, "threadId": id, "allThreadsStopped": true, "hitBreakpointIds": hit });
        if let Some(text) = self
            .problem
            .as_ref()
            .map(|error| error.message().to_owned())
            .or(reasons.iter().find_map(headline))
        {
            (body["description"], body["text"]) = (text.clone().into(), text.into());
        }
        self.outbox.event("stopped", body);
    }

    fn loaded(&mut self, target: &mut Target<'_>, outcome: &Result<()>) {
        self.is_loaded = outcome.is_ok();
        if let Some(request) = self.launching.take() {
            self.outbox.respond(&request, outcome.clone().map(|()| json!({})));
        }
        if self.is_loaded {
            self.confirm_breakpoints(target);
        }
    }

    /// Has the editor ask again for what a command or an assignment may have changed.
    pub(super) fn invalidate(&mut self) {
        if self.takes_invalidation {
            self.outbox.event("invalidated", json!({ "areas": ["all"] }));
        }
    }

    pub(super) fn exception_info(&self) -> Result<Value> {
        let error =
            self.problem.as_ref().ok_or_else(|| Error::new("this stop isn't for a fault or a finding"))?;
        let (kind, message) = error.message().split_once(": ").unwrap_or(("error", error.message()));
        Ok(json!({
            "exceptionId": kind,
            "description": message,
            "breakMode": "always",
            "details": { "message": brief(error) },
        }))
    }
}
