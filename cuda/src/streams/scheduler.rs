//! Runs the streams' work: of the jobs that can start, always the one that was asked for first.
//!
//! A thread that waits for a job runs it itself, which spares a launch and its synchronisation two sleeps. Whatever
//! nobody waits for is left to runner threads, since a program may watch memory and never call again.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed, Ordering::Release};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use ptxemu_trace::activity::Caller;

use super::work::{Task, Unit, Work};
use super::{Mark, Marks, Stream};
use crate::device;
use crate::error::Error;
use crate::tool::tool;

/// A stream that holds this many jobs has its thread wait for half of them, as on a GPU.
const MOST_JOBS: usize = 4096;
/// A runner that has lately had work looks for more this often, and so needn't be woken for each job.
const DOZE: Duration = Duration::from_micros(200);
const DOZES: u32 = 50;
const RUNNER_STACK_BYTES: usize = 8 << 20;

struct Job {
    number: u64,
    after: Marks,
    unit: Unit,
    task: Task,
    caller: Caller,
}

/// A stream that has unfinished jobs.
struct Lane {
    stream: Arc<Stream>,
    jobs: VecDeque<Job>,
    running: Option<Unit>,
}

struct State {
    lanes: Vec<Lane>,
    jobs_given: u64,
    /// The jobs that host threads wait for.
    awaited: Vec<u64>,
    dozing_runners: usize,
    sleeping_runners: usize,
}

static STATE: Mutex<State> = Mutex::new(State {
    lanes: Vec::new(),
    jobs_given: 0,
    awaited: Vec::new(),
    dozing_runners: 0,
    sleeping_runners: 0,
});
static FOR_RUNNERS: Condvar = Condvar::new();
static FOR_WAITERS: Condvar = Condvar::new();
static EXITING: AtomicBool = AtomicBool::new(false);

type Guard = MutexGuard<'static, State>;

impl State {
    fn ends(&self, wanted: impl Fn(&Stream) -> bool) -> Marks {
        let streams = self.lanes.iter().map(|lane| &lane.stream).filter(|stream| wanted(stream));
        streams.map(|stream| Mark { stream: stream.clone(), job: stream.last_given.load(Relaxed) }).collect()
    }

    fn lane_of(&self, stream: &Stream) -> Option<usize> {
        self.lanes.iter().position(|lane| lane.stream.id == stream.id)
    }

    /// The lane whose first job runs next, and that job.
    fn next(&self) -> Option<(usize, &Job)> {
        let is_free =
            |unit: Unit| self.lanes.iter().filter_map(|lane| lane.running).all(|busy| !unit.waits_for(busy));
        let idle = self.lanes.iter().enumerate().filter(|(_, lane)| lane.running.is_none());
        let ready = idle.filter_map(|(nth, lane)| Some((nth, lane.jobs.front()?)));
        let ready = ready.filter(|(_, job)| job.after.iter().all(Mark::is_reached) && is_free(job.unit));
        ready.min_by_key(|(_, job)| job.number)
    }

    /// Sees to it that a job which can start does so soon.
    fn provide_runner(&mut self) {
        if self.dozing_runners > 0 || self.next().is_none() {
            return;
        }
        if self.sleeping_runners > 0 {
            FOR_RUNNERS.notify_one();
            return;
        }
        let builder = std::thread::Builder::new().name("ptxemu-stream".into()).stack_size(RUNNER_STACK_BYTES);
        match builder.spawn(serve) {
            Ok(_) => self.dozing_runners += 1,
            Err(error) => tool().warn(&format!("can't start a thread for the streams' work: {error}")),
        }
    }
}

fn serve() {
    let (mut state, mut dozes) = (STATE.lock(), 0);
    state.dozing_runners -= 1;
    loop {
        if let Some((lane, _)) = state.next() {
            run(&mut state, lane);
            dozes = 0;
        } else if dozes < DOZES {
            state.dozing_runners += 1;
            FOR_RUNNERS.wait_for(&mut state, DOZE);
            state.dozing_runners -= 1;
            dozes += 1;
        } else {
            state.sleeping_runners += 1;
            FOR_RUNNERS.wait(&mut state);
            state.sleeping_runners -= 1;
            dozes = 0;
        }
    }
}

