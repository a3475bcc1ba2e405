//! Rewriting a launch file's expectations from a run. Values are spliced into the text, so that comments,
//! layout and tolerances stay as they are.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::expect::{Expectation, Wanted, sha256};
use super::node::{Node, parse_document};
use crate::data::Number;
use crate::source::{Source, read_file};
use crate::{Array, AtomicFile, Error, Result, Run, encoding};

/// A new expectation with more elements than this goes into a file of its own.
const MAX_NEW_VALUES: usize = 16;
const VALUES_PER_LINE: usize = 8;

impl Run {
    /// Makes the launch file expect what this run gave, and returns the names of the expectations that
    /// changed. Those that are met stay as they are, and each output that has none gets one.
    ///
    /// # Errors
    /// If the launch file on disk isn't the text that was run, or a file can't be written.
    pub fn update_expectations(&self) -> Result<Vec<String>> {
        let plan = self.plan();
        let source = plan.source.as_ref().ok_or_else(|| Error::new("there is no launch file to update"))?;
        let document = parse_document(source)?;
        let top = Node::new(source, &document);
        let mut editor =
            Editor { source, saved: read_unchanged(source)?, top, uses: file_uses(top), edits: Vec::new() };
        let (mut changed, mut entries) = (Vec::new(), Vec::new());

        for expectation in &plan.expectations {
            let (name, got) = (&plan.buffers.list[expectation.buffer].name, self.array(expectation.buffer));
            if !matches!(expectation.shortfall(&got), Ok(None)) {
                editor.replace(expectation, name, &got)?;
                changed.push(name.clone());
            }
        }
        let mut expected: FxHashSet<_> = plan.expectations.iter().map(|each| each.buffer).collect();
        for &output in plan.outputs.iter().filter(|&&output| expected.insert(output)) {
            let name = &plan.buffers.list[output].name;
            entries.push(editor.new_entry(name, &self.array(output))?);
            changed.push(name.clone());
        }
        editor.append(&entries);
        let printed_is_expected = match &plan.expected_stdout {
            Some(expected) => matches!(expected.shortfall(self.printed()), Ok(None)),
            None => self.printed().is_empty(),
        };
        if !printed_is_expected {
            editor.set_printed(self.printed())?;
            changed.push("expect_stdout".to_owned());
        }
        editor.save()?;
        Ok(changed)
    }
}

struct Editor<'a> {
    source: &'a Arc<Source>,
    saved: Vec<u8>,
    top: Node<'a>,
    /// How often the launch file names each array file. One that is named twice mustn't be overwritten.
    uses: FxHashMap<PathBuf, usize>,
    edits: Vec<(Range<usize>, String)>,
}

/// A new expectation, as TOML.
struct NewEntry {
    key: String,
    contents: String,
}

