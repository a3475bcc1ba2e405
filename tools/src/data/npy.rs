//! NumPy's `.npy` files: a short header in Python's syntax, then the elements.

use std::fs::File;
use std::io::{self, Read, Take};
use std::path::Path;

use super::{Array, ElementType, MAX_MEMORY_BYTES};
use crate::{AtomicFile, Error, Result};

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: u64 = 1 << 20;

impl Array<'_> {
    /// Reads a `.npy` file of any shape, order and byte order, flattened in C order. Booleans become `u8`.
    ///
    /// # Errors
    /// If the file can't be read, is cut short, or holds anything but plain numbers.
    pub fn load(path: impl AsRef<Path>) -> Result<Array<'static>> {
        let path = path.as_ref();
        File::open(path).and_then(with_length).and_then(read).map_err(|error| Error::reading(path, error))
    }

    /// Writes it as a one-dimensional `.npy` file. NumPy has no `bf16`, so that is saved as `uint16`.
    ///
    /// # Errors
    /// If the file can't be written. Whatever was there before stays.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let kind = match self.ty {
            ElementType::Bf16 => "u",
            ty => &ty.name()[..1],
        };
        let (size, len) = (self.ty.size(), self.len());
        let order = if size == 1 { '|' } else { '<' };
        let fields =
            format!("{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': ({len},), }}");
        // The elements start at a multiple of 64 bytes.
        let header = format!("{fields:117}\n");
        let length = (header.len() as u16).to_le_bytes();
        AtomicFile::create(path)?.finish_with(&[MAGIC, &[1, 0], &length, header.as_bytes(), &self.bytes])
    }

    /// The same bytes as `bf16`, if that is wanted and they are the `uint16` that stands for it.
    pub(crate) fn restoring_bf16(self, wanted: ElementType) -> Self {
        let stands_in = (self.ty, wanted) == (ElementType::U16, ElementType::Bf16);
        if stands_in { Self { ty: wanted, ..self } } else { self }
    }
}

struct Header {
    ty: ElementType,
    big_endian: bool,
    fortran_order: bool,
    shape: Vec<u64>,
}

/// So that a file that is cut short is refused before it is read. A pipe has no length.
fn with_length(file: File) -> io::Result<Take<File>> {
    let metadata = file.metadata()?;
    Ok(file.take(if metadata.is_file() { metadata.len() } else { u64::MAX }))
}

fn read(mut file: Take<impl Read>) -> io::Result<Array<'static>> {
    let Header { ty, big_endian, fortran_order, shape } = read_header(&mut file)?;
    let size = shape.iter().fold(ty.size() as u64, |size, &length| size.saturating_mul(length));
    if size > MAX_MEMORY_BYTES {
        return Err(io::Error::other(format!(
            "its shape is past the limit of {} GiB",
            MAX_MEMORY_BYTES >> 30
        )));
    }
    let mut bytes = if size > file.limit() { Err(cut_short()) } else { read_part(&mut file, size) }?;
    if big_endian {
        bytes.chunks_exact_mut(ty.size()).for_each(<[u8]>::reverse);
    }
    if fortran_order && size > 0 {
        bytes = to_c_order(&bytes, &shape, ty.size());
    }
    Ok(Array::new(ty, bytes))
}

/// Grows with what is really there, whatever size the header claims.
fn read_part(file: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size.min(1 << 26) as usize);
    match file.take(size).read_to_end(&mut bytes)? as u64 == size {
        true => Ok(bytes),
        false => Err(cut_short()),
    }
}

fn cut_short() -> io::Error {
    io::Error::other("the file is cut short")
}

