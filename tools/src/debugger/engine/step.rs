//! Where a step ends, forwards and backwards. A step follows one thread; the others run as they would anyway.

use std::collections::VecDeque;

use super::history::Tick;
use crate::debugger::program::{Line, Position};
use crate::debugger::target::Focus;
use crate::debugger::{Motion, Reason, Target};
use crate::emulator::debug::{Doing, Thread};

/// A place to stop.
#[derive(Clone)]
pub(super) struct Landing {
    pub(super) tick: Tick,
    /// Without one, it is whichever thread runs there.
    pub(super) focus: Option<Focus>,
    pub(super) reasons: Vec<Reason>,
}

/// Where a thread is, as steps tell places apart.
struct Spot {
    /// The line in each frame, outermost first.
    trail: Vec<Line>,
    /// How many of the frames weren't inlined.
    calls: usize,
    is_between_lines: bool,
}

/// The thread that is followed, and where it set out from.
struct Origin {
    grid: u64,
    thread: Thread,
    /// Down to the frame in focus.
    spot: Spot,
}

pub(super) struct Step {
    motion: Motion,
    left: u32,
    origin: Option<Origin>,
    /// The instruction that the thread was shown at while it was still to come to it.
    not_yet_at: Option<usize>,
}

/// A replay that notes where a step backwards could end.
pub(super) struct Search {
    motion: Motion,
    pub(super) until: Tick,
    origin: Option<Origin>,
    /// The thread's trail at its last instruction.
    trail: Vec<Line>,
    /// The latest places, as many as there are steps to take.
    found: VecDeque<Landing>,
    wanted: usize,
    /// The latest hit of a breakpoint, which cuts the steps short, and the latest instruction of any thread.
    hit: Option<Landing>,
    latest: Tick,
}

fn spot(target: &Target<'_>, stack: &[usize]) -> Option<Spot> {
    let (unit, code) = (target.unit().ok()?, target.stopped().ok()?.code());
    let is_between_lines = unit.is_between_lines(Position::of(code, stack[0])?);
    Some(Spot { trail: unit.trail(code, stack), calls: stack.len(), is_between_lines })
}

impl Origin {
    fn of(target: &Target<'_>, motion: Motion) -> Option<Self> {
        let Focus { thread, frame } = target.state.focus;
        let mut spot = spot(target, &target.path_of(thread).ok()?.stack)?;
        if matches!(motion, Motion::LineOverCalls | Motion::OutOfFrame) {
            spot.trail.truncate(spot.trail.len().saturating_sub(frame).max(1));
        }
        Some(Self { grid: target.stopped().ok()?.grid_id(), thread, spot })
    }

    /// Where the thread is, if it is among those that run. `None` if it isn't alive.
    fn look(&self, target: &Target<'_>) -> Option<Option<Spot>> {
        let stopped = target.stopped.as_ref().filter(|stopped| stopped.grid_id() == self.grid)?;
        let path = stopped.path_of(self.thread)?;
        Some(
            Some(path).filter(|path| path.doing == Doing::Running).and_then(|path| spot(target, &path.stack)),
        )
    }

    /// How many of a trail's frames a motion looks at.
    fn depth(&self, motion: Motion) -> usize {
        match motion {
            Motion::LineOverCalls => self.spot.trail.len(),
            Motion::OutOfFrame => self.spot.trail.len() - 1,
            _ => usize::MAX,
        }
    }

    /// The focus for stopping there: in the frame that was stepped, if the thread has gone straight into an inlined call.
    fn focus(&self, motion: Motion, spot: &Spot) -> Focus {
        Focus { thread: self.thread, frame: spot.trail.len().saturating_sub(self.depth(motion).max(1)) }
    }
}

fn outer(trail: &[Line], depth: usize) -> &[Line] {
    &trail[..trail.len().min(depth)]
}

