//! Random control-flow graphs give the same results, faults and traces however they are run, and the results that
//! a one-thread-at-a-time model gives. `PTXEMU_SEEDS=FIRST..END` picks other programs.

mod generate;
mod model;
mod program;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use program::{Program, REACH, RESULTS};
use ptxemu_emulator::{Device, Error, FaultKind, Launch, Options, Policy};
use ptxemu_parser::ir::Module;
use ptxemu_trace::{Reconvergence, Site, Subscription, TraceEvent, TraceGenerator, forked};

#[derive(Debug, PartialEq)]
struct Event {
    pc: usize,
    after: bool,
    masks: [u32; 4],
    addresses: Vec<u64>,
    depth: u32,
    reconvergence: Reconvergence,
}

/// Each warp's events, for every `nth` instruction.
struct Recorder {
    nth: usize,
    warps: BTreeMap<[u32; 3], Vec<Event>>,
}

impl Recorder {
    fn record(&mut self, event: &TraceEvent<'_>, after: bool) {
        if let Some(stride) = event.memory_stride {
            assert!(
                event.memory_addresses.windows(2).all(|pair| pair[1] == pair[0].wrapping_add_signed(stride))
            );
        }
        self.warps.entry([event.block_id.x, event.block_id.y, event.warp]).or_default().push(Event {
            pc: event.pc,
            after,
            masks: [event.present, event.active, event.taken, event.fallthrough].map(|mask| mask.data),
            addresses: event.memory_addresses.to_vec(),
            depth: event.context_stack_size,
            reconvergence: event.reconvergence,
        });
    }
}

impl TraceGenerator for Recorder {
    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        Subscription { before: site.pc.is_multiple_of(self.nth), after: site.pc.is_multiple_of(3 * self.nth) }
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        Some(Box::new(Self { nth: self.nth, warps: BTreeMap::new() }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        self.warps.append(&mut forked::<Self>(fork).warps);
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        self.record(event, false);
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        self.record(event, true);
    }
}

/// The output with the count of thread-instructions, or the fault in full.
type Ran = Result<(Vec<u32>, u64), String>;

struct Case {
    seed: u64,
    program: Program,
    module: Arc<Module>,
    input: Vec<u32>,
}

fn cases() -> impl Iterator<Item = Case> {
    let seeds = std::env::var("PTXEMU_SEEDS").unwrap_or("0..120".into());
    let (first, end) = seeds.split_once("..").expect("PTXEMU_SEEDS is FIRST..END");
    (first.parse().unwrap()..end.parse().unwrap()).map(|seed| {
        let (program, mut rng) = (generate::program(seed), fastrand::Rng::with_seed(seed));
        let module = Arc::new(ptxemu_parser::parse(&program.to_string()).unwrap());
        Case { seed, program, module, input: (0..2 * REACH).map(|_| rng.u32(..) >> rng.u32(..32)).collect() }
    })
}

fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    options.threads = 1;
    change(&mut options);
    options
}

impl Case {
    fn run(&self, options: Options, generators: &mut [&mut dyn TraceGenerator]) -> Ran {
        let (mut device, program) = (Device::new(options), &self.program);
        let kernel = device.load(self.module.clone()).unwrap().kernel("kernel").unwrap();
        let bytes: Vec<_> = self.input.iter().flat_map(|word| word.to_le_bytes()).collect();
        let output_bytes =
            4 * RESULTS as u64 * u64::from(program.threads() * program.grid.iter().product::<u32>());
        let (input, output) = (
            device.allocate("input", bytes.len() as u64).unwrap(),
            device.allocate("output", output_bytes).unwrap(),
        );
        device.bytes_mut(input, bytes.len() as u64).unwrap().copy_from_slice(&bytes);
        let middle = input + 4 * u64::from(REACH);
        let launch = Launch::new(program.grid, program.block)
            .argument(middle.to_le_bytes())
            .argument(output.to_le_bytes());
        let outcome = device.launch(&kernel, &launch, generators);
        match outcome.result {
            Ok(()) => {
                let words = device
                    .bytes(output, output_bytes)
                    .unwrap()
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .map(u32::from_le_bytes);
                Ok((words.collect(), outcome.thread_instructions))
            }
            Err(Error::Fault(fault)) if fault.kind == FaultKind::OutOfBounds => Err(fault.to_string()),
            Err(other) => panic!("seed {}: {other}\n{program}", self.seed),
        }
    }

    fn trace(&self, options: Options, nth: usize) -> (Ran, BTreeMap<[u32; 3], Vec<Event>>) {
        let mut recorder = Recorder { nth, warps: BTreeMap::new() };
        (self.run(options, &mut [&mut recorder]), recorder.warps)
    }

    #[track_caller]
    fn check(&self, holds: bool, what: &str) {
        assert!(holds, "seed {}, blocks of {:?}: {what}\n{}", self.seed, self.program.block, self.program);
    }
}

/// Every combination of policy, thread count and SIMD, and then warp by warp.
fn ways() -> impl Iterator<Item = Options> {
    let combinations = [Policy::Frontier, Policy::Ipdom, Policy::Barrier].into_iter().flat_map(|policy| {
        [1, 2, 5].into_iter().flat_map(move |threads| [true, false].map(|simd| (policy, threads, simd)))
    });
    let combined = combinations.map(|way| options(|it| (it.policy, it.threads, it.simd) = way));
    combined.chain([options(|options| options.gangs = false)])
}

#[test]
fn results_are_the_models_however_a_program_is_run() {
    let mut finished = 0;
    for case in cases() {
        let plain = case.run(options(|options| options.fast_paths = false), &mut []);
        let expected = model::run(&case.program, &case.input);
        case.check(
            plain.as_ref().ok().map(|(output, _)| output) == expected.as_ref(),
            "it differs from the model",
        );
        finished += usize::from(plain.is_ok());
        // Each program is run in the usual way, and takes its turn at the others.
        let runs = ways().flat_map(|way| [(way.clone(), false), (way, true)]).zip(0..);
        for ((way, is_traced), _) in runs.filter(|&(_, nth)| nth == 0 || nth % 5 == case.seed % 5) {
            // Which thread faults first depends on how warps take turns.
            let keeps_turns = way.gangs && way.policy == Policy::Frontier;
            let name = format!("{way:?}, traced: {is_traced}");
            let ran = if is_traced { case.trace(way, 3).0 } else { case.run(way, &mut []) };
            case.check(ran == plain || !keeps_turns && ran.is_err() && plain.is_err(), &name);
        }
    }
    assert!(finished > 0);
}

#[test]
fn each_warp_has_the_same_trace_with_the_fast_paths_off_and_on() {
    for case in cases() {
        let nth = [1, 1, 4, 7][case.seed as usize / 4 % 4];
        let fast = case.trace(options(|_| {}), nth);
        case.check(
            fast == case.trace(options(|options| options.fast_paths = false), nth),
            "the fast paths change it",
        );
        if fast.0.is_ok() {
            let alone =
                options(|options| (options.fast_paths, options.simd, options.gangs) = (false, false, false));
            case.check(fast == case.trace(alone, nth), "warps that run alone see something else");
            case.check(fast.0 == case.run(options(|_| {}), &mut []), "tracing changes the result");
        }
    }
}
