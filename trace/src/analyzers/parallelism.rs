//! `parallelism`: lane activity and load balance.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::ledger::{Ledger, add};
use super::wording::{grouped, mean};
use super::{Analysis, Analyzer, Remark, Value};
use crate::segments::Segments;
use crate::{Dim3, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator, WARP_SIZE, forked};

const COLUMNS: [&str; 2] = ["activity_factor", "simd_parallelism"];
const WARP_ADVICE: &str = "Share a block's work evenly among its warps, or use smaller blocks.";
const BLOCK_ADVICE: &str = "Cut the largest pieces of work up, or let blocks take pieces from a queue.";

/// Measures how many lanes, warps and blocks have work at once, and how evenly they share it.
#[derive(Clone, Debug, Default)]
pub struct Parallelism {
    segments: Arc<Segments>,
    block_threads: usize,
    /// At each segment's last PC: its runs, the lanes present, and the threads that those warps have.
    ledger: Ledger<3>,
    running: FxHashMap<Dim3, Vec<WarpLoad>>,
    balance: Balance,
}

/// The instructions that a warp has run, and those that each of its lanes has missed.
#[derive(Clone, Debug, Default)]
struct WarpLoad {
    instructions: u64,
    missed: [u64; WARP_SIZE],
}

/// Over the blocks that have ended.
#[derive(Clone, Debug, Default)]
struct Balance {
    blocks: u64,
    /// The thread instructions there would be if each thread ran as many as the busiest in its warp.
    levelled_threads: u64,
    /// The warp instructions there would be if each warp ran as many as the busiest in its block.
    levelled_warps: u64,
    /// In warp instructions.
    busiest_block: u64,
}

impl Balance {
    fn add(&mut self, other: &Self) {
        self.blocks += other.blocks;
        self.levelled_threads += other.levelled_threads;
        self.levelled_warps += other.levelled_warps;
        self.busiest_block = self.busiest_block.max(other.busiest_block);
    }
}

impl Parallelism {
    fn threads_in(&self, warp: usize) -> usize {
        (self.block_threads - warp * WARP_SIZE).min(WARP_SIZE)
    }

    fn settle(&mut self, warps: &[WarpLoad]) {
        let levelled = |(nth, warp): (usize, &WarpLoad)| {
            let missed = &warp.missed[..self.threads_in(nth)];
            (warp.instructions - missed.iter().min().unwrap_or(&0)) * missed.len() as u64
        };
        let instructions = warps.iter().map(|warp| warp.instructions);
        self.balance.add(&Balance {
            blocks: 1,
            levelled_threads: warps.iter().enumerate().map(levelled).sum(),
            levelled_warps: instructions.clone().max().unwrap_or(0) * warps.len() as u64,
            busiest_block: instructions.sum(),
        });
    }

    /// Imbalances of two to one or worse. They belong to the whole kernel, so they point at its start.
    fn remarks(&self, instructions: u64) -> Vec<Remark> {
        let Balance { blocks, levelled_warps, busiest_block, .. } = self.balance;
        let Some(place) = self.ledger.place(0).filter(|_| instructions > 0) else { return Vec::new() };
        let mut remarks = Vec::new();
        if levelled_warps >= 2 * instructions {
            let text =
                format!("a block's busiest warp runs {} times the mean", mean(levelled_warps, instructions));
            let wait = (levelled_warps - instructions) / self.block_threads.div_ceil(WARP_SIZE) as u64;
            remarks.push(Remark::new(place.clone(), wait, text, WARP_ADVICE));
        }
        if busiest_block * blocks >= 2 * instructions {
            let (most, times) = (grouped(busiest_block), mean(busiest_block * blocks, instructions));
            let text = format!("the busiest block runs {most} warp instructions, {times} times the mean");
            remarks.push(Remark::new(place, busiest_block - instructions / blocks, text, BLOCK_ADVICE));
        }
        remarks
    }
}

impl TraceGenerator for Parallelism {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        *self = Self {
            segments: Arc::new(Segments::new(&launch.code)),
            block_threads: launch.block_dim.volume() as usize,
            ledger: Ledger::new(&launch.code),
            ..Self::default()
        };
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        Subscription::before_if(self.segments.ends_at(site.pc))
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        let (lanes, length) = (event.present.data, self.segments.around(event.pc).len() as u64);
        let threads = self.threads_in(event.warp as usize) as u64;
        add(&mut self.ledger[event.pc], &[1, lanes.count_ones().into(), threads]);
        let new_block = || vec![WarpLoad::default(); self.block_threads.div_ceil(WARP_SIZE)];
        let warp = &mut self.running.entry(event.block_id).or_insert_with(new_block)[event.warp as usize];
        warp.instructions += length;
        if lanes != u32::MAX {
            for (lane, missed) in warp.missed.iter_mut().enumerate() {
                *missed += length * u64::from(!lanes >> lane & 1);
            }
        }
    }

    fn end_block(&mut self, block_id: Dim3) {
        if let Some(warps) = self.running.remove(&block_id) {
            self.settle(&warps);
        }
    }

    fn end_launch(&mut self) {
        std::mem::take(&mut self.running).values().for_each(|warps| self.settle(warps));
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        let (segments, ledger) = (Arc::clone(&self.segments), self.ledger.fork());
        Some(Box::new(Self { segments, block_threads: self.block_threads, ledger, ..Self::default() }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        let mut fork = forked::<Self>(fork);
        fork.end_launch();
        self.ledger.merge(&fork.ledger);
        self.balance.add(&fork.balance);
    }
}

impl Analyzer for Parallelism {
    fn analysis(&self) -> Analysis {
        let ledger = self.ledger.map(|site, _| self.ledger[self.segments.around(site.pc).end - 1]);
        let values = |&[runs, lanes, threads]: &[u64; 3]| {
            [Value::efficiency(lanes, threads), Value::quotient(lanes, runs)]
        };
        let total @ [runs, lanes, _] = ledger.total();
        let Balance { blocks, levelled_threads, levelled_warps, busiest_block } = self.balance;
        let balance = [
            ("block_parallelism", Value::quotient(runs, busiest_block)),
            ("thread_balance", Value::efficiency(lanes, levelled_threads)),
            ("warp_balance", Value::efficiency(runs, levelled_warps)),
            ("block_balance", Value::efficiency(runs, busiest_block * blocks)),
        ];
        let mut analysis = ledger.analysis("parallelism", (COLUMNS, values), self.remarks(runs));
        analysis.metrics.extend(balance);
        let ([activity, simd], [parallel, threads, warps, blocks]) =
            (values(&total), balance.map(|(_, value)| value));
        analysis.headline = Some(format!(
            "activity {activity}, {simd} lanes and {parallel} blocks at once; balance of threads {threads}, warps {warps}, blocks {blocks}"
        ));
        analysis
    }
}