impl Step {
    pub(super) fn new(target: &Target<'_>, motion: Motion, count: u32) -> Self {
        let path = target.path_of(target.state.focus.thread).ok();
        let not_yet_at = path
            .filter(|path| matches!(path.doing, Doing::Ready | Doing::Starting))
            .map(|path| path.stack[0]);
        Self { motion, left: count, origin: Origin::of(target, motion), not_yet_at }
    }

    /// Whether the step ends as lanes come to this instruction, and with what in focus.
    pub(super) fn ends(&mut self, target: &mut Target<'_>, pc: usize) -> Option<(Reason, Option<Focus>)> {
        let Some(origin) = &self.origin else { return Some((Reason::Step, None)) };
        let Some(spot) = origin.look(target) else { return Some((Reason::ThreadExited, None)) };
        let (spot, depth) = (spot?, origin.depth(self.motion));
        let has_moved = match self.motion {
            _ if self.not_yet_at.take() == Some(pc) => false,
            Motion::Instruction | Motion::Continue => true,
            Motion::InstructionOverCalls => spot.calls <= origin.spot.calls,
            _ if spot.is_between_lines => false,
            Motion::OutOfFrame if spot.trail.len() <= depth => true,
            _ => outer(&spot.trail, depth) != outer(&origin.spot.trail, depth),
        };
        let focus = Some(origin.focus(self.motion, &spot)).filter(|_| has_moved)?;
        self.left -= 1;
        if self.left != 0 {
            target.state.focus = focus;
            self.origin = Origin::of(target, self.motion);
        }
        (self.left == 0).then_some((Reason::Step, Some(focus)))
    }
}

impl Search {
    pub(super) fn new(target: &Target<'_>, motion: Motion, count: u32) -> Self {
        let until = if target.stopped.is_some() { target.state.history.now } else { Tick::MAX };
        let (trail, found) = Default::default();
        Self {
            motion,
            until,
            origin: Origin::of(target, motion),
            trail,
            found,
            wanted: count as usize,
            hit: None,
            latest: 1,
        }
    }

    pub(super) fn is_stepping(&self) -> bool {
        self.motion != Motion::Continue
    }

    /// Takes note of a place at which a run forwards would have stopped.
    pub(super) fn hit(&mut self, landing: Landing) {
        if self.is_stepping() { self.hit = Some(landing) } else { self.keep(landing) }
    }

    /// Takes note of lanes coming to an instruction.
    pub(super) fn pass(&mut self, target: &Target<'_>) {
        self.latest = target.state.history.now;
        let mut landing = Landing { tick: self.latest, focus: None, reasons: vec![Reason::Step] };
        let Some(origin) = &self.origin else { return self.keep(landing) };
        let Some(Some(spot)) = origin.look(target) else { return };
        let depth = origin.depth(self.motion);
        landing.focus = Some(origin.focus(self.motion, &spot));
        let is_a_start = match self.motion {
            Motion::Instruction | Motion::Continue => true,
            Motion::InstructionOverCalls => spot.calls <= origin.spot.calls,
            _ if spot.is_between_lines => false,
            _ => outer(&std::mem::replace(&mut self.trail, spot.trail), depth) != outer(&self.trail, depth),
        };
        if is_a_start {
            self.keep(landing);
        }
    }

    fn keep(&mut self, landing: Landing) {
        if self.found.len() == self.wanted {
            self.found.pop_front();
        }
        self.found.push_back(landing);
    }

    /// A thread that has nothing behind it gives way to whichever ran last.
    pub(super) fn landing(&mut self) -> Landing {
        let (tick, reason) = if self.is_stepping() && self.until > 1 {
            (self.latest, Reason::Step)
        } else {
            (1, Reason::Beginning)
        };
        let enough = self.is_stepping() || self.found.len() == self.wanted;
        let landing = self.found.pop_front().filter(|_| enough).unwrap_or(Landing {
            tick,
            focus: None,
            reasons: vec![reason],
        });
        self.hit.take().filter(|hit| hit.tick > landing.tick).unwrap_or(landing)
    }
}
