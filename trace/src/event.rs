//! What a generator is told of one instruction of one warp.

use bitvec::array::BitArray;
use ptxemu_parser::ir::{Instruction, Register, SourcePosition};

use crate::{Dim3, KernelCode, OperandPart, OperandValues, Site, address};

/// Lanes in a warp.
pub const WARP_SIZE: usize = 32;

/// A bit for each lane of a warp, lane 0 first.
pub type LaneMask = BitArray<u32>;

/// The memory that an access reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Space {
    /// Buffers, `.global` variables and the device heap.
    Global,
    /// The shared memory of a block in the cluster.
    Shared,
    /// The thread's own stack.
    Local,
    /// `.const` variables.
    Const,
    /// The kernel's parameters.
    Param,
    /// More than one of the others, through generic addresses: see [`TraceEvent::accesses`].
    Generic,
}

/// What an access does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Access {
    /// Reads it.
    Load,
    /// Writes it.
    Store,
    /// Reads and writes it in one step.
    Atomic,
}

/// What the bytes of a [`Transfer`] are to its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// What it moves.
    Data,
    /// The tensor map that steers the copy.
    TensorMap,
    /// The mbarrier that is told when the lane's data has reached the mbarrier's block.
    Mbarrier {
        /// How many bytes it is told of.
        bytes: u32,
    },
}

/// A run of bytes that an instruction touches, beyond one address for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The lane on whose behalf it happens.
    pub lane: u32,
    /// Never [`Space::Generic`].
    pub space: Space,
    /// What happens to the bytes.
    pub access: Access,
    /// The first byte's address in that space.
    pub address: u64,
    /// The number of bytes.
    pub size: u32,
    /// What they are.
    pub role: Role,
}

impl Transfer {
    /// A transfer of data, from its parts.
    pub fn new(lane: u32, space: Space, access: Access, address: u64, size: u32) -> Self {
        Self { lane, space, access, address, size, role: Role::Data }
    }
}

/// How the warp's paths change at an event. A path is a set of lanes that run together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reconvergence {
    /// Paths added: 1 at a branch that sends lanes both ways.
    pub split: u32,
    /// Paths removed as lanes came together for this instruction: 1 where two paths meet.
    pub merged: u32,
    /// Paths that the warp has after it.
    pub paths: u32,
}

/// Reads registers of the function that is running.
pub trait RegisterValues {
    /// The bits of a register in a lane of the event's warp, with a vector's component 0 lowest.
    /// `None` if the function never mentions the register, or it has more than 128 bits.
    fn read(&self, register: Register, lane: usize) -> Option<u128>;
}

/// One PTX instruction, executed by one warp.
///
/// The event before an instruction that faults comes too, so its addresses may be misaligned or lie anywhere.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct TraceEvent<'a> {
    /// The kernel's instructions.
    pub code: &'a KernelCode,
    /// The block's place in the grid.
    pub block_id: Dim3,
    /// Blocks in the grid.
    pub grid_dim: Dim3,
    /// Threads in a block.
    pub block_dim: Dim3,
    /// The warp's number in its block. Lane `n` is the block's thread `32 * warp + n`.
    pub warp: u32,
    /// The instruction's index in `code`.
    pub pc: usize,
    /// The instruction.
    pub instruction: &'a Instruction,
    /// The lanes that reached it, before its guard.
    pub present: LaneMask,
    /// The lanes that executed it, guard applied.
    pub active: LaneMask,
    /// At `bra` and `brx`, the lanes that jump. Empty otherwise.
    pub taken: LaneMask,
    /// At `bra` and `brx`, the lanes that go on to the next instruction. Empty otherwise.
    pub fallthrough: LaneMask,
    /// Addresses in `memory_space`; the nth belongs to the nth set bit of `active`. `ldmatrix` and `stmatrix`
    /// list only the leading lanes that give a row.
    pub memory_addresses: &'a [u64],
    /// The bytes that a lane accesses.
    pub memory_size: u32,
    /// The memory that the addresses reach, whichever way the instruction names it.
    pub memory_space: Option<Space>,
    /// What the instruction does there.
    pub memory_access: Option<Access>,
    /// If the executor knows each address to lie this many bytes after the one before. A shortcut only:
    /// evenly spaced addresses may come without it.
    pub memory_stride: Option<i64>,
    /// All that a copy or a matrix instruction touches, where one address for each lane can't say it.
    pub transfers: &'a [Transfer],
    /// The call depth: 1 in the kernel itself.
    pub context_stack_size: u32,
    /// How the warp's paths change.
    pub reconvergence: Reconvergence,
    /// Present if a generator asked for [`Needs::register_values`](crate::Needs::register_values).
    pub registers: Option<&'a dyn RegisterValues>,
    /// Present if a generator asked for some of this instruction's [operands](crate::TraceGenerator::operands).
    pub operands: Option<&'a dyn OperandValues>,
}

