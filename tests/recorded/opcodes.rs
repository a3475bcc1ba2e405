//! `docs/instructions.md` has every opcode once, and what it says of each is so.

use std::collections::BTreeMap;
use std::sync::Arc;

use ptxemu::emulator::{Device, Error, FaultKind, Launch};
use ptxemu::parser::ir::Opcode;

/// Whether the emulator takes the statements. They may fault in other ways, as they use registers that hold zeros.
fn runs(statements: &str) -> bool {
    let text = format!(
        ".version 9.0 .target sm_90a .address_size 64 .func f() {{}}
         .entry k() {{ .reg .b32 r; .reg .b64 w; .reg .pred p; .shared .align 128 .b8 s[128]; {statements} }}"
    );
    let mut device = Device::default();
    let kernel = device.load(Arc::new(ptxemu::parser::parse(&text).unwrap())).unwrap().kernel("k").unwrap();
    let result = device.launch(&kernel, &Launch::new(1, 128), &mut []).result;
    !matches!(result, Err(Error::Fault(fault)) if fault.kind == FaultKind::Unsupported)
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
        let examples = include_str!("opcodes.txt")
            .lines()
            .filter(|line| line.split(['.', ' ', ';']).next() == Some(opcode.name()));
        let status = match examples
            .map(runs)
            .fold([false; 2], |[taken, refused], ran| [taken | ran, refused | !ran])
        {
            [true, false] => "yes",
            [true, true] => "partly",
            [false, true] => "no",
            [false, false] => panic!("{opcode} has no example"),
        };
        assert_eq!(statuses.get(&opcode), Some(&status), "{opcode}");
    }
}
