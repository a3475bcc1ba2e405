//! Follows the meetings that only part of a warp has come to so far.

use super::passed::Passed;
use super::report::Reporter;
use crate::TraceEvent;
use crate::checkers::meetings::Meeting;
use crate::checkers::{Spot, shuffle};
use crate::lanes::{each_lane, first_lane};

/// What lanes must agree on to be at the same meeting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Venue {
    Barrier,
    Collective { members: u32 },
    ClusterArrive,
    ClusterWait,
}

impl Venue {
    /// Whether its lanes stay there until the rest of the warp has come or exited.
    fn holds_lanes(self) -> bool {
        matches!(self, Self::Barrier | Self::Collective { .. })
    }
}

struct Gathering {
    venue: Venue,
    first: Spot,
    came: u32,
    /// Shuffling threads, with the lanes that they read and that hadn't come with them.
    readers: Vec<(Spot, usize)>,
    /// Members that ran the instruction beside those that came, but with another mask.
    dissenters: u32,
    /// The first of them, and its mask.
    dissent: (Spot, u32),
}

pub(super) struct Warp {
    /// The lanes that it has.
    lanes: u32,
    gatherings: Vec<Gathering>,
    /// The rejoins that some lanes have reached without the others.
    ahead: Passed,
}

impl Warp {
    pub(super) fn new(lanes: u32) -> Self {
        Self { lanes, gatherings: Vec::new(), ahead: Passed::default() }
    }

    #[inline]
    pub(super) fn rejoin(&mut self, event: &TraceEvent<'_>, reporter: &mut Reporter) {
        let lanes = event.present.data;
        // Those that waited have been let go. A verdict now lets a debugger stop while they still run.
        let was_skipped = |it: &Gathering| {
            it.came & lanes != 0
                && it.venue.holds_lanes()
                && self.ahead.round(it.first, !it.came, reporter).is_some()
        };
        if let Some(at) = self.gatherings.iter().position(was_skipped) {
            self.close(at, reporter);
        }
        if lanes != self.lanes || self.ahead.has(event.pc) {
            self.ahead.add(event, reporter);
        }
    }

    #[inline]
    pub(super) fn arrive(
        &mut self,
        event: &TraceEvent<'_>,
        venue: Venue,
        lanes: u32,
        reporter: &mut Reporter,
    ) {
        if venue == Venue::Barrier && lanes == self.lanes && self.gatherings.is_empty() {
            self.ahead.clear();
        } else {
            self.gather(event, venue, lanes, reporter);
        }
    }

    fn gather(&mut self, event: &TraceEvent<'_>, venue: Venue, lanes: u32, reporter: &mut Reporter) {
        // Lanes that are here have left their last meeting, so those that it was short of have exited.
        let is_over = |it: &Gathering| it.came & lanes != 0 && (it.venue == venue || it.venue.holds_lanes());
        while let Some(at) = self.gatherings.iter().position(is_over) {
            self.close(at, reporter);
        }
        let spot = |reporter: &Reporter, lane| reporter.stacks.spot(event, lane);
        let here = spot(reporter, first_lane(lanes));
        // If these lanes have passed one of this meeting's rejoins, then it was in an earlier call.
        self.ahead.forget(here, lanes, reporter);

        let members = if let Venue::Collective { members } = venue { members } else { !0 };
        if lanes & !members != 0 {
            reporter.left_out(spot(reporter, first_lane(lanes & !members)), members, lanes & !members);
        }
        let mut readers = shuffle_readers(event, lanes, members, reporter);
        let at = self.gatherings.iter().position(|it| it.venue == venue).unwrap_or_else(|| {
            let (came, readers, dissenters, dissent) = Default::default();
            self.gatherings.push(Gathering { venue, first: here, came, readers, dissenters, dissent });
            self.gatherings.len() - 1
        });
        let gathering = &mut self.gatherings[at];
        let first = gathering.first;
        if first.pc != here.pc && (reporter.plans[first.pc].is_aligned || reporter.plans[here.pc].is_aligned)
        {
            reporter.mismatch(here, first, "lanes of one warp");
        }
        // They may yet come back with this mask, so the verdict waits.
        let dissenters = members & event.active.data & !lanes;
        if let Some(Meeting::Collective { members: operand }) = reporter.plans[event.pc].meeting
            && let Some(lane) = each_lane(dissenters).next()
        {
            gathering.dissenters |= dissenters;
            let mask = event.source(operand, 0).unwrap_or_default()[lane];
            gathering.dissent = (spot(reporter, lane), mask as u32);
        }
        gathering.came |= lanes;
        gathering.readers.append(&mut readers);
        if members & self.lanes & !gathering.came == 0 {
            self.close(at, reporter);
        }
    }

    fn close(&mut self, at: usize, reporter: &mut Reporter) {
        let Gathering { venue, first, came, readers, dissenters, dissent } = self.gatherings.swap_remove(at);
        for (reader, source) in readers.into_iter().filter(|(_, source)| came >> source & 1 == 0) {
            let why = if self.lanes >> source & 1 == 0 {
                "lies past the end of the block"
            } else {
                "exits without coming to it"
            };
            reporter.reads_absent(reader, source, why);
        }
        let missing = match venue {
            Venue::Collective { members } => {
                if dissenters & !came != 0 {
                    reporter.other_mask(first, members, dissent, dissenters & !came);
                }
                members & !came & !dissenters
            }
            _ if reporter.plans[first.pc].is_aligned => !came,
            _ => 0,
        };
        if let Some(rejoin) = self.ahead.round(first, missing, reporter) {
            reporter.skipped(first, rejoin.first, rejoin.lanes & missing);
        }
    }

    /// Every lane has exited.
    pub(super) fn end(&mut self, reporter: &mut Reporter) {
        while !self.gatherings.is_empty() {
            self.close(0, reporter);
        }
    }
}

/// The threads of a shuffle that read a member which isn't with them, each with that lane. Those that read a lane
/// outside the mask are reported at once.
fn shuffle_readers(
    event: &TraceEvent<'_>,
    lanes: u32,
    members: u32,
    reporter: &mut Reporter,
) -> Vec<(Spot, usize)> {
    let mut readers = Vec::new();
    let Some(mode) = reporter.plans[event.pc].shuffle.filter(|_| lanes & members != !0) else {
        return readers;
    };
    let [choices, limits] = shuffle::OPERANDS.map(|operand| event.source(operand, 0).unwrap_or_default());
    for lane in each_lane(lanes & members) {
        let source = shuffle::source(mode, lane, [choices[lane], limits[lane]]);
        if members >> source & 1 == 0 {
            reporter.reads_absent(reporter.stacks.spot(event, lane), source, "isn't in its mask");
        } else if event.active.data >> source & 1 == 0 {
            readers.push((reporter.stacks.spot(event, lane), source));
        }
    }
    readers
}
