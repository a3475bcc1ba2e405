//! `ld` and `st`.

mod movers;
mod parameter;

use std::sync::atomic::{self, Ordering};

use ptxemu_parser::ir::{Flag, MemoryOrder, Operand, Type};
use ptxemu_trace::Access;

use self::movers::{loader, storer};
use super::agent::Inputs;
use super::fences::{host_fence, poll};
use super::hints::ignore_cache_hints;
use crate::lanes::Class;
use crate::lower::{Algebra, Decoded, Decoder, Effect, Value, Width, refuse};
use crate::memory::{Aperture, Request};

/// The size of the widest accesses, which came after Hopper.
const MOST_BYTES: u32 = 32;

/// What `ld` and `st` say of their data.
struct Data {
    ty: Type,
    count: usize,
}

impl Data {
    fn take(d: &mut Decoder<'_, '_>, aperture: Aperture) -> Decoded<Self> {
        let data = Self { count: d.vector(), ty: d.ty()? };
        if !(8..=128).contains(&data.ty.bits()) || data.size() > MOST_BYTES {
            return refuse("there is no access of this size");
        } else if data.size() == MOST_BYTES && aperture == Aperture::Local {
            return refuse("local memory has no access of 256 bits");
        }
        Ok(data)
    }

    fn size(&self) -> u32 {
        self.ty.bytes() * self.count as u32
    }

    /// The classes of the values that hold it.
    fn classes(&self) -> Vec<Class> {
        vec![Class::of_bits(self.ty.bits()); self.count * self.ty.bits().div_ceil(64) as usize]
    }
}

pub(super) fn load(d: &mut Decoder<'_, '_>) -> Decoded {
    let (aperture, order, _) = (d.aperture()?, d.order(), d.scope());
    let data = Data::take(d, aperture)?;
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
    let is_argument = aperture == Aperture::Param && parameter::is_kernel_argument(d, &data, place);
    let effect = if is_argument { Effect::Pure } else { Effect::Reads };
    let values = d.emit(loader(data.ty, request, &address), effect, &data.classes(), &address.with(&[]));
    d.accesses(&address);
    if polls {
        poll(d, (order == Some(MemoryOrder::Acquire)).then_some(Ordering::Acquire));
    } else if !is_argument {
        d.note(Algebra::Load { bits: if data.ty.is_signed() { 64 } else { data.ty.bits() } });
    }
    d.write_vector(destination, data.ty, &values, Width::Extended)
}

pub(super) fn store(d: &mut Decoder<'_, '_>) -> Decoded {
    let (aperture, order, _) = (d.aperture()?, d.order(), d.scope());
    let data = Data::take(d, aperture)?;
    let (place, source) = (d.operand()?, d.operand()?);
    d.ignore(&[Flag::Cg]);
    ignore_cache_hints(d)?;
    if d.elements(source, data.count)?.contains(&Operand::Sink) {
        return store_some(d, &data, aperture, place, source);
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
    if values.len() > 1 && order.is_some_and(|order| order != MemoryOrder::Weak) {
        d.may_be_polled();
    }
    if order == Some(MemoryOrder::Release) {
        host_fence(d, Ordering::Release);
    }
    d.emit(storer(data.ty, request, &address), Effect::Writes, &[], &address.with(&values));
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
    aperture: Aperture,
    place: &Operand,
    source: &Operand,
) -> Decoded {
    if data.size() != MOST_BYTES || !matches!(data.ty.bits(), 32 | 64) {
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

/// Reads a call's parameter from the function's frame. No instruction of the PTX does this, so it has no event.
pub(super) fn load_from_frame(d: &mut Decoder<'_, '_>, place: &Operand, class: Class) -> Decoded<Value> {
    let (address, ty) = (d.address(place, Aperture::Local)?, cell_type(class));
    let handler = loader(ty, Request::natural(Aperture::Local, Access::Load, ty.bytes()), &address);
    let value = d.emit(handler, Effect::Reads, &[class], &address.with(&[]))[0];
    d.accesses(&address);
    Ok(value)
}

/// The opposite of [`load_from_frame`].
pub(super) fn store_in_frame(d: &mut Decoder<'_, '_>, place: &Operand, value: Value) -> Decoded {
    let (address, ty) = (d.address(place, Aperture::Local)?, cell_type(value.class()));
    let handler = storer(ty, Request::natural(Aperture::Local, Access::Store, ty.bytes()), &address);
    d.emit(handler, Effect::Writes, &[], &address.with(&[value]));
    d.accesses(&address);
    Ok(())
}

fn cell_type(class: Class) -> Type {
    if class == Class::Wide { Type::B64 } else { Type::B32 }
}
