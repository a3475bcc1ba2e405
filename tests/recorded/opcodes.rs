//! `docs/instructions.md` has every opcode once, and what it says of each is so. Its examples, once spoilt, cause no panic.

use std::collections::BTreeMap;
use std::sync::Arc;

use ptxemu::emulator::{Device, Error, FaultKind, Launch};
use ptxemu::parser::ir::{Opcode, Type};

const EXAMPLES: &str = include_str!("opcodes.txt");

/// Whether the emulator takes the statements, if they parse. They may fault in other ways.
fn runs(statements: &str) -> Option<bool> {
    let text = format!(
        ".version 9.0 .target sm_90a .address_size 64 .func f() {{}}
         .entry k() {{ .reg .b32 r; .reg .b64 w; .reg .pred p; .shared .align 128 .b8 s[128]; {statements} }}"
    );
    let mut device = Device::default();
    let kernel = device.load(Arc::new(ptxemu::parser::parse(&text).ok()?)).unwrap().kernel("k").unwrap();
    let result = device.launch(&kernel, &Launch::new(1, 128), &mut []).result;
    Some(!matches!(result, Err(Error::Fault(fault)) if fault.kind == FaultKind::Unsupported))
}

#[test]
fn the_table_of_opcodes_is_true() {
    let mut statuses = BTreeMap::new();
    for row in include_str!("../../docs/instructions.md").lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        for name in
            cells[1].split('`').skip(1).step_by(2).filter(|_| ["yes", "partly", "no"].contains(&cells[2]))
        {
            assert!(
                statuses.insert(Opcode::from_name(name).expect(name), cells[2]).is_none(),
                "{name} is there twice"
            );
        }
    }
    for &opcode in Opcode::ALL {
        let is_example = |line: &&str| line.split(['.', ' ', ';']).next() == Some(opcode.name());
        let taken: Vec<_> = EXAMPLES.lines().filter(is_example).map(|line| runs(line).expect(line)).collect();
        let status = match [true, false].map(|outcome| taken.contains(&outcome)) {
            [true, false] => "yes",
            [true, true] => "partly",
            [false, true] => "no",
            [false, false] => panic!("{opcode} has no example"),
        };
        assert_eq!(statuses.get(&opcode), Some(&status), "{opcode}");
    }
}

/// Each type and each operand gives way to others in turn, and the registers hold all ones.
#[test]
fn spoilt_examples_run_or_are_refused() {
    let (mut types, mut outcomes) = (Type::ALL.iter().map(|ty| ty.name()).cycle(), Vec::new());
    let mut operands =
        ["p", "w", "r", "_", "-1", "{r, r}", "{w}", "[w]", "s", "r|p", "r.b1"].into_iter().cycle();
    for example in EXAMPLES.lines() {
        let words: Vec<_> = example.split_inclusive(['.', ' ', ',', ';']).collect();
        for (nth, word) in words.iter().enumerate() {
            let others: Vec<_> = match word.trim_end_matches(['.', ' ', ',', ';']) {
                "r" | "w" | "p" | "[w]" | "[s]" => operands.by_ref().take(3).collect(),
                name if Type::from_name(name).is_some() => types.by_ref().take(7).collect(),
                _ => continue,
            };
            let (before, after) = (words[..nth].concat(), &example[words[..=nth].concat().len() - 1..]);
            let spoilt = |other| format!("mov.b32 r, -1; mov.b64 w, -1; {before}{other}{after}");
            outcomes.extend(others.into_iter().filter_map(|other| runs(&spoilt(other))));
        }
    }
    let taken = outcomes.iter().filter(|&&taken| taken).count();
    assert!(taken > 200 && outcomes.len() - taken > 200, "{taken} of {} were taken", outcomes.len());
}
