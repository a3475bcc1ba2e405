//! Block and cluster barriers as a gang takes part in them, and exits, which may complete either.

use super::Stop;
use super::barriers::{Arrival, Barriers};
use super::frames::{FrameId, Frames};
use super::paths::{Path, Wait};
use super::runner::{Halt, Ran, Runner};
use crate::FaultKind;
use crate::lanes::{Bits, GANG_WARPS, Mask, Row, Simd, WARP, Warp};
use crate::program::{Block, Exit};

/// The gang's lanes that have come to a barrier or a collective. A warp arrives at a block barrier only when all
/// of its lanes have come.
#[derive(Default)]
pub(super) struct Gathering {
    at_barrier: Mask,
    /// The warps that the block's barriers know of.
    pub arrived: u32,
    pub arrivals: [Arrival; GANG_WARPS],
    votes: [u32; GANG_WARPS],
    /// Those that arrived at the cluster barrier, and haven't waited since.
    in_cluster: Mask,
    /// Those of them that did so in `cluster_phase`.
    in_phase: Mask,
    cluster_phase: u32,
    /// For each lane parked at a collective, the lanes that it names.
    pub members: Box<[Row<u32>; GANG_WARPS]>,
}

impl Gathering {
    #[inline(always)]
    pub(super) fn begin_block(&mut self) {
        (self.in_cluster, self.in_phase) = (Mask::NONE, Mask::NONE);
    }

    /// The lanes that have arrived at the cluster barrier, which hasn't completed since.
    #[inline(always)]
    fn still_in(&mut self, phase: u32) -> &mut Mask {
        if std::mem::replace(&mut self.cluster_phase, phase) != phase {
            self.in_phase = Mask::NONE;
        }
        &mut self.in_phase
    }
}

