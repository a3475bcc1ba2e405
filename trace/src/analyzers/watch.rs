//! `watch`: every access to chosen bytes.

use std::ops::RangeInclusive;

use super::ledger::{Ledger, add};
use super::wording::{counted, grouped};
use super::{Analysis, Analyzer, Listing, Value};
use crate::address::{self, offset_in_block};
use crate::touches::{for_each_touch, last_byte, may_touch};
use crate::{
    Access, Dim3, LaunchInfo, Site, Space, Subscription, TraceEvent, TraceGenerator, Transfer, WARP_SIZE,
};

const COLUMNS: [&str; 4] = ["watched_accesses", "watched_loads", "watched_stores", "watched_atomics"];

/// Bytes to watch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Watchpoint {
    /// The buffer or variable that they are in. A shared variable is watched in every block.
    pub name: Option<String>,
    /// From its start; without a name, a generic address.
    pub offset: u64,
    /// How many. `None` is the rest of the buffer or variable, or one byte at an address.
    pub bytes: Option<u64>,
    /// What the listing calls it, if not by `name`, which may be mangled.
    pub label: Option<String>,
}

impl Watchpoint {
    /// From its parts.
    pub fn new(name: Option<String>, offset: u64, bytes: Option<u64>) -> Self {
        Self { name, offset, bytes, label: None }
    }

    fn resolve(&self, launch: &LaunchInfo) -> Option<Span> {
        let (space, origin, first, rest) = match &self.name {
            Some(name) => {
                let named = launch.allocations.named(name)?;
                let first = named.address.checked_add(self.offset)?;
                (named.space, named.address, first, named.size.saturating_sub(self.offset))
            }
            None => {
                let (space, first) = address::resolve(self.offset);
                (space, 0, first, 1)
            }
        };
        let last = first.saturating_add(self.bytes.unwrap_or(rest).checked_sub(1)?);
        Some(Span { name: self.label.clone().or(self.name.clone()), space, origin, addresses: first..=last })
    }
}

/// A watchpoint in one launch.
#[derive(Clone, Debug)]
struct Span {
    name: Option<String>,
    space: Space,
    origin: u64,
    addresses: RangeInclusive<u64>,
}

#[derive(Clone, Debug)]
struct Hit {
    span: usize,
    pc: usize,
    block_id: Dim3,
    thread_id: Dim3,
    touch: Transfer,
}

/// Lists each thread's accesses to chosen bytes, in the order in which they happen.
///
/// The launch runs on one thread, so that the order is the same every time.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    watchpoints: Vec<Watchpoint>,
    limit: usize,
    spans: Vec<Span>,
    ledger: Ledger<4>,
    hits: Vec<Hit>,
}

impl Watch {
    /// It counts every access, and lists the first `limit` of each launch.
    pub fn new(watchpoints: Vec<Watchpoint>, limit: usize) -> Self {
        Self { watchpoints, limit, ..Self::default() }
    }

    fn describe(&self, Hit { span, block_id, thread_id, touch, .. }: &Hit) -> String {
        let verb = match touch.access {
            Access::Load => "loads",
            Access::Store => "stores",
            Access::Atomic => "updates",
        };
        let at = match &self.spans[*span] {
            Span { name: Some(name), origin, .. } => {
                format!("{name}{:+}", touch.address.wrapping_sub(*origin) as i64)
            }
            _ => format!("{:#x}", touch.address),
        };
        format!("block {block_id} thread {thread_id} {verb} {} at {at}", counted(touch.size.into(), "byte"))
    }
}

impl TraceGenerator for Watch {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.spans = self.watchpoints.iter().filter_map(|watchpoint| watchpoint.resolve(launch)).collect();
        (self.ledger, self.hits) = (Ledger::new(&launch.code), Vec::new());
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        Subscription::before_if(may_touch(site.instruction) && !self.spans.is_empty())
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        for_each_touch(event, |mut touch| {
            if touch.space == Space::Shared {
                touch.address = offset_in_block(touch.address);
            }
            let overlaps = |Span { space, addresses, .. }: &Span| {
                *space == touch.space
                    && touch.address <= *addresses.end()
                    && last_byte(&touch) >= *addresses.start()
            };
            let Some(span) = self.spans.iter().position(overlaps) else { return };
            let kinds =
                [Access::Load, Access::Store, Access::Atomic].map(|kind| u64::from(kind == touch.access));
            add(&mut self.ledger[event.pc], &[1, kinds[0], kinds[1], kinds[2]]);
            if self.hits.len() < self.limit {
                let thread_id = event.block_dim.point((event.warp * WARP_SIZE as u32 + touch.lane).into());
                self.hits.push(Hit { span, pc: event.pc, block_id: event.block_id, thread_id, touch });
            }
        });
    }
}

impl Analyzer for Watch {
    fn analysis(&self) -> Analysis {
        let mut analysis = self.ledger.analysis(
            "watch",
            (COLUMNS, |counts: &[u64; 4]| counts.map(Value::Count)),
            Vec::new(),
        );
        let entries = self.hits.iter().map(|hit| {
            let (Hit { block_id: b, thread_id: t, touch, .. }, place) = (hit, self.ledger.place(hit.pc));
            let [reads, writes] =
                [Access::Store, Access::Load].map(|other| u32::from(touch.access != other) * touch.size);
            let [bx, by, bz, tx, ty, tz, reads, writes] =
                [b.x, b.y, b.z, t.x, t.y, t.z, reads, writes].map(u64::from);
            (
                self.describe(hit),
                place,
                [bx, by, bz, tx, ty, tz, touch.address, reads, writes].map(Value::Count),
            )
        });
        let columns = [
            "block_x",
            "block_y",
            "block_z",
            "thread_x",
            "thread_y",
            "thread_z",
            "address",
            "bytes_read",
            "bytes_written",
        ];
        analysis.listings = vec![Listing::new("accesses", columns, entries)];

        let [all, loads, stores, atomics] = self.ledger.total();
        let mut headline =
            [counted(loads, "load"), counted(stores, "store"), counted(atomics, "atomic")].join(", ");
        if all > self.hits.len() as u64 {
            headline += &format!("; only the first {} are listed", grouped(self.hits.len() as u64));
        }
        if self.spans.len() < self.watchpoints.len() {
            let absent = counted((self.watchpoints.len() - self.spans.len()) as u64, "watchpoint");
            headline += &format!("; this launch has no bytes for {absent}");
        }
        analysis.headline = Some(headline);
        analysis
    }
}
