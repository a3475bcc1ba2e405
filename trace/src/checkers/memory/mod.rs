//! The bad accesses that land in good memory, and so don't fault.

mod arrays;
mod leaks;
mod overruns;
mod plan;
mod pointers;

use std::any::Any;
use std::mem;
use std::sync::Arc;

use leaks::Leaks;
use overruns::Overruns;
use plan::Plan;

use super::{CallStacks, Checker, Finding, Findings};
use crate::{
    Dim3, GangEvent, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator, WantedOperands, forked, heap,
};

/// Finds accesses that run from one shared or local array into another, and notes leaks of the device heap.
///
/// Accesses outside a buffer, a heap block, a block's shared memory or a thread's stack fault without it.
#[derive(Default)]
pub struct Memory {
    /// The running launch, which has the findings meanwhile.
    overruns: Option<Overruns>,
    findings: Findings,
    last_plan: Option<Arc<Plan>>,
    leaks: Leaks,
}

impl Memory {
    fn so_far(&self) -> &Findings {
        self.overruns.as_ref().map_or(&self.findings, |overruns| &overruns.findings)
    }
}

impl TraceGenerator for Memory {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.end_launch();
        self.findings.begin_launch();
        self.leaks.begin_launch();
        let plan = self.last_plan.take().filter(|plan| plan.serves(launch));
        let plan = plan.unwrap_or_else(|| Arc::new(Plan::new(launch)));
        self.overruns = Some(Overruns::new(Arc::new(launch.clone()), plan, mem::take(&mut self.findings)));
    }

    fn end_launch(&mut self) {
        if let Some(Overruns { findings, plan, .. }) = self.overruns.take() {
            (self.findings, self.last_plan) = (findings, Some(plan));
        }
    }

    fn found(&self) -> &[Finding] {
        self.so_far().in_order()
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        let is_followed = self.overruns.as_ref().is_some_and(|it| it.plan.agenda.has_event(site.pc));
        Subscription { before: is_followed || CallStacks::wants(site), after: heap::uses_heap(site) }
    }

    fn operands(&self, site: &Site<'_>) -> WantedOperands {
        let wanted = self.overruns.as_ref().map_or(WantedOperands::NONE, |it| it.plan.wanted[site.pc]);
        wanted | heap::operands(site)
    }

    fn begin_block(&mut self, block_id: Dim3) {
        self.overruns.iter_mut().for_each(|overruns| overruns.begin_block(block_id));
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        if let Some(overruns) = &mut self.overruns {
            overruns.event(event);
        }
    }

    fn gang_event(&mut self, gang: &GangEvent<'_>) {
        self.overruns.iter_mut().for_each(|it| it.gang_event(gang));
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        self.overruns.iter().for_each(|overruns| self.leaks.called(event, &overruns.stacks));
    }

    fn end_block(&mut self, block_id: Dim3) {
        self.overruns.iter_mut().for_each(|overruns| overruns.end_block(block_id));
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        // One block may free what another got.
        let uses_heap = |it: &&Overruns| it.launch.code.sites().any(|site| heap::uses_heap(&site));
        let Overruns { launch, plan, .. } = self.overruns.as_ref().filter(|it| !uses_heap(it))?;
        let overruns = Overruns::new(Arc::clone(launch), Arc::clone(plan), Findings::default());
        Some(Box::new(Self { overruns: Some(overruns), ..Self::default() }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        if let (Some(own), Some(fork)) = (&mut self.overruns, forked::<Self>(fork).overruns) {
            own.findings.merge(fork.findings);
        }
    }
}

impl Checker for Memory {
    fn findings(&self) -> Vec<Finding> {
        [self.so_far().to_vec(), self.leaks.notes()].concat()
    }
}
