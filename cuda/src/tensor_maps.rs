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

/// The last `CUtensorMapInterleave`, `CUtensorMapSwizzle` and `CUtensorMapL2promotion` that Hopper has.
const INTERLEAVE_32: u32 = 2;
const SWIZZLE_128: u32 = 3;
const PROMOTE_256: u32 = 3;
const FILL_WITH_NAN: u32 = 1;

/// The parameters that both kinds of map begin with.
struct Tensor {
    element: u32,
    rank: u32,
    address: u64,
    dims: In<u64>,
    strides: In<u64>,
}

/// Those that both end with.
struct Traversal {
    steps: In<u32>,
    interleave: u32,
    swizzle: u32,
    promotion: u32,
    fill: u32,
}

#[rustfmt::skip]
pub(crate) fn export(table: &mut Table) {
    table.add(
        "cuTensorMapEncodeTiled",
        |to, element, rank, address, dims, strides, box_dims: In<u32>, steps, interleave, swizzle, promotion, fill| {
            let tensor = Tensor { element, rank, address, dims, strides };
            let map = tensor.builder(Traversal { steps, interleave, swizzle, promotion, fill })?;
            store(to, map.tiled(&box_dims.list(rank as usize)?))
        },
    );
    table.add(
        "cuTensorMapEncodeIm2col",
        |to, element, rank, address, dims, strides, lower: In<i32>, upper: In<i32>, channels, pixels,
         steps, interleave, swizzle, promotion, fill| {
            let tensor = Tensor { element, rank, address, dims, strides };
            let map = tensor.builder(Traversal { steps, interleave, swizzle, promotion, fill })?;
            // Neither the channels nor the images have corners.
            let corners = rank.saturating_sub(2) as usize;
            store(to, map.im2col(&lower.list(corners)?, &upper.list(corners)?, channels, pixels))
        },
    );
    table.add("cuTensorMapReplaceAddress", |map: Map, address: u64| {
        store(map, TensorMap::from_bytes(map.input().get()?).and_then(|map| map.with_address(address)))
    });
}

impl Tensor {
    fn builder(
        self,
        Traversal { steps, interleave, swizzle, promotion, fill }: Traversal,
    ) -> Result<TensorMapBuilder> {
        device::ready()?;
        require((1..=MOST_RANK).contains(&self.rank) && fill <= FILL_WITH_NAN)?;
        require(interleave <= INTERLEAVE_32 && swizzle <= SWIZZLE_128 && promotion <= PROMOTE_256)?;
        let &(element, flushes) = ELEMENTS.get(self.element as usize).ok_or(Error::INVALID_VALUE)?;
        let rank = self.rank as usize;
        Ok(TensorMap::builder(element, self.address, &self.dims.list(rank)?, &self.strides.list(rank - 1)?)
            .element_strides(&steps.list(rank)?)
            .interleave(16 * interleave)
            .swizzle(if swizzle == 0 { 0 } else { 16 << swizzle })
            .nan_fill(fill == FILL_WITH_NAN)
            .flush_subnormals(flushes))
    }
}

fn store(to: Map, map: std::result::Result<TensorMap, ptxemu_emulator::Error>) -> Result<()> {
    to.set(map.map_err(|error| Error::INVALID_VALUE.because(error.to_string()))?.to_bytes())
}
