//! What is remembered of an access.

use rustc_hash::FxHashMap;

use crate::checkers::CallStack;

/// How far an access or a fence reaches, or how far apart two threads are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// A weak access, which may overlap nobody else's.
    Thread,
    Block,
    Cluster,
    Device,
}

impl Reach {
    /// The scopes up to this one, as indices from 0 for the block's.
    pub(super) fn scopes(self) -> std::ops::Range<usize> {
        0..self as usize
    }
}

/// Who makes an access. Asynchronous work has a time of its own, which a thread learns only by waiting for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Agent {
    Thread,
    /// `cp.async`
    Copy,
    /// The reads of a bulk group, which can be awaited apart from its writes.
    BulkRead,
    BulkWrite,
    /// `wgmma`, on behalf of four warps.
    Matrix,
    /// Whatever completes on an mbarrier. Its time is the barrier's phase.
    Delivery,
}

impl Agent {
    const ALL: [Self; 6] =
        [Self::Thread, Self::Copy, Self::BulkRead, Self::BulkWrite, Self::Matrix, Self::Delivery];

    /// Where clocks keep this agent of a warp. Every key has its block in the upper half. Here the lower has the agent
    /// and the warp in 8 bits, and each other kind of key sets a higher bit of its own.
    pub(super) fn key(self, block: u32, warp: u32) -> u64 {
        let owner = if self == Self::Matrix { warp / 4 } else { warp };
        u64::from(block) << 32 | u64::from((self as u32) << 5 | owner)
    }
}

/// Where clocks keep all the threads of a block at once.
pub(super) fn block_key(block: u32) -> u64 {
    u64::from(block) << 32 | 1 << 8
}

/// Where clocks keep a warp's accesses other than weak writes, which a shuffle or a vote is enough to settle.
pub(super) fn settled_key(block: u32, warp: u32) -> u64 {
    u64::from(block) << 32 | u64::from(1 << 9 | warp)
}

/// Where clocks keep the phases of an mbarrier, given the first block of its cluster.
pub(super) fn mbarrier_key(first_block: u32, address: u32) -> u64 {
    u64::from(first_block) << 32 | 1 << 31 | u64::from(address >> 3)
}

/// Some lanes of a warp, at one instruction and one time. With no lanes it is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Record {
    /// Blocks are numbered cluster by cluster.
    pub block: u32,
    pub time: u32,
    pub lanes: u32,
    /// From the lowest bit: the warp in 5, the agent in 3, the reach in 2, whether it was observed or
    /// superseded, and the origin.
    tag: u32,
}

impl Record {
    const WARP: u32 = 0x1f;
    const AGENT: u32 = 0xe0;
    const REACH: u32 = 0x300;
    const OBSERVED: u32 = 0x400;
    const SUPERSEDED: u32 = 0x800;
    const ORIGIN_AT: u32 = 12;

    #[inline]
    pub(super) fn new(
        (block, warp): (u32, u32),
        time: u32,
        (agent, reach): (Agent, Reach),
        origin: u32,
    ) -> Self {
        let tag = warp | (agent as u32) << 5 | (reach as u32) << 8 | origin << Self::ORIGIN_AT;
        Self { block, time, lanes: 0, tag }
    }

    #[inline]
    pub(super) fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    #[inline]
    pub(super) fn warp(self) -> u32 {
        self.tag & Self::WARP
    }

    pub(super) fn agent(self) -> Agent {
        Agent::ALL[(self.tag & Self::AGENT) as usize >> 5]
    }

    #[inline]
    pub(super) fn is_by_thread(self) -> bool {
        self.tag & Self::AGENT == 0
    }

    #[inline]
    pub(super) fn is_weak(self) -> bool {
        self.tag & Self::REACH == 0
    }

    #[inline]
    pub(super) fn reach(self) -> Reach {
        [Reach::Thread, Reach::Block, Reach::Cluster, Reach::Device][(self.tag & Self::REACH) as usize >> 8]
    }

    pub(super) fn origin(self) -> u32 {
        self.tag >> Self::ORIGIN_AT
    }

    /// Whether a strong read has seen this strong write.
    pub(super) fn is_observed(self) -> bool {
        self.tag & Self::OBSERVED != 0
    }

    pub(super) fn observe(&mut self) {
        self.tag |= Self::OBSERVED;
    }

    /// Whether this strong write went into the result of a later atomic.
    pub(super) fn is_superseded(self) -> bool {
        self.tag & Self::SUPERSEDED != 0
    }

    pub(super) fn superseded(self) -> Self {
        Self { tag: self.tag | Self::SUPERSEDED, ..self }
    }

    /// Whether they have the same agent and reach, so that the later can stand in for the earlier.
    #[inline]
    pub(super) fn is_like(self, other: Self) -> bool {
        (self.tag ^ other.tag) & (Self::AGENT | Self::REACH | Self::SUPERSEDED) == 0
    }

    /// Whether they come from one agent of one warp.
    #[inline]
    pub(super) fn shares_warp(self, other: Self) -> bool {
        self.block == other.block && (self.tag ^ other.tag) & (Self::AGENT | Self::WARP) == 0
    }

    /// Whether they differ in nothing but their lanes.
    #[inline]
    pub(super) fn shares_step(self, other: Self) -> bool {
        (self.tag, self.time, self.block) == (other.tag, other.time, other.block)
    }
}

/// Where an access comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    pub pc: usize,
    pub stack: CallStack,
    /// The address of a delivery's mbarrier.
    pub mbarrier: u32,
}

/// Gives origins the numbers that fit in a record. The first numbers are the PCs themselves.
pub(super) struct Origins {
    all: Vec<Origin>,
    numbers: FxHashMap<Origin, u32>,
}

impl Origins {
    const MOST: usize = 1 << (32 - Record::ORIGIN_AT);

    pub(super) fn new(instructions: usize) -> Self {
        let all =
            (0..instructions.min(Self::MOST / 2)).map(|pc| Origin { pc, ..Origin::default() }).collect();
        Self { all, numbers: FxHashMap::default() }
    }

    #[inline]
    pub(super) fn number(&mut self, mut origin: Origin) -> u32 {
        // Recursion can make any number of stacks. Past this many, reports go without the calls of earlier accesses.
        if self.all.len() > Self::MOST / 4 * 3 {
            origin.stack = CallStack::default();
        }
        if self.all.get(origin.pc) == Some(&origin) {
            return origin.pc as u32;
        }
        *self.numbers.entry(origin).or_insert_with(|| {
            self.all.push(origin);
            self.all.len() as u32 - 1
        })
    }

    pub(super) fn of(&self, record: Record) -> Origin {
        self.all[record.origin() as usize]
    }
}
