//! Every matrix instruction spreads its operands over all 32 lanes of a warp.

use ptxemu_parser::ir::Flag;

use crate::FaultKind;
use crate::execute::{Context, Operands, Operation, Stop};
use crate::lanes::{Class, Lanes, Mask, Simd, WARP};
use crate::lower::{Decoded, Decoder, Value, Values};

/// Takes `.sync.aligned`, of which PTX before 6.3 leaves the second word out.
pub(super) fn take_sync(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(&[Flag::Aligned]);
    d.require(&[Flag::Sync]).map(drop)
}

/// Adds an operation that runs only on whole warps. It gets one more input, which it can ignore.
pub(super) fn emit(
    d: &mut Decoder<'_, '_>,
    operation: impl Operation,
    outputs: &[Class],
    inputs: &[Value],
) -> Values {
    d.whole_warp(Aligned(operation).vectorized(), outputs, inputs)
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
