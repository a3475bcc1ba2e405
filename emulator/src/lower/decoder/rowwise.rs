//! Functions of one lane that the compiler can't vectorize well unaided.

use ptxemu_parser::ir::Type;

use super::lanewise::LaneFn;
use crate::lanes::{Lanes, Row, Simd, Slot};

/// A function from `N` words to one, and the same for a whole warp. Both must be `#[inline(always)]`.
pub(crate) trait RowFn<const N: usize>: Copy + Send + Sync + 'static {
    fn on_words(self, words: [u32; N]) -> u32;
    fn on_rows(self, simd: impl Simd, rows: &[Row<u32>; N]) -> Row<u32>;
}

/// Stands for a [`RowFn`]'s arguments.
pub(crate) struct Rows;

impl<F: RowFn<N>, const N: usize> LaneFn<Rows, N> for F {
    type Output = u32;
    const TYPES: [Type; N] = [Type::B32; N];

    #[inline(always)]
    fn on_bits(&self, bits: [u64; N]) -> u64 {
        self.on_words(bits.map(|bits| bits as u32)).into()
    }

    #[inline(always)]
    fn on_lanes(&self, simd: impl Simd, lanes: &Lanes<'_>, output: Slot, inputs: [Slot; N]) {
        let (function, sources) = (*self, inputs.map(|slot| lanes.source::<u32>(simd, slot)));
        let dest = lanes.dest::<u32>(simd, output);
        for warp in lanes.warps() {
            let mut rows = [Row::default(); N];
            for nth in 0..N {
                rows[nth] = sources[nth].row(simd, warp);
            }
            dest.put(simd, warp, function.on_rows(simd, &rows));
        }
    }
}
