//! Says why an access failed, and what it was probably meant for.

use ptxemu_trace::address::{self, CLUSTER_RANK_SHIFT};
use ptxemu_trace::{Access, Allocation, Space};

use super::{Aperture, GlobalMemory, LocalMemory, Memory, Request, Thread};
use crate::FaultKind;
use crate::execute::Stop;

impl Memory<'_> {
    #[cold]
    pub(super) fn blame(
        &self,
        request: Request,
        (space, at): (Space, u64),
        thread: Thread,
        in_bounds: bool,
    ) -> Stop {
        let (kind, why) = if in_bounds {
            (FaultKind::Misaligned, format!("isn't aligned to {} bytes", request.align))
        } else {
            match space {
                Space::Shared => (FaultKind::OutOfBounds, self.shared_miss(request, at)),
                Space::Local => (FaultKind::OutOfBounds, local_miss(request, thread)),
                _ => self.device_miss(request, at),
            }
        };
        let (space, access) =
            (format!("{space:?}").to_lowercase(), format!("{:?}", request.access).to_lowercase());
        Stop::new(
            kind,
            thread.lane,
            format!("{space} {access} of {} at {at:#x} {why}", bytes(request.size.into())),
        )
    }

    fn shared_miss(&self, request: Request, at: u64) -> String {
        let (rank, offset) = ((at >> CLUSTER_RANK_SHIFT) as u32, at % (1 << CLUSTER_RANK_SHIFT));
        let blocks = self.shared.blocks();
        if blocks > 1 && rank <= 0xf && rank != self.rank {
            if rank >= blocks {
                return format!("is in block {rank} of a cluster that has {blocks}");
            } else if request.aperture == Aperture::Shared {
                return format!("is in block {rank} of the cluster, which only `.shared::cluster` reaches");
            }
        }
        // A small negative offset wraps round to the top of the 32 bits.
        let offset = if rank < blocks { offset as i64 } else { i64::from(at as i32) };
        let nearest = self.device.shared.variables.iter().min_by_key(|variable| distance(variable, offset));
        nearest.map_or("finds no shared memory: the launch has none".into(), |it| beside(it, offset, request))
    }

    fn device_miss(&self, request: Request, at: u64) -> (FaultKind, String) {
        let (global, heap) = (self.device.global, self.device.heap);
        let holds = |allocation: &&Allocation| distance(allocation, at as i64) == 0;
        if let Some(freed) = global.lately_freed().find(holds) {
            return (FaultKind::UseAfterFree, format!("is inside `{}`, which was freed", freed.name));
        }
        let parameter_bytes = self.device.parameters.len() as u64;
        let parameters =
            Allocation::new("the parameters".into(), Space::Param, address::PARAM.start, parameter_bytes);
        let block = address::HEAP.contains(&at).then(|| heap.block_beside(at)).flatten();
        if block.is_none() && heap.has_reached(at) {
            return (FaultKind::UseAfterFree, "is in a block from `malloc` that was freed".into());
        }
        let reach = |allocation: &Allocation| match allocation.space {
            Space::Global => 1 << 36,
            _ => 1 << GlobalMemory::GLOBAL_SPACING_BITS,
        };
        let near = global.allocations().iter().chain([&parameters]).chain(&block);
        let nearest =
            near.filter(|it| distance(it, at as i64) < reach(it)).min_by_key(|it| distance(it, at as i64));
        let why = match nearest {
            Some(allocation) => beside(allocation, at as i64, request),
            None if at < 1 << 16 => "is through a null pointer".into(),
            None if address::resolve(at).0 != Space::Global => {
                "is a generic address of another state space".into()
            }
            None => "is far from any buffer".into(),
        };
        (FaultKind::OutOfBounds, why)
    }
}

fn local_miss(request: Request, thread: Thread) -> String {
    match thread.stack_top {
        _ if request.access == Access::Atomic => "isn't possible: local memory has no atomics".into(),
        0..=LocalMemory::FLOOR => "finds no local memory that the instruction can use".into(),
        top => format!("is outside the thread's stack, {:#x} to {top:#x}", LocalMemory::FLOOR),
    }
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

fn distance(allocation: &Allocation, at: i64) -> u64 {
    let (first, last) = (allocation.address as i64, (allocation.address + allocation.size.max(1) - 1) as i64);
    at.abs_diff(at.clamp(first, last))
}

fn beside(allocation: &Allocation, at: i64, request: Request) -> String {
    let Allocation { name, address, size, space, .. } = allocation;
    let what = match space {
        Space::Param => format!("{name} ({})", bytes(*size)),
        _ if address::HEAP.contains(address) => {
            format!("a block from `{name}` ({} at {address:#x})", bytes(*size))
        }
        _ => format!("`{name}` ({} at {address:#x})", bytes(*size)),
    };
    let (start, end) = (*address as i64, (address + size) as i64);
    match at {
        _ if at < start => format!("is {} before {what}", bytes(start.abs_diff(at))),
        _ if at == end => format!("is just past the end of {what}"),
        _ if at > end => format!("is {} past the end of {what}", bytes(at.abs_diff(end))),
        _ if at + i64::from(request.size) > end => format!("runs off the end of {what}"),
        _ => format!("is inside {what}, which is read-only"),
    }
}
