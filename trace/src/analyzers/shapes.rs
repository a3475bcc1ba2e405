//! A memory of recent requests. An instruction's lanes tend to keep their distances from one another
//! while the first address moves, and checking that is several times faster than counting again.

use super::requests::{Cost, Request};
use crate::WARP_SIZE;

/// Few enough to stay in the host's L1 cache.
const SLOTS: usize = 32;

#[derive(Clone, Debug, Default)]
struct Shape {
    /// The lanes, the size, the caller's key and the first address's phase. No request has no lanes.
    key: [u32; 4],
    offsets: [u64; WARP_SIZE],
    cost: Cost,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Shapes(Box<[Shape; SLOTS]>);

impl Shapes {
    /// What `count` returns, which may depend on `key`, and must not change when the request is moved by
    /// `PERIOD` bytes.
    #[inline]
    pub(super) fn cost<const PERIOD: u64>(
        &mut self,
        pc: usize,
        request: &Request<'_>,
        key: u32,
        count: impl FnOnce() -> Cost,
    ) -> Cost {
        let (shape, first) = (&mut self.0[pc % SLOTS], request.addresses[0]);
        let key = [request.lanes, request.size, key, (first % PERIOD) as u32];
        let offsets = request.addresses.iter().map(|address| address.wrapping_sub(first));
        // With no early exit, this vectorizes.
        let differences = || offsets.clone().zip(&shape.offsets).fold(0, |any, (new, old)| any | (new ^ old));
        if shape.key != key || differences() != 0 {
            shape.offsets.iter_mut().zip(offsets).for_each(|(old, new)| *old = new);
            (shape.key, shape.cost) = (key, count());
        }
        shape.cost
    }
}

/// Calls `visit` once with each distinct value of `address / UNIT` among a warp's addresses.
pub(super) fn for_each_distinct<const UNIT: u64>(addresses: &[u64], mut visit: impl FnMut(u64)) {
    // An open-addressed set, at most an eighth full, of positions in `addresses` counted from 1.
    let mut set = [0u8; 256];
    for (position, unit) in (1..=WARP_SIZE as u8).zip(addresses.iter().map(|address| address / UNIT)) {
        let mut slot = (unit.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8;
        loop {
            match set[usize::from(slot)] {
                0 => {
                    set[usize::from(slot)] = position;
                    break visit(unit);
                }
                other if addresses[usize::from(other) - 1] / UNIT == unit => break,
                _ => slot = slot.wrapping_add(1),
            }
        }
    }
}
