//! Memsets.

use ptxemu_trace::activity::Caller;

use super::Timing::{Asynchronous, Synchronous};
use super::{Extent, PitchedPointer, Region, Timing, freed_meanwhile};
use crate::activity;
use crate::error::{Result, require};
use crate::exports::Table;
use crate::memory::Span;
use crate::objects::Handle;
use crate::streams::{Stream, Work};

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
            Synchronous if host_sees => stream.submit_and_wait(Work::Fill(self)),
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
    table.add("cuMemsetD8_v2 cudaMemset", line::<1>);
    table.add("cuMemsetD16_v2", line::<2>);
    table.add("cuMemsetD32_v2", line::<4>);
    table.add("cuMemsetD8Async cudaMemsetAsync", line_async::<1>);
    table.add("cuMemsetD16Async", line_async::<2>);
    table.add("cuMemsetD32Async", line_async::<4>);
    table.add("cuMemsetD2D8_v2 cudaMemset2D", plane::<1>);
    table.add("cuMemsetD2D16_v2", plane::<2>);
    table.add("cuMemsetD2D32_v2", plane::<4>);
    table.add("cuMemsetD2D8Async cudaMemset2DAsync", plane_async::<1>);
    table.add("cuMemsetD2D16Async", plane_async::<2>);
    table.add("cuMemsetD2D32Async", plane_async::<4>);
    table.add("cudaMemset3D", |to, value: u32, extent| {
        Fill::volume(to, value as u8, extent).submit(Synchronous)
    });
    table.add("cudaMemset3DAsync", |to, value: u32, extent, stream| {
        Fill::volume(to, value as u8, extent).submit(Asynchronous(stream))
    });
}

fn line<const BYTES: u64>(address: u64, value: u32, count: u64) -> Result<()> {
    plane::<BYTES>(address, 0, value, count, 1)
}

fn line_async<const BYTES: u64>(address: u64, value: u32, count: u64, stream: Handle<Stream>) -> Result<()> {
    plane_async::<BYTES>(address, 0, value, count, 1, stream)
}

fn plane<const BYTES: u64>(address: u64, pitch: u64, value: u32, width: u64, height: u64) -> Result<()> {
    Fill::plane(address, pitch, value, BYTES, width, height).submit(Synchronous)
}

fn plane_async<const BYTES: u64>(
    address: u64,
    pitch: u64,
    value: u32,
    width: u64,
    height: u64,
    stream: Handle<Stream>,
) -> Result<()> {
    Fill::plane(address, pitch, value, BYTES, width, height).submit(Asynchronous(stream))
}
