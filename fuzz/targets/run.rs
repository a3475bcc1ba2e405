//! Any module that parses runs to its end or to an error, with or without the checkers and the analyzers.
#![no_main]

mod tokens;

use std::sync::Arc;
use std::time::Duration;

use ptxemu::emulator::{Device, Dim3, Kernel, Launch};
use ptxemu::parser::ir::{Module, StateSpace};
use ptxemu::trace::TraceGenerator;
use ptxemu::trace::analyzers::{self, Settings};
use ptxemu::trace::checkers::{Barriers, Checker, Init, Memory, Nan, Races};
use ptxemu::{Options, Policy};

const BUFFER_BYTES: u64 = 1 << 16;

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    tokens::mutate(data, size, most, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = ptxemu::parser::parse(&String::from_utf8_lossy(bytes)) else { return };
    if needs_much_memory(&module) {
        return;
    }
    // The length picks the way to run it, so that the input stays plain PTX.
    let way = bytes.len();
    let mut options = Options::default();
    (options.threads, options.timeout) = (1, Some(Duration::from_millis(20)));
    options.policy = [Policy::Frontier, Policy::Frontier, Policy::Ipdom, Policy::Barrier][way % 4];
    (options.simd, options.poison) = (way % 5 != 0, way % 7 == 0);

    let (module, mut device) = (Arc::new(module), Device::new(options));
    let Ok(loaded) = device.load(Arc::clone(&module)) else { return };
    for kernel in module.kernels().filter_map(|(_, kernel)| loaded.kernel(&kernel.name)).take(4) {
        let launch = launch(&mut device, &kernel);
        let mut checkers = if way % 3 == 1 { checkers() } else { Vec::new() };
        let create = |name| analyzers::create(name, &Settings::default());
        let mut analyzers: Vec<_> = analyzers::names().filter(|_| way % 9 == 2).filter_map(create).collect();
        let checking = checkers.iter_mut().map(|it| &mut **it as &mut dyn TraceGenerator);
        let mut generators: Vec<_> = checking.chain(analyzers.iter_mut().map(|it| &mut **it as _)).collect();
        if device.launch(&kernel, &launch, &mut generators).result.is_ok() {
            analyzers.iter().for_each(|analyzer| drop(analyzer.analysis()));
        }
        checkers.iter().for_each(|checker| drop(checker.findings()));
    }
});

fn checkers() -> Vec<Box<dyn Checker>> {
    vec![
        Box::<Memory>::default(),
        Box::<Races>::default(),
        Box::<Init>::default(),
        Box::<Barriers>::default(),
        Box::<Nan>::default(),
    ]
}

/// Large variables are allowed, but the fuzzer would take them for a leak.
fn needs_much_memory(module: &Module) -> bool {
    let global = module.variables.iter().filter(|variable| variable.space == StateSpace::Global);
    global.fold(0u64, |bytes, variable| bytes.saturating_add(variable.size())) > 16 << 20
}

/// Eight bytes are taken for a pointer, and anything else for a small count.
fn launch(device: &mut Device, kernel: &Kernel) -> Launch {
    let function = kernel.function();
    let mut launch = Launch::new(2, function.tuning.required_threads.map_or(Dim3::from(128), Dim3::from));
    launch.shared_bytes = 4096;
    for &parameter in &function.parameters {
        let size = kernel.code().module()[parameter].size().min(BUFFER_BYTES) as usize;
        let value = if size == 8 { device.allocate("buffer", BUFFER_BYTES).unwrap() } else { 40 };
        launch
            .arguments
            .push(value.to_le_bytes().into_iter().chain(std::iter::repeat(0)).take(size).collect());
    }
    launch
}
