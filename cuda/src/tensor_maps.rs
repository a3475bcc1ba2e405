//! Tensor maps, for the bulk tensor copies.

use ptxemu_emulator::{TensorMap, TensorMapBuilder};
use ptxemu_parser::ir::Type;

use crate::device;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};

type Map = Out<[u8; TensorMap::BYTES]>;

/// By `CUtensorMapDataType`, with whether reductions flush subnormals. Hopper has none of the later ones.
const ELEMENTS: [(Type, bool); 13] = [
    (Type::U8, false),
    (Type::U16, false),
    (Type::U32, false),
    (Type::S32, false),
    (Type::U64, false),
    (Type::S64, false),
    (Type::F16, false),
    (Type::F32, false),
    (Type::F64, false),
    (Type::Bf16, false),
    (Type::F32, true),
    (Type::Tf32, false),
    (Type::Tf32, true),
];
const MOST_RANK: u32 = 5;

pub(crate) fn export(table: &mut Table) {
    table.add(
        "cuTensorMapEncodeTiled",
        |to,
         element,
         rank: u32,
         address,
         dims,
         strides,
         box_dims: In<u32>,
         steps,
         interleave,
         swizzle,
         promotion,
         fill| {
            let tensor = builder(
                element,
                rank,
                address,
                [dims, strides],
                steps,
                [interleave, swizzle, promotion, fill],
            )?;
            store(to, tensor.tiled(&box_dims.list(rank as usize)?))
        },
    );
    table.add(
        "cuTensorMapEncodeIm2col",
        |to,
         element,
         rank: u32,
         address,
         dims,
         strides,
         lower: In<i32>,
         upper: In<i32>,
         channels,
         pixels,
         steps,
         interleave,
         swizzle,
         promotion,
         fill| {
            let tensor = builder(
                element,
                rank,
                address,
                [dims, strides],
                steps,
                [interleave, swizzle, promotion, fill],
            )?;
            let corners = rank.saturating_sub(2) as usize;
            store(to, tensor.im2col(&lower.list(corners)?, &upper.list(corners)?, channels, pixels))
        },
    );
    table.add("cuTensorMapReplaceAddress", |map: Map, address: u64| {
        store(map, TensorMap::from_bytes(map.input().get()?).and_then(|map| map.with_address(address)))
    });
}

fn builder(
    element: u32,
    rank: u32,
    address: u64,
    [dims, strides]: [In<u64>; 2],
    steps: In<u32>,
    [interleave, swizzle, promotion, fill]: [u32; 4],
) -> Result<TensorMapBuilder> {
    device::ready()?;
    require(
        (1..=MOST_RANK).contains(&rank) && interleave <= 2 && swizzle <= 3 && promotion <= 3 && fill <= 1,
    )?;
    let (&(element, flushes), rank) =
        (ELEMENTS.get(element as usize).ok_or(Error::INVALID_VALUE)?, rank as usize);
    Ok(TensorMap::builder(element, address, &dims.list(rank)?, &strides.list(rank - 1)?)
        .element_strides(&steps.list(rank)?)
        .interleave(16 * interleave)
        .swizzle(if swizzle == 0 { 0 } else { 16 << swizzle })
        .nan_fill(fill == 1)
        .flush_subnormals(flushes))
}

fn store(to: Map, map: std::result::Result<TensorMap, ptxemu_emulator::Error>) -> Result<()> {
    to.set(map.map_err(|error| Error::INVALID_VALUE.because(error.to_string()))?.to_bytes())
}
