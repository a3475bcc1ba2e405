//! What `wgmma` needs of four consecutive warps. Only those of the running gang can be seen, which are all four
//! unless the warps run one at a time.

use super::aligned;
use crate::FaultKind;
use crate::execute::{Context, Stop};
use crate::lanes::{GANG_WARPS, Lanes, Slot, WARP};

const WARPS: usize = 4;

/// The place of one of the gang's warps in its group.
#[inline(always)]
pub(super) fn rank(lanes: &Lanes<'_>, warp: usize) -> usize {
    (lanes.geometry.first_warp() as usize + warp) % WARPS
}

/// A barrier lets warps by once all the others have exited, so it doesn't show that a group is whole.
pub(super) fn check_whole(cx: &Context<'_>) -> Result<(), Stop> {
    let (geometry, threads) = (cx.lanes.geometry, cx.grid.shape.block.volume() as usize);
    let (first_warp, exited) = (geometry.first_warp() as usize, geometry.threads.warps() & !cx.alive.warps());
    let is_absent = |&warp: &usize| warp * WARP >= threads || exited << first_warp >> warp & 1 != 0;
    for warp in cx.lanes.warps().map(|warp| warp.index()) {
        let first = first_warp + warp - rank(&cx.lanes, warp);
        if let Some(absent) = (first..first + WARPS).find(is_absent) {
            let message = format!(
                "the instruction needs all four warps of the warpgroup, and warp {absent} has exited, or lies \
                 past the end of the block"
            );
            return Err(Stop::new(FaultKind::Barrier, warp * WARP, message));
        }
    }
    Ok(())
}

/// For each active warp, the bits of an operand that its whole group must agree on.
pub(super) fn agreed(lanes: &Lanes<'_>, slot: Slot, what: &str) -> Result<[u64; GANG_WARPS], Stop> {
    let (all, warps) = (aligned::agreed(lanes, slot, what)?, || lanes.warps().map(|warp| warp.index()));
    let differ =
        |&(first, next): &(usize, usize)| next - first <= rank(lanes, next) && all[first] != all[next];
    let Some((first, next)) = warps().zip(warps().skip(1)).find(differ) else { return Ok(all) };
    let message = format!(
        "{what} must be the same throughout the warpgroup, and is {:#x} in this warp but {:#x} in another",
        all[next], all[first]
    );
    Err(Stop::new(FaultKind::IllegalInstruction, next * WARP, message))
}
