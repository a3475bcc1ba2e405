//! Tells a spin from an ordinary loop. A warp's fate depends on its own history alone.

use crate::lanes::{Bits, GANG_WARPS, Lanes, Mask};

/// For each warp, the turns of a loop in which it polled, since it was last whole.
#[derive(Default)]
pub(super) struct Polls {
    turns: [u32; GANG_WARPS],
    /// The warps whose lanes were apart at their last such turn.
    apart: u32,
    /// The warps whose lanes have been seen to wait for one another, and so get no second benefit of the doubt.
    spinners: u32,
}

/// The warps that should make way.
#[derive(Default)]
pub(super) struct Verdict {
    /// For other warps.
    pub hold: u32,
    /// For their own other lanes.
    pub sleep: u32,
}

impl Polls {
    const TURNS_TO_HOLD: u32 = 16;
    /// Lanes that pass their neighbours don't reconverge as they would have, so ordinary loops must stay below this.
    const TURNS_TO_SLEEP: u32 = 1024;

    /// Counts a turn by the `looping` lanes of these warps.
    pub(super) fn turn(&mut self, warps: u32, looping: Mask, alive: Mask) -> Verdict {
        let mut verdict = Verdict::default();
        self.apart |= warps;
        self.restart(!(looping ^ alive).warps());
        for warp in Bits(warps) {
            let turns = &mut self.turns[warp];
            *turns = if *turns == 2 * Self::TURNS_TO_SLEEP { Self::TURNS_TO_SLEEP } else { *turns } + 1;
            match *turns {
                turns if turns % Self::TURNS_TO_HOLD != 0 => {}
                Self::TURNS_TO_SLEEP.. => verdict.sleep |= 1 << warp,
                _ if (self.spinners & self.apart) >> warp & 1 != 0 => verdict.sleep |= 1 << warp,
                _ => verdict.hold |= 1 << warp,
            }
        }
        self.spinners |= verdict.sleep;
        verdict
    }

    /// Starts the count again for the warps that are whole among the active lanes.
    #[inline(always)]
    pub(super) fn see(&mut self, lanes: &Lanes<'_>, alive: &Mask) {
        #[cold]
        fn whole(lanes: &Lanes<'_>, alive: &Mask) -> u32 {
            !(lanes.active() ^ *alive).warps()
        }
        if self.apart != 0 {
            self.restart(whole(lanes, alive));
        }
    }

    pub(super) fn restart(&mut self, warps: u32) {
        Bits(self.apart & warps).for_each(|warp| self.turns[warp] %= Self::TURNS_TO_HOLD);
        self.apart &= !warps;
    }
}
