//! Input files: the one reader for them, and places in their text.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::parser::image;
use crate::{Error, Result, encoding};

const MAX_TEXT_BYTES: u64 = 512 << 20;
/// For a program or a library, most of which is machine code.
const MAX_IMAGE_BYTES: u64 = 2 << 30;
/// Enough to tell one from the other.
const MAGIC_BYTES: u64 = 16;

/// A text with `\n` line ends, however it was saved.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

/// A stretch of a [`Source`], which an error can point at.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) source: Arc<Source>,
    pub(crate) span: Range<usize>,
}

impl Source {
    pub(crate) fn new(path: impl Into<PathBuf>, contents: impl AsRef<[u8]>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: encoding::decode(contents.as_ref()) })
    }

    pub(crate) fn read(path: &Path) -> Result<Arc<Self>> {
        match read_file(path)? {
            bytes if image::is_binary(&bytes) => Err(Error::reading(path, "it is compiled code, not text")),
            bytes => Ok(Self::new(path, bytes)),
        }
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

    /// An error that names what the eye would miss here, as in text that was copied from a page or a terminal.
    pub(crate) fn syntax_error(&self, message: impl Into<String>) -> Error {
        let (text, error) = (self.source.text.as_bytes(), self.error(message));
        let start = self.span.start.min(text.len());
        let line_start =
            text[..start].iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        let line = self.source.text[line_start..].lines().next().unwrap_or_default();
        let invisible = |each: &char| {
            let blank = each.is_whitespace() || each.is_control() || matches!(each, '\u{200b}' | '\u{feff}');
            blank && !matches!(each, ' ' | '\t')
        };
        match line.chars().find(invisible).map(u32::from) {
            Some(0x1b) => error.note("this line holds a terminal's colour codes"),
            Some(code) => error.note(format!("this line holds the invisible character U+{code:04X}")),
            None => error,
        }
    }
}

/// Whether the name ends in that extension, in capitals or not.
pub(crate) fn has_extension(path: impl AsRef<Path>, extension: &str) -> bool {
    path.as_ref().extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>> {
    let read = |file: File| read_bounded(&file, file.metadata()?.len());
    File::open(path).and_then(read).map_err(|error| Error::reading(path, error))
}

/// `stated` is the length that the input claims: 0 for a pipe or a device.
pub(crate) fn read_bounded(mut input: impl Read, stated: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.by_ref().take(MAGIC_BYTES).read_to_end(&mut bytes)?;
    let (what, limit) = if image::is_binary(&bytes) {
        ("compiled file", MAX_IMAGE_BYTES)
    } else {
        ("text file", MAX_TEXT_BYTES)
    };
    if stated <= limit {
        bytes.reserve(stated as usize);
        input.take(limit + 1 - bytes.len() as u64).read_to_end(&mut bytes)?;
    }
    if stated.max(bytes.len() as u64) > limit {
        return Err(io::Error::other(format!("a {what} may hold {} MiB at most", limit >> 20)));
    }
    Ok(bytes)
}
