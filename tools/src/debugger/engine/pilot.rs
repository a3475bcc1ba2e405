//! Turns the front's orders into a goal, and decides at each stop whether that has been reached.

use std::sync::atomic::Ordering::Relaxed;

use super::launches::Untold;
use super::step::{Landing, Search, Step};
use super::{History, Request};
use crate::debugger::target::Focus;
use crate::debugger::{Front, Motion, Order, Reason, Signals, Target};
use crate::emulator::debug::{Moment, Thread};
use crate::emulator::{self, Fault};
use crate::fault::{explain, explain_finding};
use crate::trace::checkers::{Finding, Suppression};
use crate::{Error, ErrorKind};

/// The part of the engine that commands don't see.
pub(super) struct Pilot {
    pub(super) front: Box<dyn Front>,
    pub(super) signals: Signals,
    pub(super) suppressions: Vec<Suppression>,
    pub(super) goal: Goal,
    /// What is to happen next, once this pass has been given up.
    pub(super) request: Option<Request>,
    /// That of the latest checkpoint.
    pub(super) pc: usize,
    /// Whether that checkpoint is its grid's first.
    pub(super) is_entry: bool,
    /// Those that came with it.
    pub(super) findings: Vec<Finding>,
    pub(super) untold: Untold,
    /// The faults and findings that this pass has stopped for.
    pub(super) shown: Vec<Error>,
}

pub(super) enum Goal {
    /// Run on, past this many stops less one.
    Continue(u32),
    Entry,
    Step(Step),
    Search(Search),
    Reach(Landing),
    Detached,
}

impl Pilot {
    /// Decides whether to stop at this checkpoint or fault, and if so takes the front's next order.
    pub(super) fn consider(&mut self, target: &mut Target<'_>, fault: Option<&Fault>) {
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
        if let Some(order) = order {
            self.obey(order, target);
        }
        if let Some((launch, unit)) = &target.state.launch {
            target.state.points.bind(&launch.code, &target.state.program.units()[*unit]);
        }
        target.settle_watchpoints();
    }

    /// Whether to stop here, and why.
    fn landing(&mut self, target: &mut Target<'_>, fault: Option<&Fault>) -> Option<Landing> {
        let (tick, is_entry) = (target.state.history.now, std::mem::take(&mut self.is_entry));
        if let Goal::Reach(landing) = &self.goal
            && fault.is_none()
        {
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
                if let Some(hit) = hit {
                    search.hit(hit);
                }
                if pc.is_some() && search.is_stepping() {
                    search.pass(target);
                }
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

    pub(super) fn end_search(&mut self) {
        if let Goal::Search(search) = &mut self.goal {
            (self.goal, self.request) = (Goal::Reach(search.landing()), Some(Request::Run));
        }
    }

    pub(super) fn tell_of_launches(&mut self) {
        self.untold.take().for_each(|line| self.front.note(&line));
    }

    pub(super) fn ask(&mut self, target: &mut Target<'_>, reasons: &[Reason]) -> Order {
        self.tell_of_launches();
        for reason in reasons {
            if let Reason::Problem(error) = reason
                && (error.fault().is_some() || error.kind() == ErrorKind::Finding)
            {
                self.shown.push(error.clone());
            }
        }
        self.signals.interrupt.store(false, Relaxed);
        let order = self.front.ask(target, reasons);
        self.signals.interrupt.store(false, Relaxed);
        order
    }

    pub(super) fn obey(&mut self, order: Order, target: &mut Target<'_>) {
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
