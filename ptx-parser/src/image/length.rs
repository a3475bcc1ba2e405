//! How long an image is, for a caller who has only a pointer.

use super::{Error, elf, fatbin, field, malformed};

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

fn elf_length<'a>(mut read: impl FnMut(usize) -> &'a [u8]) -> Option<usize> {
    const HEADER_BYTES: usize = 64;
    const SECTION_BYTES: u64 = 64;
    const NO_BITS: u64 = 8;
    // Among these are a cubin's shared and uninitialised variables, which have a size and no bytes.
    const PROCESSOR_TYPES: u64 = 0x7000_0000;

    let header = read(HEADER_BYTES);
    let is_little_endian_64 = header.get(4..6)? == [2, 1];
    let (table, mut count) = (field(header, 40, 8).filter(|_| is_little_endian_64)?, field(header, 60, 2)?);
    if count == 0 && table != 0 {
        // There are too many for the header, and the first section has their number.
        count = field(read(end(table, SECTION_BYTES)?), table as usize + 32, 8)?;
    }
    let table_end = end(table, count.checked_mul(SECTION_BYTES)?)?;
    let segments_end = end(field(header, 32, 8)?, field(header, 54, 2)? * field(header, 56, 2)?)?;
    let mut length = HEADER_BYTES.max(table_end).max(segments_end);
    for section in read(table_end).get(table as usize..table_end)?.chunks(SECTION_BYTES as usize) {
        if !matches!(field(section, 4, 4)?, 0 | NO_BITS | PROCESSOR_TYPES..) {
            length = length.max(end(field(section, 24, 8)?, field(section, 32, 8)?)?);
        }
    }
    Some(length)
}

/// No slice is longer than `isize::MAX`.
fn end(start: u64, size: u64) -> Option<usize> {
    isize::try_from(start.checked_add(size)?).ok().map(isize::cast_unsigned)
}
