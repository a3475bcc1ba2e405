//! `coalescing`: the sectors that global loads and stores touch.

use std::any::Any;

use ptxemu_parser::ir::StateSpace;

use super::requests::{Cost, Example, Request, Requests, Terms, is_load_or_store};
use super::shapes::{Shapes, for_each_distinct};
use super::{Analysis, Analyzer};
use crate::{GangEvent, LaunchInfo, Site, Space, Subscription, TraceEvent, TraceGenerator, forked};

/// Bytes in a sector. An access is aligned to its size, so it never lies in two.
pub(super) const SECTOR: u64 = 32;

const TERMS: Terms = Terms {
    name: "coalescing",
    columns: [
        "global_load_requests",
        "global_load_sectors",
        "global_load_ideal_sectors",
        "global_store_requests",
        "global_store_sectors",
        "global_store_ideal_sectors",
    ],
    verb: "touch",
    unit: "sectors",
    explain,
};

/// Counts the requests of loads and stores to global memory, and the 32-byte sectors that they touch.
///
/// A request's ideal is the sectors that its lanes' bytes would fill side by side, or those that it does
/// touch if they are fewer.
#[derive(Clone, Debug, Default)]
pub struct Coalescing {
    requests: Requests,
    shapes: Shapes,
}

impl TraceGenerator for Coalescing {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.requests = Requests::new(&launch.code);
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        let may_be_global = matches!(site.instruction.space(), None | Some(StateSpace::Global));
        Subscription::before_if(may_be_global && is_load_or_store(site.instruction))
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        count(&mut self.requests, &mut self.shapes, event);
    }

    fn gang_event(&mut self, gang: &GangEvent<'_>) {
        let count =
            |requests: &mut Requests, event: &TraceEvent<'_>| count(requests, &mut self.shapes, event);
        self.requests.record_gang(gang, (Space::Global, SECTOR), count);
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        Some(Box::new(Self { requests: self.requests.fork(), shapes: Shapes::default() }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        self.requests.merge(&forked::<Self>(fork).requests);
    }
}

impl Analyzer for Coalescing {
    fn analysis(&self) -> Analysis {
        self.requests.analysis(&TERMS)
    }
}

#[inline]
fn count(requests: &mut Requests, shapes: &mut Shapes, event: &TraceEvent<'_>) {
    Request::visit(event, Space::Global, |request| {
        let cost = match request.stride {
            Some(stride) => cost(&request, strided_sectors(request.addresses, stride)),
            None => shapes.cost::<SECTOR>(event.pc, &request, 0, || {
                let mut sectors = 0;
                for_each_distinct::<SECTOR>(request.addresses, |_| sectors += 1);
                cost(&request, sectors)
            }),
        };
        requests.record(event.pc, &request, cost);
    });
}

fn strided_sectors(addresses: &[u64], stride: i64) -> u32 {
    if stride.unsigned_abs() >= SECTOR {
        return addresses.len() as u32;
    }
    let (first, last) = (addresses[0], addresses[addresses.len() - 1]);
    // The bound matters only to addresses that wrap around, and are about to fault.
    ((first / SECTOR).abs_diff(last / SECTOR) + 1).min(addresses.len() as u64) as u32
}

fn cost(request: &Request<'_>, sectors: u32) -> Cost {
    let bytes = request.addresses.len() as u32 * request.size;
    Cost { actual: sectors, ideal: bytes.div_ceil(SECTOR as u32).min(sectors) }
}

fn explain(example: &Example) -> (String, &'static str) {
    match example.gaps() {
        Some(gaps) if example.spacing < Some(SECTOR) => (
            gaps,
            "Put what neighbouring lanes use side by side: an array for each field, not one of structures.",
        ),
        Some(gaps) => (
            gaps,
            "Let threadIdx.x pick the index that varies fastest, or pass the data through shared memory.",
        ),
        None if example.spacing == Some(example.size.into()) => (
            "runs of neighbouring lanes start or end inside a sector".to_owned(),
            "Start each row, and each warp's part of it, at a multiple of 32 bytes.",
        ),
        None => ("lanes are scattered".to_owned(), "Order the work so that a warp's lanes use nearby data."),
    }
}
