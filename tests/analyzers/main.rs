//! The analyzers on real launches. Every number here is worked out from the kernel and its launch.

mod blocks;
mod gangs;
mod locality;
mod mix;
mod occupancy;
mod parallelism;
mod sharing;
mod snapshots;
mod watch;

use ptxemu::trace::analyzers::{Analysis, Analyzer, Value};
use ptxemu::{LaunchFile, Options, Ptx};

fn sample(name: &str) -> LaunchFile {
    LaunchFile::load(format!("ptx-samples/{name}.toml")).unwrap()
}

/// A launch of `body`, which finds `%tid.x` in `t`, `%ctaid.x` in `b`, and the address of 64 KiB in `x`.
/// Those take three instructions, and the body starts on line 10.
fn kernel(shape: &str, body: &str) -> LaunchFile {
    let text = format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 data) {{\n\
         .reg .pred p; .reg .b16 h; .reg .b32 t, b, r, s; .reg .b64 x, a; .shared .align 16 .b8 tile[4096];\n\
         ld.param.u64 x, [data];\nmov.u32 t, %tid.x;\nmov.u32 b, %ctaid.x;\n\n{body}\n}}"
    );
    let launch =
        format!("buffers.x = {{ type = 'u8', len = 65536 }}\nlaunch = [{{ {shape}, args = ['x'] }}]");
    LaunchFile::with_module(Ptx::parse("k.ptx", &text).unwrap(), &launch).unwrap()
}

fn analyze(mut analyzer: impl Analyzer, file: &LaunchFile) -> Analysis {
    file.run(Options::default(), &mut [&mut analyzer]).unwrap();
    analyzer.analysis()
}

#[track_caller]
fn assert_metrics(analysis: &Analysis, want: &[(&str, f64)]) {
    let got =
        want.iter().map(|&(name, _)| (name, analysis.metric(name).and_then(Value::to_f64).expect(name)));
    assert_eq!(Vec::from_iter(got), want);
}

#[track_caller]
fn assert_counts(analysis: &Analysis, want: &[(&str, u32)]) {
    assert_metrics(analysis, &Vec::from_iter(want.iter().map(|&(name, count)| (name, count.into()))));
}

/// Each entry's label, with its first `N` values, which are counts.
fn listing<'a, const N: usize>(analysis: &'a Analysis, name: &str) -> Vec<(&'a str, [u64; N])> {
    let entries = &analysis.listings.iter().find(|listing| listing.name == name).unwrap().entries;
    let count = |value| if let Value::Count(count) = value { count } else { panic!("{value:?} is no count") };
    entries.iter().map(|entry| (&*entry.label, std::array::from_fn(|nth| count(entry.values[nth])))).collect()
}

fn remarks(analysis: &Analysis) -> Vec<String> {
    analysis.remarks.iter().map(ToString::to_string).collect()
}
