//! The engine as seen by whoever makes the launches.

use super::{Engine, Goal, Pilot};
use crate::debugger::target::State;
use crate::debugger::{Front, Reason, Target};
use crate::emulator::debug::Attached;
use crate::emulator::{Grids, LaunchNotification};
use crate::trace::TraceGenerator;
use crate::trace::checkers::Suppression;
use crate::{Error, LaunchFile, Ptx};

/// What the engine wants of its host.
pub(crate) enum Request {
    /// Find out what to debug from these arguments of `ptxemu debug`, and [load](Session::load) it.
    Load(Vec<String>),
    /// Make the launches from the first, on a new device.
    Run,
    /// The run has been given up.
    Kill,
    Quit,
}

pub(crate) struct Session(Attached);

impl Session {
    pub(crate) fn new(front: impl Front) -> Self {
        let pilot = Pilot {
            signals: front.signals(),
            front: Box::new(front),
            suppressions: Vec::new(),
            goal: Goal::Continue(1),
            request: None,
            pc: 0,
            is_entry: false,
            findings: Vec::new(),
            untold: Default::default(),
            shown: Vec::new(),
        };
        let state = State::default();
        state.grids.set_notification(LaunchNotification::Deferred);
        Self(Attached::new(Engine { state, pilot }))
    }

    fn engine(&mut self) -> &mut Engine {
        self.0.debugger()
    }

    /// Takes in a launch file's modules and buffers.
    pub(crate) fn load(&mut self, file: &LaunchFile) {
        file.modules().iter().for_each(|ptx| self.add_module(ptx.clone()));
        let buffers =
            file.plan.buffers.list.iter().map(|buffer| (buffer.name.to_string(), buffer.contents.ty.ptx()));
        self.engine().state.buffer_types.extend(buffers);
    }

    pub(crate) fn add_module(&mut self, ptx: Ptx) {
        let program = &mut self.engine().state.program;
        if !program.units().iter().any(|unit| std::ptr::eq(unit.module(), &**ptx.module())) {
            program.add(ptx);
        }
    }

    /// Names the findings that are no reason to stop.
    pub(crate) fn suppress(&mut self, suppressions: &[Suppression]) {
        self.engine().pilot.suppressions = suppressions.to_vec();
    }

    /// Takes commands until there is something for the host to do. `reason` is what it has to tell.
    pub(crate) fn next_request(&mut self, mut reason: Option<Reason>) -> Request {
        let Engine { state, pilot } = self.engine();
        loop {
            if let Some(request) = pilot.request.take() {
                state.history.rewind();
                if matches!(request, Request::Run) {
                    pilot.shown.clear();
                }
                return request;
            }
            let mut target = Target { state, stopped: None };
            let order = pilot.ask(&mut target, reason.take().as_slice());
            pilot.obey(order, &mut target);
        }
    }

    /// The generator for the launches on the device that has these grids.
    pub(crate) fn attach(&mut self, grids: &Grids) -> &mut dyn TraceGenerator {
        let known = &mut self.engine().state.grids;
        grids.set_notification(known.notification());
        *known = grids.clone();
        &mut self.0
    }

    /// The faults and findings that the latest run has stopped for.
    pub(crate) fn shown(&mut self) -> &[Error] {
        &self.engine().pilot.shown
    }

    /// To be asked when the launches have ended: whether that is the run's end, and not that of a pass that was given up
    /// or only made to search.
    pub(crate) fn has_ended(&mut self) -> bool {
        let pilot = &mut self.engine().pilot;
        if pilot.request.is_none() {
            pilot.end_search();
        }
        pilot.request.is_none()
    }
}

/// For a whole program, which makes its launches once and by itself.
#[cfg(has_exec)]
impl Session {
    pub(crate) fn live(front: impl Front) -> Self {
        let mut session = Self::new(front);
        session.engine().state.is_live = true;
        session
    }

    /// Takes commands until one lets the program go on, or gives it up.
    pub(crate) fn wait_for_start(&mut self) {
        let request = self.next_request(None);
        self.engine().pilot.request = Some(request).filter(|request| !matches!(request, Request::Run));
    }

    pub(crate) fn is_detached(&mut self) -> bool {
        matches!(self.engine().pilot.goal, Goal::Detached)
    }
}
