//! Events carry the values of the operands that a generator asks for.

use ptxemu::emulator::{Launch, Options};
use ptxemu::parser::ir::Opcode;
use ptxemu::trace::{Site, Subscription, TraceEvent, TraceGenerator, WantedOperands};

use crate::kernel::run;

#[derive(Default)]
struct Values(Vec<Option<u64>>);

impl TraceGenerator for Values {
    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        if site.instruction.opcode() == Some(Opcode::Shfl) { Subscription::BOTH } else { Subscription::NONE }
    }

    fn operands(&self, _: &Site<'_>) -> WantedOperands {
        WantedOperands::sources([1, 4]).with_results([0])
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        self.0.push(event.result(0, 0).map(|row| row[2]));
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        let rows = [event.source(1, 0), event.source(2, 0), event.result(0, 0), event.result(0, 1)];
        self.0.extend(rows.map(|row| Some(row?[2])));
        self.0.push(event.source(4, 0).map(|row| row[2]));
    }
}

#[test]
fn sources_keep_their_old_values_and_unused_results_are_there() {
    for fast_paths in [true, false] {
        let (mut values, mut options) = (Values::default(), Options::default());
        options.fast_paths = fast_paths;
        let body = "mul.lo.u32 a, thread, 10; shfl.sync.down.b32 a|p, a, 1, 31, 15;";
        run(body, &Launch::new(1, 4), options, &mut [&mut values]).unwrap();
        assert_eq!(values.0, [None, Some(20), None, Some(30), Some(1), Some(15)]);
    }
}
