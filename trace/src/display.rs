//! An event as one line of text: `key=value` fields, then `|` and the instruction.

use std::fmt::{self, Display, Formatter};

use crate::analyzers::SourceLine;
use crate::{Access, Role, Site, Space, TraceEvent};

/// The fields that differ between the events of one instruction.
pub(crate) struct Execution<'a>(pub &'a TraceEvent<'a>);

/// The rest of the line, which depends on the instruction alone.
pub(crate) struct Origin<'a>(pub Site<'a>);

/// A name as one field: in quotes, with escapes, unless it is plain.
pub(crate) struct Word<'a>(pub &'a str);

impl Display for TraceEvent<'_> {
    /// As `block=(0,0,0) warp=1 pc=4 active=0000ffff depth=1 paths=2 line=31 | add.s32 %r1, %r1, 1`
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", Execution(self), Origin(self.site()))
    }
}

impl fmt::Debug for TraceEvent<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "TraceEvent({self})")
    }
}

impl Display for Execution<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let event @ TraceEvent { block_id, warp, pc, reconvergence, .. } = self.0;
        write!(f, "block={block_id} warp={warp} pc={pc} active={:08x}", event.active.data)?;
        if event.present.data != event.active.data {
            write!(f, " present={:08x}", event.present.data)?;
        }
        if event.taken.data | event.fallthrough.data != 0 {
            write!(f, " taken={:08x} fallthrough={:08x}", event.taken.data, event.fallthrough.data)?;
        }
        if let (Some(access), Some(space), [_, ..]) =
            (event.memory_access, event.memory_space, event.memory_addresses)
        {
            write!(f, " {access}={space} size={} addresses=", event.memory_size)?;
            write_addresses(f, event.memory_addresses)?;
        }
        for (index, each) in event.transfers.iter().enumerate() {
            let lead = if index == 0 { " transfers=" } else { "," };
            write!(
                f,
                "{lead}{}:{}:{}:{:#x}:{}",
                each.lane, each.access, each.space, each.address, each.size
            )?;
            match each.role {
                Role::Data => {}
                Role::TensorMap => write!(f, ":map")?,
                Role::Mbarrier { bytes } => write!(f, ":completes{bytes}")?,
            }
        }
        write!(f, " depth={} paths={}", event.context_stack_size, reconvergence.paths)?;
        let changes = [("split", reconvergence.split), ("merged", reconvergence.merged)];
        changes
            .iter()
            .filter(|(_, paths)| *paths > 0)
            .try_for_each(|(key, paths)| write!(f, " {key}={paths}"))
    }
}

/// Three or more that are evenly spaced become the first and the step. `memory_stride` isn't consulted,
/// since the text mustn't depend on the executor's shortcuts.
fn write_addresses(f: &mut Formatter<'_>, addresses: &[u64]) -> fmt::Result {
    let gap = |pair: &[u64]| pair[1].wrapping_sub(pair[0]) as i64;
    if addresses.len() > 2 && addresses.windows(2).all(|pair| gap(pair) == gap(addresses)) {
        return write!(f, "{:#x}{:+}n", addresses[0], gap(addresses));
    }
    let mut separators = std::iter::once("").chain(std::iter::repeat(","));
    addresses.iter().zip(&mut separators).try_for_each(|(address, lead)| write!(f, "{lead}{address:#x}"))
}

impl Display for Origin<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let site = &self.0;
        write!(f, "line={}", site.ptx_line())?;
        let lines = site.source_positions().filter_map(|position| SourceLine::new(site.module, position));
        let lines: Vec<String> = lines.map(|line| line.to_string()).collect();
        if !lines.is_empty() {
            write!(f, " source={}", Word(&lines.join(",")))?;
        }
        write!(f, " | {}", site.module.display_instruction(site.body, site.instruction))
    }
}

impl Display for Word<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_plain = |each: char| each.is_ascii_graphic() && !matches!(each, '"' | '\\' | '|');
        if !self.0.is_empty() && self.0.chars().all(is_plain) {
            f.write_str(self.0)
        } else {
            write!(f, "{:?}", self.0)
        }
    }
}

impl Display for Space {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Space {
    /// Its name in traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Shared => "shared",
            Self::Local => "local",
            Self::Const => "const",
            Self::Param => "param",
            Self::Generic => "generic",
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Access {
    /// Its name in traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Store => "store",
            Self::Atomic => "atomic",
        }
    }
}