impl<S: Simd> Runner<'_, S> {
    /// Whether the running path is all that is left of the block, so that a barrier has nobody to wait for.
    #[inline(always)]
    pub(super) fn is_whole_block(&self) -> bool {
        let lanes = &self.cx.lanes;
        self.lanes == self.living
            && self.barriers.only_need(lanes.warp_bits() << lanes.geometry.first_warp())
            && self.flow.paths.keys.is_none()
    }

    #[inline(always)]
    pub(super) fn arrive_at_barrier(&mut self, path: Path, block: &Block) -> Ran {
        let waiting = Path { live: self.cx.function.blocks[block.next as usize].live, ..path };
        let (warps, gathering) = (self.cx.lanes.warp_bits(), &mut self.flow.gathering);
        let id = self.cx.lanes.uniform(block.exit_operands.first::<1>()[0]);
        if let (Exit::WholeBlock, Some(id), true) = (&block.exit, id, self.lanes == self.living) {
            let arrival = Arrival { id: id as u32, threads: 0, blocks: true };
            if self.barriers.arrive(warps << self.cx.lanes.geometry.first_warp(), arrival, 0).is_ok() {
                (gathering.at_barrier, gathering.arrived, gathering.arrivals) =
                    (path.mask, warps, [arrival; GANG_WARPS]);
                self.flow.paths.parked.push((waiting, Wait::Barrier));
                self.leave_barriers();
                return Ok(());
            }
        }
        for warp in self.cx.lanes.warps() {
            self.gather(warp, block).map_err(|stop| Halt { stop, frame: path.frame, pc: block.exit_pc })?;
        }
        self.flow.gathering.at_barrier |= path.mask;
        self.flow.paths.parked.push((waiting, Wait::Barrier));
        self.settle_barriers()
    }

    /// Notes what the running lanes of one warp ask of their barrier.
    #[inline(always)]
    fn gather(&mut self, warp: Warp, block: &Block) -> Result<(), Stop> {
        let (lanes, gathering, at) = (&self.cx.lanes, &mut self.flow.gathering, warp.index());
        let lane = at * WARP + lanes.active_in(warp).trailing_zeros() as usize;
        let [id, threads, vote] = block.exit_operands.first();
        let read = |slot| lanes.uniform(slot).unwrap_or_else(|| lanes.get(slot, lane)) as u32;
        let misuse = |why: String| Err(Stop::new(FaultKind::Barrier, lane, why));
        let arrival = match block.exit {
            Exit::Warpgroup => {
                let id = Barriers::NAMED + (lanes.geometry.first_warp() + at as u32) / 4;
                Arrival { id, threads: 4 * WARP as u32, blocks: true }
            }
            _ if read(id) >= Barriers::NAMED => {
                return misuse(format!("there is no barrier {}: the last is 15", read(id)));
            }
            Exit::Barrier { blocks } => Arrival { id: read(id), threads: read(threads), blocks },
            _ => Arrival { id: read(id), threads: 0, blocks: true },
        };
        if arrival.threads % WARP as u32 != 0 {
            return misuse(format!(
                "the barrier's count of {} threads isn't a multiple of 32",
                arrival.threads
            ));
        } else if gathering.at_barrier.0[at] == 0 {
            (gathering.arrivals[at], gathering.votes[at]) = (arrival, 0);
        } else if gathering.arrivals[at] != arrival {
            let (first, second) = (gathering.arrivals[at].id, arrival.id);
            return misuse(format!(
                "lanes of one warp use barriers {first} and {second} in different ways at once"
            ));
        }
        if !block.exit_operands.outputs().is_empty() {
            let (ayes, voters) = (lanes.predicate(vote).0[at], lanes.active_in(warp));
            gathering.votes[at] += (voters & ayes).count_ones() + ((voters & !ayes).count_ones() << 16);
        }
        Ok(())
    }

    /// Has the warps whose lanes have all come arrive, and lets go those that may.
    #[inline(always)]
    fn settle_barriers(&mut self) -> Ran {
        let (gathering, first_warp) =
            (&mut self.flow.gathering, self.cx.lanes.geometry.first_warp() as usize);
        let missing = self.simd.warps(self.cx.alive.without(gathering.at_barrier));
        let complete = self.simd.warps(gathering.at_barrier) & !missing & !gathering.arrived;
        gathering.arrived |= complete;
        for warp in Bits(complete) {
            let arrival = gathering.arrivals[warp];
            if let Err(expected) =
                self.barriers.arrive(1 << (first_warp + warp), arrival, gathering.votes[warp])
            {
                return Err(self.disagreement(warp, arrival, expected));
            }
        }
        self.leave_barriers();
        Ok(())
    }

    #[cold]
    fn disagreement(&mut self, warp: usize, Arrival { id, threads, .. }: Arrival, expected: u32) -> Halt {
        let count = if threads == 0 { "all".into() } else { threads.to_string() };
        let message =
            format!("barrier {id} is given {count} threads here, and {expected} by a warp that has arrived");
        let path = self
            .flow
            .paths
            .unpark(Wait::Barrier, Mask::of_warps(1 << warp))
            .expect("a warp that arrives is parked");
        self.switch_to(path.frame, path.mask);
        let pc = self.cx.function.blocks[path.block as usize].exit_pc;
        Halt { stop: Stop::new(FaultKind::Barrier, path.mask.first(), message), frame: path.frame, pc }
    }

    #[inline(always)]
    fn leave_barriers(&mut self) {
        let (gathering, first_warp) = (&mut self.flow.gathering, self.cx.lanes.geometry.first_warp());
        let released = self.barriers.take_released(gathering.arrived << first_warp) >> first_warp;
        if released == 0 {
            return;
        }
        let lanes = Mask::of_warps(released);
        (gathering.arrived, gathering.at_barrier) =
            (gathering.arrived & !released, gathering.at_barrier.without(lanes));
        self.flow.polls.restart(released);
        while let Some(path) = self.flow.paths.unpark(Wait::Barrier, lanes) {
            self.switch_to(path.frame, path.mask);
            let block = &self.cx.function.blocks[path.block as usize];
            if let [output] = *block.exit_operands.outputs() {
                let votes = |warp: Warp| [self.barriers.votes(first_warp as usize + warp.index()); WARP];
                self.cx.lanes.write::<u32>(self.simd, output, votes);
            }
            if let (Some(keys), Exit::WholeBlock | Exit::Barrier { blocks: true }) =
                (&mut self.flow.paths.keys, &block.exit)
            {
                keys.pass_barrier(path.mask);
            }
            self.send(path, block.next);
        }
    }

    pub(super) fn arrive_in_cluster(&mut self, path: &Path, block: &Block) -> Result<(), Stop> {
        let gathering = &mut self.flow.gathering;
        let again = *gathering.still_in(self.cluster.phase) & path.mask;
        if !again.is_empty() {
            return Err(Stop::new(
                FaultKind::Barrier,
                again.first(),
                "the thread arrives twice at the cluster's barrier",
            ));
        }
        (gathering.in_cluster, gathering.in_phase) =
            (gathering.in_cluster | path.mask, gathering.in_phase | path.mask);
        self.cluster.arrive(path.mask.count());
        self.send(*path, block.next);
        Ok(())
    }

    pub(super) fn wait_for_cluster(&mut self, path: Path, block: &Block) -> Result<(), Stop> {
        let unannounced = path.mask.without(self.flow.gathering.in_cluster);
        if !unannounced.is_empty() {
            let message = "the thread waits at the cluster's barrier without having arrived";
            return Err(Stop::new(FaultKind::Barrier, unannounced.first(), message));
        }
        self.flow.gathering.in_cluster = self.flow.gathering.in_cluster.without(path.mask);
        self.flow
            .paths
            .parked
            .push((Path { live: self.cx.function.blocks[block.next as usize].live, ..path }, Wait::Cluster));
        self.leave_cluster_barrier();
        Ok(())
    }

    fn leave_cluster_barrier(&mut self) {
        let free = !*self.flow.gathering.still_in(self.cluster.phase);
        while let Some(path) = self.flow.paths.unpark(Wait::Cluster, free) {
            self.switch_to(path.frame, path.mask);
            self.send(path, self.cx.function.blocks[path.block as usize].next);
        }
    }

    /// Lets go the lanes whose barriers other gangs have completed.
    #[inline(always)]
    pub(super) fn resume_parked(&mut self) {
        self.simd.outlined(
            #[inline(always)]
            || self.leave_barriers(),
        );
        if self.flow.paths.parked.iter().any(|(_, wait)| *wait == Wait::Cluster) {
            self.leave_cluster_barrier();
        }
    }

    /// The running path's threads end.
    #[inline(always)]
    pub(super) fn finish(&mut self, mut frame: FrameId) -> Ran {
        let (lanes, first_warp) = (self.cx.lanes.active(), self.cx.lanes.geometry.first_warp());
        while frame != Frames::KERNEL {
            frame = self.flow.frames.leave(frame, self.cx.lanes.active());
        }
        (self.cx.alive, self.living) = (self.simd.split(self.cx.alive, lanes).1, self.living - self.lanes);
        self.barriers.retire((self.cx.lanes.warp_bits() & !self.simd.warps(self.cx.alive)) << first_warp);
        let had_arrived = match self.cluster.has_arrivals() {
            true => (*self.flow.gathering.still_in(self.cluster.phase) & lanes).count(),
            false => 0,
        };
        self.cluster.retire(self.lanes as u32, had_arrived);
        if self.flow.paths.parked.is_empty() { Ok(()) } else { self.stop_waiting_for_the_exited() }
    }

    #[inline(never)]
    fn stop_waiting_for_the_exited(&mut self) -> Ran {
        self.settle_barriers()?;
        self.leave_cluster_barrier();
        self.settle_collectives()
    }
}
