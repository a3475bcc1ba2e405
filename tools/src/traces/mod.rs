//! Trace formats for programs to read. Give one to a [`Recorder`](crate::trace::sinks::Recorder).
//!
//! `docs/traces.md` describes their fields, which are the same in both.

mod columns;
mod json_lines;
mod parquet;
mod records;

pub use self::parquet::Parquet;
pub use json_lines::JsonLines;
