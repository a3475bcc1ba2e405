//! Addresses for device memory. They are the same in every run, and far enough apart that an overrun faults.

use std::sync::Once;

use parking_lot::Mutex;
use ptxemu_trace::address::MAPPED;

use super::{Buffer, backing};
use crate::error::{Error, Result};

const SPACING: u64 = 16 << 20;

/// A freed buffer's addresses come round again only after all the others, some half a million buffers later.
pub(super) fn take(size: u64) -> Result<u64> {
    static NEXT: Mutex<u64> = Mutex::new(MAPPED.start);
    static KEEP_HOST_OUT: Once = Once::new();
    // If this fails, the host is still unlikely to come here.
    KEEP_HOST_OUT.call_once(|| {
        _ = backing::map_pages(MAPPED.start, (MAPPED.end - MAPPED.start) as usize, libc::PROT_NONE)
    });

    let (mut next, mut has_wrapped) = (NEXT.lock(), false);
    loop {
        let room = *next..*next + size.next_multiple_of(SPACING) + SPACING;
        if room.end > MAPPED.end {
            if std::mem::replace(&mut has_wrapped, true) {
                return Err(Error::OUT_OF_MEMORY);
            }
            *next = MAPPED.start;
        } else if let Some(taken) = Buffer::meeting(room.start..room.end + 1) {
            *next = taken.range().end.next_multiple_of(SPACING);
        } else {
            *next = room.end;
            return Ok(room.start + SPACING);
        }
    }
}
