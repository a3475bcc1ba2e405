//! The DWARF sections of a module.

use super::Type;

/// A `.section` of DWARF data. The names in it are kept as text, as `ptxas` leaves them to the linker.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// The name, with its dot.
    pub name: String,
    /// What it holds, in order.
    pub entries: Vec<SectionEntry>,
}

/// A piece of a [`Section`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SectionEntry {
    /// `name:`
    Label(String),
    /// The numbers of any run of `.b8` lines.
    Bytes(Vec<u8>),
    /// A wider number, cut to its type.
    Number(Type, u64),
    /// `.b64 name+4`
    Address(Type, DebugSymbol),
    /// `.b32 end-start`
    Difference(Type, Box<[String; 2]>),
}

/// A place that debug information refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugSymbol {
    /// A label, variable or function, or a section with its dot.
    pub name: String,
    /// Bytes added to its address.
    pub offset: i64,
}
