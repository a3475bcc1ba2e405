//! Breakpoints and watchpoints, and which of them a stop has hit.

use std::sync::Arc;

use super::watch::{Sees, Watch};
use crate::debugger::expression::{Expression, Viewpoint};
use crate::debugger::program::{Location, Position, Unit};
use crate::debugger::{Reason, Target};
use crate::emulator::debug::Thread;
use crate::trace::{GangEvent, KernelCode, LaunchInfo};
use crate::{Error, Result};

pub(in crate::debugger) struct Point {
    pub(in crate::debugger) id: u32,
    pub(in crate::debugger) kind: Kind,
    pub(in crate::debugger) condition: Option<Condition>,
    pub(in crate::debugger) is_enabled: bool,
    /// Whether its first hit deletes it.
    pub(in crate::debugger) is_temporary: bool,
    /// Where it is in the running kernel.
    pcs: Vec<usize>,
}

pub(in crate::debugger) struct Condition {
    pub(in crate::debugger) text: String,
    expression: Expression,
}

pub(in crate::debugger) enum Kind {
    Code(Location),
    Watch(Box<Watch>),
}

#[derive(Default)]
pub(in crate::debugger) struct Points {
    list: Vec<Point>,
    last_id: u32,
    /// The kernel that `marked` and the points' PCs are for, unless the points have changed since.
    bound_to: Option<Arc<KernelCode>>,
    /// By PC, whether an enabled breakpoint is there.
    marked: Vec<bool>,
}

impl Points {
    pub(in crate::debugger) fn all(&self) -> &[Point] {
        &self.list
    }

    pub(in crate::debugger) fn add(&mut self, kind: Kind, condition: Option<Condition>) -> &mut Point {
        (self.last_id, self.bound_to) = (self.last_id + 1, None);
        let (id, at) = (self.last_id, self.list.len());
        self.list.push(Point { id, kind, condition, is_enabled: true, is_temporary: false, pcs: Vec::new() });
        &mut self.list[at]
    }

    pub(in crate::debugger) fn get_mut(&mut self, id: u32) -> Result<&mut Point> {
        self.bound_to = None;
        self.list
            .iter_mut()
            .find(|point| point.id == id)
            .ok_or_else(|| Error::new(format!("there is no breakpoint {id}")))
    }

    pub(in crate::debugger) fn retain(&mut self, keep: impl FnMut(&Point) -> bool) {
        self.bound_to = None;
        self.list.retain(keep);
    }

    /// Finds the breakpoints in a kernel's code.
    pub(super) fn bind(&mut self, code: &Arc<KernelCode>, unit: &Unit) {
        if self.bound_to.replace(Arc::clone(code)).is_some_and(|last| Arc::ptr_eq(&last, code)) {
            return;
        }
        self.marked = vec![false; code.len()];
        for point in &mut self.list {
            point.pcs = match &point.kind {
                Kind::Code(Location::Pc(pc)) => Some(*pc).filter(|&pc| pc < code.len()).into_iter().collect(),
                Kind::Code(location) => {
                    location.positions(unit).into_iter().filter_map(|it| it.pc(code)).collect()
                }
                Kind::Watch(_) => Vec::new(),
            };
            if point.is_enabled && !matches!(point.kind, Kind::Code(Location::Launch(_))) {
                point.pcs.iter().filter(|&&pc| pc < code.len()).for_each(|&pc| self.marked[pc] = true);
            }
        }
    }

    pub(super) fn is_marked(&self, pc: usize) -> bool {
        self.marked.get(pc) == Some(&true)
    }

    pub(super) fn is_watching(&self) -> bool {
        self.list.iter().any(|point| point.is_enabled && matches!(point.kind, Kind::Watch(_)))
    }

    pub(super) fn access(&mut self, gang: &GangEvent<'_>, launch: &LaunchInfo) {
        for point in &mut self.list {
            if let (Kind::Watch(watch), true) = (&mut point.kind, point.is_enabled) {
                watch.access(gang, launch);
            }
        }
    }
}

impl Target<'_> {
    pub(in crate::debugger) fn condition(&self, text: Option<&str>) -> Result<Option<Condition>> {
        let Some(text) = text else { return Ok(None) };
        let expression = Expression::parse(text)?;
        self.check_names(&expression)?;
        Ok(Some(Condition { text: text.trim().to_owned(), expression }))
    }

    /// A watchpoint's place is worked out now, or if nothing runs, when a kernel that has its names begins.
    pub(in crate::debugger) fn watch(&mut self, text: &str, sees: Sees) -> Result<Kind> {
        let expression = Expression::parse(text)?;
        self.check_names(&expression)?;
        let mut watch = Watch::new(text, expression, sees);
        if let Ok(from) = self.viewpoint() {
            watch.bind(self, from)?;
        }
        Ok(Kind::Watch(Box::new(watch)))
    }

    /// Has the watchpoints take memory as it is now for their old values.
    pub(super) fn settle_watchpoints(&mut self) {
        self.with_points(|target, point| {
            if let Kind::Watch(watch) = &mut point.kind {
                watch.settle(target);
            }
        });
    }

    /// The points that the running lanes have hit, each with the first thread that meets its condition. `pc` is theirs if
    /// they are about to begin an instruction, and `is_entry` says whether it is the grid's first.
    pub(super) fn hits(&mut self, pc: Option<usize>, is_entry: bool) -> Vec<(Reason, Thread)> {
        let mut hits = Vec::new();
        self.with_points(|target, point| {
            let (reason, threads) = match &mut point.kind {
                _ if !point.is_enabled => return,
                Kind::Code(Location::Launch(_)) if !is_entry => return,
                Kind::Code(_) if !pc.is_some_and(|pc| point.pcs.contains(&pc)) => return,
                Kind::Code(_) => (Reason::Breakpoint(point.id), target.running_threads()),
                Kind::Watch(watch) => {
                    let Some((seen, thread)) = watch.look(target) else { return };
                    (Reason::Watchpoint(point.id, seen), vec![thread])
                }
            };
            for thread in threads {
                match point.condition.as_ref().map_or(Ok(true), |it| target.holds(&it.expression, thread)) {
                    Ok(false) => continue,
                    Ok(true) => {}
                    Err(error) => hits.push((
                        Reason::Problem(error.note(format!("in the condition of breakpoint {}", point.id))),
                        thread,
                    )),
                }
                return hits.push((reason, thread));
            }
        });
        hits
    }

    /// Those that stopped the launch, and first the one in focus if it is among them.
    pub(super) fn running_threads(&self) -> Vec<Thread> {
        let mut threads: Vec<_> = self.stopped.iter().flat_map(|stopped| stopped.running()).collect();
        threads.sort_by_key(|&thread| thread != self.state.focus.thread);
        threads
    }

    pub(super) fn innermost(&self, thread: Thread) -> Result<Viewpoint> {
        let position = Position::of(self.stopped()?.code(), self.path_of(thread)?.stack[0]);
        Ok(Viewpoint { thread, frame: position.map(|position| (0, position)) })
    }

    fn holds(&mut self, condition: &Expression, thread: Thread) -> Result<bool> {
        Ok(self.evaluate(condition, self.innermost(thread)?)?.holds())
    }

    fn with_points(&mut self, mut visit: impl FnMut(&mut Self, &mut Point)) {
        let mut list = std::mem::take(&mut self.state.points.list);
        list.iter_mut().for_each(|point| visit(self, point));
        self.state.points.list = list;
    }
}
