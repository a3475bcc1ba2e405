//! Finds the shadow of an address.

use std::ops::Range;

use ptxemu_parser::ir::StateSpace;

use super::bytes::Bytes;
use super::pages::Pages;
use crate::address::{CLUSTER_RANK_SHIFT, HEAP, offset_in_block};
use crate::checkers::flow::Blocks;
use crate::{Dim3, LaunchInfo, Space, TraceEvent, Unwritten, WARP_SIZE};

#[derive(Default)]
struct Block {
    shared: Bytes,
    /// By thread, as far as any has touched its stack.
    stacks: Vec<Bytes>,
}

pub(super) struct Memories {
    pub pages: Pages,
    unwritten: Unwritten,
    /// The last range that an access was found to lie in, which the next most likely does too.
    latest: Range<u64>,
    blocks: Blocks<Block>,
    /// How shared memory begins: only its variables are undefined, since the rest is the system's.
    fresh: Bytes,
    shared_end: usize,
    cluster: Dim3,
}

/// A lane's byte.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub lane: usize,
    pub space: Space,
    pub address: u64,
}

impl Memories {
    /// No stack is as deep. An access beyond is about to fault.
    const STACK_END: u64 = 1 << 20;

    pub(super) fn new(launch: &LaunchInfo, pages: Pages) -> Self {
        let (mut fresh, mut shared_end) = (Bytes::default(), 0);
        let mut variables: Vec<_> = launch.allocations.shared().collect();
        variables.sort_by_key(|variable| variable.address);
        for variable in variables {
            fresh.define(shared_end, (variable.address as usize).saturating_sub(shared_end));
            shared_end = shared_end.max((variable.address + variable.size) as usize);
        }
        fresh.define(shared_end, 0);
        Self {
            pages,
            unwritten: launch.unwritten.clone(),
            latest: HEAP,
            blocks: Blocks::default(),
            fresh,
            shared_end,
            cluster: launch.cluster_dim,
        }
    }

    pub(super) fn begin_block(&mut self, id: Dim3) {
        let block = self.blocks.begin(id);
        block.shared.reset(&self.fresh);
        block.stacks.iter_mut().for_each(|stack| stack.truncate(0));
    }

    pub(super) fn end_block(&mut self, id: Dim3) {
        self.blocks.end(id);
    }

    #[inline]
    pub(super) fn is_shared_defined(&mut self, id: Dim3) -> bool {
        self.blocks.get(id).is_some_and(|block| block.shared.is_complete())
    }

    /// Whether a quick look shows all that the event's addresses reach to be defined.
    #[inline]
    pub(super) fn is_plainly_defined(&mut self, event: &TraceEvent<'_>) -> bool {
        let size = event.memory_size as usize;
        match event.memory_space {
            Some(Space::Shared) => self.own_shared(event).is_some_and(|shared| {
                shared.is_complete()
                    || event
                        .memory_addresses
                        .iter()
                        .all(|&it| shared.is_defined(offset_in_block(it) as usize, size))
            }),
            Some(Space::Global) => {
                self.unwritten.is_empty()
                    && event.memory_addresses.iter().all(|address| !HEAP.contains(address))
            }
            Some(Space::Local | Space::Generic) => false,
            _ => true,
        }
    }

    /// The block's shared memory, unless the event may reach another's.
    #[inline]
    fn own_shared(&mut self, event: &TraceEvent<'_>) -> Option<&mut Bytes> {
        if self.cluster != Dim3::ONE && !names_own_block(event) {
            return None;
        }
        self.blocks.get(event.block_id).map(|block| &mut block.shared)
    }

    /// Defines all that the event's addresses reach.
    pub(super) fn define_all(&mut self, event: &TraceEvent<'_>) {
        let (size, end) = (event.memory_size as usize, self.shared_end);
        if event.memory_space == Some(Space::Shared)
            && let Some(shared) = self.own_shared(event)
        {
            let offsets = event.memory_addresses.iter().map(|&address| offset_in_block(address) as usize);
            return offsets
                .filter(|offset| offset + size <= end)
                .for_each(|offset| shared.define(offset, size));
        }
        for (lane, space, address) in event.accesses() {
            self.define(event, Place { lane, space, address }, size as u64);
        }
    }

