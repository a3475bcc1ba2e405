//! `divergence`: the branches that split warps.

use std::any::Any;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use ptxemu_parser::ir::{Instruction, Opcode, Operand};

use super::place::by_line;
use super::splits::{Splits, Warps};
use super::wording::{counted, grouped};
use super::{Analysis, Analyzer, Place, Remark, Table, Value};
use crate::segments::Segments;
use crate::{
    Dim3, GANG_WARPS, GangEvent, KernelCode, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator,
    WARP_SIZE, forked,
};

const BRANCH_COLUMNS: [&str; 6] =
    ["branches", "divergent_branches", "idle_lanes", "rejoins", "rejoin_pc", "rejoin_ptx_line"];
const LINE_COLUMNS: [&str; 5] =
    ["branches", "divergent_branches", "idle_lanes", "branch_efficiency", "simt_efficiency"];
const ADVICE: &str = "Group the work so that the 32 lanes of a warp take the same path.";

/// Counts how often each branch runs and splits its warp, and finds where the sides rejoin.
///
/// A branch is any instruction that can send a warp's lanes different ways. The sides rejoin at the first
/// instruction that lanes from all of them run together.
#[derive(Clone, Debug, Default)]
pub struct Divergence {
    code: Option<Arc<KernelCode>>,
    segments: Arc<Segments>,
    /// One for each segment, as are `splits`.
    counters: Vec<Counter>,
    splits: Vec<Splits>,
    warps: Warps,
}

/// A segment's instructions are counted together, by the event of the last.
#[derive(Clone, Debug)]
struct Counter {
    pcs: Range<usize>,
    ending: Ending,
    runs: u64,
    /// The sum over the runs of the lanes that weren't there.
    missing_lanes: u64,
}

impl TraceGenerator for Divergence {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let counter = |pcs: Range<usize>| {
            let ending =
                launch.code.site(pcs.end - 1).map_or(Ending::Straight, |last| Ending::of(last.instruction));
            Counter { pcs, ending, runs: 0, missing_lanes: 0 }
        };
        self.segments = Arc::new(Segments::new(&launch.code));
        self.counters = self.segments.iter().map(counter).collect();
        self.splits = vec![Splits::default(); self.counters.len()];
        (self.code, self.warps) = (Some(Arc::clone(&launch.code)), Warps::default());
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        Subscription::before_if(self.segments.ends_at(site.pc))
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        let (index, lanes) = (self.segments.index(event.pc), event.present.data);
        let counter = &mut self.counters[index];
        counter.runs += 1;
        counter.missing_lanes += u64::from(lanes.count_zeros());
        let targets_part = counter.ending == Ending::Multiway && event.reconvergence.split > 0;
        let parts =
            targets_part || counter.ending != Ending::Straight && guard_parts(lanes, event.active.data);
        self.warps.select(event.block_id);
        self.warps.run(event.warp, (lanes, &counter.pcs), parts.then_some(index), &mut self.splits);
    }

    fn gang_event(&mut self, gang: &GangEvent<'_>) {
        let index = self.segments.index(gang.pc);
        let counter = &mut self.counters[index];
        if counter.ending == Ending::Multiway {
            return gang.each_warp(|event| self.event(event));
        }
        counter.runs += u64::from(gang.warps);
        counter.missing_lanes += u64::from(gang.warps * WARP_SIZE as u32 - gang.lanes);
        let parting = match counter.ending {
            Ending::Guarded if *gang.active != [0; GANG_WARPS] && gang.active != gang.present => {
                (0..GANG_WARPS).fold(0, |bits, nth| {
                    bits | u32::from(guard_parts(gang.present[nth], gang.active[nth])) << nth
                })
            }
            _ => 0,
        };
        self.warps.select(gang.block_id);
        let mut rest = (parting | self.warps.split_ones() >> gang.first_warp) % (1 << GANG_WARPS);
        while rest != 0 {
            let nth = rest.trailing_zeros();
            let (lanes, branch) = (gang.present[nth as usize], (parting >> nth & 1 != 0).then_some(index));
            if lanes != 0 {
                self.warps.run(gang.first_warp + nth, (lanes, &counter.pcs), branch, &mut self.splits);
            }
            rest &= rest - 1;
        }
    }

    fn end_block(&mut self, block_id: Dim3) {
        self.warps.end_block(block_id, &mut self.splits);
    }

    fn end_launch(&mut self) {
        self.warps.end_all(&mut self.splits);
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        let unrun = |counter: &Counter| Counter { runs: 0, missing_lanes: 0, ..counter.clone() };
        Some(Box::new(Self {
            segments: Arc::clone(&self.segments),
            counters: self.counters.iter().map(unrun).collect(),
            splits: vec![Splits::default(); self.splits.len()],
            ..Self::default()
        }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        let mut fork = forked::<Self>(fork);
        fork.end_launch();
        for (total, other) in self.counters.iter_mut().zip(&fork.counters) {
            total.runs += other.runs;
            total.missing_lanes += other.missing_lanes;
        }
        self.splits.iter_mut().zip(&fork.splits).for_each(|(total, other)| total.add(other));
    }
}

/// How a segment's last instruction can part a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ending {
    Straight,
    Guarded,
    /// By a target for each lane, and by its guard.
    Multiway,
}

