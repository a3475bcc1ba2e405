//! `wmma.mma`.

use ptxemu_parser::ir::{Flag, Type};

use super::double::Doubles;
use super::fragment::{Fragment, Matrix};
use super::mma::{emit, take_fragment};
use super::product::{Method, Product};
use super::{register_type, take_row_major, take_shape};
use crate::instructions::float::is_before;
use crate::lower::{Decoded, Decoder, Value, Values, Width, refuse};
use crate::numeric::Format;

pub(super) fn mma(d: &mut Decoder<'_, '_>) -> Decoded {
    // A fragment is the same whichever way it was loaded.
    let (shape, row_major) = (take_shape(d)?, [take_row_major(d)?, take_row_major(d)?]);
    let types = match ([d.ty()?, d.ty()?], d.optional_type()) {
        ([result, c], None) => [result, Type::F16, Type::F16, c],
        ([result, a], Some(b)) => [result, a, b, d.ty()?],
    };
    let [result, a, b, c] = types;
    let factors = [Fragment::new(Matrix::A, a, shape)?, Fragment::new(Matrix::B, b, shape)?];
    let accumulator = Fragment::new(Matrix::Accumulator, c, shape)?;
    let converts =
        matches!(types, [Type::F16, Type::F16, _, Type::F32] | [Type::F32, Type::F16, _, Type::F16]);
    if a != b || result != c && !converts {
        return refuse("its types don't go together");
    } else if a.bits() < 8 && row_major != [true, false] {
        return refuse("this shape takes only `.row.col`");
    } else if a == Type::F16 && is_before(d, (6, 5)) {
        // ptxas still takes it there, and does nothing about it.
        d.ignore(&[Flag::Satfinite]);
    }
    let destination = d.operand()?;
    let results = match a {
        Type::F64 => Doubles::decode(d, types, shape)?,
        _ => on_tensor_cores(d, factors, accumulator, result)?,
    };
    d.write_vector(destination, register_type(result), &results, Width::Exact)
}

fn on_tensor_cores(
    d: &mut Decoder<'_, '_>,
    [a, b]: [Fragment; 2],
    c: Fragment,
    result: Type,
) -> Decoded<Values> {
    let working = if result == c.ty { result } else { Type::F32 };
    let mut product = Product::take(d, [working, a.ty, b.ty], a.halves(), a.depth())?;
    if let (Type::Tf32, Method::OneStep(datapath)) = (a.ty, product.method) {
        product.method = Method::TwoSteps(datapath);
    }
    let mut take = |fragment: Fragment| {
        let named = take_fragment(d, fragment.ty, fragment.named_registers())?;
        Ok(Values::from(&named[..fragment.registers()]))
    };
    let (mut left, mut right, mut sums) = (take(a)?, take(b)?, take(c)?);
    if a.is_swapped() {
        std::mem::swap(&mut left, &mut right);
    }
    if c.ty != working {
        let mut widen =
            |pair: Value, shift: u32| d.apply(move |pair: u32| Format::F16.widen(pair >> shift), [pair]);
        sums = sums.iter().flat_map(|&pair| [widen(pair, 0), widen(pair, 16)]).collect();
    }
    let factors = left.chunks(product.a_registers()).cycle().zip(right.chunks(product.b_registers()).cycle());
    let parts = sums.chunks(product.accumulator_registers()).zip(factors);
    let sums: Values =
        parts.flat_map(|(sums, (left, right))| emit(d, product, [sums, left, right])).collect();
    if result == working {
        return Ok(sums);
    }
    let narrow = |low: f32, high: f32| Format::F16.nearest(low) | Format::F16.nearest(high) << 16;
    Ok(sums.as_chunks().0.iter().map(|&pair: &[Value; 2]| d.apply(narrow, pair)).collect())
}
