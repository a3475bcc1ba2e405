//! What strong writes have left at their addresses, for strong reads to pick up.

use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::plan::Order;
use super::warp::Warp;

/// The release sequences that an address is part of.
#[derive(Default)]
struct Flag {
    /// The block and the thread of the last plain store.
    writer: (u32, u32),
    /// By scope, and the block or the cluster that the scope means.
    clocks: FxHashMap<(usize, u32), Clock>,
}

/// Only addresses at which something was released have an entry.
#[derive(Default)]
pub(super) struct Flags(FxHashMap<u64, Flag>);

/// Some lanes of a warp that access one address.
pub(super) struct Signaller<'a> {
    pub warp: &'a mut Warp,
    pub lanes: u32,
    pub first_block: u32,
    pub order: Order,
}

impl Signaller<'_> {
    fn audience(&self, scope: usize) -> (usize, u32) {
        (scope, [self.warp.block, self.first_block, 0][scope])
    }
}

impl Flags {
    /// An atomic adds to the sequence. A store starts it afresh, unless its thread made the last one too.
    pub(super) fn write(&mut self, address: u64, by: &mut Signaller<'_>, is_atomic: bool) {
        let lanes = if is_atomic { by.lanes } else { 1 << by.lanes.ilog2() };
        let writer = (by.warp.block, by.warp.index * 32 + lanes.ilog2());
        if !is_atomic && self.0.get(&address).is_some_and(|flag| flag.writer != writer) {
            self.0.remove(&address);
        }
        let all = by.order.releases.then(|| by.warp.release(lanes).known);
        for scope in by.order.reach.scopes() {
            let clock = all.clone().unwrap_or_else(|| by.warp.released(lanes, scope));
            if !clock.is_empty() {
                let flag = self.0.entry(address).or_insert_with(|| Flag { writer, ..Flag::default() });
                flag.clocks.entry(by.audience(scope)).or_default().join(&clock);
            }
        }
    }

    pub(super) fn read(&self, address: u64, by: &mut Signaller<'_>) {
        let Some(flag) = self.0.get(&address) else { return };
        let found = [0, 1, 2].map(|scope| flag.clocks.get(&by.audience(scope)));
        let Order { reach, acquires, .. } = by.order;
        by.warp.views.update(by.lanes, |view| {
            for scope in reach.scopes() {
                let clock = if acquires { &mut view.known } else { &mut view.pending[scope] };
                found[scope].into_iter().for_each(|found| clock.join(found));
            }
        });
    }
}