impl<'a> TraceEvent<'a> {
    /// An event with no lanes, for the first warp of a launch of one block.
    pub fn new(code: &'a KernelCode, pc: usize, instruction: &'a Instruction) -> Self {
        Self {
            code,
            block_id: Dim3::default(),
            grid_dim: Dim3::ONE,
            block_dim: Dim3::from(WARP_SIZE as u32),
            warp: 0,
            pc,
            instruction,
            present: LaneMask::ZERO,
            active: LaneMask::ZERO,
            taken: LaneMask::ZERO,
            fallthrough: LaneMask::ZERO,
            memory_addresses: &[],
            memory_size: 0,
            memory_space: None,
            memory_access: None,
            memory_stride: None,
            transfers: &[],
            context_stack_size: 1,
            reconvergence: Reconvergence::default(),
            registers: None,
            operands: None,
        }
    }

    /// Turns off the parts that only some instructions have: the branch masks, the memory access, and the
    /// splits and merges.
    pub fn reset(&mut self) {
        (self.taken, self.fallthrough) = (LaneMask::ZERO, LaneMask::ZERO);
        (self.memory_addresses, self.memory_size, self.transfers) = (&[], 0, &[]);
        (self.memory_space, self.memory_access, self.memory_stride) = (None, None, None);
        (self.reconvergence.split, self.reconvergence.merged) = (0, 0);
    }

    /// Each lane that has an address, with the space that it really reaches and the address there.
    /// The space is never [`Space::Generic`].
    pub fn accesses(&self) -> impl Iterator<Item = (usize, Space, u64)> + use<'a> {
        let (mut lanes, space) = (self.active.data, self.memory_space);
        self.memory_addresses.iter().map_while(move |&address| {
            let lane = lanes.trailing_zeros() as usize;
            lanes &= lanes.checked_sub(1)?;
            let (space, address) = match space? {
                Space::Generic => address::resolve(address),
                space => (space, address),
            };
            Some((lane, space, address))
        })
    }

    /// The instruction with its function and module.
    ///
    /// # Panics
    /// If `pc` was set to a number that `code` doesn't have.
    pub fn site(&self) -> Site<'a> {
        self.code.site(self.pc).expect("an event's PC is in its code")
    }

    /// The innermost source position, if the PTX has `.loc`.
    pub fn source_position(&self) -> Option<SourcePosition> {
        self.site().source_positions().next()
    }

    /// Each lane's bits of a [part](OperandPart) of an operand that was asked for as a source.
    pub fn source(&self, operand: usize, part: usize) -> Option<[u64; WARP_SIZE]> {
        self.operands?.lanes(OperandPart { operand, part, result: false })
    }

    /// For each lane, the local addresses at which the function's frame starts and the stack ends, if
    /// [`WantedOperands::stack`](crate::WantedOperands::stack) asked for them. Stacks grow upwards.
    pub fn stack(&self) -> Option<([u64; WARP_SIZE], [u64; WARP_SIZE])> {
        self.operands?.lanes(OperandPart::FRAME_BASE).zip(self.operands?.lanes(OperandPart::STACK_TOP))
    }

    /// The bits of a scalar source, if they are known to be the same in every lane. A shortcut only.
    pub fn uniform_source(&self, operand: usize) -> Option<u64> {
        self.operands?.uniform(OperandPart { operand, part: 0, result: false })
    }

    /// Each lane's bits of a [part](OperandPart) of an operand that was asked for as a result.
    pub fn result(&self, operand: usize, part: usize) -> Option<[u64; WARP_SIZE]> {
        self.operands?.lanes(OperandPart { operand, part, result: true })
    }

    /// A register's bits in one lane; see [`RegisterValues::read`].
    pub fn register(&self, register: Register, lane: usize) -> Option<u128> {
        self.registers?.read(register, lane)
    }
}
