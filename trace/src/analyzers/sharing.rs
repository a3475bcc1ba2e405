//! `sharing`: data that passes between threads.

use ptxemu_parser::ir::Opcode;
use rustc_hash::FxHashMap;

use super::coalescing::SECTOR;
use super::ledger::Ledger;
use super::wording::{counted, grouped};
use super::writers::{Writer, Writers};
use super::{Analysis, Analyzer, Listing, Remark, Value};
use crate::heap::{self, Sizes};
use crate::touches::{for_each_touch, last_byte, may_touch};
use crate::{
    Access, Dim3, LaunchInfo, Site, Space, Subscription, TraceEvent, TraceGenerator, WARP_SIZE,
    WantedOperands,
};

const COLUMNS: [&str; 8] = [
    "shared_bytes_within_warps",
    "shared_bytes_between_warps",
    "shared_bytes_between_blocks",
    "shared_sharing",
    "global_bytes_within_warps",
    "global_bytes_between_warps",
    "global_bytes_between_blocks",
    "global_sharing",
];
/// The counts are the bytes read in all, then for each space the bytes read there, and those from each distance.
const SHARED: usize = 1;
const GLOBAL: usize = 5;
type Counts = [u64; 9];

const ADVICE: &str =
    "Pass data between a block's threads through shared memory, or within a warp by shuffles.";

/// Finds the data that one thread writes and another reads within a launch, in shared and global memory.
///
/// The order of blocks matters to it, so the launch runs on one thread.
#[derive(Clone, Debug, Default)]
pub struct Sharing {
    cluster_dim: Dim3,
    global: Writers,
    /// It outlives launches, as the heap does.
    sizes: Sizes,
    /// For each cluster that is running: its shared memory, and how many of its blocks have ended.
    shared: FxHashMap<Dim3, (Writers, u64)>,
    ledger: Ledger<9>,
    /// By the reader's PC.
    flows: Vec<Vec<Flow>>,
}

/// A writer's PC and a space, with the bytes that passed over each distance.
type Flow = ((u32, Space), [u64; 3]);

/// 0 within a warp, 1 between the warps of a block, and 2 between blocks. `None` if they are the same thread.
fn distance(writer: Writer, reader: Writer) -> Option<usize> {
    let warps_differ = writer.thread / WARP_SIZE as u32 != reader.thread / WARP_SIZE as u32;
    if writer.block != reader.block {
        Some(2)
    } else {
        (writer.thread != reader.thread).then_some(warps_differ.into())
    }
}

/// A reader has few writers, so a search beats a hash.
#[inline]
fn flow(flows: &mut Vec<Flow>, source: (u32, Space)) -> &mut [u64; 3] {
    let nth = flows.iter().position(|(known, _)| *known == source).unwrap_or_else(|| {
        flows.push((source, [0; 3]));
        flows.len() - 1
    });
    &mut flows[nth].1
}

impl Sharing {
    fn cluster(&self, Dim3 { x, y, z }: Dim3) -> Dim3 {
        Dim3::new(x / self.cluster_dim.x, y / self.cluster_dim.y, z / self.cluster_dim.z)
    }

    fn flow_listing(&self) -> Listing {
        let mut flows: Vec<_> =
            (0..).zip(&self.flows).flat_map(|(pc, flows)| flows.iter().map(move |flow| (pc, flow))).collect();
        flows.sort_unstable();
        let entries = flows.into_iter().filter_map(|(reader, &((writer, space), bytes))| {
            let (reader, writer) = (self.ledger.place(reader)?, self.ledger.place(writer as usize)?);
            let space = if space == Space::Shared { "shared" } else { "global" };
            let values = [writer.pc as u64, writer.ptx_line.into(), bytes[0], bytes[1], bytes[2]];
            Some((format!("{writer} -> {reader} in {space} memory"), Some(reader), values.map(Value::Count)))
        });
        let columns = [
            "writer_pc",
            "writer_ptx_line",
            "bytes_within_warps",
            "bytes_between_warps",
            "bytes_between_blocks",
        ];
        Listing::new("flows", columns, entries)
    }
}

