//! What an analyzer found, as plain data.

use std::cmp::Reverse;
use std::fmt;

use super::Place;

/// An analyzer's findings for one launch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Analysis {
    /// The analyzer's name, as `coalescing`.
    pub name: &'static str,
    /// The launch's totals. An analyzer always gives the same names, in the same order.
    pub metrics: Vec<(&'static str, Value)>,
    /// A row for each instruction that was measured and ran, in order of PC.
    pub instructions: Table,
    /// A row for each line of source, or of PTX where there is no `.loc`. Its place is its first instruction's.
    pub lines: Table,
    /// What could be better, the costliest first.
    pub remarks: Vec<Remark>,
    /// Figures by something other than place: opcodes, edges, buffers.
    pub listings: Vec<Listing>,
    /// The totals in a line of text, if the analyzer can say it better than a list of `metrics` would.
    pub headline: Option<String>,
}

/// Figures for named things.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Listing {
    /// What it lists, as `opcodes`.
    pub name: &'static str,
    /// The names of each entry's values.
    pub columns: Vec<&'static str>,
    /// The entries.
    pub entries: Vec<Entry>,
}

/// The figures for one thing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// What they are about, for a person.
    pub label: String,
    /// Where it is in the code, if anywhere.
    pub place: Option<Place>,
    /// One for each of the listing's columns.
    pub values: Vec<Value>,
}

/// A figure. These four kinds are all that there will be, so that anyone can show any analysis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A whole number.
    Count(u64),
    /// A share, from 0 to 1.
    Ratio(f64),
    /// Any other number, such as a mean.
    Real(f64),
    /// The column doesn't apply to this row. Never a metric.
    Missing,
}

/// Figures for places in the code.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// The names of each row's values.
    pub columns: Vec<&'static str>,
    /// The rows.
    pub rows: Vec<Row>,
}

/// The figures for one place.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// What they are about.
    pub place: Place,
    /// One for each of the table's columns.
    pub values: Vec<Value>,
}

/// Something that a line does badly. It is displayed as its place, then its text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// The line.
    pub place: Place,
    /// The work wasted: sectors, wavefronts or warp instructions. Roughly comparable between analyzers.
    pub cost: u64,
    /// What happens there, as "stores touch 32 sectors a request where 4 would do".
    pub text: String,
    /// What to try, as a sentence.
    pub advice: &'static str,
}

impl Analysis {
    /// From its parts. The remarks may come in any order.
    pub fn new(
        name: &'static str,
        metrics: Vec<(&'static str, Value)>,
        instructions: Table,
        lines: Table,
        mut remarks: Vec<Remark>,
    ) -> Self {
        remarks.sort_by_key(|remark| (Reverse(remark.cost), remark.place.pc));
        Self { name, metrics, instructions, lines, remarks, listings: Vec::new(), headline: None }
    }

    /// The total of that name.
    pub fn metric(&self, name: &str) -> Option<Value> {
        self.metrics.iter().find(|(key, _)| *key == name).map(|&(_, value)| value)
    }
}

impl Value {
    /// The number, unless it is missing.
    pub fn to_f64(self) -> Option<f64> {
        match self {
            Self::Count(count) => Some(count as f64),
            Self::Ratio(number) | Self::Real(number) => Some(number),
            Self::Missing => None,
        }
    }

    /// `part` of `whole`: 0 if there is no whole.
    pub(super) fn share(part: u64, whole: u64) -> Self {
        Self::Ratio(part as f64 / whole.max(1) as f64)
    }

    /// 0 if the divisor is.
    pub(super) fn quotient(dividend: u64, divisor: u64) -> Self {
        Self::Real(if divisor == 0 { 0.0 } else { dividend as f64 / divisor as f64 })
    }

    /// `part` of `whole`, as an efficiency: 1 if there was nothing to do.
    pub(super) fn efficiency(part: u64, whole: u64) -> Self {
        Self::Ratio(if whole == 0 { 1.0 } else { part as f64 / whole as f64 })
    }
}

impl Table {
    /// From the columns' names, and each row's place and values.
    pub fn new<const N: usize>(
        columns: [&'static str; N],
        rows: impl IntoIterator<Item = (Place, [Value; N])>,
    ) -> Self {
        let rows = rows.into_iter().map(|(place, values)| Row { place, values: values.into() });
        Self { columns: columns.into(), rows: rows.collect() }
    }

    /// Each row's value in the column of that name. Empty if there is no such column.
    pub fn column(&self, name: &str) -> impl Iterator<Item = Value> + use<'_> {
        let index = self.columns.iter().position(|column| *column == name);
        self.rows.iter().filter_map(move |row| row.values.get(index?).copied())
    }
}

impl Listing {
    /// From its name, the columns' names, and each entry's label, place and values.
    pub fn new<const N: usize>(
        name: &'static str,
        columns: [&'static str; N],
        entries: impl IntoIterator<Item = (String, Option<Place>, [Value; N])>,
    ) -> Self {
        let entries =
            entries.into_iter().map(|(label, place, values)| Entry { label, place, values: values.into() });
        Self { name, columns: columns.into(), entries: entries.collect() }
    }
}

impl Remark {
    /// From its parts.
    pub fn new(place: Place, cost: u64, text: String, advice: &'static str) -> Self {
        Self { place, cost, text, advice }
    }
}

impl fmt::Display for Value {
    /// As `4,096`, `87.5%`, `0.17` or `-`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Count(count) => f.pad(&super::wording::grouped(count)),
            Self::Ratio(ratio) => f.pad(&format!("{:.1}%", 100.0 * ratio)),
            Self::Real(real) => f.pad(&format!("{real:.2}")),
            Self::Missing => f.pad("-"),
        }
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.place, self.text)
    }
}
