//! Functions of one lane whose rare cases cost far more than the rest.

use ptxemu_parser::ir::Type;

use super::lanewise::LaneFn;
use crate::lanes::{Lane, Lanes, Row, Simd, Slot, WARP, Word};

/// The function `careful`. `quick` agrees with it wherever its own result isn't `doubtful`, so only a warp that has
/// such a result, even in an idle lane, is done again.
#[derive(Clone, Copy)]
pub(crate) struct Hasty<Quick, Doubtful, Careful> {
    pub quick: Quick,
    pub doubtful: Doubtful,
    pub careful: Careful,
}

macro_rules! hasty_fn {
    ($count:literal: $($name:ident $Argument:ident),*) => {
        impl<Quick, Doubtful, Careful, R: Lane, $($Argument: Lane),*> LaneFn<(R, $($Argument),*), $count>
            for Hasty<Quick, Doubtful, Careful>
        where
            Quick: Fn($($Argument),*) -> R + Copy + Send + Sync + 'static,
            Doubtful: Fn(R) -> bool + Copy + Send + Sync + 'static,
            Careful: Fn($($Argument),*) -> R + Copy + Send + Sync + 'static,
        {
            type Output = R;
            const TYPES: [Type; $count] = [$($Argument::TYPE),*];

            #[inline(always)]
            fn on_bits(&self, [$($name),*]: [u64; $count]) -> u64 {
                (self.careful)($($Argument::from_raw($name)),*).into_raw()
            }

            #[inline(always)]
            fn on_lanes(&self, simd: impl Simd, lanes: &Lanes<'_>, output: Slot, [$($name),*]: [Slot; $count]) {
                let Self { quick, doubtful, careful } = *self;
                $(let $name = lanes.source::<$Argument>(simd, $name);)*
                let dest = lanes.dest::<R>(simd, output);
                for warp in lanes.warps() {
                    let (mut row, mut doubts) = (Row::default(), Row::default());
                    {
                        $(let $name = $name.row(simd, warp);)*
                        for lane in 0..WARP {
                            let result = quick($($Argument::from_word($name[lane])),*);
                            row[lane] = result.into_word();
                            doubts[lane] = R::Word::from_low_bits(u64::from(doubtful(result)).wrapping_neg());
                        }
                    }
                    if !simd.any(&doubts) {
                        dest.put(simd, warp, row);
                        continue;
                    }
                    simd.outlined(
                        #[inline(always)]
                        || {
                            $(let $name = $name.row(simd, warp);)*
                            let mut row = Row::default();
                            for lane in 0..WARP {
                                row[lane] = careful($($Argument::from_word($name[lane])),*).into_word();
                            }
                            dest.put(simd, warp, row);
                        },
                    );
                }
            }
        }
    };
}

hasty_fn!(1: a A);
hasty_fn!(2: a A, b B);
hasty_fn!(3: a A, b B, c C);
