//! `expect_stdout`: the lines that the kernels print, in any order.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::names::counted;
use crate::source::{Place, read_file};
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct ExpectedText {
    pub(super) path: PathBuf,
    pub(super) place: Place,
}

impl ExpectedText {
    /// How `printed` differs from the file, if it does.
    pub(super) fn shortfall(&self, printed: &[u8]) -> Result<Option<String>> {
        let wanted = read_file(&self.path).map_err(|error| error.at(&self.place))?;
        // How many more times each line was printed than it is wanted.
        let mut surplus = BTreeMap::<Vec<u8>, isize>::new();
        for (text, step) in [(printed, 1), (&wanted, -1)] {
            for line in lines(text) {
                let line = line.map_err(|error| Error::reading(&self.path, error))?;
                *surplus.entry(line).or_default() += step;
            }
        }
        let side = |sign: isize, adjective: &str| {
            let lines = || surplus.iter().filter(|&(_, count)| count.signum() == sign);
            let count = lines().map(|(_, count)| count.unsigned_abs()).sum();
            lines()
                .next()
                .map(|(line, _)| format!("{} {adjective}, as {}", counted(count, "line"), visible(line)))
        };
        let sides: Vec<_> = side(1, "unexpected").into_iter().chain(side(-1, "missing")).collect();
        Ok((!sides.is_empty()).then(|| sides.join("; ")))
    }
}

/// Without their ends. They stay bytes, since a kernel may print any, and two that aren't UTF-8 must still differ.
fn lines(text: &[u8]) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(text);
    BufReader::new(decoded).split(b'\n').map(|line| {
        let mut line = line?;
        line.pop_if(|last| *last == b'\r');
        Ok(line)
    })
}

/// In quotes and with escapes, so that a space at its end or a tab shows.
fn visible(line: &[u8]) -> String {
    match str::from_utf8(line) {
        Ok("") => "\"\" (a blank line)".to_owned(),
        Ok(text) => format!("{text:?}"),
        Err(_) => format!("\"{}\"", line.escape_ascii()),
    }
}