    pub(super) fn define(&mut self, event: &TraceEvent<'_>, place: Place, size: u64) {
        for (address, size) in Self::runs(place, size) {
            if let Some((bytes, offset)) = self.find(event, Place { address, ..place }, size) {
                bytes.define(offset, size);
            }
        }
    }

    pub(super) fn is_defined(&mut self, event: &TraceEvent<'_>, place: Place, size: u64) -> bool {
        Self::runs(place, size).all(|(address, size)| {
            self.find(event, Place { address, ..place }, size)
                .is_none_or(|(bytes, offset)| bytes.is_defined(offset, size))
        })
    }

    /// Cuts a range at the ends of pages.
    fn runs(Place { address, .. }: Place, size: u64) -> impl Iterator<Item = (u64, usize)> {
        let end = address.saturating_add(size);
        let next = |start: u64| (start | (Pages::SIZE - 1)).saturating_add(1);
        let starts = std::iter::successors(Some(address), move |&start| Some(next(start)));
        starts
            .take_while(move |&start| start < end)
            .map(move |start| (start, (next(start).min(end) - start) as usize))
    }

    /// The shadow of bytes within one page, and their offset in it. `None` if they can't be undefined.
    pub(super) fn find(
        &mut self,
        event: &TraceEvent<'_>,
        place: Place,
        size: usize,
    ) -> Option<(&mut Bytes, usize)> {
        let Place { lane, space, address } = place;
        match space {
            Space::Shared => {
                let offset = Some(offset_in_block(address) as usize)
                    .filter(|offset| offset + size <= self.shared_end)?;
                let block = self.owner(event, address);
                Some((&mut self.blocks.get(block)?.shared, offset))
            }
            Space::Local if address < Self::STACK_END => Some((self.stack(event, lane)?, address as usize)),
            Space::Global => self.page(address, size as u64),
            _ => None,
        }
    }

    pub(super) fn stack(&mut self, event: &TraceEvent<'_>, lane: usize) -> Option<&mut Bytes> {
        let (stacks, thread) =
            (&mut self.blocks.get(event.block_id)?.stacks, event.warp as usize * WARP_SIZE + lane);
        if stacks.len() <= thread {
            stacks.resize_with(thread + 1, Bytes::default);
        }
        stacks.get_mut(thread)
    }

    fn page(&mut self, address: u64, size: u64) -> Option<(&mut Bytes, usize)> {
        let bytes = address..address.checked_add(size)?;
        let lies_in = |range: &Range<u64>| range.start <= bytes.start && bytes.end <= range.end;
        if lies_in(&self.latest) || lies_in(&HEAP) {
            return Some(self.pages.find(address));
        }
        let ranges = self.unwritten.overlapping(bytes.clone());
        self.latest = ranges.clone().next()?;
        let (page, offset) = self.pages.find(address);
        if !lies_in(&self.latest) {
            // The host wrote some of them.
            let written = bytes.clone().filter(|byte| !ranges.clone().any(|range| range.contains(byte)));
            written.for_each(|byte| page.define(offset + (byte - address) as usize, 1));
        }
        Some((page, offset))
    }

    /// The block whose shared memory holds an address.
    fn owner(&self, event: &TraceEvent<'_>, address: u64) -> Dim3 {
        let (own, size) = (event.block_id, self.cluster);
        if size == Dim3::ONE || names_own_block(event) {
            return own;
        }
        let within = size.point(address >> CLUSTER_RANK_SHIFT & 0xff);
        let at = |own: u32, size: u32, within: u32| own - own % size + within;
        Dim3::new(at(own.x, size.x, within.x), at(own.y, size.y, within.y), at(own.z, size.z, within.z))
    }
}

fn names_own_block(event: &TraceEvent<'_>) -> bool {
    matches!(event.instruction.space(), Some(StateSpace::Shared | StateSpace::SharedCta))
}
