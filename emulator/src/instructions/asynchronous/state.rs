//! What an mbarrier counts, and how that lies in its eight bytes of shared memory.

use std::fmt;

use ptxemu_trace::address::CLUSTER_RANK_SHIFT;
use ptxemu_trace::{Access, Space};

use crate::FaultKind;
use crate::execute::Stop;
use crate::memory::{Aperture, Checked, Memory, Request, Thread};

/// The greatest value of each count.
const MOST: u32 = (1 << 20) - 1;

// The fields lie where Hopper has them, and hold the counts negated as it does.
const EXPECTED_AT: u32 = 1;
const TRANSACTIONS_AT: u32 = 21;
const PENDING_AT: u32 = 43;
const PHASE_AT: u32 = 63;
/// Hopper leaves this bit clear. It tells a barrier that every thread has dropped out of from zeroed memory.
const DESERTED: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct State {
    /// The parity of the phase in progress.
    pub odd: bool,
    /// The arrivals that each later phase waits for.
    expected: u32,
    /// The arrivals that this phase still waits for.
    pub pending: u32,
    /// The bytes that this phase still waits for: fewer than none if they came before they were announced.
    transactions: i32,
}

/// What a thread or a copy does to a barrier.
#[derive(Clone, Copy, Default)]
pub(super) struct Signal {
    /// Bytes announced or, if negative, delivered.
    pub transactions: i64,
    pub arrivals: u64,
    /// Whether later phases go without these arrivals.
    pub drops: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Misuse {
    Uninitialised,
    Count(u32),
    Arrivals { given: u64, pending: u32 },
    Transactions(i64),
    Completes,
    NotShared,
    Remote(u32),
}

impl State {
    pub(super) fn new(count: u32) -> Result<Self, Misuse> {
        let state = Self { odd: false, expected: count, pending: count, transactions: 0 };
        if (1..=MOST).contains(&count) { Ok(state) } else { Err(Misuse::Count(count)) }
    }

    #[inline(always)]
    pub(super) fn from_bits(bits: u64) -> Self {
        let count = |at: u32| ((bits >> at) as u32).wrapping_neg() & MOST;
        Self {
            odd: bits >> PHASE_AT != 0,
            expected: count(EXPECTED_AT),
            pending: count(PENDING_AT),
            // It has 21 bits, with a sign.
            transactions: -(((bits >> TRANSACTIONS_AT) as i32) << 11 >> 11),
        }
    }

    pub(super) fn to_bits(self) -> u64 {
        let count = |count: u32| u64::from(count.wrapping_neg() & MOST);
        u64::from(self.odd) << PHASE_AT
            | count(self.pending) << PENDING_AT
            | u64::from(-self.transactions as u32 & (2 * MOST + 1)) << TRANSACTIONS_AT
            | count(self.expected) << EXPECTED_AT
            | if self.expected == 0 { DESERTED } else { 0 }
    }

    pub(super) fn after(mut self, signal: Signal) -> Result<Self, Misuse> {
        let transactions = i64::from(self.transactions) + signal.transactions;
        if transactions.unsigned_abs() > MOST.into() {
            return Err(Misuse::Transactions(transactions));
        } else if signal.arrivals > self.pending.into() {
            return Err(Misuse::Arrivals { given: signal.arrivals, pending: self.pending });
        }
        (self.transactions, self.pending) = (transactions as i32, self.pending - signal.arrivals as u32);
        if signal.drops {
            self.expected = self.expected.saturating_sub(signal.arrivals as u32);
        }
        if (self.pending, self.transactions) == (0, 0) {
            (self.odd, self.pending) = (!self.odd, self.expected);
        }
        Ok(self)
    }
}

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uninitialised => write!(f, "isn't initialised"),
            Self::Count(count) => write!(f, "can't count {count} arrivals: the range is 1 to {MOST}"),
            Self::Arrivals { given, pending } => {
                write!(f, "gets more arrivals ({given}) than its phase waits for ({pending})")
            }
            Self::Transactions(count) => {
                write!(f, "would have a transaction count of {count}: the range is -{MOST} to {MOST}")
            }
            Self::Completes => write!(f, "completes its phase in an arrival marked `.noComplete`"),
            Self::NotShared => write!(f, "isn't in shared memory"),
            Self::Remote(rank) => {
                write!(f, "is in block {rank} of the cluster, and this operation works only in its own block")
            }
        }
    }
}

