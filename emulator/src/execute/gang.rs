//! All that a gang keeps between its turns. One `Gang` serves many blocks, one after another.

use super::Grid;
use super::detours::Detour;
use super::frames::Frames;
use super::groups::Groups;
use super::paths::{Path, Paths};
use super::policy::Keys;
use super::polls::Polls;
use super::waits::Gathering;
use crate::lanes::{Geometry, LiveSet, Mask};
use crate::memory::LocalMemory;

pub(super) struct Gang {
    pub flow: Flow,
    pub local: LocalMemory,
    pub groups: Groups,
    pub alive: Mask,
    /// How many lanes that is.
    pub living: u64,
    pub polled: u32,
    pub warp_instructions: u64,
    pub slept: u64,
    /// The warp-instructions after which its loops stop for the round.
    pub turn: u64,
}

/// Where the gang's lanes are.
pub(super) struct Flow {
    pub paths: Paths,
    /// Empty but while a path is being followed.
    pub detours: Vec<Detour>,
    pub frames: Frames,
    pub polls: Polls,
    pub gathering: Gathering,
    /// Whether the kernel's prologue has run.
    pub prepared: bool,
}

impl Gang {
    /// Long enough to cost nothing, and short enough for a timeout to be noticed soon.
    const TURN_FOR_EACH_WARP: u64 = 1 << 15;

    pub(super) fn new(grid: &Grid<'_>, geometry: &Geometry) -> Self {
        let paths = Paths { keys: Keys::for_policy(grid.options.policy), ..Paths::default() };
        let (polls, gathering) = Default::default();
        let flow = Flow {
            paths,
            detours: Vec::new(),
            frames: Frames::new(grid.program),
            polls,
            gathering,
            prepared: false,
        };
        let (local, groups) = (LocalMemory::new(geometry, grid.options.filler()), Groups::default());
        let turn = Self::TURN_FOR_EACH_WARP * u64::from(geometry.threads.warps().count_ones());
        Self {
            turn,
            flow,
            local,
            groups,
            alive: Mask::NONE,
            living: 0,
            polled: 0,
            warp_instructions: 0,
            slept: 0,
        }
    }

    /// Starts a block. The last one finished, so it left no path and no frame behind.
    #[inline(always)]
    pub(super) fn begin_block(&mut self, mask: Mask) {
        let flow = &mut self.flow;
        flow.paths.ready.push(Path { mask, frame: Frames::KERNEL, depth: 1, block: 0, live: LiveSet::LEAST });
        if let Some(keys) = &mut flow.paths.keys {
            keys.clear();
        }
        flow.polls = Polls::default();
        flow.gathering.begin_block();
        self.local.clear();
        self.groups.clear();
        (self.alive, self.living) = (mask, mask.count().into());
        (self.polled, self.warp_instructions, self.slept) = (0, 0, 0);
    }
}
