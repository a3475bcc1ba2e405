//! Puts a race into words.

use super::Launch;
use super::order::{distance, known_lanes};
use super::record::{Agent, Reach, Record};
use super::view::View;
use super::visit::Conflict;
use crate::address::offset_in_block;
use crate::checkers::{Finding, Findings, Involved, Spot};
use crate::{Space, WARP_SIZE};

const KIND: &str = "race";

impl Launch {
    /// `view` is that of the later access's thread.
    #[cold]
    pub(super) fn report(
        &self,
        findings: &mut Findings,
        conflict: Conflict,
        (space, writes): (Space, bool),
        view: &View,
    ) {
        let Conflict { earlier, earlier_writes, mut later, address } = conflict;
        // Of lanes that read together, name one that isn't the writer itself.
        if later.shares_warp(earlier) && later.lanes & !earlier.lanes != 0 {
            later.lanes &= !earlier.lanes;
        }
        let pcs = [later, earlier].map(|record| self.origins.of(record).pc);
        findings.add(KIND, pcs, 1, || {
            let (first, second) = (noun(earlier, earlier_writes), noun(later, writes));
            let whose = match distance(&self.numbering, earlier, later) {
                Reach::Block if earlier.warp() != later.warp() => "another warp",
                Reach::Block if earlier.lanes != later.lanes => "another lane of the warp",
                Reach::Block => "the same thread",
                Reach::Cluster => "another block of the cluster",
                _ => "another block",
            };
            let place = self.place(space, address);
            let message = format!("this {second} of {place} races with an earlier {first} by {whose}");
            let involved = [self.involved(second, later), self.involved(format!("earlier {first}"), earlier)];
            Finding::new(KIND, message, involved).advise(self.remedy(conflict, view))
        });
    }

    /// An access to another block's shared memory that may come after that block has exited.
    #[cold]
    pub(super) fn report_guest(
        &self,
        findings: &mut Findings,
        (access, address, writes): (Record, u64, bool),
        exit: Spot,
    ) {
        findings.add(KIND, [self.origins.of(access).pc, exit.pc], 1, || {
            let (what, place) = (noun(access, writes), self.place(Space::Shared, address));
            let message = format!("this {what} of {place} races with the exit of the block that owns it");
            Finding::new(KIND, message, [self.involved(what, access), self.stacks.involved("exit", exit)])
                .advise("a block's shared memory ends with it: have the cluster meet at a barrier (`cluster.sync()`) before any block exits")
        });
    }

    fn involved(&self, role: String, record: Record) -> Involved {
        let origin = self.origins.of(record);
        let thread = record.warp() * WARP_SIZE as u32 + record.lanes.trailing_zeros();
        let block = self.numbering.id(record.block);
        self.stacks.involved(role, Spot { pc: origin.pc, stack: origin.stack, block, thread })
    }

    fn place(&self, space: Space, address: u64) -> String {
        let (memory, within) = match space {
            Space::Shared => ("shared", offset_in_block(address)),
            _ => ("global", address),
        };
        match self.info.allocations.at(space, within) {
            Some(it) => format!("byte {} of `{}` in {memory} memory", within - it.address, it.name),
            None => format!("{memory} memory at {address:#x}"),
        }
    }

    fn remedy(&self, Conflict { earlier, earlier_writes, later, .. }: Conflict, view: &View) -> &'static str {
        let has_it = |clock| {
            known_lanes(clock, earlier, earlier_writes, &self.origins, &self.numbering) & earlier.lanes != 0
        };
        match (earlier.agent(), distance(&self.numbering, earlier, later)) {
            _ if !earlier.is_weak() && !later.is_weak() => {
                "both are strong, but the scope of one leaves the other's thread out: widen it"
            }
            _ if has_it(&view.known) => {
                "this run happened to read the flag or the counter late enough, but the access doesn't depend on that value: wait for it, or let it choose the thread"
            }
            _ if view.pending.iter().any(has_it) => {
                "the earlier access was released, but never acquired: read the flag with `.acquire`, or follow the read with a fence whose scope holds both threads"
            }
            (Agent::Copy, _) => {
                "the copy may still be running: its thread must wait for it (`cp.async.wait_group`), and then meet other threads at a barrier"
            }
            (Agent::BulkRead | Agent::BulkWrite, _) => {
                "the copy may still be running: its thread must wait for it (`cp.async.bulk.wait_group`, where `.read` covers only the source), and then meet other threads at a barrier"
            }
            (Agent::Matrix, _) => {
                "the multiplication may still be running: its warpgroup must wait for it (`wgmma.wait_group`), and then meet other threads at a barrier"
            }
            (Agent::Delivery, _) => "the copy may still be running: wait for the phase of its mbarrier first",
            (Agent::Thread, Reach::Block) if earlier.warp() == later.warp() => {
                "the lanes of a warp needn't run in step: put a warp barrier (`__syncwarp`) between the two; a shuffle or a vote passes on no store"
            }
            (Agent::Thread, Reach::Block) => {
                "no barrier (`__syncthreads`), mbarrier, or release and acquire lies between the two"
            }
            (Agent::Thread, Reach::Cluster) => {
                "no cluster barrier, mbarrier, or release and acquire at `.cluster` scope lies between the two"
            }
            (Agent::Thread, _) => {
                "no release and acquire at `.gpu` scope lies between the two: use atomics, a flag with a fence (`__threadfence`) on both sides, or separate launches"
            }
        }
    }
}

fn noun(record: Record, writes: bool) -> String {
    let manner = match (record.is_by_thread(), record.is_weak()) {
        (false, _) => "asynchronous ",
        (true, false) => "strong ",
        (true, true) => "",
    };
    format!("{manner}{}", if writes { "write" } else { "read" })
}
