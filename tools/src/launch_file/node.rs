//! TOML values that know where they stand, so that every complaint has a caret.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::data::Number;
use crate::names::unknown;
use crate::source::{Place, Source};
use crate::{Error, Result};

pub(super) type Value<'a> = Spanned<DeValue<'a>>;

pub(super) fn parse_document(source: &Arc<Source>) -> Result<Value<'_>> {
    let table = DeTable::parse(&source.text).map_err(|error| syntax_error(source, &error))?;
    Ok(Spanned::new(0..0, DeValue::Table(table.into_inner())))
}

pub(super) fn parse_value(source: &Arc<Source>) -> Result<Value<'_>> {
    DeValue::parse(&source.text).map_err(|error| syntax_error(source, &error))
}

fn syntax_error(source: &Arc<Source>, error: &toml::de::Error) -> Error {
    let place = source.place(error.span().unwrap_or_default());
    // The library's message doesn't say what its limit is.
    if error.message().contains("recursion") {
        return place.error("arrays and tables nest deeper than the limit of 80");
    }
    place.syntax_error(error.message())
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    source: &'a Arc<Source>,
    value: &'a Value<'a>,
}

/// A key and its value.
pub(super) struct Entry<'a> {
    pub(super) name: &'a str,
    pub(super) key: Place,
    pub(super) value: Node<'a>,
}

impl<'a> Node<'a> {
    pub(super) fn new(source: &'a Arc<Source>, value: &'a Value<'a>) -> Self {
        Self { source, value }
    }

    pub(super) fn value(self) -> &'a DeValue<'a> {
        self.value.get_ref()
    }

    pub(super) fn span(self) -> Range<usize> {
        self.value.span()
    }

    pub(super) fn place(self) -> Place {
        self.source.place(self.span())
    }

    pub(super) fn error(self, message: impl Into<String>) -> Error {
        self.place().error(message)
    }

    /// Points an error that has no place yet at this value.
    pub(super) fn blame<T>(self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.at(&self.place()))
    }

    pub(super) fn expected(self, what: &str) -> Error {
        let found = self.value().type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        self.error(format!("expected {what}, found {article} {found}"))
    }

    pub(super) fn string(self) -> Result<&'a str> {
        self.value().as_str().ok_or_else(|| self.expected("a string"))
    }

    /// A string, as a path relative to the file.
    pub(super) fn path(self) -> Result<PathBuf> {
        Ok(self.source.folder().join(self.string()?))
    }

    pub(super) fn boolean(self) -> Result<bool> {
        self.value().as_bool().ok_or_else(|| self.expected("`true` or `false`"))
    }

    pub(super) fn number(self) -> Result<Number> {
        match self.value() {
            DeValue::Integer(integer) => i128::from_str_radix(integer.as_str(), integer.radix())
                .map(Number::Integer)
                .map_err(|_| self.error("this integer is too large for any type")),
            DeValue::Float(float) => self.blame(Number::parse(float.as_str())),
            _ => Err(self.expected("a number")),
        }
    }

    /// A size or a count.
    pub(super) fn unsigned<T: TryFrom<i128>>(self) -> Result<T> {
        match self.number() {
            Ok(Number::Integer(value)) => T::try_from(value).map_err(|_| {
                self.error(format!("{value} is out of range: this is from 0 to 2^{} - 1", 8 * size_of::<T>()))
            }),
            Err(error) if self.value().is_integer() => Err(error),
            _ => Err(self.expected("an integer")),
        }
    }

    pub(super) fn items(self) -> Result<impl ExactSizeIterator<Item = Self>> {
        let items = self.value().as_array().ok_or_else(|| self.expected("an array"))?;
        Ok(items.iter().map(move |value| Self { value, ..self }))
    }

    pub(super) fn list<T>(self, read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        self.items()?.map(read).collect()
    }

    /// A table's entries, in the order written.
    pub(super) fn entries(self) -> Result<impl Iterator<Item = Entry<'a>>> {
        let table = self.value().as_table().ok_or_else(|| self.expected("a table"))?;
        Ok(table.iter().map(move |(key, value)| Entry {
            name: key.get_ref(),
            key: self.source.place(key.span()),
            value: Self { value, ..self },
        }))
    }

    /// Checks that it is a table with none but these keys.
    pub(super) fn allow_keys(self, known: &[&str]) -> Result<()> {
        match self.entries()?.find(|entry| !known.contains(&entry.name)) {
            Some(Entry { name, key, .. }) => Err(unknown("key", name, known.iter().copied()).at(&key)),
            None => Ok(()),
        }
    }

    /// Checks that this table has none of `keys`, which make no sense beside `other`.
    pub(super) fn refuse_keys(self, keys: &[&str], other: &str) -> Result<()> {
        match self.entries()?.find(|entry| keys.contains(&entry.name)) {
            Some(Entry { name, key, .. }) => Err(key.error(format!("`{name}` can't go with {other}"))),
            None => Ok(()),
        }
    }

    pub(super) fn get(self, key: &str) -> Option<Self> {
        self.value().get(key).map(|value| Self { value, ..self })
    }

    pub(super) fn optional<T>(self, key: &str, read: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub(super) fn required(self, key: &str) -> Result<Self> {
        self.get(key).ok_or_else(|| self.error(format!("the key `{key}` is missing")))
    }
}
