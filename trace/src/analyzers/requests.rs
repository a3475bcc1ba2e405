//! What coalescing and banks have in common: the requests of each load and store, and what they cost.

use std::sync::Arc;

use ptxemu_parser::ir::{Flag, Instruction, Opcode};

use super::patterns::Patterns;
use super::place::by_line;
use super::wording::{counted, mean};
use super::{Analysis, Place, Remark, Table, Value};
use crate::{GangEvent, KernelCode, Space, TraceEvent, WARP_SIZE};

/// Whether it is a plain `ld`, `ldu` or `st`, as the hardware's counters of requests have it.
pub(super) fn is_load_or_store(instruction: &Instruction) -> bool {
    matches!(instruction.opcode(), Some(Opcode::Ld | Opcode::Ldu | Opcode::St))
        && !instruction.has(Flag::Async)
        && !instruction.has(Flag::Bulk)
}

/// The part of a warp's access that reaches one space.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub lanes: u32,
    /// One for each of `lanes`; never empty.
    pub addresses: &'a [u64],
    pub size: u32,
    pub stride: Option<i64>,
}

impl Request<'_> {
    /// Calls `visit` with the event's request to that space, if it makes one.
    #[inline]
    pub(super) fn visit(event: &TraceEvent<'_>, space: Space, visit: impl FnOnce(Request<'_>)) {
        let mut gathered;
        let (lanes, addresses, stride) = match event.memory_space {
            Some(reached) if reached == space => {
                (event.active.data, event.memory_addresses, event.memory_stride)
            }
            Some(Space::Generic) => {
                gathered = [0; WARP_SIZE];
                let mut lanes = 0u32;
                for (lane, _, address) in event.accesses().filter(|access| access.1 == space) {
                    gathered[lanes.count_ones() as usize] = address;
                    lanes |= 1 << lane;
                }
                (lanes, &gathered[..lanes.count_ones() as usize], None)
            }
            _ => return,
        };
        if !addresses.is_empty() {
            visit(Request { lanes, addresses, size: event.memory_size, stride });
        }
    }

    /// The bytes between neighbouring lanes, if the first few agree. They are one row of any usual 2D block.
    fn spacing(&self) -> Option<u64> {
        if let Some(stride) = self.stride {
            return (self.addresses.len() > 1).then_some(stride.unsigned_abs());
        }
        let mut gaps = self.addresses.windows(2).take(3).map(|pair| pair[1].wrapping_sub(pair[0]) as i64);
        let first = gaps.next()?;
        gaps.all(|gap| gap == first).then_some(first.unsigned_abs())
    }
}

/// The sectors or wavefronts of one request, and how many it would take at best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Cost {
    pub actual: u32,
    pub ideal: u32,
}

/// A request that cost too much. Keeping the greatest gives the same one in whatever order they come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Example {
    excess: u32,
    pub spacing: Option<u64>,
    pub size: u32,
}

impl Example {
    /// As "lanes are 4,096 bytes apart", if that is what is wrong with it.
    pub(super) fn gaps(&self) -> Option<String> {
        let spacing = self.spacing.filter(|&spacing| spacing > self.size.into())?;
        Some(format!("lanes are {} apart", counted(spacing, "byte")))
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    requests: u64,
    actual: u64,
    ideal: u64,
    worst: Example,
}

impl Tally {
    fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.actual += other.actual;
        self.ideal += other.ideal;
        self.worst = self.worst.max(other.worst);
    }
}

/// The tallies of a place's loads and of its stores.
type Traffic = [Tally; 2];

fn add_traffic(total: &mut Traffic, other: &Traffic) {
    total.iter_mut().zip(other).for_each(|(total, other)| total.add(other));
}

fn values([loads, stores]: Traffic) -> [Value; 6] {
    [loads.requests, loads.actual, loads.ideal, stores.requests, stores.actual, stores.ideal]
        .map(Value::Count)
}

