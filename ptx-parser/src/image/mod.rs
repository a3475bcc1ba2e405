//! Takes the PTX out of what compilers make: text, fatbins, cubins, and host executables, libraries, objects
//! and archives.
//!
//! ```
//! let units = ptxemu_parser::image::extract(b".version 8.0 .target sm_80 .entry k() {}\0")?;
//! assert_eq!(units[0].architecture, Some(80));
//! assert_eq!(ptxemu_parser::parse(&units[0].ptx).unwrap().functions[0].name, "k");
//! # Ok::<(), ptxemu_parser::image::Error>(())
//! ```

mod elf;
mod fatbin;
mod length;
mod unpack;

use std::ops::Range;

#[doc(hidden)]
pub use length::length;
use unpack::Budget;

/// The architecture whose code is preferred.
const HOPPER: u32 = 90;

/// The PTX of one source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unit {
    /// The name of its source, or of the archive's member that held it, if the image tells.
    pub name: Option<String>,
    /// The text.
    pub ptx: String,
    /// The number in its `.target`: 90 for `sm_90` and for `sm_90a`.
    pub architecture: Option<u32>,
    /// Whether the image says that it was compiled separately (`nvcc -rdc=true`), to be linked with the others
    /// that were. A bare fatbin doesn't say.
    pub relocatable: bool,
}

impl Unit {
    /// A unit of that text.
    pub fn new(name: Option<String>, ptx: String) -> Self {
        let target = ptx.lines().filter_map(|line| line.split("//").next()?.split_once(".target")).next();
        let digits = target.and_then(|(_, rest)| rest.split_once("sm_")).map(|(_, rest)| rest);
        let architecture = digits.and_then(|it| it.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
        Self { name, ptx, architecture, relocatable: false }
    }

    /// Whether it is for a GPU after Hopper. Such PTX is chosen only where there is no other.
    #[doc(hidden)]
    pub fn is_too_new(&self) -> bool {
        self.architecture.is_some_and(|it| it > HOPPER)
    }

    /// Whether it is NVIDIA's device runtime, `libcudadevrt`, which `nvcc -rdc=true` adds to every program.
    /// The emulator has its own.
    pub fn is_device_runtime(&self) -> bool {
        let defines =
            |line: &str, name| line.contains(name) && line.contains(".func") && !line.contains(".extern");
        self.ptx.lines().any(|line| defines(line, "__cudaCDP2LaunchDeviceV2"))
    }
}

/// Why an image gave no PTX.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It has cubins, and none keeps a copy of its PTX.
    #[error(
        "it has only machine code, and no PTX: build it with `nvcc -arch=sm_90` or `-gencode \
         arch=compute_90,code=compute_90`, or with line information (`-lineinfo`), which keeps the PTX in a cubin"
    )]
    OnlyMachineCode,
    /// It has LTO IR, and no PTX.
    #[error(
        "it has only LTO IR, and no PTX: build it without `-dlto`, or add `-gencode arch=compute_90,code=compute_90`"
    )]
    OnlyLtoIr,
    /// It has nothing for a GPU.
    #[error("it has no GPU code")]
    NoDeviceCode,
    /// It is damaged, or is of no known format.
    #[error("it is malformed: {0}")]
    Malformed(String),
}

fn malformed(why: impl ToString) -> Error {
    Error::Malformed(why.to_string())
}

/// Whether the bytes start as a fatbin, an ELF file or an archive does, and so aren't text.
#[doc(hidden)]
pub fn is_binary(bytes: &[u8]) -> bool {
    [fatbin::MAGIC, elf::MAGIC, elf::ARCHIVE_MAGIC].iter().any(|magic| bytes.starts_with(magic))
}

/// The PTX in an image, in the image's order: never an empty list.
///
/// Text is one unit, and ends at a NUL. Each fatbin container gives its best PTX for a Hopper GPU: `sm_90a`,
/// then `sm_90`, then the newest of the older ones, and else the oldest of the newer.
/// Containers with no PTX are passed over. A cubin gives the copy that line information keeps in it, and one
/// for each source if it was linked from several.
///
/// # Errors
/// If there is no PTX, or the image is malformed, or would unpack to over 64 MiB plus 500 times its size.
pub fn extract(bytes: &[u8]) -> Result<Vec<Unit>, Error> {
    let mut found = Found { units: Vec::new(), lack: Error::NoDeviceCode, budget: Budget::for_image(bytes) };
    if bytes.starts_with(fatbin::MAGIC) {
        fatbin::read(bytes, &mut found)?;
    } else if bytes.starts_with(elf::MAGIC) {
        elf::read(bytes, &mut found)?;
    } else if bytes.starts_with(elf::ARCHIVE_MAGIC) {
        elf::read_archive(bytes, &mut found)?;
    } else {
        let ptx = text(bytes);
        if !ptx.contains(".version") {
            return Err(malformed("it isn't PTX, a fatbin, an ELF file or an archive"));
        }
        found.units.push(Unit::new(None, ptx));
    }
    if found.units.is_empty() { Err(found.lack) } else { Ok(found.units) }
}

/// What the search of an image has come to.
struct Found {
    units: Vec<Unit>,
    /// What to say if it ends with no units.
    lack: Error,
    budget: Budget,
}

impl Found {
    fn saw_machine_code(&mut self) {
        if self.lack == Error::NoDeviceCode {
            self.lack = Error::OnlyMachineCode;
        }
    }

    /// Gives a name to the units from `first` on that have none.
    fn name_from(&mut self, first: usize, name: &[u8]) {
        // Every unit gets a copy.
        const LONGEST: usize = 4096;
        let name = text(&name[..name.len().min(LONGEST)]);
        for unit in self.units[first..].iter_mut().filter(|it| it.name.is_none() && !name.is_empty()) {
            unit.name = Some(name.clone());
        }
    }
}

/// Up to the first NUL. Comments and file names may be in any encoding.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// Where a little-endian number lies in a header.
type Field = Range<usize>;

fn field(header: &[u8], place: Field) -> Option<u64> {
    Some(header.get(place)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// The `size` bytes at `offset`, and all that follow them.
fn part(bytes: &[u8], offset: u64, size: u64) -> Option<(&[u8], &[u8])> {
    bytes.get(usize::try_from(offset).ok()?..)?.split_at_checked(usize::try_from(size).ok()?)
}
