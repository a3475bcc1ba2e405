//! Copies and memsets that a kernel asked for. Each is a system grid among its children.

use ptxemu_trace::{Dim3, address};

use super::grids::Ticket;
use super::{Device, GridStatus, Kernel};
use crate::{Error, Fault, FaultKind};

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
    /// The thread's block, and its place there.
    pub asker: (Dim3, Dim3),
}

impl Device {
    pub(super) fn run_copy(&mut self, copy: &PendingCopy) -> Result<(), Error> {
        copy.ticket.set_status(GridStatus::Active);
        self.copy_rows(copy.copying).ok_or_else(|| {
            Error::Fault(Box::new(Fault {
                kind: FaultKind::UseAfterFree,
                message:
                    "a copy or memset that the thread queued reaches memory that was freed before it ran"
                        .into(),
                kernel: copy.kernel.function().name.clone(),
                block: copy.asker.0,
                thread: copy.asker.1,
                stack: Vec::new(),
                waiting: Vec::new(),
            }))
        })
    }

    fn copy_rows(&mut self, Copying { target, source, width, height }: Copying) -> Option<()> {
        for row in 0..height {
            match source {
                Source::Byte(byte) => self.any_bytes_mut(target.row(row), width)?.fill(byte),
                Source::Rows(source) => {
                    let bytes = self.any_bytes(source.row(row), width)?.to_vec();
                    self.any_bytes_mut(target.row(row), width)?.copy_from_slice(&bytes);
                }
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
