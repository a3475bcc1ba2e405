//! Memsets.

use ptxemu_trace::activity::Caller;

use super::{Extent, PitchedPointer, Region, Timing, export_both, freed_meanwhile};
use crate::activity;
use crate::error::{Result, require};
use crate::exports::Table;
use crate::memory::Span;
use crate::streams::Work;

#[derive(Clone, Copy)]
pub(crate) struct Fill {
    pub to: Region,
    pub extent: Extent,
    /// Only its lowest `element_bytes` count.
    pub value: u32,
    pub element_bytes: u64,
}

impl Fill {
    /// `width` counts elements.
    pub(crate) fn plane(
        address: u64,
        pitch: u64,
        value: u32,
        element_bytes: u64,
        width: u64,
        height: u64,
    ) -> Self {
        let extent = Extent::plane(width.saturating_mul(element_bytes), height);
        Self {
            to: Region::new(address, pitch, 0, true),
            extent,
            value: value & !0 >> (32 - 8 * element_bytes),
            element_bytes,
        }
    }

    fn volume(
        PitchedPointer { address, pitch, height, .. }: PitchedPointer,
        value: u8,
        extent: Extent,
    ) -> Self {
        Self { to: Region::new(address, pitch, height, true), extent, value: value.into(), element_bytes: 1 }
    }

    /// As few fills of two dimensions as do the same.
    pub(crate) fn planes(self) -> impl Iterator<Item = Self> {
        let Extent { width, height, depth } = self.extent;
        let (count, rows) = if self.to.height() == height { (1, height * depth) } else { (depth, height) };
        (0..count).map(move |z| Self {
            to: self.to.at([0, 0, z]),
            extent: Extent::plane(width, rows),
            ..self
        })
    }

    pub(crate) fn span(&self) -> Result<Span> {
        let pitch = if self.extent.height > 1 { self.to.row_pitch } else { 0 };
        require((self.to.address | pitch).is_multiple_of(self.element_bytes))?;
        self.to.span(self.extent)
    }

    fn submit(self, timing: Timing) -> Result<()> {
        let stream = timing.stream()?;
        if self.extent.bytes() == 0 {
            return Ok(());
        }
        let host_sees =
            self.span()?.buffer().is_some_and(|buffer| buffer.is_on_host() || buffer.is_synchronous());
        match timing {
            Timing::Synchronous if host_sees => stream.submit_and_wait(Work::Fill(self)),
            _ => stream.submit(Work::Fill(self)),
        }
    }

    pub(crate) fn run(&self, caller: &Caller) -> Result<()> {
        let span = self.span().map_err(|_| freed_meanwhile())?;
        let count = (self.extent.width / self.element_bytes) as usize;
        // SAFETY: the span holds every row and keeps it alive, and rows are aligned for their elements.
        let fill_row = |_, _, row: *mut u8| unsafe {
            match self.element_bytes {
                1 => row.write_bytes(self.value as u8, count),
                2 => (0..count).for_each(|nth| row.cast::<u16>().add(nth).write(self.value as u16)),
                _ => (0..count).for_each(|nth| row.cast::<u32>().add(nth).write(self.value)),
            }
        };
        activity::memset(caller, self.extent.bytes(), self.value, || {
            self.to.write_rows(&span, self.extent, fill_row)
        });
        Ok(())
    }
}

pub(super) fn export(table: &mut Table) {
    export_both! { table;
        "cuMemsetD8_v2 cudaMemset", "cuMemsetD8Async cudaMemsetAsync" =>
            |to, value, count| Fill::plane(to, 0, value, 1, count, 1);
        "cuMemsetD16_v2", "cuMemsetD16Async" => |to, value, count| Fill::plane(to, 0, value, 2, count, 1);
        "cuMemsetD32_v2", "cuMemsetD32Async" => |to, value, count| Fill::plane(to, 0, value, 4, count, 1);
        "cuMemsetD2D8_v2 cudaMemset2D", "cuMemsetD2D8Async cudaMemset2DAsync" =>
            |to, pitch, value, width, height| Fill::plane(to, pitch, value, 1, width, height);
        "cuMemsetD2D16_v2", "cuMemsetD2D16Async" =>
            |to, pitch, value, width, height| Fill::plane(to, pitch, value, 2, width, height);
        "cuMemsetD2D32_v2", "cuMemsetD2D32Async" =>
            |to, pitch, value, width, height| Fill::plane(to, pitch, value, 4, width, height);
        "cudaMemset3D", "cudaMemset3DAsync" => |to, value: u32, extent| Fill::volume(to, value as u8, extent);
    }
}
