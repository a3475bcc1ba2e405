//! Chooses the instructions that need an event.

use std::ops::Range;

use crate::KernelCode;
use crate::segments::Segments;

/// How closely a checker must follow an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::checkers) enum Attention {
    None,
    /// It moves shadows between registers in a way that its text alone settles.
    Later,
    Event,
}

/// Where events are needed. Lanes that reach an instruction have run all those before it in its basic block, so what
/// can wait is made up for at the block's next event, and skipped while no register has a shadow.
pub(in crate::checkers) struct Agenda {
    /// For each instruction with an event, its part of `postponed`.
    events: Vec<Option<Range<usize>>>,
    postponed: Vec<usize>,
}

impl Agenda {
    pub(in crate::checkers) fn new(code: &KernelCode, attention: impl Fn(usize) -> Attention) -> Self {
        let (mut events, mut postponed) = (vec![None; code.len()], Vec::new());
        for segment in Segments::new(code).iter() {
            let mut first = postponed.len();
            for pc in segment {
                match attention(pc) {
                    Attention::None => {}
                    Attention::Later => postponed.push(pc),
                    Attention::Event => {
                        events[pc] = Some(first..postponed.len());
                        first = postponed.len();
                    }
                }
            }
            if postponed.len() > first
                && let Some(last) = postponed.pop()
            {
                events[last] = Some(first..postponed.len());
            }
        }
        Self { events, postponed }
    }

    pub(in crate::checkers) fn has_event(&self, pc: usize) -> bool {
        self.events[pc].is_some()
    }

    /// The instructions to make up for, before the one that has this event.
    #[inline]
    pub(in crate::checkers) fn before(&self, pc: usize) -> &[usize] {
        self.events[pc].clone().map_or(&[], |range| &self.postponed[range])
    }
}
