//! `wgmma`. A product is done when it is issued, each of the four warps working out its own 16 rows.
//!
//! On a GPU the four read shared memory as one. Here they meet before a product, so that whatever any of them waited
//! for is there for all, and again after it, so that none can free what another has yet to read.

use std::sync::Arc;

use ptxemu_parser::ir::{Flag, Operand, Type};
use ptxemu_trace::{Access, Space, Transfer};

use super::descriptor::Descriptor;
use super::dot::Datapath;
use super::plane::Planes;
use super::product::{Left, Method, Product};
use super::sparse::Sparsity;
use super::{
    ROW_BITS, ROW_BYTES, SIDE, aligned, refuse_shape, register_type, take_constant, take_shape, warpgroup,
};
use crate::execute::{Context, Operands, Operation, Stop};
use crate::lanes::{Class, Lanes, Row, Simd, Slot, WARP};
use crate::lower::{Decoded, Decoder, Values, Width, refuse};
use crate::program::Exit;

/// A warp's tiles of A along *m*, and along *k*.
const HALVES: usize = 2;
const DEPTH: usize = 2;

pub(super) fn wgmma(d: &mut Decoder<'_, '_>) -> Decoded {
    match d.require(&[Flag::MmaAsync, Flag::Fence, Flag::CommitGroup, Flag::WaitGroup])? {
        Flag::MmaAsync => return mma_async(d),
        Flag::WaitGroup => {
            let pending = d.source(Type::U32)?;
            if d.constant_bits(pending).is_none() {
                return refuse("the number of groups must be a constant");
            }
        }
        _ => {}
    }
    aligned::emit(d, Meet, &[], &[]);
    Ok(())
}

struct Meet;

impl Operation for Meet {
    #[inline(always)]
    fn run(&self, _: impl Simd, _: &mut Context<'_>, _: &Operands) -> Result<(), Stop> {
        Ok(())
    }
}

/// Takes the modifiers. Gives the product for eight columns, how many of those there are, and whether A is sparse.
fn take_product(d: &mut Decoder<'_, '_>) -> Decoded<(Product, usize, bool)> {
    let (sparse, shape @ [m, n, k]) = (d.flag(Flag::Sp), take_shape(d)?);
    let types @ [_, a, _] = [d.ty()?, d.ty()?, d.ty()?];
    let mut product = Product::take(d, types, HALVES, DEPTH)?;
    let exists = match product.method {
        Method::Bits { differing } => !differing && !sparse,
        _ => a.bits() >= 8,
    };
    let step = if a.is_float() || n <= 32 { SIDE } else { 2 * SIDE };
    let fits = m == 64 && (SIDE..=256).contains(&n) && n.is_multiple_of(step);
    if !exists || !fits || k * a.bits() as usize != (DEPTH * ROW_BITS) << usize::from(sparse) {
        return refuse_shape(shape, a);
    }
    if let (Type::E4m3 | Type::E5m2, Method::OneStep(datapath)) = (a, &mut product.method) {
        datapath.kept_bits = Datapath::FP8_BITS;
    }
    Ok((product, n / SIDE, sparse))
}

fn mma_async(d: &mut Decoder<'_, '_>) -> Decoded {
    let ((mut product, strips, sparse), destination, a) = (take_product(d)?, d.operand()?, d.operand()?);
    let (ty, count) = (register_type(product.accumulator), strips * product.accumulator_registers());
    let mut registers = d.read_vector(destination, ty, count, Width::Exact)?;
    let a_is_shared = !matches!(a, Operand::Vector(_)) && d.element_count(a) == 1;
    let a_descriptor = if a_is_shared {
        d.read(a, Type::B64)?
    } else {
        registers.extend(d.read_vector(a, Type::B32, product.a_registers(), Width::Exact)?);
        d.constant(0u64)
    };
    let b_descriptor = d.source(Type::B64)?;
    if sparse {
        let (sparsity, metadata) = Sparsity::take(d, product.a.ty, DEPTH)?;
        product.sparsity = Some(sparsity);
        registers.push(metadata);
    }
    let accumulates = d.source(Type::Pred)?;
    if product.a.ty.is_float() {
        for what in ["the scale of A", "the scale of B"] {
            if take_constant(d, what, &[1, -1])? < 0 {
                product.a = product.a.negated();
            }
        }
    }
    let mut take_transposed = |possible: bool| {
        Ok(possible && product.a.ty.bits() == 16 && take_constant(d, "a transposition", &[0, 1])? == 1)
    };
    let transposed = [take_transposed(a_is_shared)?, take_transposed(true)?];

    let multiply = Multiply { product, strips, a_is_shared, transposed };
    let describe = move |cx: &Context<'_>, inputs: &[Slot], lane: usize, transfers: &mut Vec<Transfer>| {
        multiply.describe(cx, inputs, lane, transfers);
    };
    d.trace_transfers(Arc::new(describe), &[a_descriptor, b_descriptor]);
    let inputs = [&[a_descriptor, b_descriptor, accumulates], &registers[..]].concat();
    d.exit(Exit::Warpgroup, &[], &[]);
    let results: Values = aligned::emit(d, multiply, &vec![Class::Narrow; count], &inputs);
    d.exit(Exit::Warpgroup, &[], &[]);
    d.write_vector(destination, ty, &results, Width::Exact)
}

