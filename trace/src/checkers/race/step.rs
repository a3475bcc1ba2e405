//! What an event does to the order between threads.

use ptxemu_parser::ir::Opcode;

use super::block::Arrival;
use super::cluster::Cluster;
use super::order::known_lanes;
use super::plan::{Action, Order, Signal};
use super::record::{Agent, Reach, mbarrier_key};
use super::view::View;
use super::visit::Touch;
use super::warp::{Bond, Warp};
use super::{Global, Launch};
use crate::checkers::Findings;
use crate::checkers::meetings::{Meeting, by_value, first_value};
use crate::lanes::{alike, each_lane, first_lane};
use crate::{Space, TraceEvent, WARP_SIZE};

/// An event with some active lanes, and all that it may change.
pub(super) struct Step<'a> {
    pub event: &'a TraceEvent<'a>,
    pub launch: &'a mut Launch,
    pub cluster: &'a mut Cluster,
    pub rank: usize,
    pub global: &'a mut Global,
    pub findings: &'a mut Findings,
    /// A digest of what each lane stores, where threads that store the same don't race.
    pub stored: Option<[u32; WARP_SIZE]>,
}

impl Step<'_> {
    #[inline]
    pub(super) fn warp(&mut self) -> &mut Warp {
        &mut self.cluster.blocks[self.rank].warps[self.event.warp as usize]
    }

    #[inline]
    pub(super) fn take(&mut self) {
        let (event, lanes) = (self.event, self.event.active.data);
        self.cluster.blocks[self.rank].wake(event.warp as usize, lanes);
        match self.launch.actions[event.pc] {
            Action::Ignore => {}
            Action::Call => self.launch.stacks.event(event),
            Action::Heap => self.forget_freed(),
            Action::Exit => self.exit(lanes),
            Action::Access { order, observes } => self.access(order, observes),
            Action::WarpAccess => {
                self.warp().synchronise(!0, Bond::Memory);
                self.warp_access();
                self.warp().synchronise(!0, Bond::Memory);
            }
            Action::Meet(meeting, order) => self.meet(meeting, order, lanes),
            Action::Fence(order) => self.warp().fence(lanes, order),
            Action::Mbarrier(signal) => self.signal(signal),
            Action::Transfer { reads, writes, releases } => {
                if reads == Agent::Matrix {
                    self.warp().synchronise(!0, Bond::Memory);
                }
                self.transfer([reads, writes], releases);
            }
            Action::Commit(agents) => {
                agents.iter().for_each(|&agent| self.warp().groups.commit(agent, lanes))
            }
            Action::WaitGroup { agents, commits } => {
                for &agent in agents {
                    if commits {
                        self.warp().groups.commit(agent, lanes);
                    }
                    self.warp().wait_for_groups(
                        agent,
                        lanes,
                        if commits { 0 } else { first_value(event, 0) },
                    );
                }
            }
        }
    }

    #[inline]
    fn meet(&mut self, meeting: Meeting, order: Order, lanes: u32) {
        let (event, warp) = (self.event, (self.rank, self.event.warp));
        match meeting {
            Meeting::Barrier { id, threads, waits } => {
                let threads = threads.map_or(0, |threads| first_value(event, threads));
                let arrival = Arrival { id: first_value(event, id), threads, waits };
                self.cluster.blocks[self.rank].arrive(event.warp as usize, lanes, arrival);
            }
            Meeting::Collective { members } => {
                let is_barrier = matches!(event.instruction.opcode(), Some(Opcode::Bar | Opcode::Barrier));
                let bond = if is_barrier { Bond::Memory } else { Bond::Execution };
                by_value(event, members, |members, lanes| self.warp().gather(members, lanes, bond));
            }
            Meeting::ClusterArrive => {
                let view = self.warp().arrival(lanes, order.releases);
                self.cluster.barrier.arrive(warp, lanes, &view);
            }
            Meeting::ClusterWait => {
                let passed = self.cluster.barrier.pass(warp, lanes).clone();
                self.warp().acquire(lanes, &passed);
            }
        }
    }

    /// Any later access to a freed block faults, so none can race.
    fn forget_freed(&mut self) {
        let Global { shadow, sizes, .. } = self.global;
        sizes.follow(self.event).for_each(|block| shadow.forget(block));
    }

    fn exit(&mut self, lanes: u32) {
        let (event, block) = (self.event, &mut self.cluster.blocks[self.rank]);
        block.exit(event.warp as usize, lanes);
        let Some(guests) = self.cluster.guests.get_mut(self.rank) else { return };
        // The cluster's barrier waits for a thread to arrive or to exit.
        self.cluster.barrier.leave(&block.warps[event.warp as usize].release(lanes));
        if block.warps.iter().all(|warp| warp.alive == 0) {
            let (launch, known) = (&*self.launch, block.pooled().known);
            let exit = *guests.exit.insert(launch.stacks.spot(event, first_lane(lanes)));
            for (_, (record, address, writes)) in std::mem::take(&mut guests.accesses) {
                let lanes =
                    record.lanes & !known_lanes(&known, record, writes, &launch.origins, &launch.numbering);
                if lanes != 0 {
                    launch.report_guest(self.findings, (record.with_lanes(lanes), address, writes), exit);
                }
            }
        }
    }

    fn signal(&mut self, signal: Signal) {
        let mut addresses = [None; WARP_SIZE];
        for (lane, space, address) in self.event.accesses() {
            addresses[lane] = (space == Space::Shared).then_some(address);
        }
        for (address, lanes) in alike(self.event.active.data, |lane| addresses[lane]) {
            let Some(address) = address else { continue };
            let (touch, reach, lanes_seen) = match signal {
                Signal::Init | Signal::Invalidate => {
                    (Touch::Write, Reach::Thread, lanes & lanes.wrapping_neg())
                }
                _ => (Touch::Use, Reach::Cluster, lanes),
            };
            self.visit_run((Space::Shared, address, 8), touch, lanes_seen, (Agent::Thread, reach), None);
            self.signal_one(signal, address as u32, lanes);
        }
    }

    /// Scopes aren't looked at: an mbarrier is in a cluster's shared memory, and libraries leave `.cta` on arrivals at
    /// another block's.
    fn signal_one(&mut self, signal: Signal, address: u32, lanes: u32) {
        let (event, cluster) = (self.event, &mut *self.cluster);
        let warp = &mut cluster.blocks[self.rank].warps[event.warp as usize];
        let barrier = cluster.mbarriers.entry(address).or_default();
        let values = |operand: Option<usize>, default| {
            operand
                .and_then(|it| event.source(it, 0))
                .unwrap_or([default; WARP_SIZE])
                .map(|it| i64::from(it as u32))
        };
        match signal {
            Signal::Init => barrier
                .init(mbarrier_key(cluster.first_block, address), values(Some(1), 0)[first_lane(lanes)]),
            Signal::Invalidate => {}
            Signal::Bytes { sign } => {
                let bytes = values(Some(1), 0);
                each_lane(lanes).for_each(|lane| barrier.signal(0, sign * bytes[lane], false));
            }
            Signal::Arrive { count, bytes, drops, releases } => {
                let (counts, bytes) = (values(count, 1), values(bytes, 0));
                let total = |values: [i64; WARP_SIZE]| each_lane(lanes).map(|lane| values[lane]).sum();
                barrier.tell(&warp.arrival(lanes, releases));
                if barrier.awaits(total(counts)) {
                    barrier.signal(total(counts), total(bytes), drops);
                } else {
                    each_lane(lanes).for_each(|lane| barrier.signal(counts[lane], bytes[lane], drops));
                }
            }
            Signal::AfterCopies { counts } => {
                barrier.tell(&warp.copies_so_far(lanes));
                each_lane(if counts { lanes } else { 0 }).for_each(|_| barrier.signal(1, 0, false));
            }
            Signal::Wait { acquires } => {
                let answers = event.result(0, 0).unwrap_or_default();
                let through =
                    each_lane(lanes).fold(0, |through, lane| through | (answers[lane] as u32) << lane);
                if acquires {
                    warp.acquire(through, &barrier.passed);
                } else {
                    let pending = std::array::from_fn(|_| barrier.passed.known.clone());
                    warp.acquire(through, &View { pending, ..View::default() });
                }
            }
        }
    }
}
