//! Messages as the protocol frames them.

use std::io::{self, BufRead, Read, Write};

use serde_json::{Value, json};

/// The most bytes in a message, and in a line of its header.
const MOST_BYTES: u64 = 16 << 20;
const MOST_HEADER_BYTES: u64 = 4096;

/// The next message, or what is wrong with it. `None` at the end of the input.
pub(super) fn read(input: &mut impl BufRead) -> Option<Result<Value, String>> {
    let (mut length, mut has_header) = (None, false);
    loop {
        let mut line = Vec::new();
        input.take(MOST_HEADER_BYTES).read_until(b'\n', &mut line).ok().filter(|&count| count > 0)?;
        let line = String::from_utf8_lossy(&line).trim().to_ascii_lowercase();
        if line.is_empty() && has_header {
            break;
        }
        // After a message whose length was wrong, the next header starts in the middle of a line.
        length = line
            .rsplit_once("content-length:")
            .map_or(length, |(_, digits)| digits.trim().parse::<u64>().ok());
        has_header |= !line.is_empty();
    }
    let Some(length) = length.filter(|&length| length <= MOST_BYTES) else {
        return Some(Err(format!("it needs a Content-Length of at most {MOST_BYTES}")));
    };
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).ok().filter(|&count| count as u64 == length)?;
    Some(serde_json::from_slice(&body).map_err(|error| error.to_string()))
}

pub(super) struct Outbox {
    output: Box<dyn Write + Send>,
    sent: u64,
}

impl Outbox {
    pub(super) fn new(output: impl Write + Send + 'static) -> Self {
        Self { output: Box::new(output), sent: 0 }
    }

    pub(super) fn event(&mut self, event: &str, body: Value) {
        self.send(json!({ "type": "event", "event": event, "body": body }));
    }

    /// `category` is `stdout` for the kernels' text, and `console` or `stderr` for ours.
    pub(super) fn output(&mut self, category: &str, text: &str) {
        self.event("output", json!({ "category": category, "output": text }));
    }

    pub(super) fn respond(&mut self, request: &Value, outcome: crate::Result<Value>) {
        let (number, command) =
            (request["seq"].as_u64().unwrap_or(0), request["command"].as_str().unwrap_or_default());
        let mut response = json!({ "type": "response", "request_seq": number, "command": command });
        response["success"] = outcome.is_ok().into();
        match outcome {
            Ok(body) => response["body"] = body,
            Err(error) => response["message"] = super::brief(&error).into(),
        }
        self.send(response);
    }

    /// An editor that has stopped reading closes our input too, and that ends the session.
    fn send(&mut self, mut message: Value) {
        self.sent += 1;
        message["seq"] = self.sent.into();
        let text = message.to_string();
        let _: io::Result<()> = write!(self.output, "Content-Length: {}\r\n\r\n{text}", text.len())
            .and_then(|()| self.output.flush());
    }
}
