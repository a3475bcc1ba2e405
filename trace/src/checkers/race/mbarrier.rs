//! Follows an mbarrier's counts, to know which arrivals and deliveries belong to which phase.

use super::clock::times;
use super::view::View;

#[derive(Default)]
pub(super) struct Mbarrier {
    /// Where clocks keep its phases.
    key: u64,
    expected: i64,
    pending: i64,
    bytes: i64,
    /// How many phases are over. It runs on when the barrier is initialised again, so no time is used twice.
    phases: u32,
    gathered: View,
    /// What a wait that succeeds learns.
    pub passed: View,
}

impl Mbarrier {
    pub(super) fn init(&mut self, key: u64, count: i64) {
        *self = Self { key, expected: count, pending: count, phases: self.phases + 1, ..Self::default() };
    }

    /// The time of what is delivered now.
    pub(super) fn time(&self) -> u32 {
        self.phases + 1
    }

    /// Whoever waits for this phase will learn this.
    pub(super) fn tell(&mut self, view: &View) {
        self.gathered.join(view);
    }

    /// Whether that many arrivals fit into this phase.
    pub(super) fn awaits(&self, arrivals: i64) -> bool {
        arrivals <= self.pending
    }

    /// `bytes` are announced or, if negative, delivered. Later phases go without arrivals that `drop`.
    pub(super) fn signal(&mut self, arrivals: i64, bytes: i64, drop: bool) {
        (self.pending, self.bytes) = (self.pending - arrivals, self.bytes + bytes);
        self.expected -= if drop { arrivals } else { 0 };
        if (self.pending, self.bytes) == (0, 0) {
            (self.phases, self.pending) = (self.phases + 1, self.expected);
            self.gathered.known.raise(self.key, times(!0, self.phases));
            self.passed = self.gathered.clone();
        }
    }
}
