//! Follows launches from checkpoint to checkpoint, and decides where they stop.
//!
//! Going backwards takes two more passes over the run, each from its start: one to find the place, and one to get there.

mod history;
mod launches;
mod points;
mod session;
mod step;
mod watch;

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

pub(super) use history::{Edit, History};
use launches::Untold;
pub(super) use points::{Kind, Points};
pub(crate) use session::{Request, Session};
use step::{Landing, Search, Step};
pub(super) use watch::Sees;

use super::target::{Focus, State};
use super::{Front, Motion, Order, Reason, Signals, Target};
use crate::emulator::debug::{Arrival, Debugger, Moment, Stopped, Thread};
use crate::emulator::{self, Fault, LaunchNotification};
use crate::fault::{explain, explain_finding};
use crate::trace::checkers::{Finding, Suppression};
use crate::trace::{GangEvent, LaunchInfo};
use crate::{Error, ErrorKind};

struct Engine {
    state: State,
    pilot: Pilot,
}

/// The part of the engine that commands don't see.
struct Pilot {
    front: Box<dyn Front>,
    signals: Signals,
    suppressions: Vec<Suppression>,
    goal: Goal,
    /// What is to happen next, once this pass has been given up.
    request: Option<Request>,
    /// The PC of the latest checkpoint, whether that is its grid's first, and the findings that came with it.
    pc: usize,
    is_entry: bool,
    findings: Vec<Finding>,
    untold: Untold,
    /// The faults and findings that this pass has stopped for.
    shown: Vec<Error>,
}

enum Goal {
    /// Run on, past this many stops less one.
    Continue(u32),
    Entry,
    Step(Step),
    Search(Search),
    Reach(Landing),
    Detached,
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
            Goal::Search(search)
                if state.history.now >= search.until || is_before && search.is_stepping() =>
            {
                true
            }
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

impl Pilot {
    fn consider(&mut self, target: &mut Target<'_>, fault: Option<&Fault>) {
        if matches!(&self.goal, Goal::Search(search) if target.state.history.now >= search.until) {
            return self.end_search();
        }
        let mut landing = self.landing(target, fault);
        if target.state.history.has_edit_due() {
            if let Err(error) = target.replay_edits() {
                self.front.note(&format!("[a `set` couldn't be made again: {}]", error.message()));
            }
            target.settle_watchpoints();
        }
        if landing.is_none()
            && self.signals.interrupt.load(Relaxed)
            && target.state.moment == Some(Moment::Before)
        {
            landing = Some(Landing {
                tick: target.state.history.now,
                focus: None,
                reasons: vec![Reason::Interrupted],
            });
        }
        let order = match landing {
            Some(Landing { focus, reasons, .. }) => {
                let running = target.running_threads().first().copied().map(Focus::on);
                target.state.focus = focus.or(running).unwrap_or_default();
                let is_hit =
                    |id| reasons.iter().any(|it| matches!(it, Reason::Breakpoint(hit) if *hit == id));
                target.state.points.retain(|point| !(point.is_temporary && is_hit(point.id)));
                Some(self.ask(target, &reasons))
            }
            None if self.signals.attention.swap(false, Relaxed) => self.front.attend(target),
            None => return,
        };
        order.into_iter().for_each(|order| self.obey(order, target));
        if let Some((launch, unit)) = &target.state.launch {
            target.state.points.bind(&launch.code, &target.state.program.units()[*unit]);
        }
        target.settle_watchpoints();
    }

