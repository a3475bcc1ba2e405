//! Follows undefined bits from unwritten memory to where they matter.

mod accesses;
mod bytes;
mod collectives;
mod memories;
mod plan;
mod reads;
mod registers;
mod rule;
mod watch;
mod writes;

use std::any::Any;
use std::sync::Arc;

pub(super) use memories::offset_in_block;
use plan::{Action, Plan};
use watch::Watch;
use writes::Writes;

use super::{CallStacks, Checker, Finding, Findings, heap};
use crate::{
    Dim3, GangEvent, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator, WantedOperands, forked,
};

/// Finds values from unwritten shared, local, heap or device memory that decide a branch or an address, or reach
/// global memory. Merely loading one is no bug.
#[derive(Default)]
pub struct Init {
    /// Of the latest launch.
    watch: Option<Watch>,
    unwatched: Writes,
    /// Whether any global memory may be unwritten, so that blocks must be seen in their true order.
    watches_global: bool,
}

impl TraceGenerator for Init {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.unwatched.heap_is_used |= launch.code.sites().any(|site| heap::may_allocate(&site));
        let watches_global = self.unwatched.heap_is_used || !launch.unwritten.is_empty();
        let watched_global = std::mem::replace(&mut self.watches_global, watches_global);
        let (mut pages, mut findings, mut plan): (_, Findings, _) = Default::default();
        if let Some(last) = self.watch.take() {
            let is_repeat = Arc::ptr_eq(&last.launch.code, &launch.code)
                && (last.launch.shared_bytes, watched_global) == (launch.shared_bytes, watches_global);
            (pages, findings, plan) =
                (last.memories.pages, last.reads.findings, is_repeat.then_some(last.plan));
        }
        self.unwatched.drain_into(&mut pages);
        findings.begin_launch();
        let plan = plan.unwrap_or_else(|| Arc::new(Plan::new(launch, watches_global)));
        self.watch = Some(Watch::new(Arc::new(launch.clone()), plan, pages, findings));
    }

    fn found(&self) -> &[Finding] {
        self.watch.as_ref().map_or(&[], |watch| watch.reads.findings.in_order())
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        match &self.watch {
            _ if heap::uses_heap(site) => Subscription::BOTH,
            _ if heap::runtime_function(site).is_some() => Subscription::BEFORE,
            Some(Watch { plan, .. }) if plan.agenda.has_event(site.pc) => match plan.actions[site.pc] {
                // Only afterwards are all the lanes that take part in one event.
                Action::Across(_) => Subscription::AFTER,
                _ => Subscription::BEFORE,
            },
            _ => Subscription::before_if(CallStacks::wants(site)),
        }
    }

    fn operands(&self, site: &Site<'_>) -> WantedOperands {
        self.watch.as_ref().map_or(WantedOperands::NONE, |watch| watch.plan.wanted[site.pc])
            | heap::operands(site)
    }

    fn begin_block(&mut self, block_id: Dim3) {
        self.watch.iter_mut().for_each(|watch| watch.begin_block(block_id));
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        if let Some(watch) = &mut self.watch {
            watch.event(event);
        }
    }

    fn gang_event(&mut self, gang: &GangEvent<'_>) {
        self.watch.iter_mut().for_each(|it| it.gang_event(gang));
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        match &mut self.watch {
            Some(watch) if watch.plan.actions[event.pc] == Action::Call => {
                heap::changes(event).for_each(|(_, change)| watch.memories.pages.follow(change))
            }
            _ => self.event(event),
        }
    }

    fn end_block(&mut self, block_id: Dim3) {
        self.watch.iter_mut().for_each(|watch| watch.end_block(block_id));
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        let Watch { launch, plan, .. } = self.watch.as_ref().filter(|_| !self.watches_global)?;
        let watch = Watch::new(Arc::clone(launch), Arc::clone(plan), Default::default(), Findings::default());
        Some(Box::new(Self { watch: Some(watch), ..Self::default() }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        if let (Some(own), Some(fork)) = (&mut self.watch, forked::<Self>(fork).watch) {
            own.reads.findings.merge(fork.reads.findings);
        }
    }
}

impl Checker for Init {
    fn stand_in(&mut self) -> Option<&mut dyn TraceGenerator> {
        Some(&mut self.unwatched)
    }

    fn findings(&self) -> Vec<Finding> {
        self.watch.as_ref().map(|watch| watch.reads.findings.to_vec()).unwrap_or_default()
    }
}
