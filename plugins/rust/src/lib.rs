//! An example plugin, which finds the lines where `f32` arithmetic gives a NaN.
//!
//! ```sh
//! cargo build --release -p ptxemu-first-nan
//! ptxemu kernel.ptx --plugin target/release/libptxemu_first_nan.so
//! ```
//!
//! With `=inf` after the library's name it looks for infinities too.

use std::any::Any;
use std::collections::BTreeMap;

use ptxemu_parser::ir::{Operand, Register, Type};
use ptxemu_trace::analyzers::Place;
use ptxemu_trace::plugin::Plugin;
use ptxemu_trace::sinks::Class;
use ptxemu_trace::{Needs, Site, Subscription, TraceEvent, TraceGenerator, export_plugin, forked};

export_plugin!(FirstNan);

#[derive(Default)]
struct FirstNan {
    infinities: bool,
    /// By PTX line and description.
    found: BTreeMap<(u32, String), Tally>,
}

#[derive(Clone, Copy)]
struct Tally {
    /// The lanes that got such a result.
    count: u64,
    /// The lowest block and thread that did.
    first: (u64, usize),
}

impl FirstNan {
    fn add(&mut self, place: (u32, String), new: Tally) {
        let tally = self.found.entry(place).or_insert(Tally { count: 0, ..new });
        tally.count += new.count;
        tally.first = tally.first.min(new.first);
    }
}

/// The register that takes the result, if the instruction is `f32` arithmetic.
fn result(site: &Site<'_>) -> Option<Register> {
    let Some(&Operand::Register(register, None)) = site.instruction.operands.first() else { return None };
    let is_arithmetic =
        Class::of(site.instruction) == Class::Float && site.instruction.types().eq([Type::F32]);
    (is_arithmetic && site.module[register.variable].ty != Type::Pred).then_some(register)
}

impl TraceGenerator for FirstNan {
    fn needs(&self) -> Needs {
        Needs::REGISTER_VALUES
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        result(site).map_or(Subscription::NONE, |_| Subscription::AFTER)
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        let (site, infinities) = (event.site(), self.infinities);
        let Some(register) = result(&site) else { return };
        let is_bad = |&lane: &usize| {
            let value = event.register(register, lane).map(|bits| f32::from_bits(bits as u32));
            value.is_some_and(|value| value.is_nan() || infinities && value.is_infinite())
        };
        let mut lanes = event.active.iter_ones().filter(is_bad);
        if let Some(lane) = lanes.next() {
            let first = (event.grid_dim.index(event.block_id), 32 * event.warp as usize + lane);
            let description = format!("{}: {}", Place::new(&site), site.instruction.name());
            self.add((site.ptx_line(), description), Tally { count: 1 + lanes.count() as u64, first });
        }
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        Some(Box::new(Self { infinities: self.infinities, ..Self::default() }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        forked::<Self>(fork).found.into_iter().for_each(|(place, tally)| self.add(place, tally));
    }
}

impl Plugin for FirstNan {
    fn new(arguments: &str) -> Result<Self, String> {
        match arguments {
            "" | "inf" => Ok(Self { infinities: arguments == "inf", ..Self::default() }),
            _ => Err(format!("`{arguments}` means nothing here; the only argument is `inf`")),
        }
    }

    fn finish(&mut self) -> Result<String, String> {
        let lines = self.found.iter().map(|((_, description), Tally { count, first: (block, thread) })| {
            format!("{description} went wrong {count} times, first in block {block}, thread {thread}\n")
        });
        Ok(if self.found.is_empty() { "every result is a number\n".to_owned() } else { lines.collect() })
    }
}
