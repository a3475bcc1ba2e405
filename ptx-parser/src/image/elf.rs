//! Cubins, the host's ELF files, and archives of either.

use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};

use super::{Error, Field, Found, Unit, fatbin, field, malformed};

pub(super) const MAGIC: &[u8] = b"\x7fELF";
pub(super) const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
const MACHINE: Field = 18..20;
const CUDA_MACHINE: u64 = 190;

pub(super) fn read(bytes: &[u8], found: &mut Found) -> Result<(), Error> {
    if field(bytes, MACHINE) == Some(CUDA_MACHINE) {
        read_cubin(bytes, found)
    } else {
        read_host(bytes, found)
    }
}

pub(super) fn read_archive(bytes: &[u8], found: &mut Found) -> Result<(), Error> {
    for member in ArchiveFile::parse(bytes).map_err(malformed)?.members() {
        let member = member.map_err(malformed)?;
        let (contents, first) = (member.data(bytes).map_err(malformed)?, found.units.len());
        if contents.starts_with(MAGIC) {
            read(contents, found)?;
        } else if contents.starts_with(fatbin::MAGIC) {
            fatbin::read(contents, found)?;
        }
        found.name_from(first, member.name());
    }
    Ok(())
}

pub(super) fn read_cubin(bytes: &[u8], found: &mut Found) -> Result<(), Error> {
    const COPY: &[u8] = b".nv_debug_ptx_txt";
    found.saw_machine_code();
    for (name, contents) in sections(bytes, COPY, found)? {
        let text = String::from_utf8_lossy(contents).replace('\0', "\n");
        // Separate compilation numbers the sections. Linking still joins those that have the same name.
        let texts = modules_in(&text);
        let relocatable = name != COPY || texts.len() > 1;
        found.units.extend(texts.into_iter().map(|ptx| Unit { relocatable, ..Unit::new(None, ptx.into()) }));
    }
    Ok(())
}

/// Cuts a text before each `.version` line but the first.
fn modules_in(text: &str) -> Vec<&str> {
    let starts = text.match_indices(".version").map(|(start, _)| start);
    let cuts = starts.filter(|&start| start == 0 || text[..start].ends_with('\n')).skip(1);
    let bounds: Vec<_> = [0].into_iter().chain(cuts).chain([text.len()]).collect();
    bounds.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn read_host(bytes: &[u8], found: &mut Found) -> Result<(), Error> {
    let first = found.units.len();
    for (_, contents) in sections(bytes, b"__nv_relfatbin", found)? {
        fatbin::read(contents, found)?;
    }
    found.units[first..].iter_mut().for_each(|unit| unit.relocatable = true);
    let has_objects = found.units[first..].iter().any(|unit| !unit.is_device_runtime());
    let rest = found.units.len();
    for (_, contents) in sections(bytes, b".nv_fatbin", found)? {
        fatbin::read(contents, found)?;
    }
    // The cubin that was linked from those objects may hold their PTX again.
    let whole = found.units.split_off(rest);
    found.units.extend(whole.into_iter().filter(|unit| !(has_objects && unit.relocatable)));
    Ok(())
}

/// A name and its contents.
type Section<'a> = (&'a [u8], &'a [u8]);

fn sections<'a>(bytes: &'a [u8], prefix: &[u8], found: &mut Found) -> Result<Vec<Section<'a>>, Error> {
    let header = FileHeader64::<LittleEndian>::parse(bytes).map_err(malformed)?;
    let endian = header.endian().map_err(malformed)?;
    let table = header.sections(endian, bytes).map_err(malformed)?;
    let mut sections = Vec::new();
    for section in table.iter() {
        let name = table.section_name(endian, section).map_err(malformed)?;
        found.budget.spend(name.len() as u64)?;
        if name.starts_with(prefix) {
            let contents = section.data(endian, bytes).map_err(malformed)?;
            // Sections may overlap, and so add up to far more than the file.
            found.budget.spend(contents.len() as u64)?;
            sections.push((name, contents));
        }
    }
    Ok(sections)
}

#[cfg(test)]
mod tests {
    #[test]
    fn modules_that_share_a_section_come_apart() {
        let (first, second) = ("\n.version 8.0\n// the .version\n\n", ".version 8.1\n");
        assert_eq!(super::modules_in(first), [first]);
        assert_eq!(super::modules_in(&[first, second, second].concat()), [first, second, second]);
    }
}
