//! A Parquet row group in the making.

use std::io::Write;
use std::sync::Arc;

use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::Result;
use parquet::file::writer::SerializedRowGroupWriter;
use rustc_hash::FxHashMap;

/// One leaf of the schema. Whatever its type, it gathers numbers: a string is an index into [`Strings`].
#[derive(Debug, Default)]
pub(super) struct Column {
    values: Vec<u64>,
    /// Parquet's levels. A required column has neither, and only one inside a list has repetitions.
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

/// Each distinct string once.
#[derive(Debug, Default)]
pub(super) struct Strings {
    list: Vec<ByteArray>,
    indices: FxHashMap<Arc<str>, u64>,
}

impl Strings {
    pub(super) fn index(&mut self, text: &str) -> u64 {
        self.indices.get(text).copied().unwrap_or_else(|| {
            let index = self.list.len() as u64;
            self.list.push(text.into());
            self.indices.insert(text.into(), index);
            index
        })
    }
}

impl Column {
    #[inline]
    pub(super) fn required(&mut self, value: u64) {
        self.values.push(value);
    }

    #[inline]
    pub(super) fn optional(&mut self, value: Option<u64>) {
        self.values.extend(value);
        self.definitions.push(value.is_some().into());
    }

    /// Adds a value inside a list, or with `None` the place where the nesting stops short of one.
    #[inline]
    pub(super) fn nested(&mut self, value: Option<u64>, definition: i16, repetition: i16) {
        self.values.extend(value);
        self.definitions.push(definition);
        self.repetitions.push(repetition);
    }

    /// Adds a whole list, which is `depth` lists deep. `repetition` is that of its first item.
    #[inline]
    pub(super) fn list(&mut self, items: &[u64], depth: i16, repetition: i16) {
        let Some((&first, rest)) = items.split_first() else {
            return self.nested(None, depth - 1, repetition);
        };
        self.nested(Some(first), depth, repetition);
        self.values.extend(rest);
        self.definitions.resize(self.definitions.len() + rest.len(), depth);
        self.repetitions.resize(self.repetitions.len() + rest.len(), depth);
    }

    /// Writes it as the group's next column, and empties it.
    pub(super) fn write<W: Write + Send>(
        &mut self,
        group: &mut SerializedRowGroupWriter<'_, W>,
        strings: &Strings,
    ) -> Result<()> {
        let mut writer = group.next_column()?.expect("there is a column for each leaf");
        match writer.untyped() {
            ColumnWriter::BoolColumnWriter(writer) => self.write_as(writer, |value| value != 0),
            ColumnWriter::Int32ColumnWriter(writer) => self.write_as(writer, |value| value as i32),
            ColumnWriter::Int64ColumnWriter(writer) => self.write_as(writer, |value| value as i64),
            ColumnWriter::ByteArrayColumnWriter(writer) => {
                self.write_as(writer, |index| strings.list[index as usize].clone())
            }
            _ => unreachable!("the schema has no other types"),
        }?;
        // Lists take turns at being long, so none keeps its memory.
        *self = Self::default();
        writer.close()
    }

    fn write_as<T: DataType>(
        &self,
        writer: &mut ColumnWriterImpl<'_, T>,
        convert: impl Fn(u64) -> T::T,
    ) -> Result<()> {
        let values: Vec<_> = self.values.iter().copied().map(convert).collect();
        let [definitions, repetitions] = [&self.definitions, &self.repetitions]
            .map(|levels| Some(levels.as_slice()).filter(|it| !it.is_empty()));
        writer.write_batch(&values, definitions, repetitions).map(drop)
    }
}