/// Its inputs are the descriptors of A and B, whether to accumulate, the accumulator, any registers of A, and any
/// metadata.
#[derive(Clone, Copy)]
struct Multiply {
    product: Product,
    /// How many times eight columns it has.
    strips: usize,
    a_is_shared: bool,
    transposed: [bool; 2],
}

impl Multiply {
    /// Where the `nth` of a warp's tiles of A is, along *m* and *k*.
    #[inline(always)]
    fn a_tile(lanes: &Lanes<'_>, warp: usize, nth: usize) -> (usize, usize) {
        (warpgroup::rank(lanes, warp) * HALVES + nth % HALVES, nth / HALVES)
    }

    /// A warp reads its own rows of A, and all of B. The rows of those tiles are dealt out to its lanes in turn.
    fn describe(&self, cx: &Context<'_>, inputs: &[Slot], lane: usize, transfers: &mut Vec<Transfer>) {
        let lanes = &cx.lanes;
        let [a, b] = [0, 1].map(|nth| Descriptor::new(lanes.get(inputs[nth], lane), self.transposed[nth]));
        let (warp, lane, depth) = (lane / WARP, lane % WARP, self.product.b_registers());
        let of_a = self.a_is_shared.then(|| (a, Self::a_tile(lanes, warp, lane / SIDE)));
        let of_b = (lane / SIDE..self.strips * depth)
            .step_by(WARP / SIDE)
            .map(|nth| (b, (nth / depth, nth % depth)));
        transfers.extend(of_a.into_iter().chain(of_b).map(|(matrix, tile)| {
            Transfer::new(
                lane as u32,
                Space::Shared,
                Access::Load,
                matrix.address(&cx.memory, tile, lane % SIDE),
                ROW_BYTES,
            )
        }));
    }
}

impl Operation for Multiply {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        warpgroup::check_whole(cx)?;
        let (product, lanes, [a, b, accumulates]) = (&self.product, &cx.lanes, operands.first());
        let a = warpgroup::agreed(lanes, a, "A's descriptor")?;
        let b = warpgroup::agreed(lanes, b, "B's descriptor")?;
        let accumulates = warpgroup::agreed(lanes, accumulates, "the scale of D")?;
        let strip_planes = product.b_registers() * product.b.planes_per_tile;
        let (mut left, mut right) = (Left::default(), Planes::with_capacity(self.strips * strip_planes));
        let (mut tiles, mut descriptor_of_right) = ([Row::default(); HALVES * DEPTH], None);
        aligned::by_warp::<u32>(
            simd,
            lanes,
            (&aligned::inputs(operands)[3..], operands.outputs()),
            #[inline(always)]
            |warp, rows| {
                let (at, (accumulator, rest)) = (warp.index(), rows.split_at_mut(operands.outputs().len()));
                let (a_tiles, metadata) = if self.a_is_shared {
                    let matrix = Descriptor::new(a[at], self.transposed[0]);
                    for (nth, tile) in tiles.iter_mut().enumerate() {
                        *tile = matrix.tile(simd, &cx.memory, Self::a_tile(lanes, at, nth), at * WARP)?;
                    }
                    (&tiles[..], &*rest)
                } else {
                    rest.split_at(tiles.len())
                };
                product.read_a(simd, warp, [a_tiles, metadata], &mut left)?;
                if descriptor_of_right.replace(b[at]) != Some(b[at]) {
                    let matrix = Descriptor::new(b[at], self.transposed[1]);
                    let tiles = &mut tiles[..product.b_registers()];
                    right.clear();
                    for strip in 0..self.strips {
                        for (deep, tile) in tiles.iter_mut().enumerate() {
                            *tile = matrix.tile(simd, &cx.memory, (strip, deep), at * WARP)?;
                        }
                        product.read_b(simd, tiles, &mut right);
                    }
                }
                if accumulates[at] == 0 {
                    accumulator.fill(Row::default());
                }
                let strips = accumulator.chunks_mut(product.accumulator_registers());
                for (b, sums) in right.chunks(strip_planes).zip(strips) {
                    product.accumulate(simd, &left, b, sums);
                }
                Ok(())
            },
        )
    }
}
