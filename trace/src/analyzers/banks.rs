//! `banks`: conflicts in shared memory.

use std::any::Any;

use ptxemu_parser::ir::{Opcode, StateSpace};

use super::requests::{Example, Request, Requests, Terms, is_load_or_store};
use super::shapes::Shapes;
use super::wavefronts::{self, WORD};
use super::{Analysis, Analyzer};
use crate::{GangEvent, LaunchInfo, Site, Space, Subscription, TraceEvent, TraceGenerator, forked};

/// Bytes in a row of `ldmatrix` and `stmatrix`.
const MATRIX_ROW: u32 = 16;

const TERMS: Terms = Terms {
    name: "banks",
    columns: [
        "shared_load_requests",
        "shared_load_wavefronts",
        "shared_load_ideal_wavefronts",
        "shared_store_requests",
        "shared_store_wavefronts",
        "shared_store_ideal_wavefronts",
    ],
    verb: "take",
    unit: "shared-memory wavefronts",
    explain,
};

/// Counts the requests of loads and stores to shared memory, and the wavefronts that serve them.
///
/// A request's ideal is the wavefronts that it would take if no two lanes met in a bank.
#[derive(Clone, Debug, Default)]
pub struct Banks {
    requests: Requests,
    shapes: Shapes,
}

impl TraceGenerator for Banks {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.requests = Requests::new(&launch.code);
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        use StateSpace::{Shared, SharedCluster, SharedCta};
        let may_be_shared =
            matches!(site.instruction.space(), None | Some(Shared | SharedCta | SharedCluster));
        let moves_matrix = matches!(site.instruction.opcode(), Some(Opcode::Ldmatrix | Opcode::Stmatrix));
        Subscription::before_if(moves_matrix || may_be_shared && is_load_or_store(site.instruction))
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        count(&mut self.requests, &mut self.shapes, event);
    }

    fn gang_event(&mut self, gang: &GangEvent<'_>) {
        let count =
            |requests: &mut Requests, event: &TraceEvent<'_>| count(requests, &mut self.shapes, event);
        self.requests.record_gang(gang, (Space::Shared, WORD), count);
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        Some(Box::new(Self { requests: self.requests.fork(), shapes: Shapes::default() }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        self.requests.merge(&forked::<Self>(fork).requests);
    }
}

impl Analyzer for Banks {
    fn analysis(&self) -> Analysis {
        self.requests.analysis(&TERMS)
    }
}

#[inline]
fn count(requests: &mut Requests, shapes: &mut Shapes, event: &TraceEvent<'_>) {
    Request::visit(event, Space::Shared, |mut request| {
        let opcode = event.instruction.opcode();
        let may_pair = opcode == Some(Opcode::Ld);
        if matches!(opcode, Some(Opcode::Ldmatrix | Opcode::Stmatrix)) {
            request.size = MATRIX_ROW;
            request.lanes &= u32::MAX >> 32usize.saturating_sub(request.addresses.len());
        }
        let cost = wavefronts::count_strided(&request, may_pair).unwrap_or_else(|| {
            let count = || wavefronts::count(&request, may_pair);
            shapes.cost::<WORD>(event.pc, &request, may_pair.into(), count)
        });
        requests.record(event.pc, &request, cost);
    });
}

fn explain(example: &Example) -> (String, &'static str) {
    match example.gaps() {
        Some(gaps) => (gaps, "Pad the rows, so that lanes are an odd number of accesses apart."),
        None => (
            "lanes want different words of one bank".to_owned(),
            "Pad or swizzle the array, so that a warp's lanes spread over the 32 banks.",
        ),
    }
}
