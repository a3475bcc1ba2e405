//! The clock of the records.

use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

/// Nanoseconds since 1970. The calendar is read once and a steady clock from then on, so times never go back, and
/// those of different processes can be compared.
pub fn now() -> u64 {
    static FIRST: LazyLock<(u64, Instant)> = LazyLock::new(|| {
        let calendar = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        (calendar.as_nanos() as u64, Instant::now())
    });
    FIRST.0 + FIRST.1.elapsed().as_nanos() as u64
}

/// When something began and ended, by [`now`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    /// When it began.
    pub start: u64,
    /// When it ended.
    pub end: u64,
}

impl Interval {
    /// One that takes no time.
    pub fn at(time: u64) -> Self {
        Self { start: time, end: time }
    }

    /// Does `work`, and says when.
    pub fn of<R>(work: impl FnOnce() -> R) -> (R, Self) {
        let start = now();
        (work(), Self { start, end: now() })
    }
}
