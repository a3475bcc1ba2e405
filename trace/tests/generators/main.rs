//! The generators of this crate, fed events that are made by hand.

mod divergence;
mod memory;
mod text;

use std::sync::Arc;

use ptxemu_trace::analyzers::{Analysis, Value};
use ptxemu_trace::{Dim3, KernelCode, LaneMask, LaunchInfo, TraceEvent};

/// A launch of a kernel with that body, whose first line is line 10 of the PTX.
fn launch(body: &str) -> LaunchInfo {
    let text = format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n.file 1 \"src/user.cu\"\n.file 2 \"my lib.h\"\n\
         .entry k() {{\n.reg .pred p;\n.reg .b32 r;\n.reg .b64 a;\n{body}\n}}\n\
         .section .debug_str {{ NAME: .b8 102, 0 }}"
    );
    let module = Arc::new(ptxemu_parser::parse(&text).unwrap());
    let kernel = module.kernels().next().unwrap().0;
    LaunchInfo::new(Arc::new(KernelCode::new(module, kernel)), Dim3::from(2), Dim3::from(64))
}

fn event(launch: &LaunchInfo, pc: usize, lanes: u32) -> TraceEvent<'_> {
    let mut event = TraceEvent::new(&launch.code, pc, launch.code.site(pc).unwrap().instruction);
    (event.present, event.active) = (LaneMask::new(lanes), LaneMask::new(lanes));
    event
}

fn count(analysis: &Analysis, metric: &str) -> u64 {
    match analysis.metric(metric) {
        Some(Value::Count(count)) => count,
        other => panic!("{metric} is {other:?}"),
    }
}

fn remarks(analysis: &Analysis) -> Vec<String> {
    analysis.remarks.iter().map(ToString::to_string).collect()
}
