//! Debug information: `.loc` and `.section`.

use std::fmt::{self, Display, Formatter};

use super::{commas, lazy, plus};
use crate::ir::{Body, DebugSymbol, Location, Section, SectionEntry, SourcePosition};

const BYTES_PER_LINE: usize = 16;

pub(super) fn write_location(f: &mut Formatter<'_>, body: &Body, location: &Location) -> fmt::Result {
    write!(f, ".loc {}", position(location.position))?;
    if let (Some(name), Some(call)) = (&location.function_name, location.inlined_at) {
        let call = body.locations[call.0 as usize].position;
        write!(f, ", function_name {}, inlined_at {}", symbol(name), position(call))?;
    }
    Ok(())
}

pub(super) fn write_section(f: &mut Formatter<'_>, section: &Section) -> fmt::Result {
    writeln!(f, ".section {}\n{{", section.name)?;
    for entry in &section.entries {
        match entry {
            SectionEntry::Label(name) => writeln!(f, "{name}:"),
            SectionEntry::Bytes(bytes) => bytes
                .chunks(BYTES_PER_LINE)
                .try_for_each(|line| writeln!(f, "    .b8 {}", commas(line.iter()))),
            SectionEntry::Number(ty, number) => writeln!(f, "    .{ty} {number}"),
            SectionEntry::Address(ty, address) => writeln!(f, "    .{ty} {}", symbol(address)),
            SectionEntry::Difference(ty, names) => writeln!(f, "    .{ty} {}-{}", names[0], names[1]),
        }?;
    }
    f.write_str("}")
}

fn position(SourcePosition { file, line, column }: SourcePosition) -> impl Display {
    lazy(move |f| write!(f, "{file} {line} {column}"))
}

fn symbol(symbol: &DebugSymbol) -> impl Display {
    lazy(|f| write!(f, "{}{}", symbol.name, plus(symbol.offset)))
}
