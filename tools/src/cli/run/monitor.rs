//! What goes on beside a running launch: the progress bar, and Ctrl-C.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::emulator::Progress;
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::SIGINT;
use signal_hook::low_level::{emulate_default_handler, register};

/// A run that is over by then shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(500);
const BAR_PERIOD: Duration = Duration::from_millis(100);
/// Tools such as `timeout` send one interruption twice. A later one is a person who insists.
const INSISTENCE_MS: u64 = 500;

pub(super) struct Monitor {
    state: Arc<State>,
    /// The thread that draws the bar ends when the sender is dropped.
    painter: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

#[derive(Default)]
struct State {
    launches_done: AtomicU64,
    bar: OnceLock<ProgressBar>,
}

impl Monitor {
    pub(super) fn start(progress: &Arc<Progress>, launches: u64, may_draw: bool) -> Self {
        catch_interruptions(Arc::clone(progress));
        let state = Arc::<State>::default();
        let painter = (may_draw && io::stderr().is_terminal()).then(|| {
            let ((stop, stopped), state, progress) =
                (mpsc::channel(), Arc::clone(&state), Arc::clone(progress));
            (stop, thread::spawn(move || paint(&state, &progress, launches, &stopped)))
        });
        Self { state, painter }
    }

    pub(super) fn count_launch(&self) {
        self.state.launches_done.fetch_add(1, Relaxed);
    }

    /// Takes the bar away while `print` prints.
    pub(super) fn suspended(&self, print: impl FnOnce()) {
        match self.state.bar.get() {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        if let Some((stop, painter)) = self.painter.take() {
            drop(stop);
            _ = painter.join();
        }
    }
}

fn paint(state: &State, progress: &Progress, launches: u64, stopped: &mpsc::Receiver<()>) {
    let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {human_pos}/{human_len} blocks{msg}");
    let style = style.expect("the template is valid");
    let mut wait = BAR_DELAY;
    while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
        wait = BAR_PERIOD;
        let bar = state
            .bar
            .get_or_init(|| ProgressBar::no_length().with_style(style.clone()).with_elapsed(BAR_DELAY));
        let (done, blocks) = progress.blocks();
        bar.update(|shown| {
            shown.set_len(blocks);
            shown.set_pos(done);
        });
        if launches > 1 {
            let current = launches.min(state.launches_done.load(Relaxed) + 1);
            bar.set_message(format!(", launch {current} of {launches}"));
        }
    }
    state.bar.get().inspect(|bar| bar.finish_and_clear());
}

/// The first Ctrl-C ends the launch with a fault that says where its warps are. The next ends the process.
fn catch_interruptions(progress: Arc<Progress>) {
    let (start, first_ms) = (Instant::now(), AtomicU64::new(u64::MAX));
    let handler = move || {
        let now_ms = start.elapsed().as_millis() as u64;
        if now_ms.saturating_sub(first_ms.fetch_min(now_ms, Relaxed)) > INSISTENCE_MS {
            _ = emulate_default_handler(SIGINT);
        }
        progress.interrupt();
    };
    // SAFETY: the handler reads the clock, stores to atomics and re-raises the signal, all of which a signal
    // handler may do. It neither allocates nor locks. If it can't be installed, Ctrl-C just ends the process.
    _ = unsafe { register(SIGINT, handler) };
}
