//! The front for a terminal or a script, with gdb's commands.

mod code;
mod columns;
mod commands;
mod data;
mod focus;
mod grids;
mod points;
mod stops;
mod warps;

pub(super) use commands::{Reply, Shell};
pub(super) use stops::headline;

use super::{Front, Order, Reason, Signals, Target};

/// Where commands come from, and where the answers go.
pub(crate) trait Terminal: Send + 'static {
    /// The next line, or `None` at the end of the input.
    fn read(&mut self) -> Option<String>;

    fn say(&mut self, text: &str);

    /// Shows an error's styled text.
    fn complain(&mut self, styled: &str);

    /// Shows what a kernel printed.
    fn printed(&mut self, text: &[u8]);

    /// Nothing more will be read or shown for a while.
    fn release(&mut self) {}
}

pub(crate) struct Prompt<T> {
    terminal: T,
    signals: Signals,
    shell: Shell,
    /// Which process it is, where there may be several.
    title: Option<String>,
}

impl<T> Prompt<T> {
    pub(crate) fn new(terminal: T, signals: Signals) -> Self {
        Self { terminal, signals, shell: Shell::default(), title: None }
    }

    #[cfg(has_exec)]
    pub(crate) fn titled(self, title: String) -> Self {
        Self { title: Some(title), ..self }
    }
}

impl<T: Terminal> Front for Prompt<T> {
    fn signals(&self) -> Signals {
        self.signals.clone()
    }

    fn printed(&mut self, text: &[u8]) {
        self.terminal.printed(text);
    }

    fn note(&mut self, line: &str) {
        self.terminal.say(&format!("{line}\n"));
        self.terminal.release();
    }

    fn ask(&mut self, target: &mut Target<'_>, reasons: &[Reason]) -> Order {
        match (&self.title, reasons) {
            (None, _) | (_, [Reason::Step]) => {}
            (Some(title), []) => {
                self.terminal.say(&format!("[{title}, is at its first launch; `run` or `start` goes on]\n"))
            }
            (Some(title), _) => self.terminal.say(&format!("[{title}]\n")),
        }
        stops::show(&mut self.shell, target, reasons, &mut self.terminal);
        let order = loop {
            let Some(line) = self.terminal.read() else {
                break if target.state.is_live { Order::Detach } else { Order::Quit };
            };
            match self.shell.run(target, &line) {
                Ok(Reply::Text(text)) => self.terminal.say(&text),
                Ok(Reply::Order(order)) => break order,
                Err(error) => self.terminal.complain(&error.styled()),
            }
        };
        self.terminal.release();
        order
    }
}
