//! `occupancy`: how many blocks a multiprocessor holds.

use super::wording::counted;
use super::{Analysis, Analyzer, Place, Remark, Table, Value};
use crate::{LaunchInfo, Site, Subscription, TraceGenerator, WARP_SIZE};

/// What a Hopper multiprocessor has.
const BLOCKS: u64 = 32;
const WARPS: u64 = 64;
const PARTITIONS: u64 = 4;
const PARTITION_REGISTERS: u64 = 16_384;
const SHARED_BYTES: u64 = 233_472;
/// A warp's registers and a block's shared memory come in multiples of these.
const REGISTER_UNIT: u64 = 256;
const SHARED_UNIT: u64 = 128;
const RESERVED_SHARED_BYTES: u64 = 1024;

/// The most that still let a multiprocessor hold all of its warps.
const ASSUMED_REGISTERS: u32 = 32;

/// Each limit's metric, its name, and what to try when it is the least.
const LIMITS: [(&str, &str, &str); 4] = [
    ("blocks_by_slots", "the limit of 32 blocks", "Use blocks of at least 64 threads."),
    ("blocks_by_warps", "the limit of 64 warps", "Use a block size that divides 2,048."),
    (
        "blocks_by_registers",
        "registers",
        "Cap the registers with __launch_bounds__, or keep fewer values live.",
    ),
    (
        "blocks_by_shared",
        "shared memory",
        "Use less shared memory in a block, or more threads for the same amount.",
    ),
];

/// Works out how many blocks a Hopper multiprocessor can hold at once.
///
/// PTX doesn't say how many registers a thread will have; `ptxas -v` does.
#[derive(Clone, Debug, Default)]
pub struct Occupancy {
    given_registers: Option<u32>,
    launch: Option<Shape>,
}

#[derive(Clone, Debug, Default)]
struct Shape {
    start: Option<Place>,
    warps: u64,
    registers: u32,
    shared_bytes: u64,
    /// How many blocks each of `LIMITS` allows.
    limits: [u64; 4],
}

impl Occupancy {
    /// For threads of that many registers. With `None`, it assumes the kernel's `.maxnreg`, or else 32.
    pub fn new(registers: Option<u32>) -> Self {
        Self { given_registers: registers, launch: None }
    }

    /// How many blocks of that many threads and bytes of shared memory a multiprocessor holds.
    pub fn resident_blocks(threads: u64, registers: u32, shared_bytes: u32) -> u64 {
        let warps = threads.div_ceil(WARP_SIZE as u64).max(1);
        limits(warps, registers.max(1), shared_bytes.into()).into_iter().min().unwrap_or(0)
    }
}

/// How many blocks each of `LIMITS` allows.
fn limits(warps: u64, registers: u32, shared_bytes: u64) -> [u64; 4] {
    let warp_registers = (u64::from(registers) * WARP_SIZE as u64).next_multiple_of(REGISTER_UNIT);

    [
        BLOCKS,
        WARPS / warps,
        PARTITION_REGISTERS / warp_registers * PARTITIONS / warps,
        SHARED_BYTES / (shared_bytes + RESERVED_SHARED_BYTES).next_multiple_of(SHARED_UNIT),
    ]
}

impl TraceGenerator for Occupancy {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let start = launch.code.site(0);
        let declared = start.and_then(|site| site.function.tuning.max_registers);
        let registers = self.given_registers.or(declared).unwrap_or(ASSUMED_REGISTERS).max(1);
        let warps = launch.block_dim.volume().div_ceil(WARP_SIZE as u64).max(1);
        let shared_bytes = u64::from(launch.shared_bytes);
        let limits = limits(warps, registers, shared_bytes);
        let start = start.map(|site| Place::new(&site));
        self.launch = Some(Shape { start, warps, registers, shared_bytes, limits });
    }

    fn subscribe(&self, _: &Site<'_>) -> Subscription {
        Subscription::NONE
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        Some(Box::new(Self::default()))
    }
}

impl Analyzer for Occupancy {
    fn analysis(&self) -> Analysis {
        let Shape { start, warps, registers, shared_bytes, limits } = self.launch.clone().unwrap_or_default();
        let least = (0..LIMITS.len()).min_by_key(|&nth| limits[nth]).unwrap_or(0);
        let (blocks, (_, limit, advice)) = (limits[least], LIMITS[least]);
        let occupancy = Value::share(blocks * warps, WARPS);
        let mut metrics = vec![
            ("occupancy", occupancy),
            ("resident_blocks", Value::Count(blocks)),
            ("resident_warps", Value::Count(blocks * warps)),
            ("thread_registers", Value::Count(registers.into())),
            ("block_shared_bytes", Value::Count(shared_bytes)),
        ];
        metrics
            .extend(LIMITS.iter().zip(limits).map(|(&(metric, ..), blocks)| (metric, Value::Count(blocks))));

        // What idle warp slots cost depends on latencies that we don't model, so this ranks last.
        let text = match blocks * warps {
            0 => format!(
                "no block fits a multiprocessor, because of {limit}, so a GPU would refuse this launch"
            ),
            warps => format!("a multiprocessor holds {warps} of its {WARPS} warps, because of {limit}"),
        };
        let remark =
            start.filter(|_| 2 * blocks * warps < WARPS).map(|place| Remark::new(place, 0, text, advice));
        let mut analysis =
            Analysis::new("occupancy", metrics, Table::default(), Table::default(), Vec::from_iter(remark));
        let (blocks, registers) = (counted(blocks, "block"), counted(registers.into(), "register"));
        let known = if self.given_registers.is_some() { "with" } else { "assuming" };
        analysis.headline =
            Some(format!("{occupancy}, {blocks} a multiprocessor, {known} {registers} a thread"));
        analysis
    }
}
