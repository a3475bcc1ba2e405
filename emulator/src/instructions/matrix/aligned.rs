//! Every matrix instruction spreads its operands over all 32 lanes of a warp.

use smallvec::SmallVec;

use crate::FaultKind;
use crate::execute::{Context, Operands, Operation, Stop};
use crate::lanes::{Class, GANG_WARPS, Lane, Lanes, Mask, Row, Simd, Slot, WARP, Warp};
use crate::lower::{Decoder, Value, Values};

/// Adds an operation that runs only on whole warps.
pub(super) fn emit(
    d: &mut Decoder<'_, '_>,
    operation: impl Operation,
    outputs: &[Class],
    inputs: &[Value],
) -> Values {
    d.whole_warp(Aligned(operation).vectorized(), outputs, inputs)
}

/// The inputs that were given to [`emit`], which adds one.
#[inline(always)]
pub(super) fn inputs(operands: &Operands) -> &[Slot] {
    &operands.inputs()[..operands.inputs().len() - 1]
}

struct Aligned<O>(O);

impl<O: Operation> Operation for Aligned<O> {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let missing = Mask::of_warps(cx.lanes.warp_bits()).without(cx.lanes.active());
        if !missing.is_empty() {
            return Err(incomplete(&cx.lanes, missing.first() / WARP));
        }
        self.0.run(simd, cx, operands)
    }
}

#[cold]
fn incomplete(lanes: &Lanes<'_>, warp: usize) -> Stop {
    let present = lanes.active().0[warp];
    let message = format!(
        "the instruction needs all 32 lanes of the warp, and only those in {present:#010x} came: the rest have \
         exited, or lie past the end of the block"
    );
    Stop::new(FaultKind::Barrier, warp * WARP + present.trailing_zeros() as usize, message)
}

/// Gives `work` each warp's rows of the inputs. It leaves those of the outputs at the start of the list.
#[inline(always)]
pub(super) fn by_warp<T: Lane>(
    simd: impl Simd,
    lanes: &Lanes<'_>,
    (inputs, outputs): (&[Slot], &[Slot]),
    mut work: impl FnMut(Warp, &mut [Row<T::Word>]) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let (mut sources, mut dests) = (SmallVec::<[_; 16]>::new(), SmallVec::<[_; 8]>::new());
    let mut rows = SmallVec::<[Row<T::Word>; 16]>::new();
    rows.resize(inputs.len().max(outputs.len()), Row::default());
    for &slot in inputs {
        sources.push(lanes.source::<T>(simd, slot));
    }
    for &slot in outputs {
        dests.push(lanes.dest::<T>(simd, slot));
    }
    for warp in lanes.warps() {
        for (row, source) in rows.iter_mut().zip(&sources) {
            *row = source.row(simd, warp);
        }
        work(warp, &mut rows)?;
        for (row, dest) in rows.iter().zip(&dests) {
            dest.put(simd, warp, *row);
        }
    }
    Ok(())
}

/// For each active warp, the bits of an operand that all of its lanes must agree on.
pub(super) fn agreed(lanes: &Lanes<'_>, slot: Slot, what: &str) -> Result<[u64; GANG_WARPS], Stop> {
    if let Some(bits) = lanes.uniform(slot) {
        return Ok([bits; GANG_WARPS]);
    }
    let mut all = [0; GANG_WARPS];
    for warp in lanes.warps() {
        let row = lanes.bits_row(slot, warp);
        if let Some(lane) = row.iter().position(|&bits| bits != row[0]) {
            let message = format!(
                "{what} must be the same throughout the warp, and is {:#x} in lane 0 but {:#x} in lane {lane}",
                row[0], row[lane]
            );
            return Err(Stop::new(FaultKind::IllegalInstruction, warp.index() * WARP + lane, message));
        }
        all[warp.index()] = row[0];
    }
    Ok(all)
}
