//! The worst request of each load and store, for the pictures of sectors and banks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::parser::ir::Opcode;
use crate::trace::analyzers::{Analyzer, Banks, Coalescing, Value};
use crate::trace::{LaneMask, LaunchInfo, Space, TraceEvent, WARP_SIZE};

const PICTURES_FOR_EACH_SPACE: usize = 2;
const SECTOR: u64 = 32;
const WORD: u64 = 4;
const BANKS: u64 = 32;

#[derive(Debug, Default)]
pub(super) struct Requests(BTreeMap<(Space, usize), Tally>);

#[derive(Debug, Default)]
struct Tally {
    requests: u64,
    /// Summed over the requests.
    excess: u64,
    worst: Option<Example>,
}

/// Ordered so that the greatest is the worst, and of equals the first in the grid.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Example {
    rank: (u64, usize, Reverse<[u32; 4]>),
    size: u32,
    active: u32,
    accesses: Vec<(usize, u64)>,
}

#[derive(Serialize)]
pub(super) struct Picture {
    pc: usize,
    space: &'static str,
    block: [u32; 3],
    warp: u32,
    size: u32,
    /// The sectors or wavefronts of this request, and how many would do.
    actual: u64,
    ideal: u64,
    /// The buffer or variable that its first lane reaches, and where that begins.
    allocation: Option<(String, u64)>,
    /// Lanes with their addresses.
    accesses: Vec<(usize, u64)>,
}

impl Requests {
    pub(super) fn record(&mut self, event: &TraceEvent<'_>) {
        use Opcode::{Ld, Ldmatrix, Ldu, St, Stmatrix};
        if !matches!(event.instruction.opcode(), Some(Ld | Ldu | St | Ldmatrix | Stmatrix)) {
            return;
        }
        for space in [Space::Global, Space::Shared] {
            if event.memory_space != Some(space) && event.memory_space != Some(Space::Generic) {
                continue;
            }
            let (mut accesses, mut count) = ([(0, 0); WARP_SIZE], 0);
            for (lane, _, address) in event.accesses().filter(|access| access.1 == space) {
                (accesses[count], count) = ((lane, address), count + 1);
            }
            if count == 0 {
                continue;
            }
            let (accesses, size, id) = (&accesses[..count], event.memory_size, event.block_id);
            let rank = (excess(space, accesses, size), count, Reverse([id.z, id.y, id.x, event.warp]));
            let tally = self.0.entry((space, event.pc)).or_default();
            (tally.requests, tally.excess) = (tally.requests + 1, tally.excess + rank.0);
            if tally.worst.as_ref().is_none_or(|worst| rank > worst.rank) {
                let active = accesses.iter().fold(0, |mask, (lane, _)| mask | 1 << lane);
                tally.worst = Some(Example { rank, size, active, accesses: accesses.to_vec() });
            }
        }
    }

    pub(super) fn merge(&mut self, fork: Self) {
        for (key, other) in fork.0 {
            let tally = self.0.entry(key).or_default();
            (tally.requests, tally.excess) = (tally.requests + other.requests, tally.excess + other.excess);
            tally.worst = tally.worst.take().max(other.worst);
        }
    }

    /// For each space, the instructions that waste most; or, if none wastes any, the busiest.
    pub(super) fn pictures(&self, launch: &LaunchInfo) -> Vec<Picture> {
        let of_space = |space| {
            let mut tallies: Vec<_> = self.0.range((space, 0)..=(space, usize::MAX)).collect();
            tallies.sort_by_key(|(_, tally)| Reverse((tally.excess, tally.requests)));
            let wasteful = tallies.iter().filter(|(_, tally)| tally.excess > 0).count();
            let chosen = tallies.into_iter().take(wasteful.clamp(1, PICTURES_FOR_EACH_SPACE));
            chosen.filter_map(|(&key, tally)| picture(launch, key, tally.worst.as_ref()?))
        };
        [Space::Global, Space::Shared].into_iter().flat_map(of_space).collect()
    }
}

/// The sectors or wavefronts beyond the ideal. It only picks the examples, so it leaves out the finer rules.
fn excess(space: Space, accesses: &[(usize, u64)], size: u32) -> u64 {
    let (size, is_global) = (u64::from(size), space == Space::Global);
    let group_lanes = BANKS / (size / WORD).clamp(1, BANKS);
    let mut units = [(0, 0); WARP_SIZE];
    for (unit, &(lane, address)) in units.iter_mut().zip(accesses) {
        *unit = if is_global { (0, address / SECTOR) } else { (lane as u64 / group_lanes, address / WORD) };
    }
    let units = &mut units[..accesses.len()];
    units.sort_unstable();
    if is_global {
        let sectors = units.chunk_by(PartialEq::eq).count() as u64;
        return sectors.saturating_sub((accesses.len() as u64 * size).div_ceil(SECTOR));
    }
    let extra_passes = |group: &[(u64, u64)]| {
        let mut words = [0u8; BANKS as usize];
        group.chunk_by(PartialEq::eq).for_each(|same| words[(same[0].1 % BANKS) as usize] += 1);
        u64::from(words.into_iter().max().unwrap_or(1) - 1)
    };
    units.chunk_by(|one, next| one.0 == next.0).map(extra_passes).sum()
}

/// The request is played to the real analyzer, so that the caption agrees with the rest of the report.
fn picture(launch: &LaunchInfo, (space, pc): (Space, usize), example: &Example) -> Option<Picture> {
    let addresses: Vec<_> = example.accesses.iter().map(|&(_, address)| address).collect();
    let site = launch.code.site(pc)?;
    let mut event = TraceEvent::new(&launch.code, pc, site.instruction);
    (event.present, event.active) = (LaneMask::new(example.active), LaneMask::new(example.active));
    (event.memory_addresses, event.memory_size, event.memory_space) = (&addresses, example.size, Some(space));
    let (mut analyzer, unit): (Box<dyn Analyzer>, _) = match space {
        Space::Global => (Box::new(Coalescing::default()), "sectors"),
        _ => (Box::new(Banks::default()), "wavefronts"),
    };
    analyzer.begin_launch(launch);
    analyzer.event(&event);
    analyzer.end_launch();
    let analysis = analyzer.analysis();
    let total = |ideal: &str| {
        let count = |side| match analysis.metric(&format!("{space}_{side}_{ideal}{unit}")) {
            Some(Value::Count(count)) => count,
            _ => 0,
        };
        count("load") + count("store")
    };
    let home = launch
        .allocations
        .iter()
        .find(|it| it.space == space && addresses[0].wrapping_sub(it.address) < it.size);
    let Reverse([z, y, x, warp]) = example.rank.2;
    Some(Picture {
        pc,
        space: space.name(),
        block: [x, y, z],
        warp,
        size: example.size,
        actual: total(""),
        ideal: total("ideal_"),
        allocation: home.map(|it| (crate::demangle(&it.name), it.address)),
        accesses: example.accesses.clone(),
    })
}
