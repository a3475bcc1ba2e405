//! Instructions in which the lanes of a warp see one another.

use ptxemu_parser::ir::{Flag, Operand, Type};

use super::float::Extreme;
use crate::execute::{Context, Handler, Operands, Operation, Stop, scalar};
use crate::lanes::{Bits, Class, GANG_WARPS, Mask, Portable, Row, Simd, WARP};
use crate::lower::{Decoded, Decoder, Effect, Value, Values};

/// With `.sync` the lanes that the last operand names meet first. The forms from before sm_70 take whichever lanes
/// are there.
fn exchange(
    d: &mut Decoder<'_, '_>,
    handler: Box<dyn Handler>,
    outputs: &[Class],
    inputs: &[Value],
) -> Decoded<Values> {
    if d.flag(Flag::Sync) {
        let members = d.source(Type::B32)?;
        return Ok(d.collective(handler, members, outputs, inputs));
    }
    let everyone = d.constant(u32::MAX);
    Ok(d.emit(handler, Effect::Varying, outputs, &[inputs, &[everyone]].concat()))
}

pub(super) fn activemask(d: &mut Decoder<'_, '_>) -> Decoded {
    let handler = scalar(|cx, operands| {
        cx.lanes.write::<u32>(Portable, operands.output(), |warp| [cx.lanes.active_in(warp); WARP]);
        Ok(())
    });
    d.type_in(&[Type::B32])?;
    d.result::<u32>(|d| Ok(d.emit(handler, Effect::Varying, &[Class::Narrow], &[])[0]))
}

pub(super) fn shfl(d: &mut Decoder<'_, '_>) -> Decoded {
    let (mode, ty) = (d.require(&[Flag::Up, Flag::Down, Flag::Bfly, Flag::Idx])?, d.type_in(&[Type::B32])?);
    let ((value, in_range), inputs) = (d.operand_pair()?, d.sources([ty; 3])?);
    let outputs = exchange(d, Shuffle(mode).vectorized(), &[Class::Narrow, Class::Predicate], &inputs)?;
    d.write(value, ty, outputs[0])?;
    d.write(in_range, Type::Pred, outputs[1])
}

struct Shuffle(Flag);

impl Shuffle {
    /// The lane that each lane reads, and a bit for each whose source was in range.
    #[inline(always)]
    fn sources(&self, simd: impl Simd, offsets: &Row<u32>, controls: &Row<u32>) -> (Row<u32>, u32) {
        let (mut sources, mut in_range) = ([0; WARP], [0; WARP]);
        for at in 0..WARP {
            let (lane, offset, control) = (at as i32, offsets[at] as i32 & 31, controls[at] as i32);
            let segment = control >> 8 & 31;
            let bound = lane & segment | control & 31 & !segment;
            let source = match self.0 {
                Flag::Up => lane - offset,
                Flag::Down => lane + offset,
                Flag::Bfly => lane ^ offset,
                _ => lane & segment | offset & !segment,
            };
            let valid = if self.0 == Flag::Up { source >= bound } else { source <= bound };
            (sources[at], in_range[at]) =
                (if valid { source } else { lane } as u32, u32::from(valid).wrapping_neg());
        }
        (sources, simd.pack(&in_range))
    }
}

impl Operation for Shuffle {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let (lanes, [value, offset, control]) = (&cx.lanes, operands.first());
        let same_for_all = lanes.uniform(offset).and(lanes.uniform(control)).is_some();
        let (values, offsets) = (lanes.source::<u32>(simd, value), lanes.source::<u32>(simd, offset));
        let (controls, dest) =
            (lanes.source::<u32>(simd, control), lanes.dest::<u32>(simd, operands.output()));
        let (mut in_range, mut sources, mut valid, mut known) = (Mask::NONE, [0; WARP], 0, false);
        for warp in lanes.warps() {
            if !known {
                (sources, valid) = self.sources(simd, &offsets.row(simd, warp), &controls.row(simd, warp));
                known = same_for_all;
            }
            let mut row = values.row(simd, warp);
            if lanes.active_in(warp) != !0 {
                // The manual leaves it open, and the GPU reads zero from an absent lane.
                let present = simd.expand(lanes.active_in(warp));
                (0..WARP).for_each(|lane| row[lane] &= present[lane]);
            }
            dest.put(simd, warp, simd.permute(&row, &sources));
            in_range.0[warp.index()] = valid;
        }
        lanes.set_predicate(operands.outputs()[1], in_range);
        Ok(())
    }
}

/// Whose result a collective works out at a time.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Serves {
    Lane,
    Group,
}

/// A collective with a number and a predicate for results. `compute` gets the bits of the warp's first operand, the
/// lanes that take part, and the lane that asks.
fn groupwise(
    serves: Serves,
    compute: impl Fn(&Row<u64>, u32, usize) -> (u32, bool) + Send + Sync + 'static,
) -> Box<dyn Handler> {
    scalar(move |cx, operands| {
        let (lanes, mut numbers, mut truths) = (&cx.lanes, [Row::default(); GANG_WARPS], Mask::NONE);
        let ([first], members) = (operands.first(), operands.inputs()[operands.inputs().len() - 1]);
        for warp in lanes.warps() {
            let (values, members, active) =
                (lanes.bits_row(first, warp), lanes.source::<u32>(Portable, members), lanes.active_in(warp));
            let mut last = None;
            for lane in Bits(active) {
                let group = members.get(warp, lane) & active;
                let (number, truth) = match last {
                    Some((same, result)) if same == group && serves == Serves::Group => result,
                    _ => last.insert((group, compute(&values, group, lane))).1,
                };
                numbers[warp.index()][lane] = number;
                truths.0[warp.index()] |= u32::from(truth) << lane;
            }
        }
        lanes.write::<u32>(Portable, operands.output(), |warp| numbers[warp.index()]);
        lanes.set_predicate(operands.outputs()[1], truths);
        Ok(())
    })
}

