//! The events of neighbouring warps, taken together.

use std::fmt;

use crate::{Dim3, Space, TraceEvent};

/// The most warps in a gang.
pub const GANG_WARPS: usize = 8;

/// Calls its argument with the event of each warp.
type Cut<'a> = &'a dyn Fn(&mut dyn FnMut(&TraceEvent<'_>));

/// One instruction, about to be executed by a gang: neighbouring warps of a block that got there together.
///
/// It costs far less than its warps' events, which are made only if [`each_warp`](Self::each_warp) is called.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct GangEvent<'a> {
    /// The instruction's index in the kernel's code.
    pub pc: usize,
    /// The block's place in the grid.
    pub block_id: Dim3,
    /// The number in the block of the warp that the masks' first words are for.
    pub first_warp: u32,
    /// Each warp's [`present`](TraceEvent::present) lanes, lane 0 lowest. A warp with none has no event.
    pub present: &'a [u32; GANG_WARPS],
    /// Each warp's [`active`](TraceEvent::active) lanes.
    pub active: &'a [u32; GANG_WARPS],
    /// How many warps have lanes present.
    pub warps: u32,
    /// How many lanes are present in all.
    pub lanes: u32,
    /// A shortcut only: regular addresses may come without it.
    pub pattern: Option<AddressPattern>,
    cut: Cut<'a>,
}

/// Says that every active lane has an address, and that they follow from the lanes' places in the block.
///
/// If two gangs of a launch have the same `pc`, `first_warp` and `steps`, then lane for lane their addresses
/// are as far apart as their origins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddressPattern {
    /// Never [`Space::Generic`].
    pub space: Space,
    /// What the addresses are measured from.
    pub origin: u64,
    /// How the addresses grow along the block's rows and down them.
    pub steps: [u64; 2],
}

impl AddressPattern {
    /// From its parts.
    #[doc(hidden)]
    #[inline]
    pub fn new(space: Space, origin: u64, steps: [u64; 2]) -> Self {
        Self { space, origin, steps }
    }
}

impl<'a> GangEvent<'a> {
    /// A gang of the block's first warps, with no pattern. `cut` calls its argument with each warp's event.
    #[doc(hidden)]
    #[inline(always)]
    pub fn new(
        pc: usize,
        block_id: Dim3,
        [present, active]: [&'a [u32; GANG_WARPS]; 2],
        cut: Cut<'a>,
    ) -> Self {
        let warps = present.iter().map(|&lanes| u32::from(lanes != 0)).sum();
        let lanes = present.iter().map(|lanes| lanes.count_ones()).sum();
        Self { pc, block_id, first_warp: 0, present, active, warps, lanes, pattern: None, cut }
    }

    /// Visits the event of each warp, in order.
    #[inline]
    pub fn each_warp(&self, mut visit: impl FnMut(&TraceEvent<'_>)) {
        (self.cut)(&mut visit);
    }
}

impl fmt::Debug for GangEvent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GangEvent")
            .field("pc", &self.pc)
            .field("block_id", &self.block_id)
            .field("first_warp", &self.first_warp)
            .field("present", self.present)
            .field("active", self.active)
            .field("pattern", &self.pattern)
            .finish_non_exhaustive()
    }
}
