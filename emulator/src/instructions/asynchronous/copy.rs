//! `cp.async`: a few bytes for each thread, from global memory to shared.

use std::marker::PhantomData;
use std::sync::Arc;

use ptxemu_parser::ir::{Flag, Operand, Type};
use ptxemu_trace::{Access, Space, Transfer};

use crate::FaultKind;
use crate::execute::{Context, Operands, Operation, Stop};
use crate::instructions::basic::immediate;
use crate::instructions::hints::ignore_cache_hints;
use crate::lanes::{GANG_LANES, Mask, Simd, Slot, WARP};
use crate::lower::{Decoded, Decoder, Effect, Value, refuse};
use crate::memory::{AddressSlots, Addressing, Aperture, Plain, Request, Thread};

pub(super) fn copy(d: &mut Decoder<'_, '_>) -> Decoded {
    let bypasses_l1 = d.require(&[Flag::Ca, Flag::Cg])? == Flag::Cg;
    if (d.aperture()?, d.aperture()?) != (Aperture::Shared, Aperture::Global) {
        return refuse("it copies only from `.global` to `.shared`");
    }
    let (to, from, size) = (d.operand()?, d.operand()?, immediate(d)?);
    let (to, from) = (d.address(to, Aperture::Shared)?, d.address(from, Aperture::Global)?);
    let limited = d.operand_count() > 3 + usize::from(d.has(Flag::L2CacheHint));
    let bytes_read = if limited { bytes_read(d, size)? } else { d.constant(size) };
    ignore_cache_hints(d)?;
    let (from_form, to_form) = (from.form(), to.form());
    let handler = match size {
        4 if !bypasses_l1 => Copy::<u32>(to_form, PhantomData).vectorized(),
        8 if !bypasses_l1 => Copy::<u64>(to_form, PhantomData).vectorized(),
        16 => Copy::<u128>(to_form, PhantomData).vectorized(),
        _ => return refuse(format!("it can't copy {size} bytes")),
    };
    let inputs = from.with(&to.with(&[bytes_read]));
    let describe = move |cx: &Context<'_>, inputs: &[Slot], lane: usize, transfers: &mut Vec<Transfer>| {
        let from = AddressSlots::new(inputs, &from_form).of_lane(&cx.lanes, lane);
        let to = AddressSlots::new(&inputs[ADDRESS..], &to_form).of_lane(&cx.lanes, lane);
        let (read, lane) = (size.min(cx.lanes.get(inputs[2 * ADDRESS], lane) as u32), (lane % WARP) as u32);
        transfers.extend((read != 0).then(|| Transfer::new(lane, Space::Global, Access::Load, from, read)));
        let to = Aperture::Shared.resolve(to).1;
        transfers.push(Transfer::new(lane, Space::Shared, Access::Store, to, size));
    };
    d.trace_transfers(Arc::new(describe), &inputs);
    d.emit(handler, Effect::Writes, &[], &inputs);
    d.accesses(&from);
    Ok(())
}

/// The operand that says how much of the source to read, or whether to ignore it.
fn bytes_read(d: &mut Decoder<'_, '_>, size: u32) -> Decoded<Value> {
    match d.operand()? {
        ignore @ (Operand::Register(register, _) | Operand::Not(register))
            if d.module()[register.variable].ty == Type::Pred =>
        {
            let ignore = d.read(ignore, Type::Pred)?;
            Ok(d.apply(move |ignore: bool| if ignore { 0 } else { size }, [ignore]))
        }
        count => d.read(count, Type::U32),
    }
}

/// The inputs that an address takes up.
const ADDRESS: usize = 3;

/// Copies a `T` for each lane. Its inputs are the source's address, the destination's in this form, and the number of
/// bytes to read; zeros stand for the rest.
struct Copy<T>(Addressing, PhantomData<T>);

impl<T: Plain + Default + Send + Sync> Operation for Copy<T> {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let (lanes, size, data) = (&cx.lanes, size_of::<T>() as u32, operands.data());
        let (mut whole, mut partial) = (Mask::ALL, Mask::NONE);
        if lanes.uniform(data[ADDRESS]) != Some(size.into()) {
            let counts = lanes.source::<u32>(simd, data[ADDRESS]);
            for warp in lanes.warps() {
                let (counts, mut all, mut none) = (counts.row(simd, warp), [0; WARP], [0; WARP]);
                for lane in 0..WARP {
                    all[lane] = u32::from(counts[lane] == size).wrapping_neg();
                    none[lane] = u32::from(counts[lane] == 0).wrapping_neg();
                }
                whole.0[warp.index()] = simd.pack(&all);
                partial.0[warp.index()] = !(simd.pack(&all) | simd.pack(&none)) & lanes.active_in(warp);
            }
        }

        let (mut staged, readers) = ([T::default(); GANG_LANES], lanes.narrowed_to(simd, whole));
        if readers.warp_bits() != 0 {
            let request = Request::natural(Aperture::Global, Access::Load, size);
            let places = cx.memory.locate(simd, &readers, (operands.address(), &request), cx.scratch)?;
            places.for_each(&readers, |warp, lane, place| {
                staged[warp.index() * WARP + lane % WARP] = place.read(0)
            });
        }
        let form = Addressing { lane_by_lane: operands.addressing.lane_by_lane, ..self.0 };
        let request = Request::natural(Aperture::Shared, Access::Store, size);
        let places = cx.memory.locate(simd, lanes, (AddressSlots::new(data, &form), &request), cx.scratch)?;
        places.for_each(lanes, |warp, lane, place| place.write(0, staged[warp.index() * WARP + lane % WARP]));
        if partial.is_empty() { Ok(()) } else { copy_parts(cx, operands, &form, partial, size) }
    }
}

/// Copies for the lanes that read only part of their source, over the zeros that they have written.
#[cold]
fn copy_parts(
    cx: &Context<'_>,
    operands: &Operands,
    to: &Addressing,
    lanes: Mask,
    size: u32,
) -> Result<(), Stop> {
    lanes.lanes().try_for_each(|lane| {
        let (count, mut bytes) = (cx.lanes.get(operands.data()[ADDRESS], lane) as u32, [0; 16]);
        if count > size {
            let message = format!("a copy of {size} bytes is told to read {count}");
            return Err(Stop::new(FaultKind::IllegalInstruction, lane, message));
        }
        let check = |aperture, access, address: AddressSlots<'_>| {
            let request = Request { aperture, access, size: count, align: size };
            cx.memory.check(request, address.of_lane(&cx.lanes, lane), Thread::without_stack(lane))
        };
        let bytes = &mut bytes[..count as usize];
        check(Aperture::Global, Access::Load, operands.address())?.read_bytes(0, bytes);
        check(Aperture::Shared, Access::Store, AddressSlots::new(operands.data(), to))?.write_bytes(0, bytes);
        Ok(())
    })
}
