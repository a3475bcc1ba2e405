//! Finds barriers and warp collectives that threads don't reach as they must. Those that end in a deadlock are left to
//! the executor, which faults.

mod block;
mod joins;
mod passed;
mod plan;
mod reductions;
mod rejoins;
mod report;
mod warp;

use std::any::Any;
use std::sync::Arc;

use block::Block;
use report::Reporter;
use rustc_hash::FxHashMap;
use warp::Venue;

use super::meetings::{Meeting, by_value, first_value};
use super::{CallStacks, Checker, Finding, Findings, shuffle};
use crate::{Dim3, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator, WantedOperands, forked};

/// The `sync` checker, which finds barriers and warp collectives that threads don't reach as they must.
#[derive(Default)]
pub struct Barriers {
    reporter: Option<Reporter>,
    blocks: FxHashMap<Dim3, Block>,
    /// Whether any barrier of the kernel reduces.
    reduces: bool,
}

impl TraceGenerator for Barriers {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let mut findings = self.reporter.take().map(|reporter| reporter.findings).unwrap_or_default();
        findings.begin_launch();
        let (plans, stacks) = (plan::plans(&launch.code), CallStacks::new(launch));
        self.reduces = plans.iter().any(|plan| plan.reduces);
        self.reporter = Some(Reporter { plans: plans.into(), stacks, findings });
        self.blocks.clear();
    }

    fn found(&self) -> &[Finding] {
        self.reporter.as_ref().map_or(&[], |reporter| reporter.findings.in_order())
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        let plan = self.reporter.as_ref().map(|reporter| &reporter.plans[site.pc]);
        Subscription::before_if(
            plan.is_some_and(|it| it.meeting.is_some() || it.is_rejoin) || CallStacks::wants(site),
        )
    }

    fn operands(&self, site: &Site<'_>) -> WantedOperands {
        let Some(plan) = self.reporter.as_ref().map(|it| &it.plans[site.pc]) else {
            return WantedOperands::NONE;
        };
        let of_shuffle = shuffle::OPERANDS.into_iter().filter(|_| plan.shuffle.is_some());
        WantedOperands::sources(plan.meeting.into_iter().flat_map(Meeting::operands).chain(of_shuffle))
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        let Some(reporter) = &mut self.reporter else { return };
        let (plan, lanes) = (&reporter.plans[event.pc], event.active.data);
        let (meeting, is_rejoin) = (plan.meeting.filter(|_| lanes != 0), plan.is_rejoin);
        let block = self.blocks.entry(event.block_id).or_insert_with(|| Block::new(event.block_dim));
        if is_rejoin {
            block.rejoin(event, reporter);
        }
        let warp = &mut block.warps[event.warp as usize];
        match meeting {
            None => reporter.stacks.event(event),
            Some(Meeting::Collective { members }) => by_value(event, members, |members, lanes| {
                warp.arrive(event, Venue::Collective { members }, lanes, reporter)
            }),
            Some(Meeting::ClusterArrive) => warp.arrive(event, Venue::ClusterArrive, lanes, reporter),
            Some(Meeting::ClusterWait) => warp.arrive(event, Venue::ClusterWait, lanes, reporter),
            Some(Meeting::Barrier { id, threads, .. }) => {
                warp.arrive(event, Venue::Barrier, lanes, reporter);
                if self.reduces {
                    let count = threads.map(|threads| first_value(event, threads));
                    block.phases.entry(first_value(event, id)).or_default().arrive(event, count, reporter);
                }
                let expected = |threads| u64::from(first_value(event, threads));
                if threads.is_none_or(|threads| expected(threads) >= event.block_dim.volume()) {
                    block.arrive(event, reporter, threads.is_none());
                }
            }
        }
    }

    fn end_block(&mut self, block_id: Dim3) {
        if let Some(reporter) = &mut self.reporter {
            if let Some(block) = self.blocks.remove(&block_id) {
                block.end(reporter);
            }
            reporter.stacks.end_block(block_id);
        }
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        let reporter = self.reporter.as_ref().map(|Reporter { plans, stacks, .. }| Reporter {
            plans: Arc::clone(plans),
            stacks: stacks.clone(),
            findings: Findings::default(),
        });
        Some(Box::new(Self { reporter, blocks: FxHashMap::default(), reduces: self.reduces }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        if let (Some(own), Some(other)) = (&mut self.reporter, forked::<Self>(fork).reporter) {
            own.findings.merge(other.findings);
        }
    }
}

impl Checker for Barriers {
    fn findings(&self) -> Vec<Finding> {
        self.reporter.as_ref().map(|reporter| reporter.findings.to_vec()).unwrap_or_default()
    }
}
