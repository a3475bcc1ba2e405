//! Parsing, running and tracing, each by itself. `table.py` compares whole kernels with C.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use ptxemu::emulator::{Device, Launch};
use ptxemu::trace::analyzers::{Banks, Coalescing, Divergence};
use ptxemu::trace::{TraceEvent, TraceGenerator};
use ptxemu::{LaunchFile, Options, Run, parser};

fn standard(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/standard").join(file)
}

fn one_thread() -> Options {
    let mut options = Options::default();
    options.threads = 1;
    options
}

fn parsing(criterion: &mut Criterion) {
    let text = std::fs::read_to_string(standard("bitonic.ptx")).unwrap();
    let (module, mut group) = (parser::parse(&text).unwrap(), criterion.benchmark_group("parse"));
    group.throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("text to IR", |bencher| bencher.iter(|| parser::parse(black_box(&text)).unwrap()));
    group.bench_function("IR to text", |bencher| bencher.iter(|| black_box(&module).to_string()));
}

/// Times the first launch of a kernel, lowering included, in warp-instructions a second.
fn launch(criterion: &mut Criterion, group: &str, kernel: &str, generators: &mut [&mut dyn TraceGenerator]) {
    let file = LaunchFile::load(standard(&format!("{kernel}.toml"))).unwrap();
    let fresh = || Run::new(&file, one_thread()).unwrap();
    let mut group = criterion.benchmark_group(group);
    group
        .sample_size(10)
        .throughput(Throughput::Elements(fresh().next_launch(&mut []).unwrap().warp_instructions));
    group.bench_function(kernel, |bencher| {
        bencher.iter_batched_ref(
            fresh,
            |run| run.next_launch(generators).unwrap().result.unwrap(),
            BatchSize::PerIteration,
        );
    });
}

fn running(criterion: &mut Criterion) {
    for kernel in ["saxpy", "sgemm", "reduce", "mandelbrot", "spmv"] {
        launch(criterion, "run", kernel, &mut []);
    }
    let module = parser::parse(".version 8.0 .target sm_90 .address_size 64 .entry nothing {}").unwrap();
    let mut device = Device::default();
    let (kernel, once) =
        (device.load(Arc::new(module)).unwrap().kernel("nothing").unwrap(), Launch::new(1, 32));
    criterion.bench_function("run/empty kernel", |bencher| {
        bencher.iter(|| device.launch(&kernel, &once, &mut []).result.unwrap())
    });
}

struct EveryEvent;

impl TraceGenerator for EveryEvent {
    fn event(&mut self, event: &TraceEvent<'_>) {
        black_box(event);
    }
}

fn tracing(criterion: &mut Criterion) {
    for kernel in ["stencil", "reduce"] {
        launch(criterion, "trace/every event", kernel, &mut [&mut EveryEvent]);
        let (mut coalescing, mut divergence, mut banks) =
            (Coalescing::default(), Divergence::default(), Banks::default());
        launch(
            criterion,
            "trace/three analyzers",
            kernel,
            &mut [&mut coalescing, &mut divergence, &mut banks],
        );
    }
}

criterion_group!(benches, parsing, running, tracing);
criterion_main!(benches);
