//! The sets of lanes that a gang has come apart into, and which of them runs next.

use std::cmp::Ordering;

use super::frames::{FrameId, Frames};
use super::policy::Keys;
use crate::lanes::{LiveSet, Mask};
use crate::program::BlockId;

/// Lanes that stand at the start of one block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Path {
    pub mask: Mask,
    pub frame: FrameId,
    pub depth: u32,
    pub block: BlockId,
    /// The slots of its frame that it needs.
    pub live: LiveSet,
}

impl Path {
    /// Moves the lanes that are in `mask` to a path of their own.
    pub(super) fn take(&mut self, mask: Mask) -> Option<Self> {
        let taken = Self { mask: self.mask & mask, ..*self };
        self.mask = self.mask.without(mask);
        (!taken.mask.is_empty()).then_some(taken)
    }
}

/// What a parked path waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wait {
    Barrier,
    Cluster,
    Collective,
}

#[derive(Default)]
pub(super) struct Paths {
    /// Those that can run, the next one last.
    pub ready: Vec<Path>,
    /// Whole warps that let the others have a turn. They are ready again in the next round.
    pub held: Vec<Path>,
    /// Spinning lanes that let the rest of their warp have a turn. They wake when it has nothing to run.
    pub asleep: Vec<Path>,
    /// Those that wait at the exit of their block.
    pub parked: Vec<(Path, Wait)>,
    /// Present under the policies that keep paths apart where `frontier` would merge them.
    pub keys: Option<Box<Keys>>,
}

impl Paths {
    /// Makes a path ready, merging it with any that stands at the same place.
    #[inline(always)]
    pub(super) fn insert(&mut self, frames: &Frames, path: Path) {
        let is_first = |next: &Path| next.frame == path.frame && next.block >= path.block;
        let in_order = self.keys.is_none() && self.ready.last().is_none_or(is_first);
        match self.ready.last_mut() {
            _ if !in_order => self.insert_anywhere(frames, path),
            Some(next) if next.block == path.block => next.mask |= path.mask,
            _ => self.ready.push(path),
        }
    }

    #[inline(never)]
    fn insert_anywhere(&mut self, frames: &Frames, path: Path) {
        if let Some(keys) = &mut self.keys {
            keys.arrive(&path);
        }
        let mut at = self.ready.len();
        while let Some(other) = at.checked_sub(1).map(|before| &mut self.ready[before]) {
            let by_key = self.keys.as_ref().map_or(Ordering::Equal, |keys| keys.order(other.mask, path.mask));
            match by_key.then_with(|| match other.frame == path.frame {
                true => other.block.cmp(&path.block),
                false => frames.order((other.frame, other.block), (path.frame, path.block)),
            }) {
                Ordering::Less => at -= 1,
                Ordering::Equal => return other.mask |= path.mask,
                Ordering::Greater => break,
            }
        }
        self.ready.insert(at, path);
    }

    /// The first block at which a running path must stop and see whether another comes before it.
    #[inline(always)]
    pub(super) fn limit(&self, running: &Path) -> BlockId {
        match self.ready.last() {
            _ if self.keys.is_some() => 0,
            Some(next) if next.frame == running.frame => next.block,
            Some(next) if next.depth > running.depth => 0,
            _ => BlockId::MAX,
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Path> {
        self.ready
            .iter()
            .chain(&self.held)
            .chain(&self.asleep)
            .chain(self.parked.iter().map(|(path, _)| path))
    }

    /// Those of the living lanes that are in none of these paths, since they were being followed.
    pub(super) fn missing(&self, alive: Mask) -> Mask {
        self.all().fold(alive, |rest, path| rest.without(path.mask))
    }

    /// The slots of a frame that these paths need. One in a deeper frame may come back to this one.
    #[inline(always)]
    pub(super) fn protected(&self, frame: FrameId, depth: u32) -> LiveSet {
        let add = |live: LiveSet, path: &Path| match path.frame == frame {
            true => live | path.live,
            false if path.depth > depth => LiveSet::LASTING,
            false => live,
        };
        if self.held.len() | self.asleep.len() | self.parked.len() == 0 {
            self.ready.iter().fold(LiveSet::LEAST, add)
        } else {
            self.all().fold(LiveSet::LEAST, add)
        }
    }

    /// Sets these warps aside until the next round.
    pub(super) fn hold(&mut self, warps: u32) {
        self.ready.retain_mut(|path| {
            self.held.extend(path.take(Mask::of_warps(warps)));
            !path.mask.is_empty()
        });
    }

    /// Brings back the held paths, and then the sleepers of warps that have nothing else to run.
    pub(super) fn begin_round(&mut self, frames: &Frames) {
        while let Some(path) = self.held.pop() {
            self.insert(frames, path);
        }
        if !self.asleep.is_empty() {
            let busy = self.ready.iter().fold(0, |warps, path| warps | path.mask.warps());
            for mut path in std::mem::take(&mut self.asleep) {
                self.asleep.extend(path.take(Mask::of_warps(busy)));
                if !path.mask.is_empty() {
                    self.insert(frames, path);
                }
            }
        }
    }

    /// Takes one parked path that waits for `wait`, as far as its lanes are in `mask`.
    #[inline(always)]
    pub(super) fn unpark(&mut self, wait: Wait, mask: Mask) -> Option<Path> {
        let at =
            self.parked.iter().position(|(path, waits)| *waits == wait && !(path.mask & mask).is_empty())?;
        let taken = self.parked[at].0.take(mask);
        if self.parked[at].0.mask.is_empty() {
            self.parked.swap_remove(at);
        }
        taken
    }
}
