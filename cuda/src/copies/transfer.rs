//! A copy, however it was described: when its call returns, and doing it.

use std::sync::Arc;

use ptxemu_trace::activity::Caller;

use super::{Ends, Extent, Region, Timing, freed_meanwhile};
use crate::activity::{self, CopyDirection};
use crate::error::{Error, Result};
use crate::graphs::capture;
use crate::memory::Span;
use crate::streams::Work;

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

    pub(crate) fn spans(&self) -> Result<Ends<Span>> {
        Ok(Ends { to: self.to.span(self.extent)?, from: self.from.span(self.extent)? })
    }

    pub(crate) fn submit(mut self, timing: Timing) -> Result<()> {
        let stream = timing.stream()?;
        if self.extent.bytes() == 0 {
            return Ok(());
        }
        let Ends { to, from } = self.spans()?;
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
        let Ends { to, from } = self.spans().map_err(|_| freed_meanwhile())?;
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
