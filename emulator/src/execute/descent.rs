//! Lets one worker at a time go on into a recursion that takes much memory. If it is endless, all of them would otherwise
//! reach the limit together, and take that many times as much.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// A gang goes this deep, and takes this much for registers and stacks, without asking.
const FREE_DEPTH: u32 = 16;
const FREE_BYTES: usize = 16 << 20;
/// A worker that stops going deeper loses its turn after about as long as getting there took. So no wait can deadlock.
const TURN_PER_MEBIBYTE: Duration = Duration::from_millis(2);

/// The worker that may go deeper, and until when.
static TURN: Mutex<Option<(ThreadId, Instant)>> = Mutex::new(None);

fn turn() -> MutexGuard<'static, Option<(ThreadId, Instant)>> {
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a gang that has just got a new frame, and now holds that many bytes.
#[inline(never)]
pub(super) fn wait_for_turn(depth: u32, bytes: usize) {
    if depth <= FREE_DEPTH || bytes <= FREE_BYTES {
        return;
    }
    let worker = thread::current().id();
    loop {
        let (mut turn, now) = (turn(), Instant::now());
        if turn.is_none_or(|(holder, end)| holder == worker || end < now) {
            *turn = Some((worker, now + TURN_PER_MEBIBYTE * (bytes >> 20) as u32));
            return;
        }
        drop(turn);
        thread::sleep(TURN_PER_MEBIBYTE);
    }
}

/// For a worker that has dropped its frames.
pub(super) fn end_turn() {
    turn().take_if(|(holder, _)| *holder == thread::current().id());
}
