//! What an instruction reads and writes.

use super::{FunctionId, LabelId, SpecialRegister, VariableId};

/// One register of a declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register {
    /// Its declaration.
    pub variable: VariableId,
    /// The 5 of `%r5` declared by `%r<8>`; otherwise 0.
    pub index: u32,
}

/// A part of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selector {
    /// `.x` to `.w`, or `.r` to `.a`, as 0 to 3.
    Component(u8),
    /// A video instruction's `.b0` or `.b7654`: the first `count` digits, in the order written.
    Bytes {
        /// The digits, then zeros.
        digits: [u8; 4],
        /// How many were written.
        count: u8,
    },
    /// A video instruction's `.h1` or `.h32`: the first `count` digits, in the order written.
    Halves {
        /// The digits, then zeros.
        digits: [u8; 2],
        /// How many were written.
        count: u8,
    },
}

/// The value of a constant expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Constant {
    /// An integer of either sign, in two's complement.
    Integer(u64),
    /// The bits of a `0f` literal.
    F32(u32),
    /// The bits of any other floating-point constant.
    F64(u64),
}

/// Something that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A variable outside the register space.
    Variable(VariableId),
    /// A function.
    Function(FunctionId),
}

/// What the offset of an address is added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AddressBase {
    /// Nothing: the offset is the address.
    Absolute,
    /// A register, or one component of a vector register.
    Register(Register, Option<u8>),
    /// A variable's address.
    Variable(VariableId),
}

/// An operand of an instruction.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Operand {
    /// `%r1`, `v.x`, `a.b0`
    Register(Register, Option<Selector>),
    /// `!p`
    Not(Register),
    /// `-a.h0`, in `vmad`
    Minus(Register, Option<Selector>),
    /// `%r1+4`, outside an address: a register and a number, never 0, added to it.
    Sum(Register, Option<Selector>, i64),
    /// A special register with its component (1 for `%tid.y`) or its number (3 for `%envreg3`).
    Special(SpecialRegister, Option<u8>),
    /// `4`, `0f3F800000`, `WARP_SZ - 1`
    Constant(Constant),
    /// `table`, `table+8`: a symbol and bytes added to it.
    Symbol(Symbol, i64),
    /// `[%rd1+8]`: a base and bytes added to it.
    Address(AddressBase, i64),
    /// `table[3]`, `table[i+1]`: an array, and an index in elements that is a register plus a constant.
    Element(VariableId, Option<Register>, i64),
    /// `[map, {x, y}]`: a texture, surface or tensor map, and what follows it in the brackets.
    Indexed(Vec<Operand>),
    /// `{a, b}`
    Vector(Vec<Operand>),
    /// `(a, b)`, in `call`
    List(Vec<Operand>),
    /// `d|p`
    Pair(Box<[Operand; 2]>),
    /// A branch target, or a list of targets or a prototype.
    Label(LabelId),
    /// `_`
    Sink,
}