    /// Whether to stop here, and why.
    fn landing(&mut self, target: &mut Target<'_>, fault: Option<&Fault>) -> Option<Landing> {
        let (tick, is_entry) = (target.state.history.now, std::mem::take(&mut self.is_entry));
        if let (Goal::Reach(landing), true) = (&self.goal, fault.is_none()) {
            return (tick >= landing.tick).then(|| landing.clone());
        } else if is_entry {
            target.settle_watchpoints();
        }
        let pc = Some(self.pc).filter(|_| target.state.moment == Some(Moment::Before));
        let mut causes = self.problems(target, fault);
        if fault.is_none() {
            causes
                .extend(target.hits(pc, is_entry).into_iter().map(|(reason, thread)| (reason, Some(thread))));
        }
        let focus = causes.iter().find_map(|(_, thread)| *thread).map(Focus::on);
        let landing =
            Landing { tick, focus, reasons: causes.into_iter().map(|(reason, _)| reason).collect() };
        let hit = Some(landing).filter(|landing| !landing.reasons.is_empty());
        let arrived = |(reason, focus)| Landing { tick, focus, reasons: vec![reason] };
        match &mut self.goal {
            Goal::Search(search) => {
                hit.into_iter().for_each(|hit| search.hit(hit));
                pc.filter(|_| search.is_stepping()).into_iter().for_each(|_| search.pass(target));
                None
            }
            Goal::Continue(left @ 2..) if fault.is_none() && hit.is_some() => {
                *left -= 1;
                None
            }
            Goal::Entry => hit.or(Some(arrived((Reason::Entry, None)))),
            Goal::Step(step) => hit.or_else(|| step.ends(target, pc?).map(arrived)),
            _ => hit,
        }
    }

    /// The fault and the new findings, each with its guilty thread if that is still alive.
    fn problems(&mut self, target: &Target<'_>, fault: Option<&Fault>) -> Vec<(Reason, Option<Thread>)> {
        let (Ok(unit), Ok(launch)) = (target.unit(), target.launch()) else { return Vec::new() };
        let thread = |block, thread| {
            Some(Thread { block, number: launch.block_dim.index(thread) as u32 })
                .filter(|&it| target.path_of(it).is_ok())
        };
        let findings = self.findings.drain(..).map(|finding| {
            let guilty = finding.involved.first().and_then(|first| thread(first.block, first.thread));
            (explain_finding(&finding, std::slice::from_ref(&unit.ptx)), guilty)
        });
        let fault = fault.map(|it| {
            (explain(emulator::Error::Fault(Box::new(it.clone())), &unit.ptx), thread(it.block, it.thread))
        });
        fault.into_iter().chain(findings).map(|(error, thread)| (Reason::Problem(error), thread)).collect()
    }

    fn end_search(&mut self) {
        if let Goal::Search(search) = &mut self.goal {
            (self.goal, self.request) = (Goal::Reach(search.landing()), Some(Request::Run));
        }
    }

    fn tell_of_launches(&mut self) {
        self.untold.take().for_each(|line| self.front.note(&line));
    }

    fn ask(&mut self, target: &mut Target<'_>, reasons: &[Reason]) -> Order {
        self.tell_of_launches();
        for reason in reasons {
            match reason {
                Reason::Problem(error) if error.fault().is_some() || error.kind() == ErrorKind::Finding => {
                    self.shown.push(error.clone())
                }
                _ => {}
            }
        }
        self.signals.interrupt.store(false, Relaxed);
        let order = self.front.ask(target, reasons);
        self.signals.interrupt.store(false, Relaxed);
        order
    }

    fn obey(&mut self, order: Order, target: &mut Target<'_>) {
        match order {
            Order::Load(arguments) => self.request = Some(Request::Load(arguments)),
            Order::Run { stops_at_entry } => {
                target.state.history = History::default();
                self.goal = if stops_at_entry { Goal::Entry } else { Goal::Continue(1) };
                self.request = Some(Request::Run);
            }
            Order::Forward(motion, count) => {
                self.goal = match motion {
                    Motion::Continue => Goal::Continue(count),
                    _ => Goal::Step(Step::new(target, motion, count)),
                };
                self.request = target.stopped.is_none().then_some(Request::Run);
            }
            Order::Backward(motion, count) => {
                (self.goal, self.request) =
                    (Goal::Search(Search::new(target, motion, count)), Some(Request::Run));
            }
            Order::Detach => {
                (self.goal, self.request) = (Goal::Detached, target.stopped.is_none().then_some(Request::Run))
            }
            Order::Kill => self.request = Some(Request::Kill),
            Order::Quit => self.request = Some(Request::Quit),
        }
    }
}
