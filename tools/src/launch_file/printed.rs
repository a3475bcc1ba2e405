//! `expect_stdout`: the lines that the kernels print, in any order.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::Result;
use crate::encoding::{length_without_terminator, marked_to_utf8, to_utf8};
use crate::names::counted;
use crate::source::{Place, read_file};

#[derive(Debug)]
pub(super) struct ExpectedText {
    pub(super) path: PathBuf,
    pub(super) place: Place,
}

impl ExpectedText {
    /// How `printed` differs from the file, if it does.
    pub(super) fn shortfall(&self, printed: &[u8]) -> Result<Option<String>> {
        let saved = read_file(&self.path).map_err(|error| error.at(&self.place))?;
        // They stay bytes, since a kernel may print any. If it prints a NUL, those in the file are meant.
        let (printed, has_nul) = (marked_to_utf8(printed), printed.contains(&0));
        let wanted = if has_nul { marked_to_utf8(&saved) } else { to_utf8(&saved) };
        let wanted = &wanted[..if has_nul { wanted.len() } else { length_without_terminator(&wanted) }];
        // How many more times each line was printed than it is wanted.
        let mut surplus = BTreeMap::<&[u8], isize>::new();
        for (text, step) in [(&*printed, 1), (wanted, -1)] {
            lines(text).for_each(|line| *surplus.entry(line).or_default() += step);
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

/// Without their ends.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').map(|line| {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        line.strip_suffix(b"\r").unwrap_or(line)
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
