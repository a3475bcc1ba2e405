//! Where `wmma` keeps each element of a matrix. PTX leaves that open; this is what sm_90 does.
//!
//! A `wmma.mma` is one or two products of the sort that `mma` does. In `.m8n32k16` the factors change places, so
//! that the results come out transposed.

use ptxemu_parser::ir::Type;

use super::{ROW_WORDS, SIDE, refuse_shape, register_type};
use crate::lanes::WARP;
use crate::lower::Decoded;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Matrix {
    A,
    B,
    Accumulator,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Fragment {
    pub matrix: Matrix,
    pub ty: Type,
    shape: [usize; 3],
}

impl Fragment {
    pub(super) fn new(matrix: Matrix, ty: Type, shape: [usize; 3]) -> Decoded<Self> {
        use Type::*;
        let (factors, accumulators): (&[Type], &[Type]) = match shape {
            [16, 16, 16] | [8, 32, 16] | [32, 8, 16] => (&[F16, Bf16, S8, U8], &[F16, F32, S32]),
            [16, 16, 8] => (&[Tf32], &[F32]),
            [8, 8, 4] => (&[F64], &[F64]),
            [8, 8, 32] => (&[S4, U4], &[S32]),
            [8, 8, 128] => (&[B1], &[S32]),
            _ => (&[], &[]),
        };
        let allowed = if matrix == Matrix::Accumulator { accumulators } else { factors };
        if allowed.contains(&ty) { Ok(Self { matrix, ty, shape }) } else { refuse_shape(shape, ty) }
    }

    /// The matrix's rows and columns.
    pub(super) fn sides(&self) -> [usize; 2] {
        let [m, n, k] = self.shape;
        match self.matrix {
            Matrix::A => [m, k],
            Matrix::B => [k, n],
            Matrix::Accumulator => [m, n],
        }
    }

    pub(super) fn per_register(&self) -> usize {
        (register_type(self.ty).bits() / self.ty.bits()) as usize
    }

    /// The registers that it takes to hold the matrix.
    pub(super) fn registers(&self) -> usize {
        self.sides().iter().product::<usize>() / WARP / self.per_register()
    }

    /// The registers that an operand names. Factors of `f16` always have eight, of which the rest are copies.
    pub(super) fn named_registers(&self) -> usize {
        if self.ty == Type::F16 && self.matrix != Matrix::Accumulator { 8 } else { self.registers() }
    }

    pub(super) fn is_swapped(&self) -> bool {
        self.shape[0] < self.shape[1]
    }

    /// The tiles along *m* in each product.
    pub(super) fn halves(&self) -> usize {
        if self.shape[..2] == [SIDE; 2] { 1 } else { 2 }
    }

    /// A factor's tiles along *k*.
    pub(super) fn depth(&self) -> usize {
        self.shape[2] / ROW_WORDS / self.per_register()
    }

    /// The row and column of the `nth` element in a lane's register.
    pub(super) fn position(&self, register: usize, lane: usize, nth: usize) -> [usize; 2] {
        let (group, member) = (lane / ROW_WORDS, lane % ROW_WORDS);
        if self.matrix == Matrix::Accumulator {
            let element = register * self.per_register() + nth;
            let (row, column, product) =
                (group + element / 2 % 2 * SIDE, 2 * member + element % 2, element / 4);
            return match self.shape {
                [32, ..] => [row + 2 * SIDE * product, column],
                [_, 32, _] => [column, row + 2 * SIDE * product],
                _ => [row, column + SIDE * product],
            };
        }
        let halves = if (self.matrix == Matrix::A) != self.is_swapped() { self.halves() } else { 1 };
        let (half, deep, product) =
            (register % halves, register / halves % self.depth(), register / halves / self.depth());
        let line = (product * halves + half) * SIDE + group;
        let k = (deep * ROW_WORDS + member) * self.per_register() + nth;
        if self.matrix == Matrix::A { [line, k] } else { [k, line] }
    }
}
