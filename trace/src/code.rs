//! A kernel's instructions and those of its callees, numbered by PC.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use ptxemu_parser::ir::{
    Body, Function, FunctionId, Initialiser, Instruction, Module, Opcode, Operand, SourcePosition, Symbol,
};

/// A kernel and the functions that it may call, packed into one sequence of instructions.
///
/// A PC is an index into that sequence. The kernel comes first, so its own PCs don't depend on what else
/// the module holds.
#[derive(Debug)]
pub struct KernelCode {
    module: Arc<Module>,
    functions: Vec<(FunctionId, Range<usize>)>,
}

/// One instruction of a [`KernelCode`], with what surrounds it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Site<'a> {
    /// Its index in the packed sequence.
    pub pc: usize,
    /// The instruction.
    pub instruction: &'a Instruction,
    /// The function that holds it.
    pub function: &'a Function,
    /// That function's body.
    pub body: &'a Body,
    /// The module that holds the function.
    pub module: &'a Module,
}

impl KernelCode {
    /// Packs that kernel of the module.
    pub fn new(module: Arc<Module>, kernel: FunctionId) -> Self {
        let mut end = 0;
        let functions = reachable_functions(&module, kernel)
            .into_iter()
            .filter_map(|id| {
                let start = end;
                end += module[id].body.as_ref()?.instructions.len();
                Some((id, start..end))
            })
            .collect();
        Self { module, functions }
    }

    /// The module that holds the kernel.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The kernel.
    ///
    /// # Panics
    /// If the kernel has no body.
    pub fn kernel(&self) -> &Function {
        &self.module[self.functions[0].0]
    }

    /// Each function with its PCs, the kernel first.
    pub fn functions(&self) -> &[(FunctionId, Range<usize>)] {
        &self.functions
    }

    /// The number of instructions.
    pub fn len(&self) -> usize {
        self.functions.last().map_or(0, |(_, pcs)| pcs.end)
    }

    /// Whether there are no instructions.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The instruction at `pc`, if there is one.
    pub fn site(&self, pc: usize) -> Option<Site<'_>> {
        let (id, pcs) = self.functions.get(self.functions.partition_point(|(_, pcs)| pcs.end <= pc))?;
        let function = &self.module[*id];
        let body = function.body.as_ref()?;
        Some(Site {
            pc,
            instruction: &body.instructions[pc - pcs.start],
            function,
            body,
            module: &self.module,
        })
    }

    /// Every instruction, in order of PC.
    pub fn sites(&self) -> impl Iterator<Item = Site<'_>> {
        (0..self.len()).filter_map(|pc| self.site(pc))
    }
}

impl<'a> Site<'a> {
    /// The instruction's line in the PTX text.
    pub fn ptx_line(&self) -> u32 {
        self.instruction.span.line
    }

    /// Where it came from, then the calls that it was inlined through, innermost first. Empty without `.loc`.
    pub fn source_positions(&self) -> impl Iterator<Item = SourcePosition> + use<'a> {
        self.body.source_positions(self.instruction).filter(|position| position.line != 0)
    }
}

/// The kernel, then the functions that it calls, directly or not. Once any of them calls
/// through a pointer, which may come from anywhere, every function whose address is taken counts too.
fn reachable_functions(module: &Module, kernel: FunctionId) -> Vec<FunctionId> {
    let (mut found, mut seen) = (vec![kernel], HashSet::from([kernel]));
    let (mut next, mut calls_pointers) = (0, false);
    while let Some(&id) = found.get(next) {
        next += 1;
        let mut callees = Vec::new();
        for call in instructions(&module[id]).filter(|each| each.opcode() == Some(Opcode::Call)) {
            match call.operands.iter().find(|operand| !matches!(operand, Operand::List(_))) {
                Some(Operand::Symbol(Symbol::Function(callee), _)) => callees.push(*callee),
                _ if calls_pointers => {}
                _ => {
                    calls_pointers = true;
                    callees.extend(address_taken(module));
                }
            }
        }
        let resolved = callees.into_iter().map(|callee| module.resolve_alias(callee));
        found.extend(resolved.filter(|&callee| !module[callee].is_kernel && seen.insert(callee)));
    }
    found
}

fn instructions(function: &Function) -> impl Iterator<Item = &Instruction> {
    function.body.iter().flat_map(|body| &body.instructions)
}

fn address_taken(module: &Module) -> impl Iterator<Item = FunctionId> {
    let moves =
        module.functions.iter().flat_map(instructions).filter(|each| each.opcode() != Some(Opcode::Call));
    let in_code = moves.flat_map(|each| &each.operands).filter_map(|operand| match operand {
        Operand::Symbol(Symbol::Function(id), _) => Some(*id),
        _ => None,
    });
    let scalars = module.variables.iter().filter_map(|variable| variable.initialiser.as_ref()).flatten();
    in_code.chain(scalars.filter_map(|scalar| match scalar {
        Initialiser::Address { symbol: Symbol::Function(id), .. } => Some(*id),
        _ => None,
    }))
}
