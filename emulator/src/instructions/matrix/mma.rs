//! `mma.sync`, dense and sparse.

use ptxemu_parser::ir::{Flag, Type};

use super::double::Doubles;
use super::plane::Planes;
use super::product::{Left, Method, Product};
use super::quad_pairs::QuadPairs;
use super::sparse::Sparsity;
use super::{ROW_BITS, SIDE, aligned, refuse_shape, register_type, take_row_major, take_shape};
use crate::execute::{Context, Operands, Operation, Stop};
use crate::lanes::{Class, Simd};
use crate::lower::{Decoded, Decoder, Value, Values, Width, refuse};

pub(super) fn mma(d: &mut Decoder<'_, '_>) -> Decoded {
    let sparse = d.one_of(&[Flag::Sp, Flag::SpOrderedMetadata]).is_some();
    let (shape, row_major) = (take_shape(d)?, [take_row_major(d)?, take_row_major(d)?]);
    let types @ [d_type, a, b, c] = [d.ty()?, d.ty()?, d.ty()?, d.ty()?];
    let destination = d.operand()?;
    let results = match (shape, a) {
        ([8, 8, 4], Type::F16) if !sparse => QuadPairs::decode(d, types, row_major)?,
        _ if row_major != [true, false] => return refuse("this shape takes only `.row.col`"),
        _ if d_type != c => return refuse("in this shape, the result and the accumulator have one type"),
        ([8, 8, 4] | [16, 8, 4 | 8 | 16], Type::F64) if !sparse => Doubles::decode(d, types, shape)?,
        _ => on_tensor_cores(d, [c, a, b], shape, sparse)?,
    };
    d.write_vector(destination, register_type(d_type), &results, Width::Exact)
}

/// Takes the next operand as a fragment of `count` registers.
pub(super) fn take_fragment(d: &mut Decoder<'_, '_>, element: Type, count: usize) -> Decoded<Values> {
    let operand = d.operand()?;
    d.read_vector(operand, register_type(element), count, Width::Exact)
}

fn on_tensor_cores(
    d: &mut Decoder<'_, '_>,
    types: [Type; 3],
    shape: [usize; 3],
    sparse: bool,
) -> Decoded<Values> {
    use Type::*;
    let ([c, a, b], [m, n, k]) = (types, shape);
    let stored_bits = k * a.bits() as usize / if sparse { 2 } else { 1 };
    let mut product = Product::take(d, types, m / SIDE, stored_bits / ROW_BITS)?;
    let exists = match (m, n, stored_bits, a) {
        (8, 8, 128, _) => !sparse && !a.is_float(),
        (16, 8, 128 | 256, B1) => !sparse,
        (16, 8, 128 | 256, E4m3 | E5m2) => !sparse || (k, c) == (64, F32),
        (16, 8, 128 | 256, _) => true,
        _ => false,
    };
    if !exists || sparse && k % 2 != 0 {
        return refuse_shape(shape, a);
    }
    // Only `wgmma` reaches the hardware for 8-bit floats.
    if let (E4m3 | E5m2, Method::OneStep(datapath)) = (a, product.method) {
        (product.a, product.b) = (product.a.through_f16(), product.b.through_f16());
        product.method = Method::TwoStepsThenAdd(datapath);
    }
    let a_tiles = take_fragment(d, a, product.a_registers())?;
    let mut b_tiles = take_fragment(d, b, k * b.bits() as usize / ROW_BITS)?;
    let accumulator = take_fragment(d, c, product.accumulator_registers())?;
    if sparse {
        let (sparsity, metadata) = Sparsity::take(d, a, product.depth)?;
        product.sparsity = Some(sparsity);
        b_tiles.push(metadata);
    }
    Ok(emit(d, product, [&accumulator, &a_tiles, &b_tiles]))
}

/// The operands are the accumulator, A, and B with any metadata after it.
pub(super) fn emit(d: &mut Decoder<'_, '_>, product: Product, operands: [&[Value]; 3]) -> Values {
    aligned::emit(d, Multiply(product), &vec![Class::Narrow; operands[0].len()], &operands.concat())
}

struct Multiply(Product);

impl Operation for Multiply {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let (product, mut left, mut right) = (&self.0, Left::default(), Planes::new());
        aligned::by_warp::<u32>(
            simd,
            &cx.lanes,
            (aligned::inputs(operands), operands.outputs()),
            #[inline(always)]
            |warp, rows| {
                let (accumulator, rest) = rows.split_at_mut(product.accumulator_registers());
                let (a, rest) = rest.split_at_mut(product.a_registers());
                let (b, metadata) = rest.split_at_mut(product.b_registers());
                right.clear();
                product.read_a(simd, warp, [a, metadata], &mut left)?;
                product.read_b(simd, b, &mut right);
                product.accumulate(simd, &left, &right, accumulator);
                Ok(())
            },
        )
    }
}
