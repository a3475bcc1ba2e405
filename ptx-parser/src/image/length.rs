//! How long an image is, for a caller who has only a pointer.

use super::{Error, Field, elf, fatbin, field, malformed};

/// The size of a fatbin container or an ELF file, from its headers, for a caller who has only a pointer.
/// It is `None` for anything else, which is taken to be text that ends at a NUL.
///
/// `read(n)` gives the image's first `n` bytes. It is only asked for bytes that those before them promise,
/// and so never for any beyond the NUL of a text.
///
/// # Errors
/// If the headers make no sense, or `read` gives fewer bytes than were asked for.
pub fn length<'a>(mut read: impl FnMut(usize) -> &'a [u8]) -> Result<Option<usize>, Error> {
    let mut starts_with =
        |magic: &[u8]| (1..=magic.len()).all(|count| read(count).starts_with(&magic[..count]));
    let length = if starts_with(fatbin::MAGIC) {
        fatbin::sizes(read(fatbin::HEADER_BYTES)).and_then(|(header, entries)| end(header, entries))
    } else if starts_with(elf::MAGIC) {
        elf_length(read)
    } else {
        return Ok(None);
    };
    length.map(Some).ok_or_else(|| malformed("its headers don't give a size"))
}

/// The fields of a 64-bit ELF header that place the rest of the file.
mod header {
    use super::Field;

    pub(super) const BYTES: usize = 64;
    pub(super) const FORMAT: Field = 4..6;
    pub(super) const LITTLE_ENDIAN_64: u64 = 0x0102;
    pub(super) const SEGMENT_TABLE: Field = 32..40;
    pub(super) const SECTION_TABLE: Field = 40..48;
    pub(super) const SEGMENT_BYTES: Field = 54..56;
    pub(super) const SEGMENT_COUNT: Field = 56..58;
    pub(super) const SECTION_COUNT: Field = 60..62;
}

/// Those of an entry in its table of sections.
mod section {
    use super::Field;

    pub(super) const BYTES: u64 = 64;
    pub(super) const TYPE: Field = 4..8;
    pub(super) const OFFSET: Field = 24..32;
    pub(super) const SIZE: Field = 32..40;

    pub(super) const UNUSED: u64 = 0;
    pub(super) const NO_BITS: u64 = 8;
    /// Among these are a cubin's shared and uninitialised variables, which have a size and no bytes.
    pub(super) const PROCESSOR_TYPES: u64 = 0x7000_0000;
}

fn elf_length<'a>(mut read: impl FnMut(usize) -> &'a [u8]) -> Option<usize> {
    let start = read(header::BYTES);
    if field(start, header::FORMAT)? != header::LITTLE_ENDIAN_64 {
        return None;
    }
    let (table, mut count) = (field(start, header::SECTION_TABLE)?, field(start, header::SECTION_COUNT)?);
    if count == 0 && table != 0 {
        // There are too many for the header, and the first section has their number.
        count = field(read(end(table, section::BYTES)?).get(table as usize..)?, section::SIZE)?;
    }
    let table_end = end(table, count.checked_mul(section::BYTES)?)?;
    let segments = field(start, header::SEGMENT_BYTES)? * field(start, header::SEGMENT_COUNT)?;
    let mut length = header::BYTES.max(table_end).max(end(field(start, header::SEGMENT_TABLE)?, segments)?);
    for entry in read(table_end).get(table as usize..table_end)?.chunks(section::BYTES as usize) {
        if !matches!(
            field(entry, section::TYPE)?,
            section::UNUSED | section::NO_BITS | section::PROCESSOR_TYPES..
        ) {
            length = length.max(end(field(entry, section::OFFSET)?, field(entry, section::SIZE)?)?);
        }
    }
    Some(length)
}

/// No slice is longer than `isize::MAX`.
fn end(start: u64, size: u64) -> Option<usize> {
    isize::try_from(start.checked_add(size)?).ok().map(isize::cast_unsigned)
}