impl TraceGenerator for Sharing {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        *self = Self {
            cluster_dim: launch.cluster_dim,
            sizes: std::mem::take(&mut self.sizes),
            ledger: Ledger::new(&launch.code),
            flows: vec![Vec::new(); launch.code.len()],
            ..Self::default()
        };
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        let before = may_touch(site.instruction) && site.instruction.opcode() != Some(Opcode::Mbarrier);
        Subscription { before, after: heap::uses_heap(site) }
    }

    fn operands(&self, site: &Site<'_>) -> WantedOperands {
        heap::operands(site)
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        let (block, cluster) = (event.grid_dim.index(event.block_id), self.cluster(event.block_id));
        let (shared, counts) = (&mut self.shared.entry(cluster).or_default().0, &mut self.ledger[event.pc]);
        let flows = &mut self.flows[event.pc];
        for_each_touch(event, |touch| {
            let (writers, read) = match touch.space {
                Space::Shared => (&mut *shared, SHARED),
                Space::Global => (&mut self.global, GLOBAL),
                _ => return,
            };
            let this =
                Writer { block, thread: event.warp * WARP_SIZE as u32 + touch.lane, pc: event.pc as u32 };
            if touch.access != Access::Store {
                counts[0] += u64::from(touch.size);
                counts[read] += u64::from(touch.size);
                writers.read(touch.address, last_byte(&touch), |writer, bytes| {
                    if let Some(distance) = distance(writer, this) {
                        counts[read + 1 + distance] += bytes;
                        flow(flows, (writer.pc, touch.space))[distance] += bytes;
                    }
                });
            }
            if touch.access != Access::Load {
                writers.write(touch.address, last_byte(&touch), this);
            }
        });
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        self.sizes.follow(event).for_each(|block| self.global.forget(block));
    }

    fn end_block(&mut self, block_id: Dim3) {
        let cluster = self.cluster(block_id);
        let (_, ended) = self.shared.entry(cluster).or_default();
        *ended += 1;
        if *ended == self.cluster_dim.volume() {
            self.shared.remove(&cluster);
        }
    }

    fn end_launch(&mut self) {
        (self.global, self.shared) = Default::default();
    }
}

/// The bytes read from other threads, and all the bytes read.
fn passed(counts: &Counts, space: usize) -> (u64, u64) {
    (counts[space + 1..][..3].iter().sum(), counts[space])
}

fn values(counts: &Counts) -> [Value; 8] {
    std::array::from_fn(|column| {
        let space = [SHARED, GLOBAL][column / 4];
        let (passed, read) = passed(counts, space);
        if column % 4 == 3 {
            Value::share(passed, read)
        } else {
            Value::Count(counts[space + 1 + column % 4])
        }
    })
}

impl Analyzer for Sharing {
    fn analysis(&self) -> Analysis {
        // Atomics that meet in global memory are doing what they are for.
        let nearby = self.ledger.map(|site, counts| match site.instruction.opcode() {
            Some(Opcode::Ld) => [counts[GLOBAL + 1] + counts[GLOBAL + 2]],
            _ => [0],
        });
        let remarks = nearby.lines().map(|(place, [bytes])| {
            let text = format!(
                "loads {} of global memory that other threads of the block wrote",
                counted(bytes, "byte")
            );
            Remark::new(place, bytes.div_ceil(SECTOR), text, ADVICE)
        });
        let mut analysis = self.ledger.analysis("sharing", (COLUMNS, values), remarks.collect());
        let [shared, global] = [SHARED, GLOBAL].map(|space| {
            let (passed, read) = passed(&self.ledger.total(), space);
            format!("{} of {}", grouped(passed), counted(read, "byte"))
        });
        analysis.headline =
            Some(format!("other threads wrote {shared} read in shared memory, {global} in global"));
        analysis.listings = vec![self.flow_listing()];
        analysis
    }
}
