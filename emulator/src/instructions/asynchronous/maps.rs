//! `tensormap`: making a tensor map on the device.

use ptxemu_parser::ir::{Flag, Type};
use ptxemu_trace::{Access, Role};

use super::refuse_blackwell;
use crate::TensorMap;
use crate::instructions::agent::Inputs;
use crate::instructions::basic::immediate;
use crate::lanes::WARP;
use crate::lower::{Decoded, Decoder, refuse};
use crate::memory::Aperture;
use crate::tensor_map::{Element, Field, MOST_RANK};

const MAP_BYTES: u32 = TensorMap::BYTES as u32;

pub(in crate::instructions) fn tensormap(d: &mut Decoder<'_, '_>) -> Decoded {
    if d.require(&[Flag::Replace, Flag::CpFenceproxy])? == Flag::Replace { replace(d) } else { publish(d) }
}

fn replace(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    refuse_blackwell(d)?;
    let (_, aperture, _) = (d.require(&[Tile])?, d.aperture()?, d.type_in(&[Type::B1024])?);
    let numbers = [GlobalAddress, Rank, BoxDim, GlobalDim, GlobalStride, ElementStride];
    let name = d.require(&[&numbers[..], &[Elemtype, InterleaveLayout, SwizzleMode, FillMode]].concat())?;
    let ty =
        d.type_in(if matches!(name, GlobalAddress | GlobalStride) { &[Type::B64] } else { &[Type::B32] })?;
    let mut inputs = Inputs::default();
    let map = inputs.pointer(d, aperture, 8)?;
    let mut listed = |field: Field, count: usize| match immediate(d)? as usize {
        nth if nth < count => Ok(field.nth(nth)),
        nth => refuse(format!("there is no `.{name}` number {nth}")),
    };
    let field = match name {
        GlobalAddress => Field::ADDRESS,
        Rank => Field::LAST_DIMENSION,
        BoxDim => listed(Field::BOX, MOST_RANK)?,
        GlobalDim => listed(Field::DIM, MOST_RANK)?,
        GlobalStride => listed(Field::STRIDE, MOST_RANK)?,
        ElementStride => listed(Field::STEP, MOST_RANK)?,
        Elemtype => Field::ELEMENT,
        InterleaveLayout => Field::INTERLEAVE,
        SwizzleMode => Field::SWIZZLE,
        _ => Field::NAN_FILL,
    };
    let value = d.source(ty)?;
    let known = match (name, d.constant_bits(value)) {
        _ if numbers.contains(&name) => true,
        (Elemtype, Some(code)) => Element::from_code(code).is_some(),
        (InterleaveLayout, Some(0..=2)) | (SwizzleMode, Some(0..=3)) | (FillMode, Some(0..=1)) => true,
        _ => false,
    };
    if !known {
        return refuse(format!("a Hopper GPU has no such `.{name}`"));
    }
    let value = inputs.add(value);
    inputs.emit(d, move |agent| {
        agent.change(agent.place(map), MAP_BYTES, Access::Store, |map| {
            field.encode(agent.get(value), |at, bytes| map.write_bytes(at, bytes));
        })
    })
}

/// `tensormap.cp_fenceproxy`. As on the GPU, each lane copies one word.
fn publish(d: &mut Decoder<'_, '_>) -> Decoded {
    const WORD: usize = TensorMap::BYTES / WARP;
    [Flag::TensormapGeneric, Flag::Sync, Flag::Aligned]
        .iter()
        .try_for_each(|&flag| d.require(&[flag]).map(drop))?;
    let (spaces, _, _, mut inputs) =
        ((d.aperture()?, d.aperture()?), d.order(), d.scope(), Inputs::default());
    let (to, from) = (inputs.pointer(d, spaces.0, WORD as u32)?, inputs.pointer(d, spaces.1, WORD as u32)?);
    if spaces != (Aperture::Global, Aperture::Shared) || immediate(d)? != MAP_BYTES {
        return refuse("it copies only 128 bytes, from `.shared::cta` to `.global`");
    }
    inputs.emit_for_warp(d, move |agent| {
        let offset = agent.lane % WARP * WORD;
        let from = agent.within(agent.place(from), offset, Access::Load)?;
        let word: u32 = agent.read(from, WORD as u32, Role::Data)?.read(0);
        agent.write(agent.within(agent.place(to), offset, Access::Store)?, &word.to_le_bytes(), None)
    })
}
