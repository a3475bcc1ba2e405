//! One `f16` GEMM on each family of tensor-core instructions. An element is a multiply-add, on one thread.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::path::Path;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use ptxemu::{LaunchFile, Options, Run};

fn gemms(criterion: &mut Criterion) {
    let (mut group, mut options) = (criterion.benchmark_group("tensor"), Options::default());
    options.threads = 1;
    for kernel in ["mma_sync", "wmma", "wgmma"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/tensor/{kernel}.toml"));
        let file = LaunchFile::load(path).unwrap();
        let checked = file.run(options.clone(), &mut []).unwrap();
        assert!(checked.mismatches().unwrap().is_empty(), "{kernel} doesn't give the GPU's results");
        let side = checked.buffer("c").unwrap().to_vec::<f32>().unwrap().len().isqrt() as u64;
        group.sample_size(10).throughput(Throughput::Elements(side.pow(3)));
        group.bench_function(kernel, |bencher| {
            bencher.iter_batched_ref(
                || Run::new(&file, options.clone()).unwrap(),
                |run| run.next_launch(&mut []).unwrap().result.unwrap(),
                BatchSize::PerIteration,
            );
        });
    }
}

criterion_group!(benches, gemms);
criterion_main!(benches);
