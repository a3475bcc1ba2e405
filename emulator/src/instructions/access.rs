//! Loads, stores and fences.

use std::marker::PhantomData;
use std::sync::atomic::{self, Ordering};

use ptxemu_parser::ir::{Flag, MemoryOrder, Operand, Type};
use ptxemu_trace::Access;

use super::asynchronous::Inputs;
use super::parameter;
use crate::execute::{Context, Handler, Operands, Operation, Stop, scalar};
use crate::lanes::{Class, Lane, Simd};
use crate::lower::{Address, Algebra, Decoded, Decoder, Effect, Value, Width, refuse};
use crate::memory::{Aperture, Plain, Request, Rows};

/// What only tells the caches how to treat the data.
const CACHE_HINTS: &[Flag] = {
    use Flag::*;
    &[
        Nc,
        Ca,
        Cs,
        Lu,
        Wb,
        Wt,
        Mmio,
        Unified,
        L1EvictNormal,
        L1EvictUnchanged,
        L1EvictFirst,
        L1EvictLast,
        L1NoAllocate,
        L2EvictNormal,
        L2EvictUnchanged,
        L2EvictFirst,
        L2EvictLast,
        L2Prefetch64,
        L2Prefetch128,
        L2Prefetch256,
    ]
};

/// What `ld` and `st` say of their data.
pub(super) struct Data {
    pub ty: Type,
    pub count: usize,
}

impl Data {
    fn take(d: &mut Decoder<'_, '_>) -> Decoded<Self> {
        let data = Self { count: d.vector(), ty: d.ty()? };
        if !(8..=128).contains(&data.ty.bits()) || !data.count.is_power_of_two() || data.size() > 32 {
            return refuse("there is no access of this size");
        }
        Ok(data)
    }

    pub(super) fn size(&self) -> u32 {
        self.ty.bytes() * self.count as u32
    }

    /// The classes of the values that hold it.
    fn classes(&self) -> Vec<Class> {
        vec![Class::of_bits(self.ty.bits()); self.count * self.ty.bits().div_ceil(64) as usize]
    }
}

/// Takes the hints, and the cache policy that may be the last operand.
pub(super) fn ignore_cache_hints(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(CACHE_HINTS);
    if d.flag(Flag::L2CacheHint) {
        d.optional_operand().map(|policy| d.read(policy, Type::B64)).transpose()?;
    }
    Ok(())
}

pub(super) fn load(d: &mut Decoder<'_, '_>) -> Decoded {
    let (aperture, data, order, _) = (d.aperture()?, Data::take(d)?, d.order(), d.scope());
    // Each constant has an address of its own, whatever its bank.
    let (destination, place, _) = (d.operand()?, d.operand()?, d.bank());
    // A load that passes the multiprocessor's cache by can see another block's store, so a loop may wait on it.
    let polls =
        d.one_of(&[Flag::Cg, Flag::Cv]).is_some() || order.is_some_and(|order| order != MemoryOrder::Weak);
    ignore_cache_hints(d)?;
    if aperture == Aperture::Param && parameter::load_from_cells(d, &data, destination, place)? {
        return Ok(());
    }
    let (address, request) =
        (d.address(place, aperture)?, Request::natural(aperture, Access::Load, data.size()));
    d.trace_access(&address, request, !0);
    let handler = match data.ty {
        Type::S8 => handler::<i8, false>(request, &address),
        Type::S16 => handler::<i16, false>(request, &address),
        ty if ty.bits() == 8 => handler::<u8, false>(request, &address),
        ty if ty.bits() == 16 => handler::<u16, false>(request, &address),
        ty if ty.bits() == 32 => handler::<u32, false>(request, &address),
        _ => handler::<u64, false>(request, &address),
    };
    let is_argument = aperture == Aperture::Param && parameter::is_kernel_argument(d, &data, place);
    let values = d.emit(
        handler,
        if is_argument { Effect::Pure } else { Effect::Reads },
        &data.classes(),
        &address.with(&[]),
    );
    d.accesses(&address);
    if polls {
        poll(d, order.filter(|&order| order == MemoryOrder::Acquire).map(|_| Ordering::Acquire));
    } else if !is_argument {
        d.note(Algebra::Load { bits: if data.ty.is_signed() { 64 } else { data.ty.bits() } });
    }
    d.write_vector(destination, data.ty, &values, Width::Extended)
}

pub(super) fn store(d: &mut Decoder<'_, '_>) -> Decoded {
    let (aperture, data, order, _) = (d.aperture()?, Data::take(d)?, d.order(), d.scope());
    let (place, source) = (d.operand()?, d.operand()?);
    d.ignore(&[Flag::Cg]);
    ignore_cache_hints(d)?;
    if d.elements(source, data.count)?.contains(&Operand::Sink) {
        return store_some(d, &data, (aperture, place), source);
    }
    let values = match data.ty {
        Type::F32 => d.elements(source, data.count)?.iter().map(|it| stored_f32(d, it)).collect(),
        _ => d.read_vector(source, data.ty, data.count, Width::AtLeast),
    }?;
    if aperture == Aperture::Param && parameter::store_in_cells(d, &data, place, &values)? {
        return Ok(());
    }
    let (address, request) =
        (d.address(place, aperture)?, Request::natural(aperture, Access::Store, data.size()));
    d.trace_access(&address, request, !0);
    if order == Some(MemoryOrder::Release) {
        host_fence(d, Ordering::Release);
    }
    let handler = match data.ty.bits() {
        8 => handler::<u8, true>(request, &address),
        16 => handler::<u16, true>(request, &address),
        32 => handler::<u32, true>(request, &address),
        _ => handler::<u64, true>(request, &address),
    };
    d.emit(handler, Effect::Writes, &[], &address.with(&values));
    d.accesses(&address);
    d.note(Algebra::Store);
    Ok(())
}

