//! What generators are told.

use std::any::Any;

use ptxemu_emulator::{Dim3, Launch};
use ptxemu_parser::ir::{Opcode, Operand};
use ptxemu_trace::{Needs, Site, Subscription, TraceEvent, TraceGenerator};

use crate::Bench;

/// Describes the events of one opcode.
struct Notes {
    opcode: Opcode,
    describe: fn(&TraceEvent<'_>) -> String,
    lines: Vec<String>,
}

impl TraceGenerator for Notes {
    fn needs(&self) -> Needs {
        if self.opcode == Opcode::Add { Needs::REGISTER_VALUES } else { Needs::default() }
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        if site.pc >= 4 && site.instruction.opcode() == Some(self.opcode) {
            Subscription::BOTH
        } else {
            Subscription::NONE
        }
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        self.lines.push((self.describe)(event));
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        self.event(event);
    }
}

fn notes(body: &str, threads: u32, opcode: Opcode, describe: fn(&TraceEvent<'_>) -> String) -> Vec<String> {
    let mut notes = Notes { opcode, describe, lines: Vec::new() };
    Bench::new(body).launch(Launch::new(1, threads), &mut [&mut notes]).unwrap();
    notes.lines
}

fn access(event: &TraceEvent<'_>) -> String {
    let (space, addresses) = (event.memory_space.unwrap(), event.memory_addresses);
    format!("{:x} {:x} {space:?} {} {addresses:x?}", event.present.data, event.active.data, event.memory_size)
}

#[test]
fn addresses_belong_to_the_active_lanes_even_after_their_register_is_overwritten() {
    let body = "and.b32 r0, t, 1; setp.eq.u32 p, r0, 0; add.u64 w0, mine, 0; @p ld.u64 w0, [w0];";
    assert_eq!(notes(body, 4, Opcode::Ld, access), ["f 5 Global 8 [100001000000, 100001000008]"; 2]);
}

#[test]
fn a_generic_access_tells_the_space_that_it_reaches() {
    let body = ".shared .u32 s; cvta.shared.u64 w0, s; st.u32 [w0], t; setp.eq.u32 p, t, 0; selp.u64 w0, w0, data, p; st.u32 [w0], t;";
    let lines = notes(body, 2, Opcode::St, access);
    assert_eq!(
        [&lines[0], &lines[2]],
        ["3 3 Shared 4 [400, 400]", "3 3 Generic 4 [f0000000400, 100001000000]"]
    );
}

#[test]
fn registers_are_read_before_and_after() {
    let destination = |event: &TraceEvent<'_>| {
        let Operand::Register(register, _) = event.instruction.operands[0] else { panic!() };
        format!("{:?}", [0, 3].map(|lane| event.register(register, lane).unwrap()))
    };
    let body = "mov.u32 r0, 7; setp.ne.u32 p, t, 0; @p add.u32 r0, r0, t;";
    assert_eq!(notes(body, 4, Opcode::Add, destination), ["[7, 7]", "[7, 10]"]);
}

#[derive(Default)]
struct Blocks {
    forks: bool,
    seen: Vec<u32>,
}

impl TraceGenerator for Blocks {
    fn end_block(&mut self, block: Dim3) {
        self.seen.push(block.x);
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        self.forks.then(|| Box::new(Self::default()) as _)
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        self.seen.extend(fork.downcast::<Self>().unwrap().seen);
    }
}

#[test]
fn a_generator_sees_every_block_once_and_in_order_unless_it_forks() {
    for forks in [false, true] {
        let mut blocks = Blocks { forks, seen: Vec::new() };
        Bench::with("", "", |options| options.threads = 3)
            .launch(Launch::new(3000, 256), &mut [&mut blocks])
            .unwrap();
        if forks {
            blocks.seen.sort_unstable();
        }
        assert_eq!(blocks.seen, (0..3000).collect::<Vec<_>>());
    }
}
