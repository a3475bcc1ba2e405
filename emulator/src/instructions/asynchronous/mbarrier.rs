//! `mbarrier`, and the arrival that follows a thread's `cp.async` copies.

use ptxemu_parser::ir::{Flag, Operand, Type};
use ptxemu_trace::Access;

use super::crowds::{Answers, each_crowd, parts};
use super::state::{Mbarrier, Misuse, Reach, Signal, State};
use crate::execute::{Stop, scalar};
use crate::lanes::{Class, Lane, Mask, Portable};
use crate::lower::{Decoded, Decoder, Effect, Value, refuse};
use crate::memory::Aperture;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Init,
    Invalidate,
    Expect,
    Complete,
    Arrive(Arrival),
    /// An arrival that is added to the pending count as it happens, and so changes nothing.
    Touch,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Arrival {
    drops: bool,
    /// Whether the operand counts bytes, and not arrivals.
    announces: bool,
    must_not_complete: bool,
    /// Without an operand, a warp's lanes all find the same state.
    has_operand: bool,
    /// Whether the thread uses the state that it finds.
    answers: bool,
}

pub(in crate::instructions) fn mbarrier(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    d.forbid_packs();
    d.type_in(&[Type::B64])?;
    // `.expect_tx` names the operation only where it doesn't go with an arrival.
    let name = match d.one_of(&[Arrive, ArriveDrop]) {
        Some(arrival) => arrival,
        None => d.require(&[Init, Inval, ExpectTx, CompleteTx, TestWait, TryWait, PendingCount, Arrive])?,
    };
    if name == PendingCount {
        return d.map_scalar(|state: u64| State::from_bits(state).pending);
    }
    // A cluster's blocks run on one worker, so every ordering holds already.
    let (aperture, _, _) = (d.aperture()?, d.order(), d.scope());
    let destination = if matches!(name, Arrive | ArriveDrop) { d.operand()? } else { &Operand::Sink };
    let action = match name {
        TestWait | TryWait => return wait(d, name, aperture),
        Init => Action::Init,
        Inval => Action::Invalidate,
        ExpectTx => Action::Expect,
        CompleteTx => Action::Complete,
        _ => Action::Arrive(Arrival {
            drops: name == ArriveDrop,
            announces: d.flag(ExpectTx),
            must_not_complete: d.flag(NoComplete),
            has_operand: d.operand_count() > 2,
            answers: d.is_read(destination),
        }),
    };
    let place = d.operand()?;
    let operand = match action {
        Action::Invalidate | Action::Arrive(Arrival { has_operand: false, announces: false, .. }) => {
            d.constant(1u32)
        }
        _ => d.source(Type::U32)?,
    };
    let state = update(d, action, aperture, place, operand)?;
    d.write(destination, Type::B64, state)
}

/// `cp.async.mbarrier.arrive`. The copies are done, so it arrives at once.
pub(super) fn arrive_after_copies(d: &mut Decoder<'_, '_>) -> Decoded {
    let (_, _, aperture) = (d.require(&[Flag::Arrive])?, d.type_in(&[Type::B64])?, d.aperture()?);
    let action = if d.flag(Flag::Noinc) { Action::Arrive(Arrival::default()) } else { Action::Touch };
    let (place, one) = (d.operand()?, d.constant(1u32));
    update(d, action, aperture, place, one).map(drop)
}

fn check_aperture(aperture: Aperture, reach: Reach) -> Decoded {
    match aperture {
        Aperture::Generic | Aperture::Shared => Ok(()),
        Aperture::Cluster if reach == Reach::Cluster => Ok(()),
        _ => refuse("this operation can't reach an mbarrier in that state space"),
    }
}

