//! Keeps a checker's state by block.

use rustc_hash::FxHashMap;

use crate::Dim3;

/// A state for each running block. Those of finished blocks are used again.
#[derive(Default)]
pub(in crate::checkers) struct Blocks<T> {
    states: Vec<T>,
    running: FxHashMap<Dim3, usize>,
    spare: Vec<usize>,
    /// Nearly every event is of the same block as the one before.
    latest: Option<(Dim3, usize)>,
}

impl<T: Default> Blocks<T> {
    /// The state is as some earlier block left it.
    pub(in crate::checkers) fn begin(&mut self, id: Dim3) -> &mut T {
        let index = self.spare.pop().unwrap_or_else(|| {
            self.states.push(T::default());
            self.states.len() - 1
        });
        self.running.insert(id, index);
        &mut self.states[index]
    }

    pub(in crate::checkers) fn end(&mut self, id: Dim3) {
        self.spare.extend(self.running.remove(&id));
        self.latest = None;
    }

    pub(in crate::checkers) fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    #[inline]
    pub(in crate::checkers) fn get(&mut self, id: Dim3) -> Option<&mut T> {
        let index = match self.latest {
            Some((latest, index)) if latest == id => index,
            _ => self.latest.insert((id, *self.running.get(&id)?)).1,
        };
        self.states.get_mut(index)
    }
}
