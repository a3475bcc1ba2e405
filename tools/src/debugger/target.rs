//! What commands look at and change: the debugger's own state, and the launch if one has stopped.

use rustc_hash::FxHashMap;

use super::engine::{History, Points};
use super::expression::Names;
use super::program::{Frame, Program, Unit};
use super::{Motion, Order};
use crate::emulator::Grids;
use crate::emulator::debug::{Doing, Lanes, Moment, Stopped, Thread, Unreachable};
use crate::parser::ir::Type;
use crate::trace::{Dim3, LaunchInfo, WARP_SIZE};
use crate::{Error, Result};

pub(super) const WARP: u32 = WARP_SIZE as u32;

/// The thread that commands are about, and which of its [frames](Target::frames).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Focus {
    pub(super) thread: Thread,
    pub(super) frame: usize,
}

/// All that outlasts a stop.
#[derive(Default)]
pub(super) struct State {
    pub(super) program: Program,
    /// The types of the launch file's buffers.
    pub(super) buffer_types: FxHashMap<String, Type>,
    pub(super) points: Points,
    pub(super) history: History,
    pub(super) focus: Focus,
    pub(super) names: Names,
    pub(super) grids: Grids,
    /// The latest launch, and the index of its module in the program.
    pub(super) launch: Option<(LaunchInfo, usize)>,
    /// How far the running lanes' instruction has got, unless it faulted.
    pub(super) moment: Option<Moment>,
    /// Whether it is a whole program that is debugged. That can't be run again, and may load more modules.
    pub(super) is_live: bool,
}

pub(crate) struct Target<'a> {
    pub(super) state: &'a mut State,
    pub(super) stopped: Option<Stopped<'a>>,
}

impl Focus {
    pub(super) fn on(thread: Thread) -> Self {
        Self { thread, frame: 0 }
    }
}

impl From<Unreachable> for Error {
    fn from(why: Unreachable) -> Self {
        Self::new(why.to_string())
    }
}

fn not_running() -> Error {
    Error::new("no kernel is running").help("`run` or `start` begins")
}

impl<'a> Target<'a> {
    pub(super) fn stopped(&self) -> Result<&Stopped<'a>> {
        self.stopped.as_ref().ok_or_else(not_running)
    }

    pub(super) fn stopped_mut(&mut self) -> Result<&mut Stopped<'a>> {
        self.stopped.as_mut().ok_or_else(not_running)
    }

    /// The launch that has stopped.
    pub(super) fn launch(&self) -> Result<&LaunchInfo> {
        self.stopped
            .as_ref()
            .and(self.state.launch.as_ref())
            .map(|(launch, _)| launch)
            .ok_or_else(not_running)
    }

    /// Its module.
    pub(super) fn unit(&self) -> Result<&Unit> {
        let (_, unit) = self.stopped.as_ref().and(self.state.launch.as_ref()).ok_or_else(not_running)?;
        Ok(&self.state.program.units()[*unit])
    }

    /// The lanes that a thread is with.
    pub(super) fn path_of(&self, thread: Thread) -> Result<Lanes> {
        let stopped = self.stopped()?;
        let is_resident = || stopped.blocks().any(|block| block == thread.block);
        let why = || if is_resident() { Unreachable::Exited } else { Unreachable::Block };
        Ok(stopped.path_of(thread).ok_or_else(why)?)
    }

    /// A thread's calls, those that were inlined too, innermost first.
    pub(super) fn frames(&self, thread: Thread) -> Result<Vec<Frame>> {
        Ok(self.unit()?.frames(self.stopped()?.code(), &self.path_of(thread)?.stack))
    }

    /// The frame in focus.
    pub(super) fn frame(&self) -> Result<Frame> {
        let Focus { thread, frame } = self.state.focus;
        self.frames(thread)?
            .into_iter()
            .nth(frame)
            .ok_or_else(|| Error::new(format!("there is no frame {frame}")))
    }

    pub(super) fn warps_per_block(&self) -> Result<u32> {
        Ok(self.launch()?.block_dim.volume().div_ceil(WARP.into()) as u32)
    }

    /// The threads of a thread's warp, living or not.
    pub(super) fn warp_of(&self, thread: Thread) -> Result<impl Iterator<Item = Thread> + use<>> {
        let (first, threads) = (thread.number / WARP * WARP, self.launch()?.block_dim.volume() as u32);
        Ok((first..threads.min(first + WARP)).map(move |number| Thread { number, ..thread }))
    }

    /// The thread that stands for a warp: the one in focus if that is in it, or else one that runs, or lives.
    pub(super) fn speaker(&self, block: Dim3, warp: u32) -> Thread {
        let focus = self.state.focus.thread;
        if (focus.block, focus.number / WARP) == (block, warp) && self.path_of(focus).is_ok() {
            return focus;
        }
        let paths = self.stopped.iter().flat_map(|stopped| stopped.paths(block, warp));
        let first = paths.min_by_key(|lanes| lanes.doing != Doing::Running);
        Thread { block, number: warp * WARP + first.map_or(0, |lanes| lanes.mask.trailing_zeros()) }
    }

    /// `block (0,0,0), warp 1, lane 3, thread (35,0,0)`
    pub(super) fn describe(&self, Thread { block, number }: Thread) -> Result<String> {
        let place = self.launch()?.block_dim.point(number.into());
        Ok(format!("block {block}, warp {}, lane {}, thread {place}", number / WARP, number % WARP))
    }

    /// Whether an order can be carried out now.
    pub(super) fn allows(&self, order: &Order) -> Result<()> {
        let (state, is_stopped) = (&self.state, self.stopped.is_some());
        match order {
            Order::Backward(..) if state.is_live => Err(Error::new("a whole program can't be replayed")
                .help("debug the launch that `exec --capture` saves")),
            Order::Run { .. } if state.is_live && is_stopped => {
                Err(Error::new("a whole program can't be started again").help("`continue` lets it go on"))
            }
            Order::Detach if !state.is_live => Err(Error::new("only a whole program can be detached from")),
            Order::Forward(Motion::Continue, _) if state.is_live => Ok(()),
            Order::Forward(..) | Order::Kill if !is_stopped => Err(not_running()),
            Order::Backward(..) if state.history.now == 0 => Err(not_running()),
            _ => Ok(()),
        }
    }
}
