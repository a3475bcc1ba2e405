//! The operation at which a debugged launch can pause. It is the last of its block, so that lanes go on from the start
//! of the next. A pause leaves the interpreter as a fault does, and so costs other launches nothing.

use std::sync::atomic::Ordering::Relaxed;

use super::{Arrival, Attached, Moment};
use crate::execute::{Handler, Stop, scalar};
use crate::program::BlockId;

pub(crate) fn checkpoint(pc: u32, moment: Moment, next: BlockId) -> Box<dyn Handler> {
    scalar(move |cx, _| {
        let (printed, total) = (&**cx.printed, cx.grid.printed_bytes.load(Relaxed));
        let mut pauses = false;
        let Some(generators) = &mut cx.generators else { return Ok(()) };
        generators.with_all(&mut |generators| {
            let Some((attached, others)) = Attached::split_from(generators) else { return };
            // A checkpoint follows each call that can print, so the new text is this cluster's.
            let fresh = (total - std::mem::replace(&mut attached.printed, total)) as usize;
            let mut findings = Vec::new();
            for (nth, found) in others.map(|generator| generator.found()).enumerate() {
                match attached.found.get_mut(nth) {
                    Some(seen) => {
                        findings.extend(found.iter().skip(std::mem::replace(seen, found.len())).cloned())
                    }
                    None => attached.found.push(found.len()),
                }
            }
            let printed = &printed[printed.len().saturating_sub(fresh)..];
            pauses =
                attached.debugger.arrive(Arrival { pc: pc as usize, moment, printed, findings: &findings });
        });
        if pauses { Err(Stop::pause(cx.lanes.active().first(), next)) } else { Ok(()) }
    })
}