/// Runs a [`groupwise`] handler, and writes its number and its predicate.
fn groupwise_into(
    d: &mut Decoder<'_, '_>,
    handler: Box<dyn Handler>,
    inputs: &[Value],
    [number, truth]: [&Operand; 2],
) -> Decoded {
    let outputs = exchange(d, handler, &[Class::Narrow, Class::Predicate], inputs)?;
    d.write(number, Type::B32, outputs[0])?;
    d.write(truth, Type::Pred, outputs[1])
}

pub(super) fn vote(d: &mut Decoder<'_, '_>) -> Decoded {
    let mode = d.require(&[Flag::All, Flag::Any, Flag::Uni, Flag::Ballot])?;
    let ty = d.type_in(if mode == Flag::Ballot { &[Type::B32] } else { &[Type::Pred] })?;
    let (destination, vote) = (d.operand()?, d.source(Type::Pred)?);
    let tally = exchange(d, Ballot.vectorized(), &[Class::Narrow; 2], &[vote])?;
    let [ayes, noes] = [tally[0], tally[1]];
    let result = match mode {
        Flag::All => d.apply(|noes: u32| noes == 0, [noes]),
        Flag::Any => d.apply(|ayes: u32| ayes != 0, [ayes]),
        Flag::Uni => d.apply(|ayes: u32, noes: u32| ayes == 0 || noes == 0, [ayes, noes]),
        _ => ayes,
    };
    d.write(destination, ty, result)
}

/// Gives each lane the members that vote for, and those that vote against.
struct Ballot;

impl Operation for Ballot {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let (lanes, [vote, members]) = (&cx.lanes, operands.first());
        let (vote, members) = (lanes.predicate(vote), lanes.source::<u32>(simd, members));
        let dests = [0, 1].map(|nth| lanes.dest::<u32>(simd, operands.outputs()[nth]));
        for warp in lanes.warps() {
            let (members, ayes) = (members.row(simd, warp), vote.0[warp.index()]);
            for (dest, side) in dests.iter().zip([ayes, !ayes]) {
                let mut row = members;
                row.iter_mut().for_each(|members| *members &= side & lanes.active_in(warp));
                dest.put(simd, warp, row);
            }
        }
        Ok(())
    }
}

pub(super) fn match_(d: &mut Decoder<'_, '_>) -> Decoded {
    let (mode, ty) = (d.require(&[Flag::Any, Flag::All])?, d.type_in(&[Type::B32, Type::B64])?);
    let (destinations, value) = (d.operand_pair()?, d.source(ty)?);
    let serves = if mode == Flag::Any { Serves::Lane } else { Serves::Group };
    let handler = groupwise(serves, move |values, group, lane| {
        let alike = Bits(group)
            .filter(|&other| values[other] == values[lane])
            .fold(0, |alike, other| alike | 1 << other);
        (if mode == Flag::Any || alike == group { alike } else { 0 }, alike == group)
    });
    groupwise_into(d, handler, &[value], destinations.into())
}

pub(super) fn redux(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    let (operation, ty) = (d.require(&[Add, Min, Max, And, Or, Xor])?, d.ty()?);
    if let (Min | Max, Type::F32) = (operation, ty) {
        let extreme = Extreme::of(d, operation == Max);
        let choose = move |a, b| extreme.of_f32(f32::from_bits(a), f32::from_bits(b)).to_bits();
        // A lone member's value still loses its sign or its payload.
        return reduce(d, ty, move |a| choose(a, a), choose);
    }
    let combine: fn(u32, u32) -> u32 = match (operation, ty) {
        (Add, Type::U32 | Type::S32) => u32::wrapping_add,
        (Min, Type::U32) => Ord::min,
        (Max, Type::U32) => Ord::max,
        (Min, Type::S32) => |a, b| (a as i32).min(b as i32) as u32,
        (Max, Type::S32) => |a, b| (a as i32).max(b as i32) as u32,
        (And, Type::B32) => |a, b| a & b,
        (Or, Type::B32) => |a, b| a | b,
        (Xor, Type::B32) => |a, b| a ^ b,
        _ => return d.refuse_type(ty),
    };
    reduce(d, ty, |total| total, combine)
}

fn reduce(
    d: &mut Decoder<'_, '_>,
    ty: Type,
    finish: impl Fn(u32) -> u32 + Send + Sync + 'static,
    combine: impl Fn(u32, u32) -> u32 + Send + Sync + 'static,
) -> Decoded {
    let (destination, value) = (d.operand()?, d.source(ty)?);
    let handler = groupwise(Serves::Group, move |values, group, _| {
        (Bits(group).map(|lane| values[lane] as u32).reduce(&combine).map_or(0, &finish), false)
    });
    groupwise_into(d, handler, &[value], [destination, &Operand::Sink])
}

/// The lowest member is elected.
pub(super) fn elect(d: &mut Decoder<'_, '_>) -> Decoded {
    let destinations = d.operand_pair()?;
    let handler = groupwise(Serves::Lane, |_, group, lane| {
        (group.trailing_zeros(), group.trailing_zeros() as usize == lane)
    });
    groupwise_into(d, handler, &[], destinations.into())
}
