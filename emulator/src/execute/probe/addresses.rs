//! The addresses of an access, in the forms that events give them in.

use ptxemu_trace::{AddressPattern, Space, address};

use crate::execute::{Context, Operands};
use crate::lanes::{Affine, Bits, Row, WARP};
use crate::memory::Aperture;

/// The gang's addresses, if they are affine, don't wrap, and lie in global or in shared memory.
#[inline(always)]
pub(super) fn pattern(cx: &Context<'_>, operands: &Operands, aperture: Aperture) -> Option<AddressPattern> {
    let affine = operands.address().affine(&cx.lanes)?;
    let (least, greatest) = affine.range(cx.lanes.extent())?;
    let (space, within) = match aperture {
        Aperture::Shared => (Space::Shared, 0..1 << 32),
        Aperture::Generic if address::SHARED.contains(&(least as u64)) => (Space::Shared, address::SHARED),
        Aperture::Global | Aperture::Generic => (Space::Global, address::GLOBAL.start..address::HEAP.end),
        _ => return None,
    };
    let origin = affine.base.wrapping_sub(if space == Space::Shared { within.start } else { 0 });
    (within.contains(&(least as u64)) && within.contains(&(greatest as u64)))
        .then(|| AddressPattern::new(space, origin, [affine.x, affine.y]))
}

/// Moves the addresses of these lanes to the front.
#[inline(always)]
pub(super) fn compact(row: &mut Row<u64>, lanes: u32) -> &mut [u64] {
    if lanes & lanes.wrapping_add(1) != 0 {
        Bits(lanes).enumerate().for_each(|(nth, lane)| row[nth % WARP] = row[lane % WARP]);
    }
    &mut row[..lanes.count_ones() as usize]
}

/// The space that the addresses reach. If it is one space, they become addresses in it.
#[inline(always)]
pub(super) fn resolve(aperture: Aperture, addresses: &mut [u64]) -> Space {
    let Some(&first) = addresses.first() else {
        return match aperture {
            Aperture::Generic => Space::Generic,
            _ => aperture.resolve(address::PARAM.start).0,
        };
    };
    let space = aperture.resolve(first).0;
    if aperture == Aperture::Generic && addresses.iter().any(|&address| aperture.resolve(address).0 != space)
    {
        return Space::Generic;
    }
    if matches!(space, Space::Shared | Space::Local)
        || !matches!(aperture, Aperture::Global | Aperture::Generic)
    {
        addresses.iter_mut().for_each(|address| *address = u64::from(*address as u32));
    }
    space
}

/// The step between the addresses of a run of neighbouring lanes, if being affine settles it.
#[inline(always)]
pub(super) fn stride(cx: &Context<'_>, affine: Affine, lanes: u32, addresses: &[u64]) -> Option<i64> {
    let (geometry, run) = (cx.lanes.geometry, lanes.checked_shr(lanes.trailing_zeros())?);
    let even = geometry.width % WARP as u32 == 0 || affine.linear(geometry).is_some();
    let span = addresses.last()?.wrapping_sub(addresses[0]) as i64;
    // The span tells whether a short address wrapped on the way.
    (even
        && run & run.wrapping_add(1) == 0
        && (affine.x as i64).checked_mul(addresses.len() as i64 - 1) == Some(span))
    .then_some(affine.x as i64)
}
