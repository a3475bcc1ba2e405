//! The one error type: a message, the line that it is about, and notes.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::emulator::Fault;
use crate::source::Place;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The sort of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input can't be used: a file, its syntax, a limit, or an instruction that ptxemu can't run.
    Input,
    /// A kernel faulted or hung.
    Fault,
    /// A result is not what the launch file expects.
    Expectation,
    /// A checker found a bug.
    Finding,
    /// A checker found something worth knowing, which fails no run.
    Note,
}

/// What went wrong. It displays as a compiler's message does, with the file, the line and a caret.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    notes: Vec<(Level<'static>, String)>,
    fault: Option<Fault>,
}

impl Error {
    /// An error in the input, about no particular line.
    pub(crate) fn new(message: impl Into<String>) -> Self {
        let (kind, message) = (ErrorKind::Input, message.into());
        Self(Box::new(Details { kind, message, place: None, notes: Vec::new(), fault: None }))
    }

    /// Adds a fact below the message.
    #[must_use]
    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push((Level::NOTE, note.into()));
        self
    }

    /// Adds advice below the message.
    #[must_use]
    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.notes.push((Level::HELP, help.into()));
        self
    }

    /// Its sort.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the place or the notes.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What stopped the launch, if that is the cause.
    pub fn fault(&self) -> Option<&Fault> {
        self.0.fault.as_ref()
    }

    /// As it displays, but in a terminal's colours.
    pub(crate) fn styled(&self) -> String {
        self.render(&Renderer::styled())
    }

    pub(crate) fn reading(path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(format!("can't read {}: {}", path.display(), without_code(&cause.to_string())))
    }

    pub(crate) fn writing(path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(format!("can't write {}: {}", path.display(), without_code(&cause.to_string())))
    }

    /// Points at `place`, unless it points somewhere already.
    pub(crate) fn at(mut self, place: &Place) -> Self {
        self.0.place.get_or_insert_with(|| place.clone());
        self
    }

    pub(crate) fn of_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn caused_by(mut self, fault: Fault) -> Self {
        self.0.fault = Some(fault);
        self
    }

    fn render(&self, renderer: &Renderer) -> String {
        let snippet = self.0.place.as_ref().map(|Place { source, span }| {
            let (number, line, span) = line_around(&source.text, span);
            let snippet = Snippet::source(line).line_start(number).path(source.path.to_string_lossy());
            snippet.annotation(AnnotationKind::Primary.span(span))
        });
        let notes = self.0.notes.iter().map(|(level, note)| level.clone().message(printable(note)));
        let level = if self.kind() == ErrorKind::Note { Level::NOTE } else { Level::ERROR };
        let title = level.primary_title(self.message());
        renderer.render(&[Group::with_title(title).elements(snippet).elements(notes)])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

/// The same as `Display`, so that `unwrap` and a failing `main` are readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// The line on which `span` starts, its number, and the part of `span` within it.
fn line_around<'a>(text: &'a str, span: &Range<usize>) -> (usize, &'a str, Range<usize>) {
    let boundary = |offset: usize| (0..=offset).rfind(|&each| text.is_char_boundary(each)).unwrap_or(0);
    // An error at the end of the text belongs to its last line, not to an empty one after that.
    let start = boundary(span.start.min(text.trim_end().len()));
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let line_end = text[start..].find('\n').map_or(text.len(), |newline| start + newline);
    let end = boundary(span.end.clamp(start, line_end));
    let number = text[..line_start].matches('\n').count() + 1;
    (number, &text[line_start..line_end], start - line_start..end - line_start)
}

pub(crate) fn without_code(cause: &str) -> &str {
    cause.split_once(" (os error").map_or(cause, |(words, _)| words)
}

/// Keeps a name or a path from the input from giving orders to the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|each: char| each.is_control() && !matches!(each, '\n' | '\t'), "\u{fffd}")
}
