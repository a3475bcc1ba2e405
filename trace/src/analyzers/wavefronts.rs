//! The passes that shared memory needs to serve a request, as measured on Hopper.
//!
//! The warp is cut into groups of consecutive lanes whose accesses together are at most as wide as the
//! banks. Each group takes as many wavefronts as the most distinct words that it wants from one bank.

use super::requests::{Cost, Request};
use super::shapes::for_each_distinct;
use crate::{LaneMask, WARP_SIZE};

/// Bytes in a bank's word.
pub(super) const WORD: u64 = 4;
const BANKS: u32 = 32;

/// The cost of any request. `may_pair` is for `ld` alone, whose groups are twice as large if lanes pair up.
pub(super) fn count(request: &Request<'_>, may_pair: bool) -> Cost {
    let group_lanes = BANKS / groups(request, may_pair && request.size > WORD as u32 && pairs_up(request));
    let (mut cost, mut rest) = (Cost::default(), request.addresses);
    for first_lane in (0..BANKS).step_by(group_lanes as usize) {
        let lanes = (request.lanes >> first_lane) & (u32::MAX >> (BANKS - group_lanes));
        // `ldmatrix` and `stmatrix` have addresses for their leading lanes only.
        let group;
        (group, rest) = rest.split_at(rest.len().min(lanes.count_ones() as usize));
        // Wide accesses are aligned, so two of them meet in all of their banks or none: the first word tells.
        let mut words = [0u8; BANKS as usize];
        for_each_distinct::<WORD>(group, |word| words[(word % u64::from(BANKS)) as usize] += 1);
        cost.actual += u32::from(words.into_iter().max().unwrap_or(0));
        cost.ideal += u32::from(!group.is_empty());
    }
    cost
}

/// The same for the commonest evenly spaced requests, without a look at their addresses.
#[inline]
pub(super) fn count_strided(request: &Request<'_>, may_pair: bool) -> Option<Cost> {
    let (stride, lanes) = (request.stride?.unsigned_abs(), request.addresses.len() as u32);
    if request.size <= WORD as u32 {
        if stride <= WORD {
            return Some(Cost { actual: 1, ideal: 1 });
        }
        // Lanes this far apart are in the same bank.
        let period_log2 = BANKS.ilog2().saturating_sub((stride / WORD).trailing_zeros());
        return (stride % WORD == 0).then(|| Cost { actual: ((lanes - 1) >> period_log2) + 1, ideal: 1 });
    }
    if lanes != BANKS || stride.trailing_zeros() < request.size.trailing_zeros() {
        return None;
    }
    let ideal = groups(request, may_pair && stride == 0);
    let actual = if stride == 0 { ideal } else { 1 << (stride / WORD).trailing_zeros().min(BANKS.ilog2()) };
    Some(Cost { actual, ideal })
}

fn groups(request: &Request<'_>, paired: bool) -> u32 {
    ((request.size / WORD as u32) >> u32::from(paired)).clamp(1, BANKS)
}

/// Whether every lane has the address of lane `^ 1`, or else every lane that of lane `^ 2`. One that is off agrees.
fn pairs_up(request: &Request<'_>) -> bool {
    let mut addresses = [None; WARP_SIZE];
    for (lane, address) in LaneMask::new(request.lanes).iter_ones().zip(request.addresses) {
        addresses[lane] = Some(address);
    }
    let agree =
        |lane: usize, partner: usize| addresses[lane].zip(addresses[partner]).is_none_or(|(a, b)| a == b);
    [1, 2].into_iter().any(|distance| (0..WARP_SIZE).all(|lane| agree(lane, lane ^ distance)))
}
