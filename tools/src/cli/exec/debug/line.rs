//! The socket through which processes reach the terminal of `exec`, wherever their own input and output lead.
//!
//! `exec` serves one connection at a time, and a process keeps its own from a stop until it goes on. So while one has the
//! prompt, others that stop wait for their turn.

use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::mem::MaybeUninit;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cli::terminal::Keyboard;
use crate::debugger::prompt::Terminal;
use crate::{Error, Result};

const SOCKET: &str = "debugger";

/// Each is answered with a command, or with none.
#[derive(Serialize, Deserialize)]
enum Call {
    Read,
    Say(String),
    Complain(String),
}

fn send(stream: &mut BufReader<UnixStream>, message: &impl Serialize) -> Option<()> {
    stream.get_mut().write_all((serde_json::to_string(message).ok()? + "\n").as_bytes()).ok()
}

fn receive<T: DeserializeOwned>(stream: &mut BufReader<UnixStream>) -> Option<T> {
    serde_json::from_str(&stream.lines().next()?.ok()?).ok()
}

/// The side of `exec`. It holds the terminal's modes, which a prompt leaves changed if its process is killed.
pub(in crate::cli::exec) struct Exchange(Option<libc::termios>);

impl Exchange {
    pub(in crate::cli::exec) fn open(spool: &Path) -> Result<Self> {
        let path = spool.join(SOCKET);
        let listener = UnixListener::bind(&path).map_err(|error| Error::writing(&path, error))?;
        std::thread::spawn(move || {
            let mut keyboard = Keyboard::new(true);
            for mut stream in listener.incoming().map_while(io::Result::ok).map(BufReader::new) {
                while receive(&mut stream)
                    .and_then(|call| send(&mut stream, &answer(&mut keyboard, call)))
                    .is_some()
                {}
            }
        });
        let mut modes = MaybeUninit::uninit();
        // SAFETY: where the call succeeds, it has filled the modes in.
        Ok(Self(unsafe { (libc::tcgetattr(0, modes.as_mut_ptr()) == 0).then(|| modes.assume_init()) }))
    }

    /// Whether standard input is a script, of which the command must read nothing.
    pub(in crate::cli::exec) fn takes_input() -> bool {
        !io::stdin().is_terminal()
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let Some(modes) = &self.0 {
            // SAFETY: the call only reads the modes.
            unsafe { libc::tcsetattr(0, libc::TCSANOW, modes) };
        }
    }
}

fn answer(keyboard: &mut Keyboard, call: Call) -> Option<String> {
    match call {
        Call::Read => return keyboard.read(),
        Call::Say(text) => keyboard.say(&text),
        Call::Complain(styled) => keyboard.complain(&styled),
    }
    None
}

/// The side of a process. Once `exec` has gone, its input has ended.
pub(super) struct Line {
    path: PathBuf,
    stream: Option<BufReader<UnixStream>>,
}

impl Line {
    pub(super) fn new(spool: &Path) -> Self {
        Self { path: spool.join(SOCKET), stream: None }
    }

    fn call(&mut self, call: &Call) -> Option<String> {
        let stream =
            self.stream.take().or_else(|| UnixStream::connect(&self.path).ok().map(BufReader::new))?;
        let stream = self.stream.insert(stream);
        send(stream, call)?;
        receive(stream)?
    }
}

impl Terminal for Line {
    fn read(&mut self) -> Option<String> {
        self.call(&Call::Read)
    }

    fn say(&mut self, text: &str) {
        self.call(&Call::Say(text.to_owned()));
    }

    fn complain(&mut self, styled: &str) {
        self.call(&Call::Complain(styled.to_owned()));
    }

    /// The program prints that itself, when it next synchronises.
    fn printed(&mut self, _: &[u8]) {}

    fn release(&mut self) {
        self.stream = None;
    }
}
