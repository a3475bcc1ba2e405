//! What `mma`, `wmma` and `wgmma` share: 8 or 16 rows of A times 8 columns of B, added to an accumulator.

use ptxemu_parser::ir::{Flag, Type};
use smallvec::SmallVec;

use super::block::{Block, Dense, Factors, Pairing};
use super::dot::Datapath;
use super::plane::{Elements, Plane, Planes, turn};
use super::sparse::Sparsity;
use crate::execute::Stop;
use crate::lanes::{Eight, Row, Simd, WARP, Warp};
use crate::lower::{Decoded, Decoder, refuse};
use crate::numeric::{Format, single};

#[derive(Clone, Copy, Debug)]
pub(super) enum Method {
    /// One step for all of *k*.
    OneStep(Datapath),
    /// A step for the first half of A's planes, and one for the second.
    TwoSteps(Datapath),
    /// Two steps from zero, and then an ordinary addition of the accumulator.
    TwoStepsThenAdd(Datapath),
    Integers {
        saturates: bool,
    },
    Bits {
        differing: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Product {
    pub a: Elements,
    pub b: Elements,
    pub accumulator: Type,
    pub method: Method,
    /// A's tiles along *m*.
    pub halves: usize,
    /// A's tiles along *k*.
    pub depth: usize,
    pub sparsity: Option<Sparsity>,
}

/// A, ready to multiply. The planes of each half go by element, then by tile; so do B's.
#[derive(Default)]
pub(super) struct Left {
    planes: Planes,
    partners: SmallVec<[Row<u8>; 16]>,
}

impl Product {
    /// Checks that the types go together, and takes the modifiers that say how they are combined.
    pub(super) fn take(
        d: &mut Decoder<'_, '_>,
        [accumulator, a, b]: [Type; 3],
        halves: usize,
        depth: usize,
    ) -> Decoded<Self> {
        use Type::*;
        let method = match (accumulator, a, b) {
            (F16 | F32, F16, F16)
            | (F16 | F32, E4m3 | E5m2, E4m3 | E5m2)
            | (F32, Bf16, Bf16)
            | (F32, Tf32, Tf32) => {
                Method::OneStep(Datapath { kept_bits: Datapath::USUAL_BITS, half: accumulator == F16 })
            }
            (S32, U8 | S8, U8 | S8) | (S32, U4 | S4, U4 | S4) => {
                Method::Integers { saturates: d.flag(Flag::Satfinite) }
            }
            (S32, B1, B1) => {
                d.require(&[Flag::Popc])?;
                Method::Bits { differing: d.require(&[Flag::Xor, Flag::And])? == Flag::Xor }
            }
            _ => {
                return refuse(format!(
                    "up to sm_90a, no product of `.{a}` and `.{b}` is added to `.{accumulator}`"
                ));
            }
        };
        Ok(Self {
            a: Elements::new(a),
            b: Elements::new(b),
            accumulator,
            method,
            halves,
            depth,
            sparsity: None,
        })
    }

    #[inline(always)]
    pub(super) fn a_registers(&self) -> usize {
        self.halves * self.depth
    }

    #[inline(always)]
    pub(super) fn b_registers(&self) -> usize {
        if self.sparsity.is_some() { 2 * self.depth } else { self.depth }
    }

    #[inline(always)]
    pub(super) fn accumulator_registers(&self) -> usize {
        if self.accumulator == Type::F16 { self.halves } else { 2 * self.halves }
    }

    /// A's tiles go by *k*, then by half. Unless it is dense, `metadata` has one register.
    #[inline(always)]
    pub(super) fn read_a(
        &self,
        simd: impl Simd,
        warp: Warp,
        [tiles, metadata]: [&[Row<u32>]; 2],
        left: &mut Left,
    ) -> Result<(), Stop> {
        if let Some(sparsity) = self.sparsity {
            sparsity.check(tiles, &metadata[0], warp)?;
        }
        simd.outlined(
            #[inline(always)]
            || {
                left.planes.clear();
                left.partners.clear();
                for half in 0..self.halves {
                    for nth in 0..self.a.planes_per_tile {
                        for deep in 0..self.depth {
                            left.planes.push(self.a.plane(&tiles[deep * self.halves + half], nth));
                            if let Some(sparsity) = self.sparsity {
                                left.partners.push(sparsity.partners(&metadata[0], (half, deep), nth));
                            }
                        }
                    }
                }
            },
        );
        Ok(())
    }

    /// Appends the planes for eight columns of B, whose tiles are spoilt.
    #[inline(always)]
    pub(super) fn read_b(&self, simd: impl Simd, tiles: &mut [Row<u32>], planes: &mut Planes) {
        simd.outlined(
            #[inline(always)]
            || {
                for tile in &mut *tiles {
                    *tile = turn(simd, tile);
                }
                for nth in 0..self.b.planes_per_tile {
                    for tile in &*tiles {
                        planes.push(self.b.plane(tile, nth));
                    }
                }
            },
        );
    }

    /// Adds the product to the accumulator's registers.
    #[inline(always)]
    pub(super) fn accumulate(&self, simd: impl Simd, left: &Left, b: &[Plane], registers: &mut [Row<u32>]) {
        simd.outlined(
            #[inline(always)]
            || {
                let (count, each) =
                    (self.a.planes_per_tile * self.depth, if self.accumulator == Type::F16 { 1 } else { 2 });
                for half in 0..self.halves {
                    let (a, registers) =
                        (&left.planes[half * count..][..count], &mut registers[half * each..][..each]);
                    let mut block = unpack(simd, registers);
                    match self.sparsity {
                        None => self.add(
                            simd,
                            &mut block,
                            #[inline(always)]
                            |from, to| Factors { a: &a[from..to], b: &b[from..to], pairing: Dense },
                        ),
                        Some(_) => {
                            let partners = &left.partners[half * count..];
                            self.add(
                                simd,
                                &mut block,
                                #[inline(always)]
                                |from, to| Factors { a: &a[from..to], b, pairing: &partners[from..to] },
                            );
                        }
                    }
                    pack(simd, &block, registers);
                }
            },
        );
    }

    /// `factors` gives the terms of a range of A's planes.
    #[inline(always)]
    fn add<'a, P: Pairing>(
        &self,
        simd: impl Simd,
        block: &mut Block,
        factors: impl Fn(usize, usize) -> Factors<'a, P>,
    ) {
        let count = self.a.planes_per_tile * self.depth;
        let (datapath, step, held_back) = match self.method {
            Method::Integers { saturates } => return factors(0, count).add_integers(simd, saturates, block),
            Method::Bits { differing } => return factors(0, count).add_bits(simd, differing, block),
            Method::OneStep(datapath) => (datapath, count, None),
            Method::TwoSteps(datapath) => (datapath, count / 2, None),
            Method::TwoStepsThenAdd(datapath) => (datapath, count / 2, Some(std::mem::take(block))),
        };
        let mut from = 0;
        while from < count {
            factors(from, from + step).add_floats(simd, datapath, block);
            from += step;
        }
        if let Some(accumulator) = held_back {
            // A sum of two `f16` can be rounded to `f32` first.
            for (sum, old) in block.as_flattened_mut().iter_mut().zip(accumulator.as_flattened()) {
                *sum = single::canonical(f32::from_bits(*sum) + f32::from_bits(*old)).to_bits();
            }
        }
    }
}

/// A lane has two neighbours in a row of results: in one register if they are `f16`, or else in two.
#[inline(always)]
fn unpack(simd: impl Simd, registers: &[Row<u32>]) -> Block {
    let mut widened = Block::default();
    let pair = if let [halves] = registers {
        for (lane, &halves) in halves.iter().enumerate() {
            widened[0][lane] = Format::F16.widen(halves).to_bits();
            widened[1][lane] = Format::F16.widen(halves >> 16).to_bits();
        }
        &widened
    } else {
        registers
    };
    let (even, odd) = (simd.eighths(&pair[0]), simd.eighths(&pair[1]));
    let ([a, b], [c, d]) = (even[0].zip(odd[0]), even[1].zip(odd[1]));
    let ([e, f], [g, h]) = (even[2].zip(odd[2]), even[3].zip(odd[3]));
    [Eight::row([a, b, c, d]), Eight::row([e, f, g, h])]
}

#[inline(always)]
fn pack(simd: impl Simd, block: &Block, registers: &mut [Row<u32>]) {
    let ([a, b, c, d], [e, f, g, h]) = (simd.eighths(&block[0]), simd.eighths(&block[1]));
    let ([a, b], [c, d], [e, f], [g, h]) = (a.unzip(b), c.unzip(d), e.unzip(f), g.unzip(h));
    let (even, odd) = (Eight::row([a, c, e, g]), Eight::row([b, d, f, h]));
    if let [halves] = registers {
        for lane in 0..WARP {
            let (low, high) = (f32::from_bits(even[lane]), f32::from_bits(odd[lane]));
            halves[lane] = Format::F16.nearest(low) | Format::F16.nearest(high) << 16;
        }
    } else {
        (registers[0], registers[1]) = (even, odd);
    }
}
