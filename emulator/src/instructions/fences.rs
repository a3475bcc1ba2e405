//! `membar` and `fence`, and the steps by which other instructions order their accesses.

use std::sync::atomic::{self, Ordering};

use ptxemu_parser::ir::{Flag, MemoryOrder, Type};

use crate::execute::scalar;
use crate::lower::{Decoded, Decoder, Effect};
use crate::memory::Aperture;

/// Asynchronous work is done when it is issued, so the proxy fences have nothing to order.
pub(super) fn fence(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    let (order, _, _) = (d.order(), d.scope(), d.space());
    d.ignore(&[
        Gl,
        Alias,
        Async,
        AsyncGeneric,
        MbarrierInit,
        SyncRestrictSharedCta,
        SyncRestrictSharedCluster,
    ]);
    if d.flag(TensormapGeneric) && order == Some(MemoryOrder::Acquire) {
        d.operand().and_then(|map| d.pointer(map, Aperture::Generic))?;
        d.source(Type::U32)?;
    }
    if !d.flag(Proxy) {
        poll(d, Some(Ordering::SeqCst));
    }
    Ok(())
}

/// Adds a step that orders this worker's accesses as other workers see them.
pub(super) fn host_fence(d: &mut Decoder<'_, '_>, ordering: Ordering) {
    let handler = scalar(move |_, _| {
        atomic::fence(ordering);
        Ok(())
    });
    d.emit(handler, Effect::Writes, &[], &[]);
}

/// Adds a step that says that the lanes may be waiting for another thread, with a fence for other workers.
pub(super) fn poll(d: &mut Decoder<'_, '_>, ordering: Option<Ordering>) {
    let handler = scalar(move |cx, _| {
        ordering.into_iter().for_each(atomic::fence);
        cx.poll(cx.lanes.warp_bits());
        Ok(())
    });
    d.may_poll();
    // A load before this mustn't be put off until after it.
    d.emit(handler, Effect::Writes, &[], &[]);
}
