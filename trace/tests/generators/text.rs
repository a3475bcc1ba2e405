//! The text trace, on events made for it.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ptxemu_trace::sinks::TextTrace;
use ptxemu_trace::{Access, Allocation, Dim3, LaneMask, Space, TraceGenerator, Transfer};

use crate::{event, launch};

#[test]
fn a_trace_has_a_line_for_each_launch_allocation_block_and_event() {
    let mut launch = launch(
        "@p bra NEXT;\n.loc 1 3 1\nNEXT: ld.global.b32 r, [a];\n\
         .loc 2 9 1, function_name NAME, inlined_at 1 3 1\ncp.async.ca.shared.global [r], [a], 4;",
    );
    launch.allocations.insert(Allocation::new("two\nlines".into(), Space::Global, 0x100, 64));

    let mut branch = event(&launch, 0, 0xf);
    (branch.active, branch.taken, branch.fallthrough) =
        (LaneMask::new(1), LaneMask::new(1), LaneMask::new(0xe));
    (branch.reconvergence.split, branch.reconvergence.paths) = (1, 2);
    let mut even = event(&launch, 1, 0xe);
    (even.memory_space, even.memory_access, even.memory_size) = (Some(Space::Global), Some(Access::Load), 4);
    (even.memory_addresses, even.reconvergence.merged, even.reconvergence.paths) =
        (&[0x110, 0x108, 0x100], 1, 1);
    let mut uneven = even;
    uneven.memory_addresses = &[0x100, 0x104, 0x10c];
    let transfers = [
        Transfer::new(0, Space::Global, Access::Load, 0x100, 4),
        Transfer::new(0, Space::Shared, Access::Store, 8, 4),
    ];
    let mut copy = event(&launch, 2, 1);
    (copy.transfers, copy.reconvergence.paths) = (&transfers, 1);

    let mut trace = TextTrace::new(Vec::new());
    trace.begin_launch(&launch);
    trace.begin_block(Dim3::default());
    [branch, even, uneven, copy].iter().for_each(|event| trace.event(event));
    trace.end_block(Dim3::default());
    trace.end_launch();
    let text = String::from_utf8(trace.finish().unwrap()).unwrap();
    assert_eq!(text.lines().nth(5), Some(&*even.to_string()));
    insta::assert_snapshot!("trace", text);
}

/// Fails its first write only, and counts them all.
#[derive(Debug)]
struct Flaky(Arc<AtomicUsize>);

impl Write for Flaky {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.fetch_add(1, Relaxed) == 0 {
            Err(io::ErrorKind::StorageFull.into())
        } else {
            Ok(bytes.len())
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_first_error_is_kept_and_nothing_is_written_after_it() {
    let (launch, writes) = (launch("ret;"), Arc::new(AtomicUsize::new(0)));
    let mut trace = TextTrace::new(Flaky(Arc::clone(&writes)));
    for _ in 0..2 {
        trace.begin_launch(&launch);
        trace.event(&event(&launch, 0, 1));
        trace.end_launch();
    }
    assert_eq!(trace.finish().unwrap_err().kind(), io::ErrorKind::StorageFull);
    assert_eq!(writes.load(Relaxed), 1);
}

#[test]
fn reset_leaves_only_what_every_instruction_has() {
    let launch = launch("ret;");
    let mut full = event(&launch, 0, 3);
    (full.taken, full.fallthrough, full.reconvergence.split) = (LaneMask::new(1), LaneMask::new(2), 1);
    (full.memory_space, full.memory_access, full.memory_addresses) =
        (Some(Space::Local), Some(Access::Store), &[4, 8]);
    assert_eq!(full.accesses().collect::<Vec<_>>(), [(0, Space::Local, 4), (1, Space::Local, 8)]);
    full.reset();
    assert_eq!(full.to_string(), event(&launch, 0, 3).to_string());
}
