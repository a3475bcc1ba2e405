//! `atom` and `red`.

use std::marker::PhantomData;

use ptxemu_parser::ir::{Flag, Opcode, Operand, Type};
use ptxemu_trace::{Access, Space};

use super::access::{ignore_cache_hints, poll};
use super::float::{Extreme, each_half};
use crate::execute::{Context, Handler, Operands, Operation, Stop, scalar};
use crate::lanes::{Class, GANG_WARPS, Lane, Portable, Row, Simd, WARP};
use crate::lower::{Decoded, Decoder, Effect, Width, refuse};
use crate::memory::{Aperture, Atomic, Checked, Request};
use crate::numeric::{Format, double, single};

/// What an atomic makes of a cell, given its operand and whether the cell is in global memory. All are raw bits.
pub(super) type Update = fn(u64, u64, bool) -> u64;

/// The update for an operation other than `cas`, which bulk and asynchronous reductions share.
pub(super) fn update(operation: Flag, ty: Type) -> Decoded<Update> {
    use Type::*;
    Ok(match (operation, ty) {
        (Flag::And, B32 | B64) => |cell, operand, _| cell & operand,
        (Flag::Or, B32 | B64) => |cell, operand, _| cell | operand,
        (Flag::Xor, B32 | B64) => |cell, operand, _| cell ^ operand,
        (Flag::Exch, B32 | B64) => |_, operand, _| operand,
        (Flag::Add, U32 | S32 | U64 | S64) => |cell, operand, _| cell.wrapping_add(operand),
        (Flag::Inc, U32) => |cell, limit, _| if cell >= limit { 0 } else { cell + 1 },
        (Flag::Dec, U32) => |cell, limit, _| if cell == 0 || cell > limit { limit } else { cell - 1 },
        (Flag::Min, U32 | U64) => |cell, operand, _| cell.min(operand),
        (Flag::Max, U32 | U64) => |cell, operand, _| cell.max(operand),
        (Flag::Min, S32) => |cell, operand, _| (cell as i32).min(operand as i32) as u64,
        (Flag::Max, S32) => |cell, operand, _| (cell as i32).max(operand as i32) as u64,
        (Flag::Min, S64) => |cell, operand, _| (cell as i64).min(operand as i64) as u64,
        (Flag::Max, S64) => |cell, operand, _| (cell as i64).max(operand as i64) as u64,
        (Flag::Add, F32) => |cell, operand, global| add_f32(cell as u32, operand as u32, global).into(),
        (Flag::Add, F64) => add_f64,
        (Flag::Add, F16 | F16x2) => |cell, operand, _| add_halves(Format::F16, cell, operand),
        (Flag::Add, Bf16 | Bf16x2) => |cell, operand, _| add_halves(Format::BF16, cell, operand),
        (Flag::Min, F16 | F16x2) => |cell, operand, _| extreme(Extreme::MIN, Format::F16, cell, operand),
        (Flag::Max, F16 | F16x2) => |cell, operand, _| extreme(Extreme::MAX, Format::F16, cell, operand),
        (Flag::Min, Bf16 | Bf16x2) => |cell, operand, _| extreme(Extreme::MIN, Format::BF16, cell, operand),
        (Flag::Max, Bf16 | Bf16x2) => |cell, operand, _| extreme(Extreme::MAX, Format::BF16, cell, operand),
        _ => return refuse(format!("there is no atomic `.{operation}` for `.{ty}`")),
    })
}

/// Subnormals are flushed in global memory, and kept in shared.
#[inline(always)]
fn add_f32(cell: u32, operand: u32, global: bool) -> u32 {
    let flush = |value: f32| single::flush_if(global, value);
    single::canonical(flush(flush(f32::from_bits(cell)) + flush(f32::from_bits(operand)))).to_bits()
}

/// Global memory takes a NaN as it is. In shared memory the sum is an ordinary one, in a loop round `cas`.
#[inline(always)]
fn add_f64(cell: u64, operand: u64, global: bool) -> u64 {
    let [old, addend] = [cell, operand].map(f64::from_bits);
    match (global, addend.is_nan(), old.is_nan()) {
        (true, true, _) => operand,
        (true, _, true) => cell,
        _ => double::propagate(old + addend, [old, addend]).to_bits(),
    }
}

fn add_halves(format: Format, cell: u64, operand: u64) -> u64 {
    each_half([cell as u32, operand as u32], |[a, b]| format.nearest(format.widen(a) + format.widen(b)))
        .into()
}

fn extreme(which: Extreme, format: Format, cell: u64, operand: u64) -> u64 {
    which.of_pairs(format, cell as u32, operand as u32).into()
}

/// Applies an update to the element of that many bytes at `offset`. Gives the old bits, and whether they changed.
pub(super) fn apply_update(
    place: &Checked<'_>,
    offset: usize,
    bytes: u32,
    update: impl Fn(u64, bool) -> u64,
) -> (u64, bool) {
    let global = place.space() == Space::Global;
    macro_rules! as_type {
        ($ty:ty) => {{
            let (old, new) = place.update::<$ty>(offset, |cell| update(cell.into(), global) as $ty);
            (old.into(), old != new)
        }};
    }
    match bytes {
        2 => as_type!(u16),
        4 => as_type!(u32),
        _ => as_type!(u64),
    }
}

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
            let mut values = [0; 8];
            values
                .iter_mut()
                .zip(data)
                .for_each(|(value, &slot)| *value = lanes.get(slot, warp.index() * WARP + lane));
            if act(&place, &mut values[..data.len()]) && place.space() == Space::Global {
                cx.memory.progressed.set(true);
            }
            results.iter_mut().zip(values).for_each(|(rows, value)| rows[warp.index()][lane] = value);
        });
        operands
            .outputs()
            .iter()
            .zip(&results)
            .for_each(|(&slot, rows)| lanes.write_bits(slot, |warp| rows[warp.index()]));
        Ok(())
    })
}

fn elementwise(request: Request, bytes: u32, update: Update) -> Box<dyn Handler> {
    each_place(request, move |place, values| {
        (0..).step_by(bytes as usize).zip(values).fold(false, |any, (offset, value)| {
            let (operand, changed) = (*value & u64::MAX >> (64 - 8 * bytes), any);
            let (old, now) = apply_update(place, offset, bytes, |cell, global| update(cell, operand, global));
            *value = old;
            changed | now
        })
    })
}

fn compare_and_swap(request: Request) -> Box<dyn Handler> {
    each_place(request, move |place, values| {
        let (expected, fresh) = (values[0] & u64::MAX >> (64 - 8 * request.size), values[1]);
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
