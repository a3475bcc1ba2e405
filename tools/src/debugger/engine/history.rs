//! Time in a run, and the changes that were made to it on the way.

use crate::Result;
use crate::debugger::Target;
use crate::emulator::debug::Thread;
use crate::parser::ir::Register;

/// A checkpoint or a fault, by its number in the run. The first is 1.
pub(super) type Tick = u64;

#[derive(Clone, Debug)]
pub(in crate::debugger) enum Edit {
    Register { thread: Thread, frame: usize, register: Register, bytes: Vec<u8> },
    Memory { thread: Thread, address: u64, bytes: Vec<u8> },
}

#[derive(Default)]
pub(in crate::debugger) struct History {
    pub(in crate::debugger) now: Tick,
    /// How far any pass has got. What happened up to there has been shown.
    furthest: Tick,
    /// In order of time.
    edits: Vec<(Tick, Edit)>,
    /// How many of them this pass has made.
    made: usize,
}

impl History {
    /// Starts the same run again.
    pub(super) fn rewind(&mut self) {
        (self.now, self.made) = (0, 0);
    }

    /// Whether what happens next happens for the first time.
    pub(super) fn is_at_end(&self) -> bool {
        self.now >= self.furthest
    }

    pub(super) fn advance(&mut self) {
        self.now += 1;
        self.furthest = self.furthest.max(self.now);
    }

    pub(super) fn has_edit_due(&self) -> bool {
        self.edits.get(self.made).is_some_and(|(tick, _)| *tick <= self.now)
    }
}

impl Target<'_> {
    /// Changes the launch now, and in every replay. What had happened after this moment is forgotten.
    pub(in crate::debugger) fn edit(&mut self, edit: Edit) -> Result<()> {
        self.apply(&edit)?;
        let history = &mut self.state.history;
        history.edits.truncate(history.made);
        history.edits.push((history.now, edit));
        (history.made, history.furthest) = (history.edits.len(), history.now);
        Ok(())
    }

    /// Makes the edits that belong to this moment again.
    pub(super) fn replay_edits(&mut self) -> Result<()> {
        while self.state.history.has_edit_due() {
            let (_, edit) = self.state.history.edits[self.state.history.made].clone();
            self.state.history.made += 1;
            self.apply(&edit)?;
        }
        Ok(())
    }

    fn apply(&mut self, edit: &Edit) -> Result<()> {
        Ok(match *edit {
            Edit::Register { thread, frame, register, ref bytes } => {
                self.stopped_mut()?.set_register(thread, frame, register, bytes)
            }
            Edit::Memory { thread, address, ref bytes } => self.stopped_mut()?.write(thread, address, bytes),
        }?)
    }
}
