//! Streams that write a word of memory, or wait for one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use super::{Stream, Work, scheduler};
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::In;
use crate::memory::Span;
use crate::objects::Handle;

const WAIT_32: u32 = 1;
const WRITE_32: u32 = 2;
const WAIT_64: u32 = 4;
const WRITE_64: u32 = 5;
const BARRIER: u32 = 6;

/// The conditions of a wait, and a flag beside them for writes from other devices.
const AT_LEAST: u32 = 0;
const EQUAL: u32 = 1;
const ANY_SET: u32 = 2;
const ANY_CLEAR: u32 = 3;
const FLUSH: u32 = 1 << 30;

const POLL_EVERY: Duration = Duration::from_micros(50);

/// `CUstreamBatchMemOpParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct ValueOperation {
    kind: u32,
    address: u64,
    value: u64,
    flags: u32,
    unused: [u64; 2],
}

pub(super) fn export(table: &mut Table) {
    table.add("cuStreamWaitValue32 cuStreamWaitValue32_v2", single::<WAIT_32>);
    table.add("cuStreamWaitValue64 cuStreamWaitValue64_v2", single::<WAIT_64>);
    table.add("cuStreamWriteValue32 cuStreamWriteValue32_v2", single::<WRITE_32>);
    table.add("cuStreamWriteValue64 cuStreamWriteValue64_v2", single::<WRITE_64>);
    table.add("cuStreamBatchMemOp cuStreamBatchMemOp_v2", batch);
}

/// The upper half of a 32-bit `value` is whatever its register held, and is never looked at.
fn single<const KIND: u32>(stream: Handle<Stream>, address: u64, value: u64, flags: u32) -> Result<()> {
    submit(stream, vec![ValueOperation { kind: KIND, address, value, flags, unused: [0; 2] }])
}

fn batch(stream: Handle<Stream>, count: u32, operations: In<ValueOperation>, flags: u32) -> Result<()> {
    require(flags == 0)?;
    submit(stream, operations.list(count as usize)?)
}

fn submit(stream: Handle<Stream>, operations: Vec<ValueOperation>) -> Result<()> {
    Stream::get(stream)?.submit(Work::Values(ValueOperation::checked(operations)?))
}

impl ValueOperation {
    pub(crate) fn checked(mut operations: Vec<Self>) -> Result<Arc<[Self]>> {
        // Every operation here is a barrier already.
        operations.retain(|operation| operation.kind != BARRIER);
        operations.iter().try_for_each(|operation| operation.word().map(drop))?;
        Ok(operations.into())
    }

    fn bytes(&self) -> u64 {
        if matches!(self.kind, WAIT_32 | WRITE_32) { 4 } else { 8 }
    }

    fn word(&self) -> Result<Span> {
        if matches!(self.kind, WAIT_32 | WAIT_64) && self.flags & FLUSH != 0 {
            return Err(Error::unsupported("flushing remote writes after a wait"));
        }
        require(match self.kind {
            WAIT_32 | WAIT_64 => self.flags <= ANY_CLEAR,
            WRITE_32 | WRITE_64 => self.flags == 0,
            _ => false,
        })?;
        require(self.address.is_multiple_of(self.bytes()))?;
        Span::on_device(self.address, self.bytes())
    }

    pub(super) fn run(&self) -> Result<()> {
        let word = self.word().map_err(|_| Error::ILLEGAL_ADDRESS)?;
        // SAFETY: the span keeps the bytes alive, and they are aligned for whichever of these is used.
        let (narrow, wide) = unsafe {
            (|| AtomicU32::from_ptr(word.start().cast()), || AtomicU64::from_ptr(word.start().cast()))
        };
        match self.kind {
            WRITE_32 => narrow().store(self.value as u32, SeqCst),
            WRITE_64 => wide().store(self.value, SeqCst),
            WAIT_32 => self.wait(|| narrow().load(SeqCst).into()),
            _ => self.wait(|| wide().load(SeqCst)),
        }
        if matches!(self.kind, WRITE_32 | WRITE_64) {
            word.mark_written(0..self.bytes());
        }
        Ok(())
    }

    fn wait(&self, read: impl Fn() -> u64) {
        // Shifted to the top, words of both sizes compare alike.
        let shift = 64 - 8 * self.bytes();
        let holds = |found: u64, wanted: u64| match self.flags {
            AT_LEAST => found.wrapping_sub(wanted) as i64 >= 0,
            EQUAL => found == wanted,
            ANY_SET => found & wanted != 0,
            _ => !(found | wanted) >> shift != 0,
        };
        while !holds(read() << shift, self.value << shift) && !scheduler::is_exiting() {
            std::thread::sleep(POLL_EVERY);
        }
    }
}
