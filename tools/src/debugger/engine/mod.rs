//! Follows launches from checkpoint to checkpoint, and decides where they stop.
//!
//! Going backwards takes two more passes over the run, each from its start: one to find the place, and one to get there.

mod history;
mod launches;
mod pilot;
mod points;
mod session;
mod step;
mod watch;

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

pub(super) use history::{Edit, History};
use pilot::{Goal, Pilot};
pub(super) use points::{Kind, Points};
pub(crate) use session::{Request, Session};
pub(super) use watch::Sees;

use super::Target;
use super::target::State;
use crate::emulator::debug::{Arrival, Debugger, Moment, Stopped};
use crate::emulator::{Fault, LaunchNotification};
use crate::trace::checkers::Finding;
use crate::trace::{GangEvent, LaunchInfo};

struct Engine {
    state: State,
    pilot: Pilot,
}

impl Debugger for Engine {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let Self { state, pilot } = self;
        let Some(unit) = state.program.unit_of(&launch.code) else { return pilot.goal = Goal::Detached };
        if state.launch.replace((launch.clone(), unit)).is_none_or(|(_, last)| last != unit) {
            state.names = Default::default();
        }
        state.points.bind(&launch.code, &state.program.units()[unit]);
        pilot.is_entry = true;
        if state.history.is_at_end() {
            pilot.untold.add(launch);
        }
        if state.grids.notification() == LaunchNotification::Event {
            pilot.tell_of_launches();
        }
    }

    fn access(&mut self, gang: &GangEvent<'_>) {
        if let Some((launch, _)) = &self.state.launch {
            self.state.points.access(gang, launch);
        }
    }

    fn arrive(&mut self, arrival: Arrival<'_>) -> bool {
        let Self { state, pilot } = self;
        if !arrival.printed.is_empty() && state.history.is_at_end() {
            pilot.front.printed(arrival.printed);
        }
        state.history.advance();
        (pilot.pc, state.moment) = (arrival.pc, Some(arrival.moment));
        let is_shown = |finding: &&Finding| {
            !finding.is_note && !pilot.suppressions.iter().any(|rule| rule.matches(finding))
        };
        pilot.findings = arrival.findings.iter().filter(is_shown).cloned().collect();
        let is_before = arrival.moment == Moment::Before;
        let is_wanted = match &pilot.goal {
            Goal::Detached => return false,
            Goal::Reach(landing) => state.history.now >= landing.tick,
            Goal::Search(search) if state.history.now >= search.until => true,
            Goal::Search(search) if is_before && search.is_stepping() => true,
            Goal::Entry | Goal::Step(_) if is_before => true,
            _ => {
                is_before && state.points.is_marked(arrival.pc)
                    || state.points.is_watching()
                    || !pilot.findings.is_empty()
            }
        };
        let is_signalled = pilot.signals.interrupt.load(Relaxed) || pilot.signals.attention.load(Relaxed);
        is_wanted || pilot.is_entry || is_signalled || state.history.has_edit_due()
    }

    fn stop(&mut self, stopped: Stopped<'_>, fault: Option<&Fault>) -> ControlFlow<()> {
        let Self { state, pilot } = self;
        if pilot.request.is_none() && !matches!(pilot.goal, Goal::Detached) {
            if fault.is_some() {
                state.history.advance();
                state.moment = None;
            }
            pilot.consider(&mut Target { state, stopped: Some(stopped) }, fault);
        }
        if pilot.request.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
