//! Instructions and modifiers that only advise the caches, the scheduler or a profiler. They change no data.

use ptxemu_parser::ir::{Flag, Opcode, Type};
use ptxemu_trace::{Access, Role};

use super::agent::{Inputs, Place};
use super::basic::{immediate, require_nth};
use crate::execute::scalar;
use crate::lower::{Decoded, Decoder, refuse};

const CACHE_LINE: u32 = 128;

/// What only tells the caches how to treat the data.
const CACHE_HINTS: &[Flag] = {
    use Flag::*;
    &[
        Nc,
        Ca,
        Cs,
        Lu,
        Wb,
        Wt,
        Mmio,
        Unified,
        L1EvictNormal,
        L1EvictUnchanged,
        L1EvictFirst,
        L1EvictLast,
        L1NoAllocate,
        L2EvictNormal,
        L2EvictUnchanged,
        L2EvictFirst,
        L2EvictLast,
        L2Prefetch64,
        L2Prefetch128,
        L2Prefetch256,
    ]
};

/// Takes the hints, and the cache policy that may be the last operand.
pub(super) fn ignore_cache_hints(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(CACHE_HINTS);
    if d.flag(Flag::L2CacheHint) {
        d.optional_operand().map(|policy| d.read(policy, Type::B64)).transpose()?;
    }
    Ok(())
}

/// `prefetch` and `prefetchu`. Only that of a tensor map faults at a wild address.
pub(super) fn prefetch(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    let (aperture, level) = (d.aperture()?, d.require(&[L1, L2, L2EvictLast, L2EvictNormal, Tensormap])?);
    let mut inputs = Inputs::default();
    let line = inputs.pointer(d, aperture, 1)?;
    if level != Tensormap {
        return Ok(());
    }
    inputs.emit(d, move |agent| agent.check(agent.place(line), 1, Access::Load).map(drop))
}

/// `applypriority` and `discard`, which act on the line that holds their address. What a discarded line holds is
/// left open, so it may as well be its old bytes.
pub(super) fn cache_line(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    let (discards, mut inputs) = (opcode == Opcode::Discard, Inputs::default());
    let (aperture, _) =
        (d.aperture()?, d.require(if discards { &[Flag::L2] } else { &[Flag::L2EvictNormal] })?);
    let line = inputs.pointer(d, aperture, 1)?;
    if immediate(d)? != CACHE_LINE {
        return refuse("its size must be 128");
    }
    inputs.emit(d, move |agent| {
        let place = agent.place(line);
        if discards {
            let start = Place { address: place.address & !u64::from(CACHE_LINE - 1), ..place };
            agent.list(start, CACHE_LINE, Access::Store, Role::Data);
        }
        agent.check(place, 1, Access::Load).map(drop)
    })
}

/// Nothing here heeds a policy. One for a fraction has Hopper's bits all the same.
pub(super) fn createpolicy(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    let (kind, _) = (d.require(&[Fractional, Range, Cvt])?, d.type_in(&[Type::B64])?);
    if kind == Cvt {
        d.require(&[L2])?;
        return d.result::<u64>(|d| d.source(Type::B64));
    }
    let priorities = [L2EvictUnchanged, L2EvictFirst, L2EvictLast, L2EvictNormal];
    let (primary, secondary) = (require_nth(d, &priorities)? as u64, d.one_of(&priorities[..2]));
    let bits = 1 << 60 | primary << 57 | u64::from(secondary == Some(L2EvictFirst)) << 56;
    d.result::<u64>(|d| {
        if kind == Range {
            let (aperture, start) = (d.aperture()?, d.operand()?);
            d.pointer(start, aperture).and_then(|_| d.sources([Type::U32; 2]))?;
            return Ok(d.constant(bits));
        }
        let fraction = if d.operand_count() == 2 { d.source(Type::F32)? } else { d.constant(1f32) };
        let sixteenths = |fraction: f32| ((fraction * 16.0).ceil() as u64).clamp(1, 16);
        Ok(d.apply_scalar(move |fraction: f32| bits | (sixteenths(fraction) - 1) << 52, [fraction]))
    })
}

/// Every thread has all the registers that it names, so all that is left is for the warp to meet.
pub(super) fn setmaxnreg(d: &mut Decoder<'_, '_>) -> Decoded {
    d.require(&[Flag::Inc, Flag::Dec])?;
    let (_, _, _) = (d.require(&[Flag::Sync])?, d.require(&[Flag::Aligned])?, d.type_in(&[Type::U32])?);
    let count = immediate(d)?;
    if !(24..=256).contains(&count) || count % 8 != 0 {
        return refuse("the number of registers must be a multiple of 8 from 24 to 256");
    }
    d.whole_warp(scalar(|_, _| Ok(())), &[], &[]);
    Ok(())
}

/// A launch starts only when the one before it is over.
pub(super) fn griddepcontrol(d: &mut Decoder<'_, '_>) -> Decoded {
    d.require(&[Flag::LaunchDependents, Flag::Wait]).map(drop)
}

pub(super) fn pmevent(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(&[Flag::Mask]);
    immediate(d).map(drop)
}