/// Whose mbarriers an operation works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    OwnBlock,
    Cluster,
}

/// An mbarrier whose address passed its checks, as one thread reaches it.
pub(super) struct Mbarrier<'a> {
    place: Checked<'a>,
    address: u64,
    lane: usize,
}

impl<'a> Mbarrier<'a> {
    pub(super) const BYTES: u32 = 8;

    pub(super) fn at(
        memory: &'a Memory<'_>,
        request: Request,
        reach: Reach,
        address: u64,
        lane: usize,
    ) -> Result<Self, Stop> {
        let (space, within) = request.aperture.resolve(address);
        let rank = (within >> CLUSTER_RANK_SHIFT) as u32;
        if space != Space::Shared {
            return Err(fault(within, lane, &Misuse::NotShared));
        }
        let place = memory.check(request, address, Thread::without_stack(lane))?;
        if reach == Reach::OwnBlock && request.aperture != Aperture::Shared && rank != memory.rank {
            return Err(fault(within, lane, &Misuse::Remote(rank)));
        }
        Ok(Self { place, address: within, lane })
    }

    /// The same barrier, with its faults blamed on another thread.
    pub(super) fn for_lane(&self, lane: usize) -> Self {
        Self { lane, ..*self }
    }

    pub(super) fn request(aperture: Aperture, access: Access) -> Request {
        Request::natural(aperture, access, Self::BYTES)
    }

    pub(super) fn misused(&self, misuse: Misuse) -> Stop {
        fault(self.address, self.lane, &misuse)
    }

    pub(super) fn state(&self) -> Result<State, Stop> {
        let bits = self.place.read(0);
        let state = State::from_bits(bits);
        // Zeros, and most leftover data, are bits that no barrier has.
        let valid = state.to_bits() == bits && state.pending <= state.expected;
        if valid { Ok(state) } else { Err(self.misused(Misuse::Uninitialised)) }
    }

    pub(super) fn set(&self, state: State) {
        self.place.write(0, state.to_bits());
    }

    pub(super) fn invalidate(&self) {
        self.place.write(0, 0u64);
    }

    /// Gives the state before the signal, and the one after.
    pub(super) fn signal(&self, signal: Signal) -> Result<(State, State), Stop> {
        let before = self.state()?;
        let after = before.after(signal).map_err(|misuse| self.misused(misuse))?;
        self.set(after);
        Ok((before, after))
    }
}

#[cold]
fn fault(address: u64, lane: usize, misuse: &Misuse) -> Stop {
    Stop::new(FaultKind::Barrier, lane, format!("the mbarrier at {address:#x} {misuse}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Bits that an H200 left in shared memory.
    #[test]
    fn the_bits_are_hoppers() {
        let delivered = State::new(1).unwrap().after(Signal { transactions: -16, ..Signal::default() });
        assert_eq!(delivered.unwrap().to_bits(), 0x7fff_f800_021f_fffe);
        assert_eq!(
            State { odd: true, expected: 3, pending: 2, transactions: 0 }.to_bits(),
            0xffff_f000_001f_fffa
        );
    }

    #[test]
    fn every_state_has_bits_of_its_own_and_none_is_zeros() {
        let counts = [0, 1, 2, 1 << 19, MOST];
        for (expected, pending) in
            counts.into_iter().flat_map(|expected| counts.map(|pending| (expected, pending)))
        {
            for (odd, sign) in [(false, 1), (false, -1), (true, 1), (true, -1)] {
                for transactions in counts.map(|count| sign * count as i32) {
                    let state = State { odd, expected, pending, transactions };
                    assert_eq!(State::from_bits(state.to_bits()), state);
                    assert_ne!(state.to_bits(), 0);
                }
            }
        }
    }
}
