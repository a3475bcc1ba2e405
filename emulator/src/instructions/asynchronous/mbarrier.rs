//! `mbarrier`, and the arrival that follows a thread's `cp.async` copies.

use ptxemu_parser::ir::{Flag, Operand, Type};
use ptxemu_trace::Access;
use smallvec::SmallVec;

use super::state::{Mbarrier, Misuse, Signal, State};
use crate::execute::{Context, Operands, Stop, scalar};
use crate::lanes::{Bits, Class, Mask, Portable, WARP};
use crate::lower::{Decoded, Decoder, Effect, Value, refuse};
use crate::memory::Aperture;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Init,
    Invalidate,
    Expect,
    Complete,
    /// The operand counts arrivals, unless the arrival `announces` bytes.
    Arrive {
        drops: bool,
        announces: bool,
        may_complete: bool,
    },
    /// The operand is a phase's parity, or else what an arrival in it gave.
    Wait {
        parity: bool,
    },
    /// An arrival that the barrier is told of as it happens, which changes nothing.
    Touch,
}

pub(in crate::instructions) fn mbarrier(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    d.type_in(&[Type::B64])?;
    let name = match d.one_of(&[Arrive, ArriveDrop]) {
        Some(arrival) => arrival,
        None => d.require(&[Init, Inval, ExpectTx, CompleteTx, TestWait, TryWait, PendingCount, Arrive])?,
    };
    if name == PendingCount {
        return d.map_scalar(|token: u64| State::from_bits(token).pending);
    }
    // A cluster's blocks run on one worker, so every ordering holds already.
    let (aperture, _, _) = (d.aperture()?, d.order(), d.scope());
    let action = match name {
        Init => Action::Init,
        Inval => Action::Invalidate,
        ExpectTx => Action::Expect,
        CompleteTx => Action::Complete,
        TestWait | TryWait => Action::Wait { parity: d.flag(Parity) },
        _ => Action::Arrive {
            drops: name == ArriveDrop,
            announces: d.flag(ExpectTx),
            may_complete: !d.flag(NoComplete),
        },
    };
    let answers = matches!(action, Action::Arrive { .. } | Action::Wait { .. });
    let destination = if answers { d.operand()? } else { &Operand::Sink };
    let place = d.operand()?;
    let operand = match action {
        Action::Invalidate => d.constant(0u32),
        Action::Arrive { announces: false, .. } if d.operand_count() == 2 => d.constant(1u32),
        Action::Wait { parity: false } => d.source(Type::B64)?,
        _ => d.source(Type::U32)?,
    };
    if name == TryWait {
        d.optional_operand().map(|patience| d.read(patience, Type::U32)).transpose()?;
    }
    emit(d, action, (aperture, place), operand, destination)
}

/// `cp.async.mbarrier.arrive`. The copies are done, so it arrives at once.
pub(super) fn arrive_after_copies(d: &mut Decoder<'_, '_>) -> Decoded {
    let (_, _, aperture) = (d.require(&[Flag::Arrive])?, d.type_in(&[Type::B64])?, d.aperture()?);
    let arrive = Action::Arrive { drops: false, announces: false, may_complete: true };
    let (action, place) = (if d.flag(Flag::Noinc) { arrive } else { Action::Touch }, d.operand()?);
    let one = d.constant(1u32);
    emit(d, action, (aperture, place), one, &Operand::Sink)
}

fn emit(
    d: &mut Decoder<'_, '_>,
    action: Action,
    (aperture, place): (Aperture, &Operand),
    operand: Value,
    destination: &Operand,
) -> Decoded {
    let (access, remote) = match action {
        Action::Init | Action::Invalidate => (Access::Store, false),
        Action::Wait { .. } => (Access::Load, false),
        Action::Touch => (Access::Atomic, false),
        _ => (Access::Atomic, *destination == Operand::Sink || !d.is_read(destination)),
    };
    match aperture {
        Aperture::Generic | Aperture::Shared => {}
        Aperture::Cluster if remote => {}
        _ => return refuse("this operation can't reach an mbarrier in that state space"),
    }
    let (address, request) = (d.address(place, aperture)?, Mbarrier::request(aperture, access));
    let waits = access == Access::Load;
    d.trace_access(&address, request, !0);
    let handler = scalar(move |cx, operands| {
        let mut answers = Answers::default();
        each_crowd(cx, operands, |crowd, address, operand| {
            let barrier = Mbarrier::at(&cx.memory, (request, remote), address, crowd.first())?;
            if let Some(answer) = action.perform(&barrier, operand, crowd.count())? {
                answers.give(crowd, answer);
                return Ok(());
            }
            crowd.lanes().try_for_each(|lane| {
                let (barrier, mut alone) =
                    (Mbarrier::at(&cx.memory, (request, remote), address, lane)?, Mask::NONE);
                alone.insert(lane);
                answers.give(alone, action.perform(&barrier, operand, 1)?.unwrap_or_default());
                Ok(())
            })
        })?;
        answers.write(cx, operands);
        if waits {
            answers.0.iter().filter(|(_, over)| *over == 0).for_each(|(lanes, _)| cx.poll(lanes.warps()));
        }
        Ok(())
    });
    let ty = if waits { Type::Pred } else { Type::B64 };
    let answer = d.emit(handler, Effect::Writes, &[Class::of_bits(ty.bits())], &address.with(&[operand]))[0];
    d.accesses(&address);
    if waits {
        d.may_poll();
    }
    d.write(destination, ty, answer)
}

