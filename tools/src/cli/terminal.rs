//! The debugger's own terminal: a line editor, or a script on standard input.

use std::io::{self, BufRead, IsTerminal, Read};

use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use super::console::{self, Console};
use crate::debugger::prompt::Terminal;

const PROMPT: &str = "(ptxemu) ";
/// A longer line is no command, and is cut short.
const MOST_BYTES: u64 = 1 << 16;

pub(super) struct Keyboard {
    /// `None` for a script, whose lines are shown as they are read.
    editor: Option<DefaultEditor>,
    console: Console,
    /// Whether standard output is a program's, so that all goes to standard error.
    shares_output: bool,
}

impl Keyboard {
    pub(super) fn new(shares_output: bool) -> Self {
        let config = Config::builder().auto_add_history(true).behavior(Behavior::PreferTerm).build();
        let editor = io::stdin().is_terminal().then(|| DefaultEditor::with_config(config).ok()).flatten();
        Self { editor, console: Console::default(), shares_output }
    }

    fn read_script(&mut self) -> Option<String> {
        let (mut input, mut line) = (io::stdin().lock(), Vec::new());
        input.by_ref().take(MOST_BYTES).read_until(b'\n', &mut line).ok().filter(|&count| count > 0)?;
        if !line.ends_with(b"\n") {
            input.skip_until(b'\n').ok()?;
        }
        let line = String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim_end().to_owned();
        self.say(&format!("{}\n", format!("{PROMPT}{line}").trim_end()));
        Some(line)
    }
}

impl Terminal for Keyboard {
    fn read(&mut self) -> Option<String> {
        let Some(editor) = &mut self.editor else { return self.read_script() };
        self.console.end_line();
        loop {
            match editor.readline(PROMPT) {
                Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {}
                line => return line.ok(),
            }
        }
    }

    fn say(&mut self, text: &str) {
        self.console.tell(self.shares_output, text);
    }

    fn complain(&mut self, styled: &str) {
        self.console.end_line();
        console::show(styled);
    }

    fn printed(&mut self, text: &[u8]) {
        self.console.print_raw(text);
    }
}
