//! The operations that move a gang's values between registers and memory.

use std::marker::PhantomData;

use ptxemu_parser::ir::Type;
use ptxemu_trace::Access;

use crate::execute::{Context, Handler, Operands, Operation, Stop};
use crate::lanes::{Lane, Simd};
use crate::lower::Address;
use crate::memory::{Aperture, Plain, Request, Rows};

/// Loads elements of that type, each extended to at least 32 bits.
pub(super) fn loader(ty: Type, request: Request, address: &Address) -> Box<dyn Handler> {
    match (ty, ty.bits()) {
        (Type::S8, _) => handler::<i8, false>(request, address),
        (Type::S16, _) => handler::<i16, false>(request, address),
        (_, 8) => handler::<u8, false>(request, address),
        (_, 16) => handler::<u16, false>(request, address),
        (_, 32) => handler::<u32, false>(request, address),
        _ => handler::<u64, false>(request, address),
    }
}

pub(super) fn storer(ty: Type, request: Request, address: &Address) -> Box<dyn Handler> {
    match ty.bits() {
        8 => handler::<u8, true>(request, address),
        16 => handler::<u16, true>(request, address),
        32 => handler::<u32, true>(request, address),
        _ => handler::<u64, true>(request, address),
    }
}

/// Which quick check an access tries before the general one.
const SHARED_ROWS: u8 = 0;
const GLOBAL_ROWS: u8 = 1;
const NO_ROWS: u8 = 2;

/// A load or a store of values that are each a `T`.
struct Move<T, const ROWS: u8, const STORES: bool>(Request, PhantomData<T>);

fn handler<T: Lane + Plain, const STORES: bool>(request: Request, address: &Address) -> Box<dyn Handler> {
    match (request.aperture, address.is_short()) {
        _ if request.size as usize != size_of::<T>() => {
            Move::<T, NO_ROWS, STORES>(request, PhantomData).vectorized()
        }
        (Aperture::Shared, true) => Move::<T, SHARED_ROWS, STORES>(request, PhantomData).vectorized(),
        (Aperture::Global | Aperture::Generic, false) => {
            Move::<T, GLOBAL_ROWS, STORES>(request, PhantomData).vectorized()
        }
        _ => Move::<T, NO_ROWS, STORES>(request, PhantomData).vectorized(),
    }
}

impl<T: Lane + Plain, const ROWS: u8, const STORES: bool> Move<T, ROWS, STORES> {
    #[inline(always)]
    fn rows(cx: &Context<'_>, operands: &Operands) -> Option<Rows> {
        match ROWS {
            SHARED_ROWS => cx.memory.shared_rows::<T>(&cx.lanes, operands.address()),
            GLOBAL_ROWS => cx.memory.global_rows::<T>(
                &cx.lanes,
                operands.address(),
                if STORES { Access::Store } else { Access::Load },
            ),
            _ => None,
        }
    }
}

impl<T: Lane + Plain, const ROWS: u8, const STORES: bool> Operation for Move<T, ROWS, STORES> {
    #[inline(always)]
    fn shortcut(&self, _: impl Simd, cx: &Context<'_>, operands: &Operands) -> bool {
        !STORES
            && operands.lends
            && Self::rows(cx, operands).is_some_and(|rows| rows.lend::<T>(&cx.lanes, operands.output()))
    }

    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        match Self::rows(cx, operands) {
            Some(rows) if STORES => rows.store::<T>(simd, &cx.lanes, operands.first_datum()),
            Some(rows) => rows.load::<T>(simd, &cx.lanes, operands.output()),
            // Words are worth a copy of the general code in which all of this is constant.
            None if ROWS != NO_ROWS && size_of::<T>() == 4 => {
                return simd.outlined(
                    #[inline(always)]
                    move || {
                        let aperture = if ROWS == SHARED_ROWS { Aperture::Shared } else { self.0.aperture };
                        let request =
                            Request::natural(aperture, if STORES { Access::Store } else { Access::Load }, 4);
                        let places =
                            cx.memory.locate(simd, &cx.lanes, (operands.address(), &request), cx.scratch)?;
                        match STORES {
                            true => places.store::<T>(simd, &cx.lanes, operands.first_datum(), 0),
                            false => places.load::<T>(simd, &cx.lanes, operands.output(), 0, operands.lends),
                        }
                        Ok(())
                    },
                );
            }
            None => return move_anywhere::<T, STORES>(simd, cx, operands, &self.0),
        }
        Ok(())
    }
}

#[inline(always)]
fn move_anywhere<T: Lane + Plain, const STORES: bool>(
    simd: impl Simd,
    cx: &mut Context<'_>,
    operands: &Operands,
    request: &Request,
) -> Result<(), Stop> {
    simd.outlined(
        #[inline(always)]
        move || {
            let places = cx.memory.locate(simd, &cx.lanes, (operands.address(), request), cx.scratch)?;
            let slots = if STORES { operands.data() } else { operands.outputs() };
            if slots.len() > 1 && cx.grid.program.polls && places.are_contended() {
                match STORES {
                    true => places.store_whole::<T>(&cx.lanes, slots),
                    false => places.load_whole::<T>(&cx.lanes, slots),
                }
                return Ok(());
            }
            for (element, &slot) in slots.iter().enumerate() {
                match STORES {
                    true => places.store::<T>(simd, &cx.lanes, slot, element),
                    false => places.load::<T>(simd, &cx.lanes, slot, element, operands.lends),
                }
            }
            Ok(())
        },
    )
}
