//! What one instruction reads and writes.

use ptxemu_parser::ir::{
    AddressBase, Constant, Flag, Function, Instruction, Modifier, Module, Opcode, Operand, Register,
    Selector, StateSpace, Symbol, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{KernelCode, Site};

/// Up to 64 bits of a register or of a call's parameter, numbered from 0.
pub(in crate::checkers) type Cell = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::checkers) enum Holder {
    Cell(Cell),
    /// The address of a variable.
    Variable(VariableId),
    Integer(u64),
    /// A special register, a float constant or `_`.
    Other,
}

/// A scalar operand, or an element of one.
#[derive(Clone, Copy, Debug)]
pub(in crate::checkers) struct Piece {
    pub holder: Holder,
    pub bits: u32,
    /// Its first bit, if it shares its cell with other fields of a parameter.
    pub field: Option<u32>,
}

#[derive(Debug, Default)]
pub(in crate::checkers) struct Step {
    pub guard: Option<Cell>,
    pub results: Vec<Piece>,
    /// By operand. Those of the result and of addresses are empty.
    pub sources: Vec<Vec<Piece>>,
    /// The base of each address.
    pub addresses: Vec<Holder>,
    /// What else addresses are made of: indices and coordinates.
    pub indices: Vec<Cell>,
    /// Whether it is `ld.param` or `st.param` of a call's parameter. It then copies `sources[1]` to `results`.
    pub moves_parameter: bool,
    /// For a call, each argument with the parameter of each function that it may reach.
    pub arguments: Vec<(Piece, Piece)>,
    /// For a call, each result of those functions with where it goes.
    pub answers: Vec<(Piece, Piece)>,
    /// The function's results, where it may return.
    pub returns: Option<Vec<Piece>>,
}

impl Holder {
    pub(in crate::checkers) fn cell(self) -> Option<Cell> {
        if let Self::Cell(cell) = self { Some(cell) } else { None }
    }
}

impl Piece {
    fn new(holder: Holder, bits: u32) -> Self {
        Self { holder, bits, field: None }
    }

    pub(in crate::checkers) fn cell(&self) -> Option<Cell> {
        self.holder.cell()
    }
}

impl Step {
    /// The pieces of an operand; none if there is no such source.
    pub(in crate::checkers) fn source(&self, operand: usize) -> &[Piece] {
        self.sources.get(operand).map_or(&[], Vec::as_slice)
    }

    pub(in crate::checkers) fn address_cells(&self) -> impl Iterator<Item = Cell> {
        self.addresses.iter().filter_map(|base| base.cell()).chain(self.indices.iter().copied())
    }

    pub(in crate::checkers) fn source_cells(&self) -> impl Iterator<Item = Cell> {
        self.sources.iter().flatten().filter_map(Piece::cell)
    }

    pub(in crate::checkers) fn inputs(&self) -> impl Iterator<Item = Cell> {
        let arguments = self.arguments.iter().filter_map(|(from, _)| from.cell());
        self.source_cells().chain(self.address_cells()).chain(self.guard).chain(arguments)
    }

    pub(in crate::checkers) fn outputs(&self) -> impl Iterator<Item = Cell> {
        self.results.iter().filter_map(Piece::cell)
    }
}

pub(super) struct Reader<'a> {
    code: &'a KernelCode,
    module: &'a Module,
    cells: FxHashMap<(Register, u32), Cell>,
    /// Parameters that live in memory: the kernel's, and those whose address is taken.
    in_memory: FxHashSet<VariableId>,
}

impl<'a> Reader<'a> {
    /// The emulator refuses larger parameters.
    const MOST_WORDS: u64 = 1 << 12;

    pub(super) fn new(code: &'a KernelCode) -> Self {
        let operands = code.sites().flat_map(|site| &site.instruction.operands);
        let taken = operands.filter_map(|operand| match *operand {
            Operand::Symbol(Symbol::Variable(id), _) | Operand::Element(id, ..) => Some(id),
            _ => None,
        });
        let kernels = code.functions().first().map(|&(id, _)| &code.module()[id].parameters);
        let in_memory = taken.chain(kernels.into_iter().flatten().copied()).collect();
        Self { code, module: code.module(), cells: FxHashMap::default(), in_memory }
    }

