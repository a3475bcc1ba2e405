//! What each atomic operation makes of a cell of memory.

use ptxemu_parser::ir::{Flag, Type};
use ptxemu_trace::Space;

use crate::instructions::float::{Extreme, each_half};
use crate::lower::{Decoded, refuse};
use crate::memory::Checked;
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
pub(super) fn add_f32(cell: u32, operand: u32, global: bool) -> u32 {
    let flush = |value: f32| single::flush_if(global, value);
    single::canonical(flush(flush(f32::from_bits(cell)) + flush(f32::from_bits(operand)))).to_bits()
}

/// Global memory takes a NaN as it is. In shared memory the sum is an ordinary one, in a loop round `cas`.
#[inline(always)]
pub(super) fn add_f64(cell: u64, operand: u64, global: bool) -> u64 {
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
