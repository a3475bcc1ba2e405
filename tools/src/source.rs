//! Text input: the one reader for it, and places in it.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Error, Result};

const MAX_TEXT_BYTES: u64 = 512 << 20;

/// A text in UTF-8 with `\n` line ends, however it was saved.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    /// Whether its lines ended in `\r\n`, so that a rewrite can keep them so.
    pub(crate) crlf: bool,
}

/// A stretch of a [`Source`], which an error can point at.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) source: Arc<Source>,
    pub(crate) span: Range<usize>,
}

impl Source {
    pub(crate) fn new(path: impl Into<PathBuf>, text: &str) -> Arc<Self> {
        let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
        let crlf = text.contains('\r');
        let line_end = if text.contains('\n') { "\r\n" } else { "\r" };
        let text = if crlf { text.replace(line_end, "\n") } else { text.to_owned() };
        Arc::new(Self { path: path.into(), text, crlf })
    }

    pub(crate) fn read(path: &Path) -> Result<Arc<Self>> {
        let bytes = read_bounded(path).map_err(|error| Error::reading(path, error))?;
        Ok(Self::new(path, &decode(bytes)))
    }

    /// The folder that the paths in this text are relative to.
    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub(crate) fn place(self: &Arc<Self>, span: Range<usize>) -> Place {
        Place { source: Arc::clone(self), span }
    }
}

impl Place {
    pub(crate) fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self)
    }
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let (stated, mut bytes) = (file.metadata()?.len(), Vec::new());
    if stated <= MAX_TEXT_BYTES {
        bytes.reserve(stated as usize);
        // A pipe or a device states no length.
        file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    }
    if stated.max(bytes.len() as u64) > MAX_TEXT_BYTES {
        return Err(io::Error::other(format!("a text file may hold {} MiB at most", MAX_TEXT_BYTES >> 20)));
    }
    Ok(bytes)
}

/// UTF-16 is told by its byte-order mark, or by the zero beside an ASCII first character. Bytes that
/// aren't UTF-8 are taken as Latin-1.
pub(crate) fn decode(bytes: Vec<u8>) -> String {
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] | [1..0x80, 0, 1..0x80, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..0x80, 0, 1..0x80, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).unwrap_or_else(|error| decode_mixed(error.as_bytes())),
    };
    let units = bytes.as_chunks().0.iter().map(|&pair| unit(pair));
    char::decode_utf16(units).map(|each| each.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

fn decode_mixed(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let clean = "// café\nret;\n";
        let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        let saved: [Vec<u8>; 9] = [
            clean.into(),
            "\u{feff}// café\r\nret;\r\n".into(),
            "// café\rret;\r".into(),
            "// café\nret;\n\0\0".into(),
            b"// caf\xe9\nret;\n".into(),
            utf16("\u{feff}// café\r\nret;\r\n\0", u16::to_le_bytes),
            utf16("\u{feff}// café\nret;\n", u16::to_be_bytes),
            utf16(clean, u16::to_le_bytes),
            utf16(clean, u16::to_be_bytes),
        ];
        for bytes in saved {
            assert_eq!(Source::new("", &decode(bytes.clone())).text, clean, "{bytes:?}");
        }
    }
}