impl Editor<'_> {
    fn replace(&mut self, expectation: &Expectation, name: &str, got: &Array<'_>) -> Result<()> {
        let span = expectation.place.span.clone();
        let new_value = match &expectation.wanted {
            Wanted::File(path) if self.uses.get(&identity(path)) == Some(&1) => return got.save(path),
            Wanted::File(_) => None,
            Wanted::Sha256(_) => Some(quoted(&sha256(got.bytes()))),
            Wanted::Values(_) => values(got, self.source.text[span.clone()].contains('\n')),
        };
        let new_value = match new_value {
            Some(value) => value,
            None => {
                self.edits.push((expectation.key.span.clone(), "file".to_owned()));
                self.save_new_array(name, got)?
            }
        };
        self.edits.push((span, new_value));
        Ok(())
    }

    fn new_entry(&self, name: &str, got: &Array<'_>) -> Result<NewEntry> {
        let bare = name.chars().all(|each| each.is_ascii_alphanumeric() || matches!(each, '_' | '-'));
        let key = if bare { name.to_owned() } else { quoted(name) };
        let contents = match (got.len() <= MAX_NEW_VALUES).then(|| values(got, false)).flatten() {
            Some(values) => format!("values = {values}"),
            None => format!("file = {}", self.save_new_array(name, got)?),
        };
        Ok(NewEntry { key, contents })
    }

    fn append(&mut self, entries: &[NewEntry]) {
        if entries.is_empty() {
            return;
        }
        let text = &self.source.text;
        let (at, added) = match self.top.get("expect").filter(|table| text[table.span()].starts_with('{')) {
            // An inline table can't be added to from outside its braces.
            Some(table) => {
                let has_entries = table.entries().is_ok_and(|mut old| old.next().is_some());
                let listed: Vec<_> =
                    entries.iter().map(|it| format!(" {} = {{ {} }}", it.key, it.contents)).collect();
                (table.span().start + 1, listed.join(",") + if has_entries { "," } else { " " })
            }
            None => {
                let tables = entries.iter().map(|it| format!("\n[expect.{}]\n{}\n", it.key, it.contents));
                let line_end = if text.ends_with('\n') { "" } else { "\n" };
                (text.len(), format!("{line_end}{}", tables.collect::<String>()))
            }
        };
        self.edits.push((at..at, added));
    }

    fn set_printed(&mut self, printed: &[u8]) -> Result<()> {
        let path = match self.top.get("expect_stdout") {
            Some(file) => file.path()?,
            None => {
                let name = self.new_file_name("stdout", "txt");
                // A top-level key must come before any table.
                let first_key = self.top.entries()?.map(|entry| entry.key.span.start).min().unwrap_or(0);
                let line = self.source.text[..first_key].rfind('\n').map_or(0, |newline| newline + 1);
                self.edits.push((line..line, format!("expect_stdout = {}\n", quoted(&name))));
                self.source.folder().join(name)
            }
        };
        AtomicFile::create(path)?.finish_with(&[printed])
    }

    /// Saves an array under a name that no file has, and gives that name as a TOML string.
    fn save_new_array(&self, name: &str, array: &Array<'_>) -> Result<String> {
        let name = self.new_file_name(name, "npy");
        array.save(self.source.folder().join(&name))?;
        Ok(quoted(&name))
    }

    fn new_file_name(&self, name: &str, extension: &str) -> String {
        let stem = self.source.path.file_stem().unwrap_or_default().to_string_lossy();
        let (mut file, mut number) = (format!("{stem}.{name}.{extension}"), 1);
        while self.source.folder().join(&file).exists() {
            number += 1;
            file = format!("{stem}.{name}.{number}.{extension}");
        }
        file
    }

    fn save(mut self) -> Result<()> {
        if self.edits.is_empty() {
            return Ok(());
        }
        self.edits.sort_by_key(|(span, _)| span.start);
        AtomicFile::create(&self.source.path)?.finish_with(&[&encoding::edited(&self.saved, &self.edits)])
    }
}

fn read_unchanged(source: &Source) -> Result<Vec<u8>> {
    let bytes = read_file(&source.path)?;
    match Source::new("", &bytes).text == source.text {
        true => Ok(bytes),
        false => {
            Err(Error::new(format!("can't update {}: it isn't the text that was run", source.path.display())))
        }
    }
}

fn file_uses(top: Node<'_>) -> FxHashMap<PathBuf, usize> {
    let tables = ["buffers", "symbols", "expect"].into_iter().filter_map(|key| top.get(key)?.entries().ok());
    let mut uses = FxHashMap::default();
    for path in tables.flatten().filter_map(|entry| entry.value.get("file")?.path().ok()) {
        *uses.entry(identity(&path)).or_default() += 1;
    }
    uses
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The elements as a TOML array, unless text would lose some of their bits, as it does a NaN's payload.
fn values(array: &Array<'_>, on_several_lines: bool) -> Option<String> {
    let survives = |bits| {
        let value = array.ty.decode(bits).to_f64();
        !value.is_nan() || array.ty.encode(Number::Float(f64::NAN)).ok() == Some(bits)
    };
    if !array.bits().all(survives) {
        return None;
    }
    let numbers: Vec<_> = array.numbers().map(|number| number.to_string()).collect();
    if !on_several_lines {
        return Some(format!("[{}]", numbers.join(", ")));
    }
    let lines = numbers.chunks(VALUES_PER_LINE).map(|line| format!("    {},\n", line.join(", ")));
    Some(format!("[\n{}]", lines.collect::<String>()))
}

/// JSON's escapes are all TOML's too.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