    pub(super) fn cell_count(&self) -> usize {
        self.cells.len()
    }

    pub(super) fn step(&mut self, site: &Site<'_>) -> Step {
        let (instruction, mut step) = (site.instruction, Step::default());
        step.guard = instruction.guard.map(|guard| self.cell(guard.register, 0));
        let is_last = site.body.instructions.last().is_some_and(|last| std::ptr::eq(last, instruction));
        if !site.function.is_kernel && (is_last || instruction.opcode() == Some(Opcode::Ret)) {
            step.returns = Some(site.function.results.iter().flat_map(|&id| self.whole(id)).collect());
        }
        if instruction.opcode() == Some(Opcode::Call) {
            self.call(instruction, &mut step);
            return step;
        }
        let takes_addresses = !matches!(instruction.opcode(), Some(Opcode::Mov | Opcode::Cvta));
        for (nth, operand) in instruction.operands.iter().enumerate() {
            let mut pieces = Vec::new();
            match self.fields(instruction, operand) {
                Some(fields) => (pieces, step.moves_parameter) = (fields, true),
                None if takes_addresses && self.address(operand, &mut step) => {}
                None => pieces = self.pieces(operand),
            }
            if nth == 0 && (step.moves_parameter || writes_first_operand(instruction)) {
                step.results = std::mem::take(&mut pieces);
            }
            step.sources.push(pieces);
        }
        step
    }

    fn cell(&mut self, register: Register, part: u32) -> Cell {
        let next = self.cells.len();
        *self.cells.entry((register, part)).or_insert(next)
    }

    fn pieces(&mut self, operand: &Operand) -> Vec<Piece> {
        let holder = match *operand {
            Operand::Register(register, selector)
            | Operand::Minus(register, selector)
            | Operand::Sum(register, selector, _) => return self.register(register, selector),
            Operand::Not(register) => return self.register(register, None),
            Operand::Vector(ref items) | Operand::List(ref items) => {
                return items.iter().flat_map(|item| self.pieces(item)).collect();
            }
            Operand::Pair(ref items) => return items.iter().flat_map(|item| self.pieces(item)).collect(),
            Operand::Symbol(Symbol::Variable(id), _) | Operand::Element(id, ..) => Holder::Variable(id),
            Operand::Constant(Constant::Integer(value)) => Holder::Integer(value),
            _ => Holder::Other,
        };
        vec![Piece::new(holder, 64)]
    }

    fn register(&mut self, register: Register, selector: Option<Selector>) -> Vec<Piece> {
        let variable = &self.module[register.variable];
        let (bits, each) = (variable.ty.bits().min(64), variable.ty.bits().div_ceil(64));
        let components = match selector {
            Some(Selector::Component(nth)) => u32::from(nth)..u32::from(nth) + 1,
            _ => 0..variable.vector.into(),
        };
        let parts = components.start * each..components.end * each;
        parts.map(|part| Piece::new(Holder::Cell(self.cell(register, part)), bits)).collect()
    }

    /// Says whether the operand was an address.
    fn address(&mut self, operand: &Operand, step: &mut Step) -> bool {
        let base = match *operand {
            Operand::Address(AddressBase::Register(register, component), _) => {
                Holder::Cell(self.cell(register, component.unwrap_or(0).into()))
            }
            Operand::Address(AddressBase::Variable(id), _) => Holder::Variable(id),
            Operand::Address(AddressBase::Absolute, _) => Holder::Other,
            Operand::Element(id, index, _) => {
                step.indices.extend(index.map(|index| self.cell(index, 0)));
                Holder::Variable(id)
            }
            Operand::Indexed(ref items) => {
                step.indices
                    .extend(items.iter().flat_map(|item| self.pieces(item)).filter_map(|it| it.cell()));
                Holder::Other
            }
            _ => return false,
        };
        step.addresses.push(base);
        true
    }