impl Action {
    /// Does it for several threads at once, and gives the answer that they all get. `None`, never for one thread,
    /// means that nothing was done, and that they must take turns.
    fn perform(self, barrier: &Mbarrier<'_>, operand: u64, threads: u32) -> Result<Option<u64>, Stop> {
        let (several, total) = (threads > 1, u64::from(operand as u32) * u64::from(threads));
        match self {
            Self::Init => barrier.set(State::new(operand as u32).map_err(|misuse| barrier.misused(misuse))?),
            Self::Invalidate => barrier.invalidate(),
            Self::Touch => _ = barrier.state()?,
            Self::Wait { parity } => {
                let awaited = if parity { operand & 1 != 0 } else { State::from_bits(operand).odd };
                return Ok(Some(if barrier.state()?.odd == awaited { 0 } else { u32::MAX.into() }));
            }
            Self::Expect | Self::Complete | Self::Arrive { may_complete: false, .. } if several => {
                return Ok(None);
            }
            Self::Expect | Self::Complete => {
                let transactions = if self == Self::Expect { total as i64 } else { -(total as i64) };
                barrier.signal(Signal { transactions, ..Signal::default() })?;
            }
            Self::Arrive { drops, announces, may_complete } => {
                let (transactions, arrivals) =
                    if announces { (total as i64, threads.into()) } else { (0, total) };
                if several && arrivals > barrier.state()?.pending.into() {
                    return Ok(None);
                }
                let (before, after) = barrier.signal(Signal { transactions, arrivals, drops })?;
                if !may_complete && before.odd != after.odd {
                    return Err(barrier.misused(Misuse::Completes));
                }
                return Ok(Some(if may_complete { before.token() } else { before.to_bits() }));
            }
        }
        Ok(Some(0))
    }
}

/// Visits the active lanes in order, in crowds that have the same address and operand.
fn each_crowd(
    cx: &Context<'_>,
    operands: &Operands,
    mut visit: impl FnMut(Mask, u64, u64) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let (lanes, operand) = (&cx.lanes, operands.data()[0]);
    let address = operands.address().affine(lanes).filter(|address| address.is_uniform());
    if let (Some(address), Some(operand)) = (address, lanes.uniform(operand)) {
        return visit(lanes.active(), address.base, operand);
    }
    for warp in lanes.warps() {
        let (addresses, values) =
            (operands.address().row(Portable, lanes, warp), lanes.bits_row(operand, warp));
        let mut rest = lanes.active_in(warp);
        while let Some(first) = Bits(rest).next() {
            let differs = |lane: usize| (addresses[lane], values[lane]) != (addresses[first], values[first]);
            let others = (0..WARP).fold(0, |bits, lane| bits | u32::from(differs(lane)) << lane) & rest;
            let mut crowd = Mask::NONE;
            crowd.0[warp.index()] = rest & others.wrapping_sub(1) & !others;
            rest &= !crowd.0[warp.index()];
            visit(crowd, addresses[first], values[first])?;
        }
    }
    Ok(())
}

/// Results, each with the lanes that get it.
#[derive(Default)]
struct Answers(SmallVec<[(Mask, u64); 2]>);

impl Answers {
    fn give(&mut self, lanes: Mask, answer: u64) {
        match self.0.last_mut() {
            Some((others, last)) if *last == answer => *others |= lanes,
            _ => self.0.push((lanes, answer)),
        }
    }

    fn write(&self, cx: &Context<'_>, operands: &Operands) {
        if let [(_, answer)] = self.0[..] {
            return cx.lanes.set_uniform(Portable, operands.output(), answer);
        }
        cx.lanes.write_bits(operands.output(), |warp| {
            let mut row = [0; WARP];
            for &(lanes, answer) in &self.0 {
                Bits(lanes.0[warp.index()]).for_each(|lane| row[lane] = answer);
            }
            row
        });
    }
}
