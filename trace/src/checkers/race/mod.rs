//! Finds data races: conflicting accesses that the PTX memory model leaves unordered.
//!
//! An access is stamped with its warp's time, and remembered in a shadow of the memory. It is over, as far as a later
//! access can tell, if that one's thread has learnt of that time. Barriers of a whole warp or block only raise a floor;
//! all other synchronisation hands vector clocks on.

mod access;
mod block;
mod clock;
mod cluster;
mod flags;
mod groups;
mod history;
mod mbarrier;
mod order;
mod plan;
mod record;
mod report;
mod shadow;
mod steering;
mod step;
mod view;
mod visit;
mod warp;

use std::collections::BTreeSet;

use cluster::{Clusters, Numbering};
use flags::Flags;
use plan::Action;
use record::Origins;
use shadow::Shadow;
use step::Step;
use visit::Conflict;

use super::meetings::for_each_site;
use super::{CallStacks, Checker, Finding, Findings};
use crate::heap::Sizes;
use crate::{Dim3, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator, WantedOperands};

/// The `race` checker, which finds conflicting accesses to shared or global memory that nothing orders.
///
/// It doesn't fork, so a launch that it watches runs on one thread.
#[derive(Default)]
pub struct Races {
    launch: Option<Launch>,
    clusters: Clusters,
    global: Global,
    findings: Findings,
}

/// What holds for all of a launch's blocks.
struct Launch {
    info: LaunchInfo,
    actions: Vec<Action>,
    /// By PC, whether an instruction depends on what a strong read saw.
    steered: Vec<bool>,
    numbering: Numbering,
    stacks: CallStacks,
    origins: Origins,
    /// Whether any instruction can pass something on through memory.
    releases: bool,
    /// Whether anything but barriers of whole warps and blocks orders threads.
    is_selective: bool,
    /// Every block with a lower number has ended.
    oldest: u32,
    /// The first blocks of the clusters beyond that one that have ended too.
    ended: BTreeSet<u32>,
}

#[derive(Default)]
struct Global {
    shadow: Shadow,
    flags: Flags,
    /// It outlives launches, as the heap does.
    sizes: Sizes,
    /// Room for those of one access.
    conflicts: Vec<Conflict>,
}

impl Races {
    fn action(&self, site: &Site<'_>) -> Action {
        self.launch.as_ref().map_or(Action::Ignore, |launch| launch.actions[site.pc])
    }

    #[inline]
    fn step(&mut self, event: &TraceEvent<'_>) {
        let Some(launch) = self.launch.as_mut().filter(|_| event.active.data != 0) else { return };
        let (first_block, rank) = launch.numbering.place(event.block_id);
        if let Some(cluster) = self.clusters.get(first_block) {
            Step {
                event,
                launch,
                cluster,
                rank,
                global: &mut self.global,
                findings: &mut self.findings,
                stored: None,
            }
            .take();
        }
    }
}

impl TraceGenerator for Races {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let mut actions = for_each_site(&launch.code, Action::of);
        let steered = steering::steered(&launch.code, &mut actions);
        if launch.cluster_dim == Dim3::ONE && !actions.iter().any(|action| matches!(action, Action::Meet(..)))
        {
            // Nothing waits for a thread, so its exit changes nothing.
            actions.iter_mut().filter(|it| matches!(it, Action::Exit)).for_each(|it| *it = Action::Ignore);
        }
        self.launch = Some(Launch {
            info: launch.clone(),
            numbering: Numbering::new(launch),
            stacks: CallStacks::new(launch),
            origins: Origins::new(actions.len()),
            releases: actions.iter().any(|action| action.releases()),
            is_selective: actions.iter().any(|action| action.is_selective()),
            actions,
            steered,
            oldest: 0,
            ended: BTreeSet::new(),
        });
        self.findings.begin_launch();
    }

    fn found(&self) -> &[Finding] {
        self.findings.in_order()
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        self.action(site).subscription()
    }

    fn operands(&self, site: &Site<'_>) -> WantedOperands {
        self.action(site).operands(site)
    }

    fn begin_block(&mut self, block_id: Dim3) {
        if let Some(Launch { numbering, info, .. }) = &self.launch {
            self.clusters.begin(numbering.place(block_id).0, numbering.size, info.block_dim);
        }
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        self.step(event);
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        self.step(event);
    }

    fn end_block(&mut self, block_id: Dim3) {
        let Some(launch) = &mut self.launch else { return };
        let first_block = launch.numbering.place(block_id).0;
        launch.stacks.end_block(block_id);
        if self.clusters.end_block(first_block) && !launch.releases {
            launch.ended.insert(first_block);
            while launch.ended.remove(&launch.oldest) {
                launch.oldest = launch.oldest.saturating_add(launch.numbering.size);
            }
        }
    }

    fn end_launch(&mut self) {
        (self.launch, self.clusters, self.global.flags) = Default::default();
        self.global.shadow.clear();
    }
}

impl Checker for Races {
    fn findings(&self) -> Vec<Finding> {
        self.findings.to_vec()
    }
}