/// ptxas doesn't cut a `.b64` register down to an `f32`, but converts it as an unsigned integer.
fn stored_f32(d: &mut Decoder<'_, '_>, source: &Operand) -> Decoded<Value> {
    match source {
        Operand::Register(register, _) if d.module()[register.variable].ty == Type::B64 => {
            d.read(source, Type::B64).map(|value| d.apply_scalar(|a: u64| a as f32, [value]))
        }
        _ => d.read(source, Type::F32),
    }
}

/// A store of 256 bits that has `_` for some elements. One address for each lane would claim too much, so its
/// events list transfers.
fn store_some(
    d: &mut Decoder<'_, '_>,
    data: &Data,
    (aperture, place): (Aperture, &Operand),
    source: &Operand,
) -> Decoded {
    if data.size() != 32 || !matches!(data.ty.bits(), 32 | 64) {
        return refuse("only a store of 256 bits can leave elements out");
    }
    let (size, mut inputs, mut elements) = (data.ty.bytes() as usize, Inputs::default(), Vec::new());
    let to = inputs.pointer_from(d, place, aperture, data.size())?;
    for (nth, element) in d.elements(source, data.count)?.iter().enumerate() {
        if *element != Operand::Sink {
            elements.push((nth * size, inputs.add(d.read_as(element, data.ty, Width::AtLeast)?)));
        }
    }
    inputs.emit(d, move |agent| {
        atomic::fence(Ordering::Release);
        elements.iter().try_for_each(|&(offset, value)| {
            let place = agent.within(agent.place(to), offset, Access::Store)?;
            agent.write(place, &agent.get(value).to_le_bytes()[..size], None)
        })
    })
}

/// Moves 32- or 64-bit values between registers and the function's frame, as no instruction of the PTX does.
pub(super) fn spill(
    d: &mut Decoder<'_, '_>,
    access: Access,
    place: &Operand,
    value: Value,
) -> Decoded<Value> {
    let (address, wide) = (d.address(place, Aperture::Local)?, value.class() == Class::Wide);
    let request = Request::natural(Aperture::Local, access, if wide { 8 } else { 4 });
    let moved = if access == Access::Load {
        let handler = if wide {
            handler::<u64, false>(request, &address)
        } else {
            handler::<u32, false>(request, &address)
        };
        d.emit(handler, Effect::Reads, &[value.class()], &address.with(&[]))[0]
    } else {
        let handler = if wide {
            handler::<u64, true>(request, &address)
        } else {
            handler::<u32, true>(request, &address)
        };
        d.emit(handler, Effect::Writes, &[], &address.with(&[value]));
        value
    };
    d.accesses(&address);
    Ok(moved)
}

/// `membar` and `fence`. Asynchronous work is done when it is issued, so the proxy fences have nothing to order.
pub(super) fn fence(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    let (order, _, _) = (d.order(), d.scope(), d.space());
    d.ignore(&[
        Gl,
        Alias,
        Async,
        AsyncGeneric,
        MbarrierInit,
        SyncRestrictSharedCta,
        SyncRestrictSharedCluster,
    ]);
    if d.flag(TensormapGeneric) && order == Some(MemoryOrder::Acquire) {
        d.operand().and_then(|map| d.pointer(map, Aperture::Generic))?;
        d.source(Type::U32)?;
    }
    if !d.flag(Proxy) {
        poll(d, Some(Ordering::SeqCst));
    }
    Ok(())
}

fn host_fence(d: &mut Decoder<'_, '_>, ordering: Ordering) {
    let handler = scalar(move |_, _| {
        atomic::fence(ordering);
        Ok(())
    });
    d.emit(handler, Effect::Writes, &[], &[]);
}

/// Adds a step that says that the lanes may be waiting for another thread, with a fence for other workers.
pub(super) fn poll(d: &mut Decoder<'_, '_>, ordering: Option<Ordering>) {
    let handler = scalar(move |cx, _| {
        ordering.into_iter().for_each(atomic::fence);
        cx.poll(cx.lanes.warp_bits());
        Ok(())
    });
    d.may_poll();
    // A load before this mustn't be put off until after it.
    d.emit(handler, Effect::Writes, &[], &[]);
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
            for (element, &slot) in
                if STORES { operands.data() } else { operands.outputs() }.iter().enumerate()
            {
                match STORES {
                    true => places.store::<T>(simd, &cx.lanes, slot, element),
                    false => places.load::<T>(simd, &cx.lanes, slot, element, operands.lends),
                }
            }
            Ok(())
        },
    )
}