fn read_header(mut file: impl Read) -> io::Result<Header> {
    let mut start = Vec::new();
    file.by_ref().take(8).read_to_end(&mut start)?;
    let length_size = match start.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        _ if start.starts_with(b"PK\x03\x04") => {
            return Err(io::Error::other(
                "it is a zip archive, such as .npz: save one array with `numpy.save`",
            ));
        }
        _ => return Err(io::Error::other("it is not a NumPy .npy file")),
    };
    let length = read_part(&mut file, length_size)?.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
    if length > MAX_HEADER_BYTES {
        return Err(io::Error::other(format!(
            "its header is past the limit of {} MiB",
            MAX_HEADER_BYTES >> 20
        )));
    }
    let text = String::from_utf8_lossy(&read_part(file, length)?).replace('"', "'").replace(' ', "");
    let field = |name: &str, open: &str, close: &[char]| {
        text.split_once(&format!("'{name}':{open}"))?.1.split_once(close).map(|(value, _)| value)
    };
    let damaged = || io::Error::other("its header is damaged");

    let shape = field("shape", "(", &[')']).ok_or_else(damaged)?.split_terminator(',');
    let shape = shape.map(|length| length.trim_end_matches('L').parse().map_err(|_| damaged()));
    let descr = field("descr", "'", &['\'']).unwrap_or("records");
    let unsupported = || io::Error::other(format!("its elements are `{descr}`, not integers or real floats"));
    Ok(Header {
        ty: element_type(descr.trim_start_matches(['<', '>', '|', '='])).ok_or_else(unsupported)?,
        big_endian: descr.starts_with('>'),
        fortran_order: field("fortran_order", "", &[',', '}']).ok_or_else(damaged)? == "True",
        shape: shape.collect::<io::Result<_>>()?,
    })
}

fn element_type(descr: &str) -> Option<ElementType> {
    let (kind, size) = descr.split_at_checked(1)?;
    match (kind, size.parse().ok()?) {
        ("f", size) => ElementType::float(size),
        ("b", size @ 1) | ("i" | "u", size @ (1 | 2 | 4 | 8)) => {
            Some(ElementType::integer(size, kind == "i"))
        }
        _ => None,
    }
}

/// Reorders elements whose first index varies fastest, so that the last one does.
fn to_c_order(fortran: &[u8], shape: &[u64], size: usize) -> Vec<u8> {
    let shape: Vec<_> = shape.iter().map(|&length| length as usize).filter(|&length| length > 1).collect();
    let mut reordered = vec![0; fortran.len()];
    for (position, element) in fortran.chunks_exact(size).enumerate() {
        let step = |(rest, index), length| (rest / length, index * length + rest % length);
        let (_, index) = shape.iter().fold((position, 0), step);
        reordered[index * size..][..size].copy_from_slice(element);
    }
    reordered
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> io::Result<Array<'static>> {
        super::read(bytes.take(u64::MAX))
    }

    fn file(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header = format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
        [MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), data].concat()
    }

    #[test]
    fn big_endian_fortran_arrays_come_out_in_c_order() {
        let columns = [0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 6];
        let array = read(&file("'>i2'", "True", "(2, 3)", &columns)[..]).unwrap();
        assert_eq!(array.to_vec::<i16>().unwrap(), [1, 2, 3, 4, 5, 0x106]);

        let cube = read(&file("'|u1'", "True", "(2, 2, 2)", &[0, 4, 2, 6, 1, 5, 3, 7])[..]).unwrap();
        assert_eq!(cube.bytes(), [0, 1, 2, 3, 4, 5, 6, 7]);
    }

    #[test]
    fn scalars_and_empty_arrays_are_arrays() {
        assert_eq!(read(&file("'|b1'", "False", "()", &[1])[..]).unwrap().bytes(), [1]);
        assert!(read(&file("'<f4'", "True", "(0, 3)", &[])[..]).unwrap().is_empty());
    }

    #[test]
    fn unusable_files_say_why() {
        let why = |bytes: Vec<u8>| read(&bytes[..]).unwrap_err().to_string();
        assert_eq!(why(b"PK".into()), "it is not a NumPy .npy file");
        assert_eq!(why(file("'<f4'", "False", "(2,)", &[0; 7])), "the file is cut short");
        assert_eq!(why(file("'<f4'", "False", "(-1,)", &[])), "its header is damaged");
        assert!(why(file("'<c8'", "False", "(1,)", &[0; 8])).contains("`<c8`"));
        assert!(why(file("[('x', '<f4')]", "False", "(1,)", &[0; 4])).contains("`records`"));
        assert!(why(file("'<f8'", "False", "(4294967296, 4294967296)", &[])).contains("limit of 64 GiB"));
    }
}
