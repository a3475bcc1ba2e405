//! What goes into a trace.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::Class;

/// Which events a trace holds, and how much of each. An empty list lets everything through.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// Kernels, by their mangled names.
    pub kernels: Vec<String>,
    /// Blocks, numbered with x fastest.
    pub blocks: Vec<Numbers>,
    /// Warps, by their number in the block.
    pub warps: Vec<Numbers>,
    /// Kinds of instruction.
    pub classes: Vec<Class>,
    /// Whether events come with the values of their registers.
    pub values: bool,
}

/// A number or a run of them, written `7` or `4-11`. Both ends belong to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numbers(pub RangeInclusive<u64>);

impl Selection {
    /// Each filter in force, with its name and its items as they are written on the command line.
    pub fn filters(&self) -> impl Iterator<Item = (&'static str, Vec<String>)> {
        fn texts(items: &[impl ToString]) -> Vec<String> {
            items.iter().map(ToString::to_string).collect()
        }
        let lists = [self.kernels.clone(), texts(&self.blocks), texts(&self.warps), texts(&self.classes)];
        ["kernels", "blocks", "warps", "classes"]
            .into_iter()
            .zip(lists)
            .filter(|(_, items)| !items.is_empty())
    }
}

/// Whether any item of the list matches, or it has none.
pub(super) fn admits<T>(list: &[T], matches: impl Fn(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(matches)
}

impl FromStr for Numbers {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self(first..=last)),
            (Ok(_), Ok(_)) => Err("the last number is below the first"),
            _ => Err("expected a number, or a range such as 4-11"),
        }
    }
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, last) = (self.0.start(), self.0.end());
        if first == last { write!(f, "{first}") } else { write!(f, "{first}-{last}") }
    }
}
