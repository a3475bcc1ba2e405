//! The groups in which a thread commits asynchronous work, and waits for it.

use super::clock::{Clock, Times, times};
use super::record::Agent;
use super::view::View;
use super::warp::Warp;
use crate::WARP_SIZE;
use crate::lanes::each_lane;

/// For each agent that works in groups.
#[derive(Default)]
pub(super) struct Groups(Option<Box<[Queue; 4]>>);

#[derive(Default)]
struct Queue {
    /// How many times any lane has committed, which is the time of the last group.
    commits: u32,
    /// The time and the lanes of the groups that haven't been waited for, oldest first.
    open: Vec<(u32, u32)>,
    /// The last that each lane has waited for. It is kept out of the views, so that lanes can still share one.
    awaited: Times,
}

impl Groups {
    fn queue(&mut self, agent: Agent) -> &mut Queue {
        &mut self.0.get_or_insert_default()[agent as usize - 1]
    }

    #[inline]
    pub(super) fn is_unused(&self) -> bool {
        self.0.is_none()
    }

    /// The time of the last group that each lane has waited for.
    pub(super) fn awaited(&self, agent: Agent) -> Option<&Times> {
        Some(&self.0.as_ref()?.get((agent as usize).checked_sub(1)?)?.awaited)
    }

    /// The time of the work that is issued now.
    pub(super) fn time(&mut self, agent: Agent) -> u32 {
        self.queue(agent).commits + 1
    }

    pub(super) fn commit(&mut self, agent: Agent, lanes: u32) {
        let queue = self.queue(agent);
        queue.commits += 1;
        queue.open.push((queue.commits, lanes));
    }

    /// Ends all but the newest groups of these lanes, and gives the time of the last that ends in each.
    fn finish(&mut self, agent: Agent, lanes: u32, spared: u32) -> Times {
        let (open, mut newer, mut over) = (&mut self.queue(agent).open, [0; WARP_SIZE], [0; WARP_SIZE]);
        for (time, owners) in open.iter_mut().rev() {
            for lane in each_lane(*owners & lanes) {
                newer[lane] += 1;
                if newer[lane] > spared {
                    over[lane] = over[lane].max(*time);
                    *owners &= !(1 << lane);
                }
            }
        }
        open.retain(|&(_, owners)| owners != 0);
        over
    }
}

impl Warp {
    pub(super) fn wait_for_groups(&mut self, agent: Agent, lanes: u32, spared: u32) {
        let (over, key) = (self.groups.finish(agent, lanes, spared), agent.key(self.block, self.index));
        if agent == Agent::Matrix {
            let over = times(!0, over.into_iter().max().unwrap_or(0));
            self.views.update(lanes, |view| view.known.raise(key, over));
        } else {
            let awaited = &mut self.groups.queue(agent).awaited;
            *awaited = std::array::from_fn(|lane| awaited[lane].max(over[lane]));
        }
    }

    /// Adds the work that these lanes have waited for.
    pub(super) fn add_awaited(&self, lanes: u32, clock: &mut Clock) {
        for agent in [Agent::Copy, Agent::BulkRead, Agent::BulkWrite] {
            if let Some(awaited) = self.groups.awaited(agent) {
                let own = std::array::from_fn(|lane| if lanes >> lane & 1 != 0 { awaited[lane] } else { 0 });
                clock.raise(agent.key(self.block, self.index), own);
            }
        }
    }

    /// What an mbarrier learns when the copies that these lanes have issued so far are over.
    pub(super) fn copies_so_far(&mut self, lanes: u32) -> View {
        let (mut view, queue) = (View::default(), self.groups.queue(Agent::Copy));
        queue.commits += 1;
        view.known.raise(Agent::Copy.key(self.block, self.index), times(lanes, queue.commits));
        view
    }
}