fn run(state: &mut Guard, lane: usize) {
    let lane = &mut state.lanes[lane];
    let (stream, Some(Job { number, unit, task, caller, .. })) = (lane.stream.clone(), lane.jobs.pop_front())
    else {
        return;
    };
    lane.running = Some(unit);
    state.provide_runner();
    MutexGuard::unlocked(state, || {
        let result = catch_unwind(AssertUnwindSafe(|| task.run(&stream, &caller)));
        result.unwrap_or(Err(Error::UNKNOWN)).unwrap_or_else(|error| stream.context.fail(error));
    });
    stream.last_done.store(number, Release);
    if let Some(lane) = state.lane_of(&stream) {
        state.lanes[lane].running = None;
        if state.lanes[lane].jobs.is_empty() {
            state.lanes.swap_remove(lane);
        }
    }
    if state.awaited.contains(&number) {
        FOR_WAITERS.notify_all();
    }
}

pub(super) fn enqueue(stream: &Arc<Stream>, work: Work, mut after: Marks, caller: Caller) -> Mark {
    let (unit, task) = (work.unit(), work.queue(&caller));
    let mut state = STATE.lock();
    after.extend(state.ends(|other| stream.follows(other)));
    state.jobs_given += 1;
    let number = state.jobs_given;
    stream.last_given.store(number, Relaxed);
    let lane = state.lane_of(stream).unwrap_or_else(|| {
        state.lanes.push(Lane { stream: stream.clone(), jobs: VecDeque::new(), running: None });
        state.lanes.len() - 1
    });
    let (will_wait, jobs) = (caller.blocking, &mut state.lanes[lane].jobs);
    jobs.push_back(Job { number, after, unit, task, caller });
    let mark = |job| Mark { stream: stream.clone(), job };
    if jobs.len() >= MOST_JOBS {
        let half_way = mark(jobs[MOST_JOBS / 2].number);
        wait_for(&mut state, &half_way);
    } else if !will_wait {
        state.provide_runner();
    }
    mark(number)
}

/// The last unfinished job of each of some streams.
pub(super) fn ends(wanted: impl Fn(&Stream) -> bool) -> Marks {
    STATE.lock().ends(wanted)
}

pub(super) fn wait(marks: &[Mark]) {
    for mark in marks.iter().filter(|mark| !mark.is_reached()) {
        wait_for(&mut STATE.lock(), mark);
    }
}

fn wait_for(state: &mut Guard, mark: &Mark) {
    let progress = &device::options().progress;
    state.awaited.push(mark.job);
    progress.set_host_busy(false);
    while !mark.is_reached() {
        // Any other job might be waiting for this very thread.
        let is_ours = |&(lane, job): &(usize, &Job)| {
            state.lanes[lane].stream.id == mark.stream.id && job.unit != Unit::Host
        };
        if let Some((lane, _)) = state.next().filter(is_ours) {
            run(state, lane);
        } else {
            state.provide_runner();
            FOR_RUNNERS.notify_one();
            FOR_WAITERS.wait(state);
        }
    }
    if let Some(nth) = state.awaited.iter().position(|&job| job == mark.job) {
        state.awaited.swap_remove(nth);
    }
    progress.set_host_busy(state.awaited.is_empty());
    state.provide_runner();
}

pub(super) fn is_exiting() -> bool {
    EXITING.load(Relaxed)
}

/// Runs what can still run, so that checkers see it. A callback that is under way may be the one that called `exit`.
pub(crate) fn finish() {
    EXITING.store(true, Relaxed);
    device::options().progress.set_host_busy(false);
    let mut state = STATE.lock();
    loop {
        if let Some((lane, _)) = state.next() {
            run(&mut state, lane);
        } else if state.lanes.iter().any(|lane| lane.running.is_some_and(|unit| unit != Unit::Host)) {
            FOR_WAITERS.wait_for(&mut state, DOZE);
        } else {
            break;
        }
    }
    drop(state);
    tool().flush();
}