/// A `try_wait` gives up at once, as it may.
fn wait(d: &mut Decoder<'_, '_>, name: Flag, aperture: Aperture) -> Decoded {
    check_aperture(aperture, Reach::OwnBlock)?;
    let (destination, place) = (d.operand()?, d.operand()?);
    let awaits_odd = if d.flag(Flag::Parity) {
        d.source(Type::U32).map(|parity| d.apply(|parity: u32| parity & 1 != 0, [parity]))?
    } else {
        d.source(Type::B64).map(|state| d.apply(|state: u64| State::from_bits(state).odd, [state]))?
    };
    if name == Flag::TryWait {
        d.optional_operand().map(|patience| d.read(patience, Type::U32)).transpose()?;
    }
    let (address, request) = (d.address(place, aperture)?, Mbarrier::request(aperture, Access::Load));
    d.trace_access(&address, request, !0);
    let handler = scalar(move |cx, operands| {
        let mut odd = Mask::NONE;
        each_crowd(cx, operands, |crowd, address, _| {
            let state =
                Mbarrier::at(&cx.memory, request, Reach::OwnBlock, address, crowd.first())?.state()?;
            odd |= if state.odd { crowd } else { Mask::NONE };
            Ok(())
        })?;
        let over = odd ^ cx.lanes.predicate(operands.data()[1]);
        let waiting = cx.lanes.active().without(over);
        if waiting.is_empty() || waiting == cx.lanes.active() {
            cx.lanes.set_uniform(Portable, operands.output(), waiting.is_empty().into_raw());
        } else {
            cx.lanes.set_predicate(operands.output(), over);
        }
        cx.poll(waiting.warps());
        Ok(())
    });
    let inputs = address.with(&[d.constant(0u32), awaits_odd]);
    // As a write, so that no load before it is put off until after it.
    let over = d.emit(handler, Effect::Writes, &[Class::Predicate], &inputs)[0];
    d.accesses(&address);
    d.may_poll();
    d.write(destination, Type::Pred, over)
}

/// Gives the state that an arrival found.
fn update(
    d: &mut Decoder<'_, '_>,
    action: Action,
    aperture: Aperture,
    place: &Operand,
    operand: Value,
) -> Decoded<Value> {
    let (access, reach) = match action {
        Action::Init | Action::Invalidate => (Access::Store, Reach::OwnBlock),
        Action::Touch | Action::Arrive(Arrival { answers: true, .. }) => (Access::Atomic, Reach::OwnBlock),
        _ => (Access::Atomic, Reach::Cluster),
    };
    check_aperture(aperture, reach)?;
    let (address, request) = (d.address(place, aperture)?, Mbarrier::request(aperture, access));
    d.trace_access(&address, request, !0);
    let handler = scalar(move |cx, operands| {
        let mut answers = Answers::default();
        each_crowd(cx, operands, |crowd, address, operand| {
            let barrier = Mbarrier::at(&cx.memory, request, reach, address, crowd.first())?;
            action.serve(&barrier, operand as u32, crowd, &mut answers)
        })?;
        answers.write(cx, operands);
        Ok(())
    });
    let state = d.emit(handler, Effect::Writes, &[Class::Wide], &address.with(&[operand]))[0];
    d.accesses(&address);
    Ok(state)
}

impl Action {
    /// Does it for all of a crowd in one step, unless they could tell that from taking turns.
    fn serve(
        self,
        barrier: &Mbarrier<'_>,
        operand: u32,
        crowd: Mask,
        answers: &mut Answers,
    ) -> Result<(), Stop> {
        let (threads, mut found) = (u64::from(crowd.count()), 0);
        let total = u64::from(operand) * threads;
        let mut take_turns = || {
            parts(crowd)
                .try_for_each(|part| self.serve(&barrier.for_lane(part.first()), operand, part, answers))
        };
        match self {
            Self::Init => barrier.set(State::new(operand).map_err(|misuse| barrier.misused(misuse))?),
            Self::Invalidate => barrier.invalidate(),
            Self::Touch => _ = barrier.state()?,
            Self::Expect | Self::Complete if threads > 1 => return take_turns(),
            Self::Expect | Self::Complete => {
                let transactions = if self == Self::Expect { total as i64 } else { -(total as i64) };
                barrier.signal(Signal { transactions, ..Signal::default() })?;
            }
            Self::Arrive(Arrival { drops, announces, must_not_complete, has_operand, answers }) => {
                let (transactions, arrivals) = if announces { (total as i64, threads) } else { (0, total) };
                // A warp can't spread its arrivals over two phases, as warps can.
                let overflows = arrivals > barrier.state()?.pending.into();
                let in_turns = match crowd.warps().count_ones() {
                    1 => answers && has_operand && threads > 1 && !overflows,
                    _ => answers || overflows,
                };
                if in_turns {
                    return take_turns();
                }
                let (before, after) = barrier.signal(Signal { transactions, arrivals, drops })?;
                if must_not_complete && before.odd != after.odd {
                    return Err(barrier.misused(Misuse::Completes));
                }
                found = before.to_bits();
            }
        }
        answers.give(crowd, found);
        Ok(())
    }
}
