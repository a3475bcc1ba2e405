//! What threads have learnt from one another, beyond the barriers of their whole warp or block.

use super::clock::{Clock, times};
use super::record::Reach;

/// The arrays have an entry for each scope: block, cluster and device.
///
/// `released` and `pending` cross barriers too. When one thread fences and another raises the flag after a barrier,
/// the order of `fence.sc` leaves the reader's fence no place but after the writer's.
#[derive(Clone, Debug, Default)]
pub(super) struct View {
    /// What happens before the thread's next access.
    pub known: Clock,
    /// What fences have made ready for a strong write to pass on.
    pub released: [Clock; 3],
    /// The time up to which that goes for the thread's own accesses. Being implicit lets lanes share a view.
    pub fenced: [u32; 3],
    /// What strong reads have picked up, for a fence to acquire.
    pub pending: [Clock; 3],
}

impl View {
    pub(super) fn knowing(known: Clock) -> Self {
        Self { known, ..Self::default() }
    }

    /// Takes in a view that was [`shared`](Self::shared).
    pub(super) fn join(&mut self, other: &Self) {
        self.known.join(&other.known);
        for scope in Reach::Device.scopes() {
            self.released[scope].join(&other.released[scope]);
            self.pending[scope].join(&other.pending[scope]);
        }
    }

    /// The view of these lanes of the warp with that key, in a form that means the same to any thread.
    pub(super) fn shared(&self, key: u64, lanes: u32) -> Self {
        Self {
            released: std::array::from_fn(|scope| self.released_by(key, lanes, scope)),
            fenced: [0; 3],
            ..self.clone()
        }
    }

    pub(super) fn released_by(&self, key: u64, lanes: u32, scope: usize) -> Clock {
        let mut released = self.released[scope].clone();
        if self.fenced[scope] != 0 {
            released.raise(key, times(lanes, self.fenced[scope]));
        }
        released
    }

    fn is(&self, other: &Self) -> bool {
        let same = |scope: usize| {
            self.released[scope].is(&other.released[scope]) && self.pending[scope].is(&other.pending[scope])
        };
        self.known.is(&other.known) && self.fenced == other.fenced && Reach::Device.scopes().all(same)
    }
}

/// The views of a warp's lanes. Lanes that have learnt nothing have none, so most kernels never make one.
#[derive(Default)]
pub(super) struct Views(Vec<(u32, View)>);

static NOTHING: View =
    View { known: Clock::EMPTY, released: [Clock::EMPTY; 3], fenced: [0; 3], pending: [Clock::EMPTY; 3] };

impl Views {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The view of the first of these lanes, and all those of them that share it.
    #[inline]
    pub(super) fn first(&self, lanes: u32) -> (u32, &View) {
        let (first, mut rest) = (lanes & lanes.wrapping_neg(), lanes);
        for (group, view) in &self.0 {
            if group & first != 0 {
                return (group & lanes, view);
            }
            rest &= !group;
        }
        (rest, &NOTHING)
    }

    /// Parts these lanes by their views.
    pub(super) fn of(&self, mut lanes: u32) -> impl Iterator<Item = (u32, &View)> {
        std::iter::from_fn(move || {
            let (group, view) = (lanes != 0).then(|| self.first(lanes))?;
            lanes &= !group;
            Some((group, view))
        })
    }

    pub(super) fn set(&mut self, lanes: u32, view: View) {
        self.0.retain_mut(|(group, _)| {
            *group &= !lanes;
            *group != 0
        });
        match self.0.iter_mut().find(|(_, other)| other.is(&view)) {
            Some((group, _)) => *group |= lanes,
            None if view.is(&NOTHING) => {}
            None => self.0.push((lanes, view)),
        }
    }

    pub(super) fn update(&mut self, mut lanes: u32, mut change: impl FnMut(&mut View)) {
        while lanes != 0 {
            let (group, view) = self.first(lanes);
            let mut view = view.clone();
            change(&mut view);
            self.set(group, view);
            lanes &= !group;
        }
    }
}
