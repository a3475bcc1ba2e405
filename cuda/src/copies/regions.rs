//! Boxes of bytes, and where their rows lie.

use crate::error::{Result, require};
use crate::memory::Span;

/// `cudaExtent`. The width is in bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Extent {
    pub width: u64,
    pub height: u64,
    pub depth: u64,
}

impl Extent {
    pub(crate) fn plane(width: u64, height: u64) -> Self {
        Self { width, height, depth: 1 }
    }

    pub(crate) fn bytes(self) -> u64 {
        self.width.saturating_mul(self.height).saturating_mul(self.depth)
    }

    /// The `y` and `z` of each row.
    pub(super) fn rows(self) -> impl Iterator<Item = (u64, u64)> {
        (0..self.depth).flat_map(move |z| (0..self.height).map(move |y| (y, z)))
    }
}

/// Where the rows of one end of a copy lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Region {
    pub address: u64,
    pub row_pitch: u64,
    pub plane_pitch: u64,
    /// Whether the program said that it is the device's. Addresses tell, but a wrong claim is an error.
    pub on_device: bool,
}

impl Region {
    /// Rows that lie `row_pitch` apart, `height` of them in each plane.
    pub(crate) fn new(address: u64, row_pitch: u64, height: u64, on_device: bool) -> Self {
        Self { address, row_pitch, plane_pitch: row_pitch.saturating_mul(height), on_device }
    }

    /// One row, in memory that the program says is the device's.
    pub(super) fn device(address: u64) -> Self {
        Self::new(address, 0, 0, true)
    }

    /// One row, wherever its address leads.
    pub(super) fn anywhere(address: u64) -> Self {
        Self::new(address, 0, 0, false)
    }

    /// The part that starts `x` bytes, `y` rows and `z` planes in.
    pub(crate) fn at(self, [x, y, z]: [u64; 3]) -> Self {
        Self { address: self.address.saturating_add(self.offset(y, z)).saturating_add(x), ..self }
    }

    /// The rows in each plane.
    pub(super) fn height(&self) -> u64 {
        self.plane_pitch.checked_div(self.row_pitch).unwrap_or(0)
    }

    pub(super) fn offset(&self, y: u64, z: u64) -> u64 {
        y.saturating_mul(self.row_pitch).saturating_add(z.saturating_mul(self.plane_pitch))
    }

    /// From the first byte of a box that isn't empty to its last.
    pub(super) fn span(&self, Extent { width, height, depth }: Extent) -> Result<Span> {
        require(height == 1 || width <= self.row_pitch)?;
        require(depth == 1 || height.saturating_mul(self.row_pitch) <= self.plane_pitch)?;
        let size = self.offset(height - 1, depth - 1).saturating_add(width);
        if self.on_device { Span::on_device(self.address, size) } else { Span::anywhere(self.address, size) }
    }

    /// Calls `write` with each row's `y`, `z` and first byte.
    pub(super) fn write_rows(&self, span: &Span, extent: Extent, mut write: impl FnMut(u64, u64, *mut u8)) {
        for (y, z) in extent.rows() {
            let offset = self.offset(y, z);
            write(y, z, span.start().wrapping_add(offset as usize));
            span.mark_written(offset..offset + extent.width);
        }
    }
}

/// A CUDA array, as an end of a copy.
pub(crate) struct ArrayLayout {
    pub region: Region,
    /// Every size is at least 1.
    pub extent: Extent,
    pub element_bytes: u64,
}

impl ArrayLayout {
    /// The box at that corner, which must lie inside.
    pub(crate) fn part(&self, corner: [u64; 3], Extent { width, height, depth }: Extent) -> Result<Region> {
        let ([x, y, z], whole) = (corner, self.extent);
        let fits = |start: u64, size, limit| start.saturating_add(size) <= limit;
        require(fits(x, width, whole.width) && fits(y, height, whole.height) && fits(z, depth, whole.depth))?;
        Ok(self.region.at(corner))
    }
}
