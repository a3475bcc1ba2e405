//! Copies and memsets, of one, two or three dimensions.

pub(crate) mod driver;
mod fill;
pub(crate) mod runtime;

use std::sync::Arc;

pub(crate) use fill::Fill;
use ptxemu_trace::activity::Caller;
pub(crate) use runtime::Direction;
pub(crate) use runtime::PitchedPointer;

use crate::activity::{self, CopyDirection};
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::graphs::capture;
use crate::memory::Span;
use crate::objects::Handle;
use crate::streams::{Stream, Work};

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
    fn rows(self) -> impl Iterator<Item = (u64, u64)> {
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

    pub(crate) fn line(address: u64, on_device: bool) -> Self {
        Self::new(address, 0, 0, on_device)
    }

    /// The part that starts `x` bytes, `y` rows and `z` planes in.
    pub(crate) fn at(self, [x, y, z]: [u64; 3]) -> Self {
        Self { address: self.address.saturating_add(self.offset(y, z)).saturating_add(x), ..self }
    }

    /// The rows in each plane.
    fn height(&self) -> u64 {
        self.plane_pitch.checked_div(self.row_pitch).unwrap_or(0)
    }

    fn offset(&self, y: u64, z: u64) -> u64 {
        y.saturating_mul(self.row_pitch).saturating_add(z.saturating_mul(self.plane_pitch))
    }

    /// From the first byte of a box that isn't empty to its last.
    fn span(&self, Extent { width, height, depth }: Extent) -> Result<Span> {
        require(height == 1 || width <= self.row_pitch)?;
        require(depth == 1 || height.saturating_mul(self.row_pitch) <= self.plane_pitch)?;
        let size = self.offset(height - 1, depth - 1).saturating_add(width);
        if self.on_device { Span::on_device(self.address, size) } else { Span::anywhere(self.address, size) }
    }

    /// Calls `write` with each row's `y`, `z` and first byte.
    fn write_rows(&self, span: &Span, extent: Extent, mut write: impl FnMut(u64, u64, *mut u8)) {
        for (y, z) in extent.rows() {
            let offset = self.offset(y, z);
            write(y, z, span.start().wrapping_add(offset as usize));
            span.mark_written(offset..offset + extent.width);
        }
    }
}

/// When the call that asks for a copy or a memset returns.
#[derive(Clone, Copy)]
pub(crate) enum Timing {
    /// Once the host can tell no difference, on the default stream.
    Synchronous,
    Asynchronous(Handle<Stream>),
}

impl Timing {
    fn stream(self) -> Result<Arc<Stream>> {
        match self {
            Self::Synchronous => {
                Stream::get(Stream::DEFAULT).and_then(|it| capture::forbid(&it).map(|()| it))
            }
            Self::Asynchronous(stream) => Stream::get(stream),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Transfer {
    pub to: Region,
    pub from: Region,
    pub extent: Extent,
    /// What `from` held at the call, if the program may change that before the copy runs.
    staged: Option<Arc<Vec<u8>>>,
}

impl Transfer {
    pub(crate) fn new(to: Region, from: Region, extent: Extent) -> Self {
        Self { to, from, extent, staged: None }
    }

    pub(crate) fn line(to: Region, from: Region, bytes: u64) -> Self {
        Self::new(to, from, Extent::plane(bytes, 1))
    }

    pub(crate) fn spans(&self) -> Result<(Span, Span)> {
        Ok((self.to.span(self.extent)?, self.from.span(self.extent)?))
    }

    pub(crate) fn submit(mut self, timing: Timing) -> Result<()> {
        let stream = timing.stream()?;
        if self.extent.bytes() == 0 {
            return Ok(());
        }
        let (to, from) = self.spans()?;
        if capture::take(&stream, &Work::Copy(self.clone()))? {
            return Ok(());
        }
        let host_sees =
            |span: &Span| span.buffer().is_none_or(|buffer| buffer.is_on_host() || buffer.is_synchronous());
        let waits = match timing {
            Timing::Synchronous => host_sees(&to) || host_sees(&from),
            // The host's ordinary memory is the program's again when the call returns.
            Timing::Asynchronous(_) => {
                to.buffer().is_none() || from.buffer().is_none() && (to.is_on_host() || stream.is_idle())
            }
        };
        if waits {
            return stream.submit_and_wait(Work::Copy(self));
        }
        if from.buffer().is_none() {
            self.stage(&from)?;
        }
        stream.submit(Work::Copy(self))
    }

    fn stage(&mut self, from: &Span) -> Result<()> {
        let (Extent { width, height, .. }, mut bytes) = (self.extent, Vec::new());
        bytes.try_reserve_exact(self.extent.bytes() as usize).map_err(|_| Error::OUT_OF_MEMORY)?;
        for (y, z) in self.extent.rows() {
            let row = from.start().wrapping_add(self.from.offset(y, z) as usize);
            // SAFETY: the span holds every row.
            bytes.extend_from_slice(unsafe { std::slice::from_raw_parts(row, width as usize) });
        }
        self.from = Region::new(bytes.as_ptr().expose_provenance() as u64, width, height, false);
        self.staged = Some(Arc::new(bytes));
        Ok(())
    }

    pub(crate) fn run(&self, caller: &Caller) -> Result<()> {
        let (to, from) = self.spans().map_err(|_| freed_meanwhile())?;
        let direction = match (from.is_on_host(), to.is_on_host()) {
            (true, true) => CopyDirection::HostToHost,
            (true, false) => CopyDirection::HostToDevice,
            (false, true) => CopyDirection::DeviceToHost,
            (false, false) => CopyDirection::DeviceToDevice,
        };
        let copy_row = |y, z, row: *mut u8| {
            // SAFETY: the spans hold every row, and keep their buffers alive.
            unsafe {
                row.copy_from(from.start().add(self.from.offset(y, z) as usize), self.extent.width as usize)
            }
        };
        activity::copy(caller, direction, self.extent.bytes(), || {
            self.to.write_rows(&to, self.extent, copy_row)
        });
        Ok(())
    }
}

fn freed_meanwhile() -> Error {
    Error::ILLEGAL_ADDRESS
        .because("memory was freed while a stream still held a copy or a memset that uses it")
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

pub(crate) fn export(table: &mut Table) {
    driver::export(table);
    runtime::export(table);
    fill::export(table);
}
