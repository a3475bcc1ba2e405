//! Copies and memsets that a kernel asked for. Each is a system grid among its children.

use std::time::Instant;

use ptxemu_trace::address;

use super::family::Asker;
use super::grids::Ticket;
use super::{Device, GridStatus, Kernel, reason_to_stop};
use crate::{Error, FaultKind};

/// `height` rows of `width` bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Copying {
    pub target: Rows,
    pub source: Source,
    pub width: u64,
    pub height: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows {
    pub start: u64,
    pub pitch: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    Rows(Rows),
    Byte(u8),
}

impl Rows {
    pub(crate) fn row(self, nth: u64) -> u64 {
        self.start + nth * self.pitch
    }
}

/// One whose bytes were all in bounds when a thread asked for it.
#[derive(Debug)]
pub(super) struct PendingCopy {
    pub copying: Copying,
    pub ticket: Ticket,
    pub kernel: Kernel,
    pub asker: Asker,
}

impl Device {
    /// `started` is when the root of its tree began.
    pub(super) fn run_copy(&mut self, copy: &PendingCopy, started: Option<Instant>) -> Result<(), Error> {
        const FREED: &str =
            "a copy or memset that the thread queued reaches memory that was freed before it ran";
        let fault = |kind, message| copy.asker.fault(&copy.kernel, kind, message);
        copy.ticket.set_status(GridStatus::Active);
        for row in 0..copy.copying.height {
            if let Some((kind, message)) = reason_to_stop(&self.options, started) {
                return Err(fault(kind, message));
            }
            self.copy_row(copy.copying, row).ok_or_else(|| fault(FaultKind::UseAfterFree, FREED.into()))?;
        }
        Ok(())
    }

    fn copy_row(&mut self, Copying { target, source, width, .. }: Copying, row: u64) -> Option<()> {
        match source {
            Source::Byte(byte) => self.any_bytes_mut(target.row(row), width)?.fill(byte),
            Source::Rows(source) => {
                let bytes = self.any_bytes(source.row(row), width)?.to_vec();
                self.any_bytes_mut(target.row(row), width)?.copy_from_slice(&bytes);
            }
        }
        Some(())
    }

    /// Of a buffer, a variable or the heap.
    fn any_bytes(&mut self, start: u64, size: u64) -> Option<&[u8]> {
        if address::HEAP.contains(&start) {
            Some(self.heap.bytes_mut(start, size)?)
        } else {
            self.bytes(start, size).ok()
        }
    }

    fn any_bytes_mut(&mut self, start: u64, size: u64) -> Option<&mut [u8]> {
        if address::HEAP.contains(&start) {
            self.heap.bytes_mut(start, size)
        } else {
            self.bytes_mut(start, size).ok()
        }
    }
}
