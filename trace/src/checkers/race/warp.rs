//! The time and the knowledge of one warp's lanes.

use super::clock::{Clock, times};
use super::groups::Groups;
use super::plan::Order;
use super::record::{Agent, block_key, settled_key};
use super::view::{View, Views};

/// What a meeting of lanes orders.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bond {
    Memory,
    /// A shuffle or a vote: the lanes have run all that precedes it, but their weak writes needn't be visible.
    Execution,
}

/// A collective that some lanes wait at.
struct Gathering {
    members: u32,
    came: u32,
    bond: Bond,
}

pub(super) struct Warp {
    pub block: u32,
    pub index: u32,
    /// The lanes that haven't exited.
    pub alive: u32,
    /// What its accesses are stamped with. It moves on whenever others may have learnt of it.
    pub time: u32,
    /// Each lane knows of all the block's accesses up to this time.
    pub block_floor: u32,
    /// And of all the warp's up to this one.
    pub floor: u32,
    /// And of all the warp's but weak writes up to this one.
    pub settled: u32,
    pub views: Views,
    gatherings: Vec<Gathering>,
    pub groups: Groups,
}

impl Warp {
    pub(super) fn new(block: u32, index: u32, alive: u32) -> Self {
        let (views, gatherings, groups) = Default::default();
        Self { block, index, alive, time: 1, block_floor: 0, floor: 0, settled: 0, views, gatherings, groups }
    }

    pub(super) fn key(&self) -> u64 {
        Agent::Thread.key(self.block, self.index)
    }

    /// Whether its lanes know of anything that the floors don't imply.
    #[inline]
    pub(super) fn has_learnt(&self) -> bool {
        !(self.views.is_empty() && self.groups.is_unused())
    }

    /// Ends the present time, and gives it.
    #[inline]
    pub(super) fn tick(&mut self) -> u32 {
        let now = self.time;
        self.time = now.saturating_add(1);
        now
    }

    /// The views of these lanes as one, without what the floors and their own time imply.
    pub(super) fn pooled(&self, lanes: u32) -> View {
        let mut pooled = View::default();
        self.views.of(lanes).for_each(|(lanes, view)| pooled.join(&view.shared(self.key(), lanes)));
        self.add_awaited(lanes, &mut pooled.known);
        pooled
    }

    /// What the floors imply, and the accesses of these lanes up to `now`.
    fn implied(&self, lanes: u32, now: u32) -> Clock {
        let mut clock = Clock::default();
        clock.raise(block_key(self.block), times(!0, self.block_floor));
        clock.raise(self.key(), times(lanes, now).map(|time| time.max(self.floor)));
        if self.settled > self.floor.max(self.block_floor) {
            clock.raise(settled_key(self.block, self.index), times(!0, self.settled));
        }
        clock
    }

    /// All that these lanes have done and learnt, for others to take in.
    pub(super) fn release(&mut self, lanes: u32) -> View {
        let (now, mut view) = (self.tick(), self.pooled(lanes));
        view.known.join(&self.implied(lanes, now));
        view
    }

    /// What a relaxed operation of these lanes passes on in a scope.
    pub(super) fn released(&self, lanes: u32, scope: usize) -> Clock {
        let mut clock = Clock::default();
        self.views
            .of(lanes)
            .for_each(|(lanes, view)| clock.join(&view.released_by(self.key(), lanes, scope)));
        clock
    }

    /// What an arrival at a barrier passes on.
    pub(super) fn arrival(&mut self, lanes: u32, releases: bool) -> View {
        if releases { self.release(lanes) } else { View::knowing(self.released(lanes, 0)) }
    }

    pub(super) fn acquire(&mut self, lanes: u32, other: &View) {
        self.views.update(lanes, |view| view.join(other));
    }

    pub(super) fn fence(&mut self, lanes: u32, Order { reach, acquires, releases }: Order) {
        let (now, mut floors) = (self.tick(), self.implied(0, 0));
        self.add_awaited(lanes, &mut floors);
        self.views.update(lanes, |view| {
            if acquires {
                reach.scopes().for_each(|scope| view.known.join(&std::mem::take(&mut view.pending[scope])));
            }
            if releases {
                let mut all = view.known.clone();
                all.join(&floors);
                for scope in reach.scopes() {
                    view.released[scope].join(&all);
                    view.fenced[scope] = now;
                }
            }
        });
    }

    /// These lanes meet, and each learns what the others know.
    #[inline]
    pub(super) fn synchronise(&mut self, lanes: u32, bond: Bond) {
        let now = self.tick();
        let whole = self.alive & !lanes == 0;
        let (key, floor) = match bond {
            Bond::Memory => (self.key(), &mut self.floor),
            Bond::Execution => (settled_key(self.block, self.index), &mut self.settled),
        };
        if whole {
            *floor = now;
        }
        if !whole || self.has_learnt() {
            let mut pooled = self.pooled(lanes);
            pooled.known.raise(key, times(if whole { 0 } else { lanes }, now));
            self.views.set(lanes, pooled);
        }
    }

    /// Some lanes come to a collective of these members.
    pub(super) fn gather(&mut self, members: u32, mut lanes: u32, bond: Bond) {
        if let Some(at) = self.gatherings.iter().position(|it| it.members == members) {
            lanes |= self.gatherings.swap_remove(at).came;
        }
        if members & self.alive & !lanes == 0 {
            self.synchronise(members | lanes, bond);
        } else {
            self.gatherings.push(Gathering { members, came: lanes, bond });
        }
    }

    /// These lanes are running, so whatever collective they waited at is over: its other members have exited.
    #[inline]
    pub(super) fn wake(&mut self, lanes: u32) {
        while let Some(at) = self.gatherings.iter().position(|it| it.came & lanes != 0) {
            let Gathering { members, came, bond } = self.gatherings.swap_remove(at);
            self.synchronise(members | came, bond);
        }
    }
}
