//! One watchpoint. Changes are found by comparing values, so no way of writing is missed; events say who it was.

use crate::debugger::Target;
use crate::debugger::expression::{Expression, Format, Place, Value, Viewpoint};
use crate::emulator::debug::{Moment, Thread};
use crate::trace::{Access, Dim3, GangEvent, LaunchInfo, Space, WARP_SIZE, address};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::debugger) enum Sees {
    Changes,
    Reads,
    Accesses,
}

pub(in crate::debugger) struct Watch {
    pub(in crate::debugger) text: String,
    pub(in crate::debugger) sees: Sees,
    expression: Expression,
    watched: Option<Watched>,
    /// What was there at the last checkpoint, if it could be read.
    last: Option<Value>,
    /// The first thread that the current instruction has touch it in a way that is seen.
    toucher: Option<Thread>,
}

#[derive(Clone, Copy)]
struct Watched {
    address: u64,
    place: Place,
    /// The grid and the thread whose memory it is, unless all threads share it.
    owner: Option<(u64, Thread)>,
}

impl Watch {
    pub(super) fn new(text: &str, expression: Expression, sees: Sees) -> Self {
        Self { text: text.to_owned(), sees, expression, watched: None, last: None, toucher: None }
    }

    pub(super) fn bind(&mut self, target: &mut Target<'_>, from: Viewpoint) -> Result<()> {
        let (address, array) = target.memory_at(&self.expression, from)?;
        if array.count.is_some_and(|count| count != 1) {
            return Err(Error::new(format!("`{0}` is an array", self.text))
                .help(format!("watch an element: {}[0]", self.text)));
        }
        let (place, grid) = (array.element(0), target.stopped()?.grid_id());
        target
            .load(place, from.thread)
            .map_err(|error| error.note("what is watched is memory: a register gives its address"))?;
        let is_own = matches!(address::resolve(address).0, Space::Shared | Space::Local | Space::Param);
        self.watched = Some(Watched { address, place, owner: is_own.then_some((grid, from.thread)) });
        Ok(())
    }

    pub(super) fn access(&mut self, gang: &GangEvent<'_>, launch: &LaunchInfo) {
        self.toucher = None;
        let Some(Watched { address, place, owner }) = self.watched else { return };
        let ((space, start), size) = (address::resolve(address), launch.cluster_dim);
        let cluster = |block: Dim3| (block.x / size.x, block.y / size.y, block.z / size.z);
        let shares = |thread: Thread| {
            owner.is_none_or(|(grid, owner)| {
                grid == launch.lineage.id
                    && match space {
                        Space::Shared => cluster(owner.block) == cluster(thread.block),
                        Space::Local => owner == thread,
                        _ => true,
                    }
            })
        };
        gang.each_warp(|event| {
            let plain = event
                .accesses()
                .map(|(lane, space, at)| (lane, space, at, event.memory_size, event.memory_access));
            let bulk = event
                .transfers
                .iter()
                .map(|it| (it.lane as usize, it.space, it.address, it.size, Some(it.access)));
            for (lane, reached, at, size, access) in plain.chain(bulk) {
                let thread =
                    Thread { block: event.block_id, number: event.warp * WARP_SIZE as u32 + lane as u32 };
                let overlaps =
                    at.wrapping_sub(start) < place.ty.bytes().into() || start.wrapping_sub(at) < size.into();
                let is_unseen = matches!(
                    (self.sees, access),
                    (Sees::Changes, Some(Access::Load)) | (Sees::Reads, Some(Access::Store))
                );
                if reached == space && overlaps && !is_unseen && shares(thread) {
                    self.toucher.get_or_insert(thread);
                }
            }
        });
    }

    fn read(&self, target: &mut Target<'_>) -> Option<Value> {
        let (Watched { place, owner, .. }, stopped) = (self.watched?, target.stopped.as_ref()?);
        let thread = match owner {
            Some((grid, thread)) => Some(thread).filter(|_| grid == stopped.grid_id())?,
            None => Thread { block: stopped.blocks().next()?, number: 0 },
        };
        target.load(place, thread).ok()
    }

    pub(super) fn settle(&mut self, target: &mut Target<'_>) {
        if let (None, Some(&thread)) = (self.watched, target.running_threads().last()) {
            // It may be meant for another kernel.
            _ = target.innermost(thread).and_then(|from| self.bind(target, from));
        }
        self.last = self.read(target);
        self.toucher.take_if(|_| target.state.moment != Some(Moment::Announced));
    }

    /// What has happened to it since the last look, if that is a hit, and who did it.
    pub(super) fn look(&mut self, target: &mut Target<'_>) -> Option<(String, Thread)> {
        if target.state.moment == Some(Moment::Announced) {
            return None;
        }
        let (toucher, now) = (self.toucher.take(), self.read(target));
        let (old, new) = (std::mem::replace(&mut self.last, now).or(now)?, now?);
        let show = |value| Format::default().show(value);
        let seen = match (self.sees, toucher) {
            (Sees::Changes | Sees::Accesses, _) if old != new => {
                format!("{} was {}, and is now {}", self.text, show(old), show(new))
            }
            (Sees::Reads, Some(_)) => format!("{} was read as {}", self.text, show(old)),
            (Sees::Accesses, Some(_)) => format!("{} was accessed, and is {}", self.text, show(new)),
            _ => return None,
        };
        Some((seen, toucher.or_else(|| target.running_threads().first().copied())?))
    }
}
