//! `ldmatrix`, `stmatrix` and `movmatrix`, which move tiles of 16-bit elements.

use ptxemu_parser::ir::{Flag, Operand, Type};
use ptxemu_trace::{Access, Space};

use super::{ROW_BYTES, SIDE, aligned, refuse_shape, take_shape};
use crate::FaultKind;
use crate::execute::{Context, Operands, Operation, Stop};
use crate::lanes::{Bits, Class, GANG_WARPS, Lanes, Mask, Row, Simd, WARP};
use crate::lower::{Decoded, Decoder, Value, Values, Width, refuse};
use crate::memory::{Aperture, Request};

/// Up to four tiles for each warp of a gang.
type Staging = [[Row<u32>; 4]; GANG_WARPS];

fn take_tile_shape(d: &mut Decoder<'_, '_>) -> Decoded {
    match (take_shape(d)?, d.ty()?) {
        ([8, 8, 0], Type::B16) => Ok(()),
        (shape, ty) => refuse_shape(shape, ty),
    }
}

pub(super) fn ldmatrix(d: &mut Decoder<'_, '_>) -> Decoded {
    let (tiles, destination, place) = (Tiles::take(d, Access::Load)?, d.operand()?, d.operand()?);
    let values = tiles.emit(d, Load(tiles), place, &vec![Class::Narrow; tiles.count], &[])?;
    d.write_vector(destination, Type::B32, &values, Width::Exact)
}

pub(super) fn stmatrix(d: &mut Decoder<'_, '_>) -> Decoded {
    let (tiles, place, source) = (Tiles::take(d, Access::Store)?, d.operand()?, d.operand()?);
    let values = d.read_vector(source, Type::B32, tiles.count, Width::Exact)?;
    tiles.emit(d, Store(tiles), place, &[], &values).map(drop)
}

pub(super) fn movmatrix(d: &mut Decoder<'_, '_>) -> Decoded {
    take_tile_shape(d)?;
    d.require(&[Flag::Trans])?;
    d.result::<u32>(|d| {
        let tile = d.source(Type::B32)?;
        Ok(aligned::emit(d, Transpose, &[Class::Narrow], &[tile])[0])
    })
}

/// What a load or a store moves.
#[derive(Clone, Copy)]
struct Tiles {
    count: usize,
    transposed: bool,
    request: Request,
}

impl Tiles {
    fn take(d: &mut Decoder<'_, '_>, access: Access) -> Decoded<Self> {
        take_tile_shape(d)?;
        let count = match d.require(&[Flag::X1, Flag::X2, Flag::X4])? {
            Flag::X1 => 1,
            Flag::X2 => 2,
            _ => 4,
        };
        let aperture @ (Aperture::Shared | Aperture::Generic) = d.aperture()? else {
            return refuse("it reaches only the block's shared memory");
        };
        Ok(Self {
            count,
            transposed: d.flag(Flag::Trans),
            request: Request::natural(aperture, access, ROW_BYTES),
        })
    }

    /// The lanes of a warp that give the address of a row.
    #[inline(always)]
    fn givers(&self) -> u32 {
        u32::MAX >> (WARP - SIDE * self.count)
    }

    fn emit(
        &self,
        d: &mut Decoder<'_, '_>,
        operation: impl Operation,
        place: &Operand,
        outputs: &[Class],
        data: &[Value],
    ) -> Decoded<Values> {
        let address = d.address(place, self.request.aperture)?;
        d.trace_access(&address, self.request, self.givers());
        let values = aligned::emit(d, operation, outputs, &address.with(data));
        d.accesses(&address);
        Ok(values)
    }

    /// The gang's lanes that give rows, none of which has a generic address outside shared memory.
    #[inline(always)]
    fn giving<'a>(&self, simd: impl Simd, lanes: &Lanes<'a>, operands: &Operands) -> Result<Lanes<'a>, Stop> {
        let givers = lanes.narrowed_to(simd, Mask([self.givers(); GANG_WARPS]));
        if self.request.aperture == Aperture::Generic {
            for warp in givers.warps() {
                let addresses = operands.address().row(simd, &givers, warp);
                let is_stray = |&lane: &usize| Aperture::Generic.resolve(addresses[lane]).0 != Space::Shared;
                if let Some(lane) = Bits(self.givers()).find(is_stray) {
                    let message = format!("the row at {:#x} isn't in shared memory", addresses[lane]);
                    return Err(Stop::new(FaultKind::OutOfBounds, warp.index() * WARP + lane, message));
                }
            }
        }
        Ok(givers)
    }

    #[inline(always)]
    fn oriented(&self, simd: impl Simd, tile: Row<u32>) -> Row<u32> {
        if self.transposed { transpose(simd, &tile) } else { tile }
    }
}

/// Transposes a tile of 16-bit elements.
#[inline(always)]
pub(super) fn transpose(simd: impl Simd, tile: &Row<u32>) -> Row<u32> {
    let (mut upper, mut lower) = ([0; WARP], [0; WARP]);
    for lane in 0..WARP {
        upper[lane] = (lane % 4 * 8 + lane / 8) as u32;
        lower[lane] = upper[lane] + 4;
    }
    let (mut upper, lower) = (simd.permute(tile, &upper), simd.permute(tile, &lower));
    for lane in 0..WARP {
        let shift = lane / 4 % 2 * 16;
        upper[lane] = upper[lane] >> shift & 0xffff | lower[lane] >> shift << 16;
    }
    upper
}

struct Load(Tiles);

impl Operation for Load {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let (givers, mut staging) = (self.0.giving(simd, &cx.lanes, operands)?, Staging::default());
        let places = cx.memory.locate(simd, &givers, (operands.address(), &self.0.request), cx.scratch)?;
        places.for_each(&givers, |warp, lane, place| {
            staging[warp.index()].as_flattened_mut().as_chunks_mut().0[lane % WARP] =
                place.read::<[u32; 4]>(0);
        });
        for (nth, &slot) in operands.outputs().iter().enumerate() {
            let dest = cx.lanes.dest::<u32>(simd, slot);
            for warp in cx.lanes.warps() {
                dest.put(simd, warp, self.0.oriented(simd, staging[warp.index()][nth]));
            }
        }
        Ok(())
    }
}

struct Store(Tiles);

impl Operation for Store {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let (givers, mut staging) = (self.0.giving(simd, &cx.lanes, operands)?, Staging::default());
        for (nth, &slot) in operands.data()[..self.0.count].iter().enumerate() {
            let source = cx.lanes.source::<u32>(simd, slot);
            for warp in cx.lanes.warps() {
                staging[warp.index()][nth] = self.0.oriented(simd, source.row(simd, warp));
            }
        }
        let places = cx.memory.locate(simd, &givers, (operands.address(), &self.0.request), cx.scratch)?;
        places.for_each(&givers, |warp, lane, place| {
            place.write::<[u32; 4]>(0, staging[warp.index()].as_flattened().as_chunks().0[lane % WARP]);
        });
        Ok(())
    }
}

struct Transpose;

impl Operation for Transpose {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let [tile] = operands.first();
        let (source, dest) =
            (cx.lanes.source::<u32>(simd, tile), cx.lanes.dest::<u32>(simd, operands.output()));
        for warp in cx.lanes.warps() {
            dest.put(simd, warp, transpose(simd, &source.row(simd, warp)));
        }
        Ok(())
    }
}
