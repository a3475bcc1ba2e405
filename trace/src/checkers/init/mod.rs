//! Follows undefined bits from unwritten memory to where they matter.

mod accesses;
mod bytes;
mod collectives;
mod memories;
mod pages;
mod plan;
mod reads;
mod registers;
mod rule;
mod watch;
mod writes;

use std::any::Any;
use std::mem;
use std::sync::Arc;

use pages::Pages;
use plan::{Action, Plan};
use watch::Watch;
use writes::Writes;

use super::{CallStacks, Checker, Finding, Findings};
use crate::{
    Dim3, GangEvent, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator, WantedOperands, forked, heap,
};

/// Finds values from unwritten shared, local, heap or device memory that decide a branch or an address, or reach
/// global memory. Merely loading one is no bug.
#[derive(Default)]
pub struct Init {
    /// The running launch, which has the pages and the findings meanwhile.
    watch: Option<Watch>,
    pages: Pages,
    findings: Findings,
    last_plan: Option<Arc<Plan>>,
    unwatched: Writes,
}

impl Init {
    fn so_far(&self) -> &Findings {
        self.watch.as_ref().map_or(&self.findings, |watch| &watch.reads.findings)
    }
}

impl TraceGenerator for Init {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.end_launch();
        self.unwatched.heap_is_used |= launch.code.sites().any(|site| heap::may_allocate(&site));
        self.unwatched.drain_into(&mut self.pages);
        self.pages.drop_stale(&launch.unwritten);
        self.findings.begin_launch();
        let watches_global = self.unwatched.heap_is_used || !launch.unwritten.is_empty();
        let plan = self.last_plan.take().filter(|plan| plan.serves(launch, watches_global));
        let plan = plan.unwrap_or_else(|| Arc::new(Plan::new(launch, watches_global)));
        let (pages, findings) = (mem::take(&mut self.pages), mem::take(&mut self.findings));
        self.watch = Some(Watch::new(Arc::new(launch.clone()), plan, pages, findings));
    }

    fn end_launch(&mut self) {
        if let Some(Watch { memories, reads, plan, .. }) = self.watch.take() {
            (self.pages, self.findings, self.last_plan) = (memories.pages, reads.findings, Some(plan));
        }
    }

    fn found(&self) -> &[Finding] {
        self.so_far().in_order()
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
            Some(watch) if watch.plan.actions[event.pc] == Action::Call => watch.memories.pages.follow(event),
            _ => self.event(event),
        }
    }

    fn end_block(&mut self, block_id: Dim3) {
        self.watch.iter_mut().for_each(|watch| watch.end_block(block_id));
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        let Watch { launch, plan, .. } = self.watch.as_ref().filter(|it| !it.plan.watches_global)?;
        let watch = Watch::new(Arc::clone(launch), Arc::clone(plan), Pages::default(), Findings::default());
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
        self.so_far().to_vec()
    }
}
