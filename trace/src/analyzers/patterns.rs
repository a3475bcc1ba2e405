//! A memory of what whole gangs' requests cost. Most blocks repeat the first one's accesses at other addresses.

use crate::{AddressPattern, GANG_WARPS, GangEvent};

/// The requests of a gang, their cost and their ideal cost.
pub(super) type Sums = [u32; 3];

const SLOT_BITS: u32 = 9;

#[derive(Clone, Copy, Debug, Default)]
struct Key {
    active: [u32; GANG_WARPS],
    steps: [u64; 2],
    /// The PC, the first warp and the origin's phase.
    place: u64,
}

/// An unused slot has no lanes and no requests, which is true of any gang that matches it.
#[derive(Clone, Debug, Default)]
pub(super) struct Patterns(Vec<(Key, Sums)>);

impl Patterns {
    /// What was stored for a gang like this one, or else the place to store it. Costs must not change when
    /// every address is moved by `period` bytes, a power of two up to 256.
    #[inline]
    pub(super) fn find(
        &mut self,
        gang: &GangEvent<'_>,
        pattern: AddressPattern,
        period: u64,
    ) -> Result<Sums, usize> {
        let place = (gang.pc as u64) << 16 | u64::from(gang.first_warp) << 8 | pattern.origin & (period - 1);
        let lanes = u64::from(gang.lanes) << 48 ^ u64::from(gang.active[0]) << 24;
        let slot = ((place ^ lanes).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize;
        if self.0.is_empty() {
            self.0.resize(1 << SLOT_BITS, Default::default());
        }
        let (known, sums) = &mut self.0[slot];
        let lanes_differ = known.active.iter().zip(gang.active).fold(0, |any, (old, new)| any | (old ^ new));
        let [across, down] = pattern.steps;
        if lanes_differ == 0 && known.place == place && known.steps[0] == across && known.steps[1] == down {
            return Ok(*sums);
        }
        *known = Key { active: *gang.active, steps: pattern.steps, place };
        Err(slot)
    }

    pub(super) fn store(&mut self, slot: usize, sums: Sums) {
        self.0[slot].1 = sums;
    }
}
