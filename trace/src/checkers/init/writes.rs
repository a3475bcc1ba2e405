//! The global memory that is written by launches which `init` doesn't watch.

use std::any::Any;
use std::ops::Range;

use ptxemu_parser::ir::{Opcode, StateSpace};
use rustc_hash::FxHashMap;

use super::pages::Pages;
use crate::address::HEAP;
use crate::touches::{for_each_touch, may_touch};
use crate::{
    Access, LaunchInfo, Site, Space, Subscription, TraceEvent, TraceGenerator, Unwritten, forked, heap,
};

/// The bytes that one mask stands for.
const LINE: u64 = u64::BITS as u64;

#[derive(Default)]
pub(super) struct Writes {
    pub heap_is_used: bool,
    unwritten: Unwritten,
    /// A bit for each written byte, by its address over [`LINE`].
    masks: FxHashMap<u64, u64>,
}

impl Writes {
    /// Whatever was stored counts as defined, since nobody followed where it came from.
    pub(super) fn drain_into(&mut self, pages: &mut Pages) {
        for (line, mut mask) in self.masks.drain() {
            while mask != 0 {
                let (first, length) =
                    (mask.trailing_zeros(), (mask >> mask.trailing_zeros()).trailing_ones());
                pages.define(line * LINE + u64::from(first), length as usize);
                mask &= u64::MAX.unbounded_shl(first + length);
            }
        }
    }

    fn add(&mut self, Range { start, end }: Range<u64>) {
        if !HEAP.contains(&start) && self.unwritten.overlapping(start..end).next().is_none() {
            return;
        }
        for line in start / LINE..end.div_ceil(LINE) {
            let (first, last) = (start.saturating_sub(line * LINE), (end - 1 - line * LINE).min(LINE - 1));
            *self.masks.entry(line).or_default() |= (u64::MAX << first) & (u64::MAX >> (LINE - 1 - last));
        }
    }
}

impl TraceGenerator for Writes {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.heap_is_used |= launch.code.sites().any(|site| heap::may_allocate(&site));
        self.unwritten = launch.unwritten.clone();
    }

    fn end_launch(&mut self) {
        self.unwritten = Unwritten::default();
    }

    fn subscribe(&self, site @ Site { instruction, .. }: &Site<'_>) -> Subscription {
        let may_write = match instruction.opcode() {
            Some(Opcode::Ld | Opcode::Ldu | Opcode::Ldmatrix) => false,
            Some(Opcode::St) => matches!(instruction.space(), None | Some(StateSpace::Global)),
            _ => may_touch(instruction) || heap::runtime_function(site).is_some(),
        };
        Subscription::before_if(may_write && (self.heap_is_used || !self.unwritten.is_empty()))
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        let mut run = 0..0;
        for_each_touch(event, |touch| {
            if touch.space == Space::Global && touch.access != Access::Load {
                if touch.address != run.end {
                    self.add(std::mem::replace(&mut run, touch.address..touch.address));
                }
                run.end = touch.address.saturating_add(touch.size.into());
            }
        });
        self.add(run);
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        Some(Box::new(Self { unwritten: self.unwritten.clone(), ..Self::default() }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        for (line, mask) in forked::<Self>(fork).masks {
            *self.masks.entry(line).or_default() |= mask;
        }
    }
}