    fn is_in_cells(&self, id: VariableId) -> bool {
        self.module[id].space == StateSpace::Param && !self.in_memory.contains(&id)
    }

    /// The elements that an access moves, if it names a parameter that is kept in cells.
    fn fields(&mut self, instruction: &Instruction, operand: &Operand) -> Option<Vec<Piece>> {
        let Operand::Address(AddressBase::Variable(variable), offset) = *operand else { return None };
        let ty = instruction.types().next().filter(|_| self.is_in_cells(variable))?;
        let vector = instruction.modifiers.iter().find_map(|it| match it {
            Modifier::Vector(count) => Some(u32::from(*count)),
            _ => None,
        });
        let (bits, first) = (ty.bits().min(64), u32::from(offset as u16) * 8);
        let fills_cell = bits == 64 || u64::from(bits) >= self.module[variable].size().saturating_mul(8);
        let field = |nth| {
            let start = first + nth * bits;
            let holder = Holder::Cell(self.cell(Register { variable, index: 0 }, start / 64));
            Piece { holder, bits, field: (!fills_cell).then_some(start % 64) }
        };
        Some((0..vector.unwrap_or(1) * ty.bits().div_ceil(64)).map(field).collect())
    }

    /// All of a function's parameter or result.
    fn whole(&mut self, variable: VariableId) -> Vec<Piece> {
        let register = Register { variable, index: 0 };
        if self.module[variable].space == StateSpace::Reg {
            return self.register(register, None);
        }
        let words = if self.is_in_cells(variable) { self.module[variable].size().div_ceil(8) } else { 0 };
        let words = 0..words.min(Self::MOST_WORDS) as u32;
        words.map(|word| Piece::new(Holder::Cell(self.cell(register, word)), 64)).collect()
    }

    fn passed(&mut self, operand: &Operand) -> Vec<Piece> {
        match *operand {
            Operand::Symbol(Symbol::Variable(id), _) if self.module[id].space == StateSpace::Param => {
                self.whole(id)
            }
            _ => self.pieces(operand),
        }
    }

    fn call(&mut self, instruction: &Instruction, step: &mut Step) {
        let (results, rest) = match &instruction.operands[..] {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            rest => (&[][..], rest),
        };
        let arguments = if let Some(Operand::List(arguments)) = rest.get(1) { &arguments[..] } else { &[] };
        step.results = results.iter().flat_map(|result| self.passed(result)).collect();
        let (module, functions) = (self.module, self.code.functions().iter().skip(1));
        let callees: Vec<&Function> = match rest.first() {
            Some(Operand::Symbol(Symbol::Function(id), _)) => vec![&module[module.resolve_alias(*id)]],
            Some(pointer) => {
                step.sources.push(self.pieces(pointer));
                functions.map(|&(id, _)| &module[id]).collect()
            }
            None => Vec::new(),
        };
        for callee in
            callees.into_iter().filter(|it| it.body.is_some() && it.parameters.len() == arguments.len())
        {
            for (argument, &parameter) in arguments.iter().zip(&callee.parameters) {
                let given =
                    self.passed(argument).into_iter().chain(std::iter::repeat(Piece::new(Holder::Other, 64)));
                step.arguments.extend(given.zip(self.whole(parameter)));
            }
            let answers = callee.results.iter().flat_map(|&id| self.whole(id));
            step.answers.extend(answers.zip(step.results.iter().copied()));
        }
    }
}

fn writes_first_operand(instruction: &Instruction) -> bool {
    use Opcode::{Bar, Barrier, Bra, Brx, Nanosleep, Stackrestore};
    let is_register = matches!(
        instruction.operands.first(),
        Some(Operand::Register(..) | Operand::Vector(_) | Operand::Pair(_) | Operand::Sink)
    );
    match instruction.opcode() {
        Some(Bra | Brx | Nanosleep | Stackrestore) => false,
        Some(Bar | Barrier) => instruction.has(Flag::Red),
        _ => is_register,
    }
}
