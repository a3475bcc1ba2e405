//! The bytes behind an address that a copy names.

use std::ops::Range;
use std::sync::Arc;

use ptxemu_trace::address::{GLOBAL, HEAP, MAPPED};
use smallvec::SmallVec;

use super::{Buffer, Kind, backing, mappings};
use crate::device;
use crate::error::{Error, Result, require};

/// Bytes that a copy may use, wherever they are. It keeps them alive.
pub(crate) struct Span {
    address: u64,
    start: *mut u8,
    /// None for the host's ordinary memory, and several only where mappings lie side by side.
    buffers: SmallVec<[Arc<Buffer>; 1]>,
}

impl Span {
    /// An address that is neither the device's nor null is the program's own, and is taken on trust.
    pub(crate) fn anywhere(address: u64, size: u64) -> Result<Self> {
        let end = address.checked_add(size).ok_or(Error::INVALID_VALUE)?;
        let Some(first) = Buffer::at(address) else {
            require(may_be_hosts(address))?;
            return Ok(Self {
                address,
                start: std::ptr::with_exposed_provenance_mut(address as usize),
                buffers: SmallVec::new(),
            });
        };
        let start = first.bytes().cast::<u8>().as_ptr().wrapping_add((address - first.address) as usize);
        let mut buffers = SmallVec::from_buf([first]);
        while let Some(last) = buffers.last().filter(|last| last.range().end < end) {
            let next = Buffer::at(last.range().end)
                .filter(|next| next.kind == Kind::Mapped && last.kind == Kind::Mapped);
            buffers.push(next.ok_or(Error::INVALID_VALUE)?);
        }
        Ok(Self { address, start, buffers })
    }

    /// Bytes that kernels can reach too.
    pub(crate) fn on_device(address: u64, size: u64) -> Result<Self> {
        Self::anywhere(address, size).and_then(|span| require(span.buffer().is_some()).map(|()| span))
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.start
    }

    pub(crate) fn buffer(&self) -> Option<&Buffer> {
        self.buffers.first().map(|buffer| &**buffer)
    }

    pub(crate) fn is_on_host(&self) -> bool {
        self.buffer().is_none_or(Buffer::is_on_host)
    }

    /// Tells the checkers that the bytes at these offsets have contents.
    pub(crate) fn mark_written(&self, offsets: Range<u64>) {
        if self.buffer().is_some_and(Buffer::starts_unwritten) {
            let written = self.address + offsets.start..self.address + offsets.end;
            device::soon(move |device| device.set_written(written, true));
        }
    }
}

/// Whether the program itself may have memory at an address that is in no buffer.
pub(super) fn may_be_hosts(address: u64) -> bool {
    if address == 0 || MAPPED.contains(&address) || mappings::is_reserved(address) {
        return false;
    }
    // These are the heap and variables that have gone. But a process with an unlimited stack has its pages there too.
    let is_devices = GLOBAL.contains(&address) || HEAP.contains(&address);
    !is_devices || backing::is_mapped(address..address + 1)
}