/// How an analyzer speaks of its figures.
pub(super) struct Terms {
    pub name: &'static str,
    /// The requests, their cost and their ideal cost, for loads and then for stores.
    pub columns: [&'static str; 6],
    /// What requests do to `unit`s, as "touch".
    pub verb: &'static str,
    pub unit: &'static str,
    /// The cause that an example shows, and what to try.
    pub explain: fn(&Example) -> (String, &'static str),
}

/// A tally for each PC.
#[derive(Clone, Debug, Default)]
pub(super) struct Requests {
    code: Option<Arc<KernelCode>>,
    tallies: Vec<Tally>,
    patterns: Patterns,
}

impl Requests {
    pub(super) fn new(code: &Arc<KernelCode>) -> Self {
        Self {
            code: Some(Arc::clone(code)),
            tallies: vec![Tally::default(); code.len()],
            patterns: Patterns::default(),
        }
    }

    pub(super) fn fork(&self) -> Self {
        self.code.as_ref().map(Self::new).unwrap_or_default()
    }

    pub(super) fn merge(&mut self, fork: &Self) {
        self.tallies.iter_mut().zip(&fork.tallies).for_each(|(total, other)| total.add(other));
    }

    /// Has `count` record each warp's request to `space`, unless a gang with the same pattern was counted before.
    /// Moving a request by `period` bytes must not change its cost.
    #[inline]
    pub(super) fn record_gang(
        &mut self,
        gang: &GangEvent<'_>,
        (space, period): (Space, u64),
        mut count: impl FnMut(&mut Self, &TraceEvent<'_>),
    ) {
        let Some(pattern) = gang.pattern else { return gang.each_warp(|event| count(self, event)) };
        if pattern.space != space {
            return;
        }
        match self.patterns.find(gang, pattern, period) {
            Ok([requests, actual, ideal]) => {
                let tally = &mut self.tallies[gang.pc];
                tally.requests += u64::from(requests);
                tally.actual += u64::from(actual);
                tally.ideal += u64::from(ideal);
            }
            Err(slot) => self.learn(gang, slot, count),
        }
    }

    #[inline(never)]
    fn learn(
        &mut self,
        gang: &GangEvent<'_>,
        slot: usize,
        mut count: impl FnMut(&mut Self, &TraceEvent<'_>),
    ) {
        let old = self.tallies[gang.pc];
        gang.each_warp(|event| count(self, event));
        let new = &self.tallies[gang.pc];
        let sums = [new.requests - old.requests, new.actual - old.actual, new.ideal - old.ideal];
        self.patterns.store(slot, sums.map(|sum| sum as u32));
    }

    #[inline]
    pub(super) fn record(&mut self, pc: usize, request: &Request<'_>, cost: Cost) {
        let tally = &mut self.tallies[pc];
        tally.requests += 1;
        tally.actual += u64::from(cost.actual);
        tally.ideal += u64::from(cost.ideal);
        let excess = cost.actual - cost.ideal;
        if excess > 0 && excess >= tally.worst.excess {
            tally.worst = tally.worst.max(Example { excess, spacing: request.spacing(), size: request.size });
        }
    }

    pub(super) fn analysis(&self, terms: &Terms) -> Analysis {
        let sites = self.code.iter().flat_map(|code| code.sites()).zip(&self.tallies);
        let instructions: Vec<(Place, Traffic)> = sites
            .filter(|(_, tally)| tally.requests > 0)
            .map(|(site, &tally)| match site.instruction.opcode() {
                Some(Opcode::St | Opcode::Stmatrix) => (Place::new(&site), [Tally::default(), tally]),
                _ => (Place::new(&site), [tally, Tally::default()]),
            })
            .collect();
        let mut total = Traffic::default();
        instructions.iter().for_each(|(_, traffic)| add_traffic(&mut total, traffic));
        let table = |rows: Vec<(Place, Traffic)>| {
            Table::new(terms.columns, rows.into_iter().map(|(place, traffic)| (place, values(traffic))))
        };
        let metrics = terms.columns.into_iter().zip(values(total)).collect();
        let (lines, remarks) = (by_line(instructions.clone(), add_traffic), remarks(&instructions, terms));
        Analysis::new(terms.name, metrics, table(instructions), table(lines), remarks)
    }
}

/// One for each line's wasteful loads, and one for its wasteful stores. Those that are fine are left out
/// of the means, so that `c[i] = a[i] + b[32 * i]` shows the figures of `b`.
fn remarks(instructions: &[(Place, Traffic)], terms: &Terms) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for (side, subject) in ["loads", "stores"].into_iter().enumerate() {
        let tallies = instructions.iter().map(|(place, traffic)| (place.clone(), traffic[side]));
        for (place, tally) in by_line(tallies.filter(|(_, tally)| tally.actual > tally.ideal), Tally::add) {
            let (actual, ideal) = (mean(tally.actual, tally.requests), mean(tally.ideal, tally.requests));
            if actual != ideal {
                let (Terms { verb, unit, .. }, (cause, advice)) = (terms, (terms.explain)(&tally.worst));
                let text =
                    format!("{subject} {verb} {actual} {unit} a request where {ideal} would do; {cause}");
                remarks.push(Remark::new(place, tally.actual - tally.ideal, text, advice));
            }
        }
    }
    remarks
}