impl Ending {
    fn of(instruction: &Instruction) -> Self {
        let has_register = || instruction.operands.iter().any(|each| matches!(each, Operand::Register(..)));
        match instruction.opcode() {
            Some(Opcode::Brx) => Self::Multiway,
            Some(Opcode::Call) if has_register() => Self::Multiway,
            Some(Opcode::Bra | Opcode::Call | Opcode::Ret | Opcode::Exit) if instruction.guard.is_some() => {
                Self::Guarded
            }
            _ => Self::Straight,
        }
    }
}

#[inline]
fn guard_parts(present: u32, active: u32) -> bool {
    (active != 0) & (active != present)
}

/// The counts of an instruction, a line or the launch.
#[derive(Clone, Debug, Default)]
struct Figures {
    instructions: u64,
    missing_lanes: u64,
    branches: u64,
    splits: Splits,
}

impl Figures {
    fn add(&mut self, other: &Self) {
        self.instructions += other.instructions;
        self.missing_lanes += other.missing_lanes;
        self.branches += other.branches;
        self.splits.add(&other.splits);
    }

    fn line_values(&self) -> [Value; 5] {
        let slots = self.instructions * WARP_SIZE as u64;
        [
            Value::Count(self.branches),
            Value::Count(self.splits.count),
            Value::Count(self.splits.idle_lanes),
            Value::efficiency(self.branches - self.splits.count, self.branches),
            Value::efficiency(slots - self.missing_lanes, slots),
        ]
    }
}

impl Divergence {
    fn place(&self, pc: usize) -> Option<Place> {
        self.code.as_ref()?.site(pc).map(|site| Place::new(&site))
    }

    /// Every instruction that ran.
    fn figures(&self) -> Vec<(Place, Figures)> {
        let mut all = Vec::new();
        for (counter, splits) in
            self.counters.iter().zip(&self.splits).filter(|(counter, _)| counter.runs > 0)
        {
            for place in counter.pcs.clone().filter_map(|pc| self.place(pc)) {
                let is_branch = counter.ending != Ending::Straight && place.pc + 1 == counter.pcs.end;
                let (branches, splits) =
                    if is_branch { (counter.runs, splits.clone()) } else { Default::default() };
                let Counter { runs: instructions, missing_lanes, .. } = *counter;
                all.push((place, Figures { instructions, missing_lanes, branches, splits }));
            }
        }
        all
    }

    /// Where the sides met most often.
    fn usual_rejoin(&self, splits: &Splits) -> Option<Place> {
        self.place(splits.rejoins.iter().max_by_key(|&&(pc, times)| (times, Reverse(pc)))?.0)
    }

    /// `nvcc` moves a pointer's `cvta` to the block that uses it, but leaves it the line of the kernel's top.
    fn statement_at(&self, pc: usize) -> Option<Place> {
        let code = self.code.as_ref()?;
        let mut sites = (pc..).map_while(|pc| code.site(pc));
        self.place(
            sites.find(|site| site.instruction.opcode() != Some(Opcode::Cvta)).map_or(pc, |site| site.pc),
        )
    }

    fn branch_values(&self, Figures { branches, splits, .. }: &Figures) -> [Value; 6] {
        let rejoin = self.usual_rejoin(splits);
        [
            Value::Count(*branches),
            Value::Count(splits.count),
            Value::Count(splits.idle_lanes),
            Value::Count(splits.rejoins.iter().map(|(_, times)| times).sum()),
            rejoin.as_ref().map_or(Value::Missing, |place| Value::Count(place.pc as u64)),
            rejoin.as_ref().map_or(Value::Missing, |place| Value::Count(place.ptx_line.into())),
        ]
    }

    fn remark(&self, place: Place, Figures { branches, splits, .. }: &Figures) -> Remark {
        let cost = splits.idle_lanes.div_ceil(WARP_SIZE as u64);
        let ending = match self.usual_rejoin(splits).and_then(|rejoin| self.statement_at(rejoin.pc)) {
            Some(rejoin) if splits.rejoins.len() > 1 => format!("lanes rejoin most often at {rejoin}"),
            Some(rejoin) => format!("lanes rejoin at {rejoin}"),
            None => "lanes never rejoin".to_owned(),
        };
        let (count, runs) = (grouped(splits.count), counted(*branches, "run"));
        let waste = counted(cost, "warp instruction");
        let text = format!("splits the warp in {count} of {runs}, which wastes {waste}; {ending}");
        Remark::new(place, cost, text, ADVICE)
    }
}

impl Analyzer for Divergence {
    fn analysis(&self) -> Analysis {
        let all = self.figures();
        let mut total = Figures::default();
        all.iter().for_each(|(_, figures)| total.add(figures));
        let metrics = LINE_COLUMNS.into_iter().zip(total.line_values()).collect();

        let branches = all.iter().filter(|(_, figures)| figures.branches > 0);
        let wasteful = branches.clone().filter(|(_, figures)| figures.splits.idle_lanes > 0).cloned();
        let remarks =
            by_line(wasteful, Figures::add).into_iter().map(|(place, sum)| self.remark(place, &sum));
        let branches = branches.map(|(place, figures)| (place.clone(), self.branch_values(figures)));
        let branches = Table::new(BRANCH_COLUMNS, branches);

        let lines = by_line(all, Figures::add).into_iter().map(|(place, sum)| (place, sum.line_values()));
        Analysis::new("divergence", metrics, branches, Table::new(LINE_COLUMNS, lines), remarks.collect())
    }
}
