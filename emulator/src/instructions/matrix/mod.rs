//! The tensor cores' instructions, and those that move their operands.
//!
//! A *tile* is 8 rows of 16 bytes, and one register of a warp holds them in their order: lane `4 * row + n` has a
//! row's `n`th word. Nearly every multiplication comes down to a [`Product`](product::Product) of such tiles, whose
//! rows run along *k*.

mod aligned;
mod block;
mod descriptor;
mod dot;
mod double;
mod fragment;
mod mma;
mod plane;
mod product;
mod quad_pairs;
mod scaling;
mod sparse;
mod tiles;
mod warpgroup;
mod wgmma;
mod wmma;
mod wmma_memory;

use ptxemu_parser::ir::{Flag, Opcode, Shape, Type};

use crate::lower::{Decoded, Decoder, refuse};

/// The rows of a tile, and the side of a block of results.
const SIDE: usize = 8;
const ROW_BYTES: u32 = 16;
const ROW_WORDS: usize = 4;
const ROW_BITS: usize = 128;

pub(super) fn decode(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    if opcode == Opcode::Tcgen05 {
        return refuse("`tcgen05` isn't supported: it needs tensor cores newer than sm_90a's");
    }
    if let Some(flag) = d.one_of(NEWER_THAN_HOPPER) {
        return refuse(format!("`.{flag}` isn't supported: it needs tensor cores newer than sm_90a's"));
    }
    // PTX before 6.3 leaves `.aligned` out.
    d.ignore(&[Flag::Aligned]);
    d.require(&[Flag::Sync])?;
    match opcode {
        Opcode::Ldmatrix => tiles::ldmatrix(d),
        Opcode::Stmatrix => tiles::stmatrix(d),
        Opcode::Movmatrix => tiles::movmatrix(d),
        Opcode::Mma => mma::mma(d),
        Opcode::Wmma => match d.require(&[Flag::Load, Flag::Store, Flag::Mma])? {
            Flag::Load => wmma_memory::load(d),
            Flag::Store => wmma_memory::store(d),
            _ => wmma::mma(d),
        },
        _ => wgmma::wgmma(d),
    }
}

const NEWER_THAN_HOPPER: &[Flag] = &[
    Flag::KindF8f6f4,
    Flag::KindMxf4,
    Flag::KindMxf4nvf4,
    Flag::KindMxf8f6f4,
    Flag::BlockScale,
    Flag::B8x16,
];

/// Takes the shape, as `[m, n, k]`.
fn take_shape(d: &mut Decoder<'_, '_>) -> Decoded<[usize; 3]> {
    d.shape().map_or_else(|| refuse("it lacks a shape"), |Shape { m, n, k }| Ok([m, n, k].map(usize::from)))
}

fn refuse_shape<T>([m, n, k]: [usize; 3], ty: Type) -> Decoded<T> {
    let depth = if k == 0 { String::new() } else { format!("k{k}") };
    refuse(format!("up to sm_90a, this instruction has no `.m{m}n{n}{depth}` for `.{ty}`"))
}

/// Takes `.row` or `.col`, and says whether it was the first.
fn take_row_major(d: &mut Decoder<'_, '_>) -> Decoded<bool> {
    Ok(d.require(&[Flag::Row, Flag::Col])? == Flag::Row)
}

/// Takes an operand that must be one of these constants.
fn take_constant(d: &mut Decoder<'_, '_>, what: &str, allowed: &[i32]) -> Decoded<i32> {
    let value = d.source(Type::S32)?;
    match d.constant_bits(value).map(|bits| bits as i32) {
        Some(constant) if allowed.contains(&constant) => Ok(constant),
        _ => {
            let allowed: Vec<_> = allowed.iter().map(i32::to_string).collect();
            refuse(format!("{what} must be the constant {}", allowed.join(" or ")))
        }
    }
}

/// The type that a fragment's registers are read and written as.
fn register_type(element: Type) -> Type {
    if matches!(element, Type::F32 | Type::F64) { element } else { Type::B32 }
}
