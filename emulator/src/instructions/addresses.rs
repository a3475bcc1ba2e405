//! Moves addresses between the generic space and the others, and between the blocks of a cluster.

use ptxemu_parser::ir::{Flag, Operand, Type};
use ptxemu_trace::Space;
use ptxemu_trace::address::{self, CLUSTER_RANK_SHIFT, LOCAL, PARAM, SHARED};

use super::basic::{add_constant, resize_unsigned};
use super::special::of_block;
use crate::lower::{Decoded, Decoder, Value, refuse};
use crate::memory::Aperture;

const ADDRESSES: &[Type] = &[Type::U32, Type::U64];
const RANK_BITS: u64 = 0xff << CLUSTER_RANK_SHIFT;

/// An address, which may be written as a variable or a register plus an offset, in a wide value.
fn wide_source(d: &mut Decoder<'_, '_>, aperture: Aperture) -> Decoded<Value> {
    match d.operand()? {
        constant @ Operand::Constant(_) => d.read(constant, Type::U64),
        &Operand::Sum(register, selector, offset) => {
            let base = d.pointer(&Operand::Register(register, selector), aperture)?;
            Ok(add_constant(d, base, offset))
        }
        operand => d.pointer(operand, aperture),
    }
}

pub(super) fn cvta(d: &mut Decoder<'_, '_>) -> Decoded {
    let (to_space, aperture, ty, destination) =
        (d.flag(Flag::To), d.aperture()?, d.type_in(ADDRESSES)?, d.operand()?);
    let address = wide_source(d, if to_space { Aperture::Generic } else { aperture })?;
    let window = match aperture {
        Aperture::Shared | Aperture::Cluster => SHARED.start as i64,
        Aperture::Local => LOCAL.start as i64,
        _ => 0,
    };
    let converted = match aperture {
        Aperture::Generic => return refuse("it lacks a state space"),
        _ if ty == Type::U32 && !to_space => return refuse("generic addresses have 64 bits"),
        // A function's own parameters are in local memory.
        Aperture::Param if to_space => d.apply_scalar(|generic: u64| address::resolve(generic).1, [address]),
        Aperture::Param => d.apply_scalar(
            |within: u64| if within < PARAM.start { within + LOCAL.start } else { within },
            [address],
        ),
        _ => add_constant(d, address, if to_space { -window } else { window }),
    };
    let converted = resize_unsigned(d, converted, 64, ty.bits());
    d.write(destination, ty, converted)
}

pub(super) fn isspacep(d: &mut Decoder<'_, '_>) -> Decoded {
    let (aperture, destination) = (d.aperture()?, d.operand()?);
    if aperture == Aperture::Generic {
        return refuse("it lacks a state space");
    }
    let (generic, own_rank) = (wide_source(d, Aperture::Generic)?, of_block(d, |cx| cx.memory.rank));
    let is_in = move |generic: u64, own_rank: u32| match (aperture, address::resolve(generic)) {
        (Aperture::Shared, (Space::Shared, within)) => within >> CLUSTER_RANK_SHIFT == own_rank.into(),
        (Aperture::Cluster, (Space::Shared, _)) | (Aperture::Local, (Space::Local, _)) => true,
        (Aperture::Const, (Space::Const, _)) | (Aperture::Param, (Space::Param, _)) => true,
        // The window on the parameters lies inside global memory.
        (Aperture::Global, (space, _)) => matches!(space, Space::Global | Space::Param),
        _ => false,
    };
    let answer = d.apply_scalar(is_in, [generic, own_rank]);
    d.write(destination, Type::Pred, answer)
}

pub(super) fn mapa(d: &mut Decoder<'_, '_>) -> Decoded {
    let (aperture, ty, destination) = (d.aperture()?, d.type_in(ADDRESSES)?, d.operand()?);
    let operands = [wide_source(d, aperture)?, d.source(Type::U32)?];
    let mapped = d.apply(
        |address: u64, rank: u32| address & !RANK_BITS | u64::from(rank) << CLUSTER_RANK_SHIFT & RANK_BITS,
        operands,
    );
    let mapped = resize_unsigned(d, mapped, 64, ty.bits());
    d.write(destination, ty, mapped)
}

pub(super) fn getctarank(d: &mut Decoder<'_, '_>) -> Decoded {
    let (aperture, _) = (d.aperture()?, d.type_in(ADDRESSES)?);
    d.result::<u32>(|d| {
        wide_source(d, aperture)
            .map(|address| d.apply(|address: u64| address as u32 >> CLUSTER_RANK_SHIFT, [address]))
    })
}
