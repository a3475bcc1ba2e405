use ptxemu_parser::ir::{LabelTarget, Linkage, Operand, SpecialRegister, Symbol};

use crate::{in_kernel, last_body, parsed, with_header};

/// For each instruction, the line that declares its first operand, and that register's index.
fn declarations(statements: &str) -> Vec<(u32, u32)> {
    let module = parsed(&in_kernel(statements));
    let declaration = |operand: &Operand| match operand {
        Operand::Register(register, None) => (module[register.variable].span.line, register.index),
        other => panic!("{other:?} isn't a register"),
    };
    last_body(&module).instructions.iter().map(|instruction| declaration(&instruction.operands[0])).collect()
}

#[test]
fn an_inner_run_hides_only_the_registers_that_it_has() {
    let found = declarations("{ .reg .b32 %r<2>; x %r1; x %r3; } x %r1; x %r02;");
    assert_eq!(found, [(3, 1), (2, 3), (2, 1), (2, 2)]);
}

#[test]
fn a_name_is_hidden_from_its_declaration_to_the_end_of_its_scope() {
    let found =
        declarations("{ x %r1; .reg .b32 %r1; x %r1; }\n{ x %r1; .reg .b32 %r4, %tid; x %r4; x %tid; }");
    assert_eq!(found, [(2, 1), (3, 0), (2, 1), (4, 0), (4, 0)]);
}

#[test]
fn a_branch_takes_the_innermost_label_even_if_it_comes_later() {
    let module = parsed(&in_kernel("L: bra L; { bra L; { bra L; } L: bra M; } { bra L; } M:"));
    let body = last_body(&module);
    let targets = body.instructions.iter().map(|branch| match branch.operands[..] {
        [Operand::Label(label)] => body.labels[label.0 as usize].target.clone(),
        _ => panic!("expected one label"),
    });
    assert_eq!(targets.collect::<Vec<_>>(), [0, 3, 3, 5, 0].map(LabelTarget::Instruction));
}

#[test]
fn a_function_is_one_however_often_it_is_declared() {
    let module = parsed(&with_header(
        ".visible .func f(.param .b32 a); .func f(.param .b32 defined) {} .func f(.param .b32 c);",
    ));
    let [function] = &module.functions[..] else { panic!("expected one function") };
    assert_eq!((function.linkage, function.body.is_some()), (Linkage::Visible, true));
    assert_eq!(module[function.parameters[0]].name, "defined");
    assert_eq!(module.variables.len(), 1);
}

#[test]
fn an_extern_variable_becomes_its_definition() {
    let module = parsed(&with_header(
        ".extern .global .u32 v[]; .visible .global .u32 v[2]; .extern .global .u32 v[];",
    ));
    let [variable] = &module.variables[..] else { panic!("expected one variable") };
    assert_eq!((variable.linkage, variable.size()), (Linkage::Visible, 8));
}

#[test]
fn a_run_in_memory_is_separate_variables() {
    let module = parsed(&in_kernel(".local .b32 cell<3>; mov.u64 at, cell2;"));
    let Operand::Symbol(Symbol::Variable(id), 0) = last_body(&module).instructions[0].operands[1] else {
        panic!("expected a variable");
    };
    assert_eq!((module[id].name.as_str(), module[id].count), ("cell2", None));
}

#[test]
fn special_registers_keep_their_component_or_number() {
    use SpecialRegister::*;
    let module =
        parsed(&in_kernel("x %tid, %ctaid.z, %envreg31, %pm7_64, %reserved_smem_offset_1, %clock64;"));
    let expected = [
        (Tid, None),
        (Ctaid, Some(2)),
        (Envreg, Some(31)),
        (Pm64, Some(7)),
        (ReservedSmemOffset, Some(1)),
        (Clock64, None),
    ];
    assert_eq!(
        last_body(&module).instructions[0].operands,
        expected.map(|(name, part)| Operand::Special(name, part))
    );
}

#[test]
fn inlining_is_followed_to_the_outermost_call() {
    let module = parsed(&in_kernel(
        "ret;
         .loc 1 10 0 .loc 1 20 0, function_name f, inlined_at 1 10 0
         .loc 1 30 0, function_name g, inlined_at 1 20 0 ret;
         .loc 1 20 0, function_name f, inlined_at 1 11 0
         .loc 1 30 0, function_name g, inlined_at 1 20 0 ret;",
    ));
    let body = last_body(&module);
    let lines = |instruction| body.source_positions(instruction).map(|position| position.line).collect();
    let chains: Vec<Vec<u32>> = body.instructions.iter().map(lines).collect();
    assert_eq!(chains, [vec![], vec![30, 20, 10], vec![30, 20, 11]]);
}

#[test]
fn a_register_changes_its_meaning_with_each_declaration_and_scope() {
    let module = parsed(&in_kernel(
        ".reg .b32 x<4>; not.b32 x1, x1; { not.b32 x1, x1; .reg .b32 x1; not.b32 x1, x2; }
         not.b32 x1, x1; { .reg .b32 x<2>; not.b32 x1, x2; } not.b32 x1, x1;",
    ));
    let declaration = |operand: &Operand| match operand {
        Operand::Register(register, None) => register.variable.0,
        other => panic!("{other:?}"),
    };
    let found = last_body(&module).instructions.iter().flat_map(|each| &each.operands).map(declaration);
    let found: Vec<_> = found.collect();
    assert_eq!(Vec::from_iter(found.iter().map(|id| id - found[0])), [0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0]);
}
