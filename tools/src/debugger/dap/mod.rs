//! The front for editors: the Debug Adapter Protocol. A warp is a thread, and speaks through one of its lanes.

mod breakpoints;
mod code;
mod events;
mod requests;
mod threads;
mod variables;
mod wire;

use std::io::{BufReader, Read, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver};

use serde_json::Value;
use wire::Outbox;

use super::prompt::Shell;
use super::{Front, Order, Reason, Signals, Target};
use crate::{Error, Result};

pub(crate) struct Adapter {
    inbox: Receiver<Result<Value, String>>,
    outbox: Outbox,
    signals: Signals,
    /// The number that the editor gives the first line.
    first_line: u32,
    takes_invalidation: bool,
    /// The `launch` request, until it has been answered.
    launching: Option<Value>,
    /// The run begins once it is known both how, and that the editor has set its breakpoints.
    start: Option<Order>,
    is_configured: bool,
    is_loaded: bool,
    threads: threads::Threads,
    breakpoints: breakpoints::Sets,
    /// What the ids of frames and variables stand for, until the next stop.
    handles: Vec<variables::Handle>,
    /// The fault or finding that this stop is for.
    problem: Option<Error>,
    shell: Shell,
}

/// An error without the word that labels it in a terminal.
fn brief(error: &Error) -> String {
    let text = error.to_string();
    text.strip_prefix("error: ").unwrap_or(&text).to_owned()
}

impl Adapter {
    /// A thread reads the input until it ends, so that a request can reach a launch that is running.
    pub(crate) fn new(input: impl Read + Send + 'static, output: impl Write + Send + 'static) -> Self {
        let ((sender, inbox), signals) = (mpsc::channel(), Signals::default());
        let attention = signals.attention.clone();
        std::thread::spawn(move || {
            let mut input = BufReader::new(input);
            while wire::read(&mut input).is_some_and(|message| sender.send(message).is_ok()) {
                attention.store(true, Relaxed);
            }
            drop(sender);
            attention.store(true, Relaxed);
        });
        Self {
            inbox,
            outbox: Outbox::new(output),
            signals,
            first_line: 1,
            takes_invalidation: false,
            launching: None,
            start: None,
            is_configured: false,
            is_loaded: false,
            threads: Default::default(),
            breakpoints: Default::default(),
            handles: Vec::new(),
            problem: None,
            shell: Shell::default(),
        }
    }
}

impl Front for Adapter {
    fn signals(&self) -> Signals {
        self.signals.clone()
    }

    fn printed(&mut self, text: &[u8]) {
        self.outbox.output("stdout", &String::from_utf8_lossy(text));
    }

    fn note(&mut self, line: &str) {
        self.outbox.output("console", &format!("{line}\n"));
    }

    fn ask(&mut self, target: &mut Target<'_>, reasons: &[Reason]) -> Order {
        self.report(target, reasons);
        loop {
            if self.is_loaded
                && std::mem::take(&mut self.is_configured)
                && let Some(start) = &self.start
            {
                return start.clone();
            }
            let Ok(message) = self.inbox.recv() else { return Order::Quit };
            if let Some(order) = self.serve(target, message, false) {
                return order;
            }
        }
    }

    fn attend(&mut self, target: &mut Target<'_>) -> Option<Order> {
        while !self.signals.interrupt.load(Relaxed) {
            let order = match self.inbox.try_recv() {
                Ok(message) => self.serve(target, message, true),
                Err(mpsc::TryRecvError::Empty) => return None,
                Err(mpsc::TryRecvError::Disconnected) => Some(Order::Quit),
            };
            if order.is_some() {
                return order;
            }
        }
        None
    }
}
