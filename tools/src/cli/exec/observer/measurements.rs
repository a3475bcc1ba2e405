//! Tells `exec` what the analyzers made of each launch.

use rustc_hash::FxHashMap;

use crate::Launched;
use crate::cli::exec::process::Process;
use crate::cli::exec::records::{Covered, Example, Rank, Tally};
use crate::cli::instruments::Instruments;
use crate::cli::summary;
use crate::trace::analyzers::{Analysis, Coverage};

/// The rank of the launch that speaks for each kernel so far, by its mangled name.
#[derive(Default)]
pub(super) struct Tallies(FxHashMap<String, Rank>);

impl Tallies {
    /// `analyses` are the launch's, if they have been worked out already.
    pub(super) fn record(
        &mut self,
        process: &Process,
        instruments: &Instruments,
        launched: &Launched,
        analyses: Option<&[Analysis]>,
    ) {
        if instruments.analyzers.is_empty() && instruments.page.is_none() {
            return;
        }
        let kernel = launched.code.kernel().name.clone();
        let rank = Rank { failed: launched.result.is_err(), warp_instructions: launched.warp_instructions };
        let mut example = None;
        if self.0.get(&kernel).is_none_or(|&best| best < rank) {
            self.0.insert(kernel.clone(), rank);
            let analyses = analyses.map_or_else(|| instruments.analyses(), <[_]>::to_vec);
            let (grid, block) = (summary::sizes(launched.grid), summary::sizes(launched.block));
            let page = instruments.page.as_ref();
            example = Some(Example {
                shape: format!("grid {grid}, block {block}"),
                text: summary::analysed(&analyses),
                panel: page.map(|page| page.draw(&process.modules.lock(), launched, &analyses)),
            });
        }
        process.append(&Tally { kernel, time: launched.time, rank, example });
    }
}

pub(super) fn record_coverage(process: &Process, instruments: &Instruments, launched: &Launched) {
    if process.args.options.analyzers.lcov.is_some()
        && let Some((blocks, ptx)) = instruments.blocks().zip(process.module_with(&launched.code))
    {
        let mut coverage = Coverage::default();
        coverage.add_launch(blocks, &ptx.path().to_string_lossy());
        process.append(&Covered(coverage.into_parts()));
    }
}
