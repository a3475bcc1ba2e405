//! A custom trace generator: counts the instructions that threads execute, by opcode.
//!
//!     cargo run --example opcode_counts [LAUNCH.toml]

use std::collections::BTreeMap;

use ptxemu::trace::{Site, Subscription, TraceEvent, TraceGenerator};
use ptxemu::{LaunchFile, Options};

#[derive(Default)]
struct OpcodeCounts(BTreeMap<&'static str, usize>);

impl TraceGenerator for OpcodeCounts {
    fn subscribe(&self, _: &Site<'_>) -> Subscription {
        Subscription::BEFORE
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        if let Some(opcode) = event.instruction.opcode() {
            *self.0.entry(opcode.name()).or_default() += event.active.count_ones();
        }
    }
}

fn main() -> ptxemu::Result<()> {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/ptx-samples/reduction.toml");
    let file = LaunchFile::load(std::env::args_os().nth(1).unwrap_or(sample.into()))?;
    let mut counts = OpcodeCounts::default();
    file.run(Options::default(), &mut [&mut counts])?;
    for (opcode, count) in counts.0 {
        println!("{count:>8} {opcode}");
    }
    Ok(())
}
