//! The stack. Its top is a value like any other, so it may differ from lane to lane, and a return pops nothing.

use ptxemu_parser::ir::Type;

use super::basic::{add_constant, resize_unsigned};
use crate::execute::{Stop, scalar};
use crate::lower::{Decoded, Decoder, Effect, Value, refuse};
use crate::memory::LocalMemory;
use crate::{FaultKind, limits};

const ADDRESSES: &[Type] = &[Type::U32, Type::U64];
/// The top is always a multiple of this.
const ALIGN: u32 = 16;

/// Puts the function's frame on the stack.
pub(super) fn push_frame(d: &mut Decoder<'_, '_>, callers_top: Value) {
    let (size, align) = d.frame_shape();
    let base = aligned(d, callers_top, align);
    let top = add_constant(d, base, size.into());
    if size != 0 {
        reserve(d, top);
    }
    d.assign_now(d.frame_base(), base);
    d.assign_now(d.stack_top(), top);
}

fn aligned(d: &mut Decoder<'_, '_>, top: Value, align: u32) -> Value {
    if align <= ALIGN {
        top
    } else {
        d.apply_scalar(move |top: u32| top.wrapping_add(align - 1) & !(align - 1), [top])
    }
}

/// Makes room for the stacks to reach this far.
fn reserve(d: &mut Decoder<'_, '_>, top: Value) {
    let handler = scalar(|cx, operands| {
        let ([top], lanes) = (operands.first(), &cx.lanes);
        let deepest = match lanes.uniform(top) {
            Some(top) => Some((top, lanes.active().first())),
            None => lanes
                .active()
                .lanes()
                .map(|lane| (lanes.get(top, lane), lane))
                .min_by_key(|&(top, _)| std::cmp::Reverse(top)),
        };
        let (top, lane) = deepest.unwrap_or_default();
        if top > (LocalMemory::FLOOR + limits::LOCAL_BYTES).into() {
            let message =
                format!("the thread's stack is over the limit of {} KiB", limits::LOCAL_BYTES >> 10);
            return Err(Stop::new(FaultKind::StackOverflow, lane, message));
        }
        cx.memory.local.reserve(top as u32);
        Ok(())
    });
    d.emit(handler, Effect::Writes, &[], &[top]);
}

pub(super) fn alloca(d: &mut Decoder<'_, '_>) -> Decoded {
    let (ty, destination) = (d.type_in(ADDRESSES)?, d.operand()?);
    let size = d.source(ty)?;
    let size = resize_unsigned(d, size, ty.bits(), 64);
    let align = d.optional_operand().map(|align| d.read(align, Type::U32)).transpose()?;
    let align = match align.map_or(Some(ALIGN.into()), |align| d.constant_bits(align)) {
        Some(align) if align.is_power_of_two() && align <= 1 << 23 => align as u32,
        _ => return refuse("its alignment isn't a constant power of two"),
    };
    let start = aligned(d, d.stack_top(), align);
    let end = |start: u32, size: u64| {
        (u64::from(start).saturating_add(size).min(1 << 31) as u32).next_multiple_of(ALIGN)
    };
    let top = d.apply_scalar(end, [start, size]);
    reserve(d, top);
    d.assign(d.stack_top(), top);
    let start = resize_unsigned(d, start, 32, ty.bits());
    d.write(destination, ty, start)
}

pub(super) fn save(d: &mut Decoder<'_, '_>) -> Decoded {
    let (ty, destination) = (d.type_in(ADDRESSES)?, d.operand()?);
    let top = resize_unsigned(d, d.stack_top(), 32, ty.bits());
    d.write(destination, ty, top)
}

pub(super) fn restore(d: &mut Decoder<'_, '_>) -> Decoded {
    let ty = d.type_in(ADDRESSES)?;
    let saved = d.source(ty)?;
    let top = resize_unsigned(d, saved, ty.bits(), 32);
    d.assign(d.stack_top(), top);
    Ok(())
}
