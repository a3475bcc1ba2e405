//! A set-associative cache with sectored lines, which evicts the least recently used.

use std::fmt;

use super::coalescing::SECTOR;
use super::wording::size;

const LINE_SECTORS: u64 = 4;
const LINE: u64 = LINE_SECTORS * SECTOR;

/// The size and associativity of a modelled cache. It is displayed as `256 KiB, 4-way`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheShape {
    bytes: u64,
    ways: u32,
}

impl CacheShape {
    /// As large as the L1 and the shared memory of a Hopper multiprocessor together.
    pub const L1: Self = Self { bytes: 256 << 10, ways: 4 };
    /// As large as an H100's L2.
    pub const L2: Self = Self { bytes: 50 << 20, ways: 16 };

    /// `None` unless it has from 1 to 1,024 ways, and a whole number of sets of 128-byte lines up to 1 GiB.
    pub fn new(bytes: u64, ways: u32) -> Option<Self> {
        let fits = (1..=1024).contains(&ways) && (1..=1 << 30).contains(&bytes);
        (fits && bytes.is_multiple_of(LINE * u64::from(ways))).then_some(Self { bytes, ways })
    }

    /// Lines in a set.
    pub fn ways(self) -> u32 {
        self.ways
    }
}

impl fmt::Display for CacheShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}-way", size(self.bytes), self.ways)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cache {
    ways: usize,
    /// Each set's lines, the latest first: the owner, then the line's number above a bit for each sector it holds.
    lines: Vec<[u64; 2]>,
}

impl Cache {
    pub(super) fn new(shape: CacheShape) -> Self {
        Self { ways: shape.ways as usize, lines: vec![[0; 2]; (shape.bytes / LINE) as usize] }
    }

    /// Brings a sector in, and says whether it was there. An owner never finds what another brought in.
    #[inline]
    pub(super) fn access(&mut self, owner: u64, sector: u64) -> bool {
        let (line, bit) = (sector / LINE_SECTORS, 1 << (sector % LINE_SECTORS));
        let first = (line % (self.lines.len() / self.ways) as u64) as usize * self.ways;
        let set = &mut self.lines[first..first + self.ways];
        let way = set.iter().position(|&[by, held]| by == owner && held >> LINE_SECTORS == line);
        let held = way.map_or(line << LINE_SECTORS, |way| set[way][1]);
        set.copy_within(..way.unwrap_or(self.ways - 1), 1);
        set[0] = [owner, held | bit];
        held & bit != 0
    }
}
