//! The reductions that copies and surfaces do on runs of bytes.

use ptxemu_parser::ir::{Flag, Type};

use super::update::{Update, apply_update, update};
use crate::lower::{Decoded, Decoder, refuse};
use crate::memory::Checked;

/// How a copy combines its elements with those at its destination.
#[derive(Clone, Copy)]
pub(in crate::instructions) struct Reduction {
    update: Update,
    bytes: u32,
    /// Whether it is done as `red` is in global memory, which for `f32` means flushing subnormals.
    as_in_global: bool,
}

impl Reduction {
    pub(in crate::instructions) fn take_operation(d: &mut Decoder<'_, '_>) -> Decoded<Flag> {
        use Flag::*;
        d.require(&[Add, Min, Max, Inc, Dec, And, Or, Xor])
    }

    /// Takes an operation and a type. Whatever the manual says, the GPU keeps `f32` subnormals here.
    pub(in crate::instructions) fn take(d: &mut Decoder<'_, '_>) -> Decoded<Self> {
        let (operation, ty) = (Self::take_operation(d)?, d.ty()?);
        d.ignore(&[Flag::Noftz]);
        Self::new(operation, ty).map_or_else(|| refuse(format!("`.{ty}` has no `.{operation}` here")), Ok)
    }

    /// `None` if the copy engine has no such reduction.
    pub(in crate::instructions) fn new(operation: Flag, ty: Type) -> Option<Self> {
        use Flag::*;
        let ty = match (operation, ty) {
            (And | Or | Xor, Type::U32 | Type::S32) => Type::B32,
            (And | Or | Xor, Type::U64) => Type::B64,
            (Add, Type::Tf32) => Type::F32,
            (Add, Type::S64) => return None,
            _ => ty,
        };
        Some(Self { update: update(operation, ty).ok()?, bytes: ty.bytes(), as_in_global: ty != Type::F32 })
    }

    /// The same, with `f32` subnormals taken as zeros if a tensor map says so.
    pub(in crate::instructions) fn flushing_if(self, flushes: bool) -> Self {
        Self { as_in_global: self.as_in_global || flushes, ..self }
    }

    pub(in crate::instructions) fn bytes(self) -> u32 {
        self.bytes
    }

    /// Says whether anything changed.
    pub(in crate::instructions) fn apply(self, target: &Checked<'_>, operands: &[u8]) -> bool {
        let (size, mut changed) = (self.bytes as usize, false);
        for (nth, element) in operands.chunks_exact(size).enumerate() {
            let operand = element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let combine = |cell, _| (self.update)(cell, operand, self.as_in_global);
            changed |= apply_update(target, nth * size, self.bytes, combine).1;
        }
        changed
    }
}
