//! Rules that leave findings out.

use std::path::Path;
use std::str::FromStr;

use super::Finding;
use crate::CodePlace;

/// A rule that picks findings to be left out, written `KIND`, `KIND:LINE` or `KIND:FILE:LINE`.
///
/// The line may be any that a finding shows. `FILE` is the end of a source file's path, or `ptx` for the PTX
/// itself. Without it, the line is one of any source file, or of the PTX where that has no `.loc`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suppression {
    kind: String,
    file: Option<String>,
    line: Option<u32>,
}

impl Suppression {
    /// The kind of finding that it picks.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Whether it picks that finding.
    pub fn matches(&self, finding: &Finding) -> bool {
        self.kind == finding.kind
            && self.line.is_none_or(|line| finding.places().any(|place| self.names(place, line)))
    }

    fn names(&self, place: &CodePlace, line: u32) -> bool {
        let mut paths = place.source.iter().filter(|source| source.1 == line).map(|(path, _)| path);
        match self.file.as_deref() {
            Some("ptx") => place.span.line == line,
            None if place.source.is_empty() => place.span.line == line,
            None => paths.next().is_some(),
            // The PTX may have been compiled on another kind of system.
            Some(file) => {
                paths.any(|path| Path::new(&path.replace('\\', "/")).ends_with(file.replace('\\', "/")))
            }
        }
    }
}

impl FromStr for Suppression {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, place) = text.split_once(':').map_or((text, None), |(kind, place)| (kind, Some(place)));
        if kind.is_empty() || !kind.chars().all(|each| each.is_ascii_lowercase() || each == '-') {
            return Err("it must begin with a kind of finding, such as `race`".to_owned());
        }
        let (file, line) = match place.and_then(|place| place.rsplit_once(':')) {
            Some((file, line)) => (Some(file.to_owned()), Some(line)),
            None => (None, place),
        };
        let line = line.map(|line| line.parse().map_err(|_| format!("`{line}` is not a line number")));
        Ok(Self { kind: kind.to_owned(), file, line: line.transpose()? })
    }
}
