//! An instruction statement.

use smallvec::SmallVec;

use super::span::equal_but_for_span;
use super::{Flag, LocationId, Modifier, Opcode, Operand, Register, Span, StateSpace, Type};

/// `@p` or `@!p`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    /// The predicate.
    pub register: Register,
    /// Whether the instruction runs where the predicate is false.
    pub negated: bool,
}

/// An instruction's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mnemonic {
    /// One that PTX defines.
    Known(Opcode),
    /// One that this parser doesn't know. The instruction is kept, and can't be run.
    Unknown(Box<str>),
}

/// One instruction statement.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// The predicate that it runs under.
    pub guard: Option<Guard>,
    /// Its name.
    pub mnemonic: Mnemonic,
    /// In the order written.
    pub modifiers: SmallVec<[Modifier; 3]>,
    /// In the order written.
    pub operands: Vec<Operand>,
    /// The `.loc` in force.
    pub location: Option<LocationId>,
    /// From the guard to the semicolon.
    pub span: Span,
}

equal_but_for_span!(Instruction { guard, mnemonic, modifiers, operands, location });

impl Instruction {
    /// `None` for an unknown instruction.
    pub fn opcode(&self) -> Option<Opcode> {
        match self.mnemonic {
            Mnemonic::Known(opcode) => Some(opcode),
            Mnemonic::Unknown(_) => None,
        }
    }

    /// Whether it carries that flag.
    pub fn has(&self, flag: Flag) -> bool {
        self.modifiers.contains(&Modifier::Flag(flag))
    }

    /// The types that it names, in order.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.modifiers.iter().filter_map(|modifier| match modifier {
            Modifier::Type(ty) => Some(*ty),
            _ => None,
        })
    }

    /// The first state space that it names.
    pub fn space(&self) -> Option<StateSpace> {
        self.modifiers.iter().find_map(|modifier| match modifier {
            Modifier::Space(space) => Some(*space),
            _ => None,
        })
    }
}
