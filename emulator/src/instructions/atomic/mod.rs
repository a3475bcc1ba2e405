//! `atom` and `red`.

mod reduction;
mod update;

use std::marker::PhantomData;

use ptxemu_parser::ir::{Flag, Opcode, Operand, Type};
use ptxemu_trace::{Access, Space};
pub(super) use reduction::Reduction;

use self::update::{Update, add_f32, add_f64, apply_update, update};
use super::fences::poll;
use super::hints::ignore_cache_hints;
use crate::execute::{Context, Handler, Operands, Operation, Stop, scalar};
use crate::lanes::{Class, GANG_WARPS, Lane, Portable, Row, Simd, WARP};
use crate::lower::{Decoded, Decoder, Effect, Width, refuse};
use crate::memory::{Aperture, Atomic, Checked, Request};

pub(super) fn atomic(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    use Flag::{Add, And, Cas, Dec, Exch, Inc, Max, Min, Noftz, Or, Xor};
    let operation = d.require(&[And, Or, Xor, Exch, Cas, Add, Inc, Dec, Min, Max])?;
    let (aperture, count, ty, _, _) = (d.aperture()?, d.vector(), d.ty()?, d.order(), d.scope());
    d.ignore(&[Noftz]);
    let destination = if opcode == Opcode::Atom { d.operand()? } else { &Operand::Sink };
    let (place, mut data) = (d.operand()?, Vec::new());
    for _ in 0..if operation == Cas { 2 } else { 1 } {
        let operand = d.operand()?;
        data.extend(d.read_vector(operand, ty, count, Width::Exact)?);
    }
    ignore_cache_hints(d)?;
    let request = Request::natural(aperture, Access::Atomic, ty.bytes() * count as u32);
    let handler = match (operation, ty, count) {
        _ if !request.size.is_power_of_two() || request.size > 16 => {
            return refuse("there is no atomic of this size");
        }
        (Add, Type::U32 | Type::S32, 1) => {
            Common::handler(request, |cell: u32, operand, _| cell.wrapping_add(operand))
        }
        (Add, Type::U64 | Type::S64, 1) => {
            Common::handler(request, |cell: u64, operand, _| cell.wrapping_add(operand))
        }
        (Add, Type::F32, 1) => Common::handler(request, add_f32),
        (Add, Type::F64, 1) => Common::handler(request, add_f64),
        (Cas | Exch, Type::B128, 1) => swap_128(request),
        (Cas, Type::B16 | Type::B32 | Type::B64, 1) => compare_and_swap(request),
        _ => elementwise(request, ty.bytes(), update(operation, ty)?),
    };
    let (address, polls) = (d.address(place, aperture)?, d.is_read(destination));
    if aperture != Aperture::Shared {
        d.forbid_packs();
    }
    d.trace_access(&address, request, !0);
    let returns = polls || d.reads_values();
    let outputs =
        vec![Class::of_bits(ty.bits()); if returns { count * ty.bits().div_ceil(64) as usize } else { 0 }];
    let values = d.emit(handler, Effect::Writes, &outputs, &address.with(&data));
    d.accesses(&address);
    if polls {
        poll(d, None);
    }
    if returns { d.write_vector(destination, ty, &values, Width::Exact) } else { Ok(()) }
}

/// The atomics that kernels spend their time in.
struct Common<T, F>(Request, F, PhantomData<T>);

impl<T: Lane + Atomic, F: Fn(T, T, bool) -> T + Copy + Send + Sync + 'static> Common<T, F> {
    fn handler(request: Request, update: F) -> Box<dyn Handler> {
        Self(request, update, PhantomData).vectorized()
    }
}

impl<T: Lane + Atomic, F: Fn(T, T, bool) -> T + Copy + Send + Sync + 'static> Operation for Common<T, F> {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let places = cx.memory.locate(simd, &cx.lanes, (operands.address(), &self.0), cx.scratch)?;
        let changed =
            places.update(simd, &cx.lanes, (operands.data()[0], operands.outputs().first().copied()), self.1);
        cx.memory.progressed.update(|progressed| progressed | changed);
        Ok(())
    }
}

/// Those of a `.v8`.
const MOST_VALUES: usize = 8;

/// Any other atomic. `act` gets a lane's place and its data, leaves the old values there, and says whether they changed.
fn each_place(
    request: Request,
    act: impl Fn(&Checked<'_>, &mut [u64]) -> bool + Send + Sync + 'static,
) -> Box<dyn Handler> {
    scalar(move |cx, operands| {
        let (lanes, data) = (&cx.lanes, operands.data());
        let places = cx.memory.locate(Portable, lanes, (operands.address(), &request), cx.scratch)?;
        let mut results = vec![[Row::default(); GANG_WARPS]; operands.outputs().len()];
        places.for_each(lanes, |warp, lane, place| {
            let mut values = [0; MOST_VALUES];
            for (value, &slot) in values.iter_mut().zip(data) {
                *value = lanes.get(slot, warp.index() * WARP + lane);
            }
            if act(&place, &mut values[..data.len()]) && place.space() == Space::Global {
                cx.memory.progressed.set(true);
            }
            results.iter_mut().zip(values).for_each(|(rows, value)| rows[warp.index()][lane] = value);
        });
        for (&slot, rows) in operands.outputs().iter().zip(&results) {
            lanes.write_bits(slot, |warp| rows[warp.index()]);
        }
        Ok(())
    })
}

fn elementwise(request: Request, bytes: u32, update: Update) -> Box<dyn Handler> {
    each_place(request, move |place, values| {
        let mut any_changed = false;
        for (offset, value) in (0..).step_by(bytes as usize).zip(values) {
            let operand = low_bytes(*value, bytes);
            let (old, changed) =
                apply_update(place, offset, bytes, |cell, global| update(cell, operand, global));
            *value = old;
            any_changed |= changed;
        }
        any_changed
    })
}

/// A register holds garbage above its width.
fn low_bytes(value: u64, bytes: u32) -> u64 {
    value & u64::MAX >> (64 - 8 * bytes)
}

fn compare_and_swap(request: Request) -> Box<dyn Handler> {
    each_place(request, move |place, values| {
        let (expected, fresh) = (low_bytes(values[0], request.size), values[1]);
        let (old, changed) =
            apply_update(place, 0, request.size, |cell, _| if cell == expected { fresh } else { cell });
        values[0] = old;
        changed
    })
}

/// `exch` has one operand, and `cas` has what it expects before that.
fn swap_128(request: Request) -> Box<dyn Handler> {
    each_place(request, |place, values| {
        let mut operands =
            values.chunks(2).rev().map(|halves| u128::from(halves[0]) | u128::from(halves[1]) << 64);
        let (fresh, expected) = (operands.next().unwrap_or(0), operands.next());
        let (old, new) =
            place.update::<u128>(0, |cell| if expected.is_none_or(|it| it == cell) { fresh } else { cell });
        (values[0], values[1]) = (old as u64, (old >> 64) as u64);
        old != new
    })
}
