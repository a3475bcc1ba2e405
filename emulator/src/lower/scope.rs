//! What the names in one function stand for.

use ptxemu_parser::ir::{Body, Function, FunctionId, Module, Register, StateSpace, Symbol, VariableId};
use rustc_hash::FxHashMap;

use super::draft::{Draft, Value, Values};
use super::frame::Frame;
use super::{Link, Refusal, refuse};
use crate::lanes::Class;
use crate::limits;

pub(super) struct Scope<'a> {
    pub link: Link<'a>,
    /// Each function's index in the program.
    pub indices: &'a FxHashMap<FunctionId, u32>,
    pub function: &'a Function,
    pub body: &'a Body,
    pub draft: Draft,
    pub frame: Frame,
    /// Where the function's local variables start.
    pub frame_base: Value,
    /// Where the thread's stack ends.
    pub stack_top: Value,
    /// The carry flag, as 0 or 1. It doesn't outlive a call.
    pub carry: Value,
    cells: FxHashMap<VariableId, Values>,
}

/// Where a symbol is.
pub(crate) enum Home {
    /// At an address that is the same in its own space and in the generic one.
    Fixed(u64),
    /// At this offset in the block's shared memory.
    Shared(u32),
    /// At this offset in the function's frame.
    Local(u32),
    /// A parameter of a call, cut into values: see [`Scope::cell_classes`].
    Cells(Values),
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        link: Link<'a>,
        indices: &'a FxHashMap<FunctionId, u32>,
        id: FunctionId,
        body: &'a Body,
    ) -> Self {
        let (module, mut draft) = (link.code.module(), Draft::default());
        let (frame_base, stack_top) = (draft.fresh(Class::Narrow), draft.fresh(Class::Narrow));
        let carry = draft.fresh(Class::Narrow);
        let frame = Frame::of(module, id, body);
        Self {
            link,
            indices,
            function: &module[id],
            body,
            draft,
            frame,
            frame_base,
            stack_top,
            carry,
            cells: FxHashMap::default(),
        }
    }

    /// Lets a debugger find the stack, and the parameters of calls as if they were registers.
    pub(super) fn expose(&mut self) {
        self.draft.stack = Some([self.frame_base, self.stack_top]);
        let cells = self.cells.drain().map(|(variable, cells)| (Register { variable, index: 0 }, cells));
        self.draft.registers.extend(cells);
    }

    pub(super) fn module(&self) -> &'a Module {
        self.link.code.module()
    }

    /// The values that hold a register: one for each component, or two if it has 128 bits.
    pub(super) fn parts(&mut self, register: Register) -> Values {
        if !self.draft.registers.contains_key(&register) {
            let parts = self
                .cell_classes(register.variable)
                .into_iter()
                .map(|class| self.draft.fresh(class))
                .collect();
            self.draft.registers.insert(register, parts);
        }
        self.draft.registers[&register].clone()
    }

    /// How a variable is passed to a function. A `.param` is one wide value if it has eight bytes, and otherwise
    /// 32-bit words; that depends on nothing but its size, so caller and callee always agree.
    pub(super) fn cell_classes(&self, id: VariableId) -> Vec<Class> {
        let variable = &self.module()[id];
        match (variable.space, variable.size().min(limits::PARAMETER_BYTES)) {
            (StateSpace::Reg, _) => {
                let (bits, count) = (variable.ty.bits(), u32::from(variable.vector));
                vec![Class::of_bits(bits); (bits.div_ceil(64) * count) as usize]
            }
            (_, 8) => vec![Class::Wide],
            (_, size) => vec![Class::Narrow; size.div_ceil(4) as usize],
        }
    }

    /// Call it before making a value or a step for each cell of these parameters: a line of text can ask for thousands.
    pub(super) fn count_passed(&mut self, parameters: &[VariableId]) -> Result<(), Refusal> {
        let module = self.module();
        let sizes = parameters.iter().map(|&id| module[id].size().min(limits::PARAMETER_BYTES));
        let size = sizes.sum::<u64>();
        if size > limits::SMALL_PARAMETER_BYTES {
            self.draft.passed_bytes += size;
        }
        match self.draft.passed_bytes > limits::PASSED_BYTES {
            true => refuse("there are too many large parameters"),
            false => Ok(()),
        }
    }

    pub(super) fn home(&mut self, symbol: Symbol) -> Result<Home, Refusal> {
        let Link { symbols, layout, .. } = self.link;
        let id = match symbol {
            Symbol::Function(id) => return Ok(Home::Fixed(symbols.function_address(self.module(), id))),
            Symbol::Variable(id) => id,
        };
        let variable = &self.module()[id];
        if let Some(address) = symbols.address(id).or_else(|| layout.parameter_address(id)) {
            Ok(Home::Fixed(address))
        } else if let Some(offset) = layout.shared_offset(id) {
            Ok(Home::Shared(offset))
        } else if let Some(offset) = self.frame.offset(id) {
            Ok(Home::Local(offset))
        } else if variable.space == StateSpace::Param && variable.size() <= limits::PARAMETER_BYTES {
            if !self.cells.contains_key(&id) {
                self.count_passed(&[id])?;
                let cells = self.cell_classes(id).into_iter().map(|class| self.draft.fresh(class)).collect();
                self.cells.insert(id, cells);
            }
            Ok(Home::Cells(self.cells[&id].clone()))
        } else if variable.space == StateSpace::Param {
            refuse(format!("`{}` is over the limit of {} bytes", variable.name, limits::PARAMETER_BYTES))
        } else {
            refuse(format!(
                "the .{} variable `{}` has no storage in this module",
                variable.space, variable.name
            ))
        }
    }
}
