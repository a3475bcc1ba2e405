//! A grid's id and parent.

use std::fmt;

/// Which grid a launch is, and where it came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Lineage {
    /// Its grid id, which `%gridid` reads. A device counts from 1, in the order in which grids are queued.
    pub id: u64,
    /// The id of the grid whose thread launched it, unless the host did.
    pub parent: Option<u64>,
}

/// Where a grid was launched from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The host.
    Cpu,
    /// A thread of another grid.
    Gpu,
}

impl Lineage {
    /// From its parts.
    pub fn new(id: u64, parent: Option<u64>) -> Self {
        Self { id, parent }
    }

    /// Where it was launched from.
    pub fn origin(self) -> Origin {
        if self.parent.is_some() { Origin::Gpu } else { Origin::Cpu }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Cpu { "cpu" } else { "gpu" })
    }
}
