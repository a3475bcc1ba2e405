//! A container holds the same source compiled in several ways, one entry for each.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::unpack::Budget;
use super::{Error, Field, Found, HOPPER, Unit, elf, field, malformed, part, text};

pub(super) const MAGIC: &[u8] = &0xBA55_ED50_u32.to_le_bytes();
pub(super) const HEADER_BYTES: usize = 16;

/// The sizes of a container's header and of its entries.
pub(super) fn sizes(header: &[u8]) -> Option<(u64, u64)> {
    const OWN_SIZE: Field = 6..8;
    const ENTRIES_SIZE: Field = 8..16;
    let own = field(header, OWN_SIZE).filter(|&size| size >= HEADER_BYTES as u64)?;
    Some((own, field(header, ENTRIES_SIZE)?))
}

/// Reads containers that follow one another, with or without zeros between them.
pub(super) fn read(mut bytes: &[u8], found: &mut Found) -> Result<(), Error> {
    while let Some(start) = bytes.iter().position(|&byte| byte != 0) {
        bytes = &bytes[start..];
        if !bytes.starts_with(MAGIC) {
            return Err(malformed("a fatbin lacks its magic number"));
        }
        let split = sizes(bytes).and_then(|(header, entries)| part(bytes, header, entries));
        let (entries, rest) = split.ok_or_else(|| malformed("a fatbin is cut short"))?;
        container(entries, found)?;
        bytes = rest;
    }
    Ok(())
}

fn container(mut bytes: &[u8], found: &mut Found) -> Result<(), Error> {
    let mut entries = Vec::new();
    while !bytes.is_empty() {
        let (entry, rest) = Entry::read(bytes).ok_or_else(|| malformed("a fatbin's entry is cut short"))?;
        entries.push(entry);
        bytes = rest;
    }
    entries.sort_by_key(|entry| Reverse(entry.merit()));
    let first = found.units.len();
    for entry in entries {
        match entry.kind {
            Entry::PTX => {
                let ptx = text(&entry.contents(&mut found.budget)?);
                found.units.push(Unit::new(None, ptx));
            }
            Entry::CUBIN => {
                found.saw_machine_code();
                // A cubin is a last resort, so one in a form that we don't know spoils nothing.
                if let Ok(cubin) = entry.contents(&mut found.budget) {
                    elf::read_cubin(&cubin, found).ok();
                }
            }
            Entry::LTO_IR => found.lack = Error::OnlyLtoIr,
            _ => {}
        }
        if found.units.len() > first {
            found.name_from(first, entry.name);
            break;
        }
    }
    Ok(())
}

struct Entry<'a> {
    kind: u64,
    architecture: u32,
    flags: u64,
    name: &'a [u8],
    payload: &'a [u8],
    unpacked_size: u64,
}

impl<'a> Entry<'a> {
    const KIND: Field = 0..2;
    const HEADER_SIZE: Field = 4..8;
    const PADDED_SIZE: Field = 8..16;
    const PACKED_SIZE: Field = 16..20;
    const ARCHITECTURE: Field = 28..32;
    const NAME_OFFSET: Field = 32..36;
    const NAME_SIZE: Field = 36..40;
    const FLAGS: Field = 40..48;
    const UNPACKED_SIZE: Field = 56..64;

    // Kinds.
    const PTX: u64 = 1;
    const CUBIN: u64 = 2;
    const LTO_IR: u64 = 8;

    // Flags.
    const LZ4: u64 = 0x2000;
    const ZSTD: u64 = 0x8000;
    /// A target such as `sm_90a`.
    const SPECIFIC: u64 = 0x10_0000;

    fn read(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (header, _) = part(bytes, 0, field(bytes, Self::HEADER_SIZE)?)?;
        let (padded, rest) = part(bytes, header.len() as u64, field(header, Self::PADDED_SIZE)?)?;
        let flags = field(header, Self::FLAGS)?;
        let (payload, unpacked_size) = if flags & (Self::LZ4 | Self::ZSTD) == 0 {
            (padded, padded.len() as u64)
        } else {
            (part(padded, 0, field(header, Self::PACKED_SIZE)?)?.0, field(header, Self::UNPACKED_SIZE)?)
        };
        let name = part(header, field(header, Self::NAME_OFFSET)?, field(header, Self::NAME_SIZE)?)
            .unwrap_or_default()
            .0;
        let (kind, architecture) = (field(header, Self::KIND)?, field(header, Self::ARCHITECTURE)? as u32);
        Some((Self { kind, architecture, flags, name, payload, unpacked_size }, rest))
    }

    /// The greater, the closer to what a Hopper GPU would run. PTX beats a cubin's copy of it, which has lost
    /// its source lines.
    fn merit(&self) -> impl Ord + use<> {
        let (fits, is_ptx) = (self.architecture <= HOPPER, self.kind == Self::PTX);
        let runs = self.architecture == HOPPER || fits && is_ptx;
        let nearness = -i64::from(self.architecture.abs_diff(HOPPER));
        // Hopper's own extras are welcome, and a later GPU's are not.
        let has_right_extras = fits == (self.flags & Self::SPECIFIC != 0);
        (runs, fits, nearness, has_right_extras, is_ptx)
    }

    fn contents(&self, budget: &mut Budget) -> Result<Cow<'a, [u8]>, Error> {
        if self.flags & Self::ZSTD != 0 {
            budget.zstd(self.payload, self.unpacked_size).map(Cow::Owned)
        } else if self.flags & Self::LZ4 != 0 {
            budget.lz4(self.payload, self.unpacked_size).map(Cow::Owned)
        } else {
            Ok(Cow::Borrowed(self.payload))
        }
    }
}
