//! Takes an event's bytes to the shadows of their memory.

use std::cell::Cell;

use ptxemu_parser::ir::Opcode;

use super::flags::{Flags, Signaller};
use super::plan::Order;
use super::record::{Agent, Origin, Reach, Record};
use super::shadow::Shadow;
use super::step::Step;
use super::visit::{Touch, Visitor};
use crate::address::CLUSTER_RANK_SHIFT;
use crate::checkers::CallStack;
use crate::lanes::{alike, each_lane, first_lane};
use crate::{Access, Role, Space, TraceEvent, Transfer, WARP_SIZE};

/// How many unordered accesses a cell keeps where two aren't enough: one for each warp of a block, or a sample of
/// the grid's.
const SHARED_DEPTH: usize = 32;
const GLOBAL_DEPTH: usize = 8;

impl Step<'_> {
    /// A load, a store or an atomic.
    #[inline]
    pub(super) fn access(&mut self, order: Order, observes: bool) {
        let (event, lanes) = (self.event, self.event.active.data);
        let touch = match event.memory_access {
            Some(Access::Load) => Touch::Read,
            Some(Access::Atomic) if observes => Touch::Exchange,
            _ => Touch::Write,
        };
        if touch == Touch::Write && order.reach == Reach::Thread {
            self.stored = Some(digests(event));
        }
        let signals = order.reach != Reach::Thread && self.launch.releases;
        let is_plain = !signals && self.cluster.guests.is_empty() && event.context_stack_size == 1;
        match event.memory_space {
            Some(space @ (Space::Global | Space::Shared))
                if is_plain && self.warp().views.first(lanes).0 == lanes =>
            {
                let record =
                    self.record(CallStack::default(), (Agent::Thread, order.reach), None).with_lanes(lanes);
                let (addresses, size) = (event.memory_addresses, event.memory_size);
                self.visit(space, touch, lanes, |visitor, shadow| match touch {
                    Touch::Read => visitor.lanes(shadow, Touch::Read, record, addresses, size),
                    Touch::Write => visitor.lanes(shadow, Touch::Write, record, addresses, size),
                    _ => visitor.lanes(shadow, touch, record, addresses, size),
                });
            }
            Some(Space::Global | Space::Shared | Space::Generic) => {
                self.access_in_turn(touch, order, observes)
            }
            _ => {}
        }
    }

    fn access_in_turn(&mut self, touch: Touch, order: Order, observes: bool) {
        let (event, mut places) = (self.event, [(Space::Local, 0); WARP_SIZE]);
        for (lane, space, address) in event.accesses() {
            places[lane] = (space, address);
        }
        let is_strong = order.reach != Reach::Thread;
        let mut rest = event.active.data;
        while rest != 0 {
            let (space, address) = places[first_lane(rest)];
            let run = each_lane(rest).take_while(|&lane| places[lane] == (space, address));
            let together = touch == Touch::Read || touch == Touch::Write && is_strong;
            let lanes =
                run.take(if together { WARP_SIZE } else { 1 }).fold(0, |lanes, lane| lanes | 1 << lane);
            rest &= !lanes;
            if !matches!(space, Space::Global | Space::Shared) {
                continue;
            }
            let run = (space, address, event.memory_size);
            let signals = is_strong && self.launch.releases;
            // An acquire is itself ordered after what it acquires, and a release is part of what it releases.
            if signals && observes {
                self.each_flag(run, lanes, order, |flags, address, by| flags.read(address, by));
            }
            self.visit_run(run, touch, lanes, (Agent::Thread, order.reach), None);
            if signals && touch != Touch::Read {
                let is_atomic = event.memory_access == Some(Access::Atomic);
                self.each_flag(run, lanes, order, |flags, address, by| flags.write(address, by, is_atomic));
            }
        }
    }

    /// A wide access counts as one for each word.
    fn each_flag(
        &mut self,
        (space, address, size): (Space, u64, u32),
        lanes: u32,
        order: Order,
        act: impl Fn(&mut Flags, u64, &mut Signaller<'_>),
    ) {
        let cluster = &mut *self.cluster;
        let flags = if space == Space::Shared { &mut cluster.flags } else { &mut self.global.flags };
        let warp = &mut cluster.blocks[self.rank].warps[self.event.warp as usize];
        let mut by = Signaller { warp, lanes, first_block: cluster.first_block, order };
        (0..size).step_by(4).for_each(|offset| act(flags, address.wrapping_add(offset.into()), &mut by));
    }

    /// Which lane touches which byte is the hardware's business, so all of it goes down to the first.
    pub(super) fn warp_access(&mut self) {
        let event = self.event;
        // A row's value is spread over lanes, and warps that share a row are taken to agree on it.
        self.stored = (event.instruction.opcode() == Some(Opcode::Stmatrix)).then_some([0; WARP_SIZE]);
        let rows = event.accesses().filter_map(|(lane, space, address)| {
            Some(Transfer::new(lane as u32, space, event.memory_access?, address, event.memory_size))
        });
        let transfers: Vec<_> = rows.chain(event.transfers.iter().copied()).collect();
        self.visit_transfers(&transfers, 1 << first_lane(event.active.data), [Agent::Thread; 2], None);
    }

    /// `agents` are those of its reads and of its writes.
    pub(super) fn transfer(&mut self, agents: [Agent; 2], releases: bool) {
        let transfers = self.event.transfers;
        if agents[0] == Agent::Matrix {
            return self.visit_transfers(transfers, 1, agents, None);
        }
        for own in transfers.chunk_by(|a, b| a.lane == b.lane) {
            let lane = 1 << own[0].lane;
            if agents[0] == Agent::Copy {
                let source = own.iter().find(|it| it.access == Access::Load).map_or(0, |it| it.address);
                self.stored.get_or_insert_default()[own[0].lane as usize] = fold(source);
            }
            for part in own.split_inclusive(|transfer| matches!(transfer.role, Role::Mbarrier { .. })) {
                let Some(&Transfer { role: Role::Mbarrier { bytes }, address, .. }) = part.last() else {
                    if agents[0] != Agent::Delivery {
                        self.visit_transfers(part, lane, agents, None);
                    }
                    continue;
                };
                self.visit_run(
                    (Space::Shared, address, 8),
                    Touch::Use,
                    lane,
                    (Agent::Thread, Reach::Cluster),
                    None,
                );
                self.visit_transfers(part, lane, agents, Some(address as u32));
                let view = if releases { self.warp().release(lane) } else { Default::default() };
                let barrier = self.cluster.mbarriers.entry(address as u32).or_default();
                barrier.tell(&view);
                barrier.signal(0, -i64::from(bytes), false);
            }
        }
    }

    fn visit_transfers(
        &mut self,
        transfers: &[Transfer],
        lane: u32,
        agents: [Agent; 2],
        mbarrier: Option<u32>,
    ) {
        let alike = |a: &Transfer, b: &Transfer| (a.space, a.access, a.role) == (b.space, b.access, b.role);
        for runs in transfers.chunk_by(alike) {
            let Transfer { space: space @ (Space::Global | Space::Shared), access, role: Role::Data, .. } =
                runs[0]
            else {
                continue;
            };
            let (touch, sort) = match access {
                Access::Load => (Touch::Read, (agents[0], Reach::Thread)),
                Access::Store => (Touch::Write, (agents[1], Reach::Thread)),
                Access::Atomic => (Touch::Write, (agents[1], Reach::Device)),
            };
            let stack = self.launch.stacks.spot(self.event, first_lane(lane)).stack;
            let record = self.record(stack, sort, mbarrier).with_lanes(lane);
            // A matrix descriptor has no room for the block's rank.
            let rank = if sort.0 == Agent::Matrix { (self.rank as u64) << CLUSTER_RANK_SHIFT } else { 0 };
            self.visit(space, touch, lane, |visitor, shadow| {
                runs.iter().for_each(|run| visitor.run(shadow, touch, record, (run.address | rank, run.size)))
            });
        }
    }

    /// For lanes that may differ in what they know and in how they came here.
    pub(super) fn visit_run(
        &mut self,
        (space, address, size): (Space, u64, u32),
        touch: Touch,
        lanes: u32,
        sort: (Agent, Reach),
        mbarrier: Option<u32>,
    ) {
        let mut rest = lanes;
        while rest != 0 {
            let lanes = self.warp().views.first(rest).0;
            let stack = |lane| self.launch.stacks.spot(self.event, lane).stack;
            let Some((stack, lanes)) = alike(lanes, stack).next() else { return };
            let record = self.record(stack, sort, mbarrier).with_lanes(lanes);
            self.visit(space, touch, lanes, |visitor, shadow| {
                visitor.run(shadow, touch, record, (address, size))
            });
            if space == Space::Shared && touch != Touch::Use {
                self.note_guest(record, address, touch != Touch::Read);
            }
            rest &= !lanes;
        }
    }

    fn note_guest(&mut self, record: Record, address: u64, writes: bool) {
        let host = (address >> CLUSTER_RANK_SHIFT) as usize;
        let Some(guests) = self.cluster.guests.get_mut(host).filter(|_| host != self.rank) else { return };
        if let Some(exit) = guests.exit {
            return self.launch.report_guest(self.findings, (record, address, writes), exit);
        }
        let access = (record, address, writes);
        let (latest, ..) =
            guests.accesses.entry((record.block, record.warp(), record.origin())).or_insert(access);
        *latest = record.with_lanes(record.lanes | if latest.time == record.time { latest.lanes } else { 0 });
    }

    #[inline]
    fn record(&mut self, stack: CallStack, sort: (Agent, Reach), mbarrier: Option<u32>) -> Record {
        let origin =
            self.launch.origins.number(Origin { pc: self.event.pc, stack, mbarrier: mbarrier.unwrap_or(0) });
        let time = match (sort.0, mbarrier) {
            (_, Some(address)) => self.cluster.mbarriers.entry(address).or_default().time(),
            (Agent::Thread, _) => self.warp().time,
            (agent, _) => self.warp().groups.time(agent),
        };
        Record::new((self.warp().block, self.event.warp), time, sort, origin)
    }

    /// For lanes that share a view.
    #[inline(always)]
    fn visit(
        &mut self,
        space: Space,
        touch: Touch,
        lanes: u32,
        visit: impl FnOnce(&mut Visitor<'_>, &mut Shadow),
    ) {
        let (launch, event, cluster) = (&*self.launch, self.event, &mut *self.cluster);
        let warp = &cluster.blocks[self.rank].warps[event.warp as usize];
        let view = warp.views.first(lanes).1;
        let (shadow, depth) = match space {
            Space::Shared => (&mut cluster.shared, SHARED_DEPTH),
            _ => (&mut self.global.shadow, GLOBAL_DEPTH),
        };
        let mut visitor = Visitor {
            warp,
            known: &view.known,
            origins: &launch.origins,
            numbering: &launch.numbering,
            depth: if launch.is_selective { depth } else { 2 },
            oldest: launch.oldest,
            is_steered: launch.steered[event.pc],
            stored: self.stored.as_ref(),
            looked_up: Cell::default(),
            conflicts: &mut self.global.conflicts,
        };
        visit(&mut visitor, shadow);
        while let Some(conflict) = self.global.conflicts.pop() {
            let writes = matches!(touch, Touch::Write | Touch::Exchange);
            launch.report(self.findings, conflict, (space, writes), view);
        }
    }
}

/// Tells apart any two values of up to 32 bits, and all but one in 2^32 of wider ones.
fn fold(bits: u64) -> u32 {
    bits as u32 ^ ((bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// A digest of the value that each lane of a store gives.
#[inline]
fn digests(event: &TraceEvent<'_>) -> [u32; WARP_SIZE] {
    let bits = event.instruction.types().last().map_or(64, |ty| ty.bits().clamp(8, 64));
    let mut digests = [0; WARP_SIZE];
    for part in (0..event.memory_size * 8 / bits).filter_map(|part| event.source(1, part as usize)) {
        for (digest, value) in digests.iter_mut().zip(part) {
            *digest = fold(u64::from(*digest) << 32) ^ fold(value & u64::MAX >> (64 - bits));
        }
    }
    digests
}
