//! What a run tells a person.

use std::time::Duration;

use ptxemu::trace::Dim3;
use ptxemu::trace::analyzers::{Analysis, Value};
use ptxemu::{Launched, Run, demangle};

const MAX_REMARKS: usize = 3;
const MAX_OUTPUTS: usize = 12;

/// The sums over a launch's repeats.
#[derive(Default)]
pub(super) struct Totals {
    repeats: u64,
    time: Duration,
    warp_instructions: u64,
}

impl Totals {
    pub(super) fn add(&mut self, launched: &Launched) {
        self.repeats += 1;
        self.time += launched.time;
        self.warp_instructions += launched.warp_instructions;
    }
}

pub(super) fn launch(last: &Launched, totals: Totals, analyses: &[Analysis]) -> String {
    let name = demangle(&last.code.kernel().name);
    let repeats = if totals.repeats > 1 { format!(", {} times", totals.repeats) } else { String::new() };
    let (grid, block, count) = (sizes(last.grid), sizes(last.block), Value::Count(totals.warp_instructions));
    let heading = format!(
        "{name}: grid {grid}, block {block}{repeats}: {count} warp instructions in {:.1?}\n",
        totals.time
    );
    heading + &analyses.iter().map(analysis).collect::<String>()
}

/// The analyzer's efficiencies, then its worst lines with what to try.
fn analysis(analysis: &Analysis) -> String {
    let shown = |ratios: bool| -> Vec<_> {
        let metrics = analysis.metrics.iter().filter(|(_, value)| match value {
            Value::Ratio(_) => ratios,
            value => !ratios && *value != Value::Count(0),
        });
        metrics.map(|(name, value)| format!("{} {value}", name.replace('_', " "))).collect()
    };
    let figures = [true, false].map(shown).into_iter().find(|figures| !figures.is_empty());
    let figures = figures.map_or("nothing to measure".to_owned(), |figures| figures.join(", "));
    let mut text = format!("  {}: {figures}\n", analysis.name);

    let mut advised = Vec::new();
    for remark in analysis.remarks.iter().take(MAX_REMARKS) {
        text += &format!("    {remark}\n");
        if !advised.contains(&remark.advice) {
            text += &format!("      {}\n", remark.advice);
            advised.push(remark.advice);
        }
    }
    text + &more(analysis.remarks.len(), MAX_REMARKS, "    ", "--report lists them")
}

pub(super) fn outputs(run: &Run) -> String {
    let (changed, unchanged): (Vec<_>, Vec<_>) = run.outputs().partition(|(name, _)| run.has_changed(name));
    let width = changed.iter().take(MAX_OUTPUTS).map(|(name, _)| name.len()).max().unwrap_or(0).min(24);
    let previews = changed.iter().take(MAX_OUTPUTS).map(|(name, array)| format!("{name:width$}  {array}\n"));
    let mut text = previews.collect::<String>() + &more(changed.len(), MAX_OUTPUTS, "", "--out saves them");
    match unchanged.len() {
        0 => {}
        1..=MAX_OUTPUTS => {
            let names: Vec<_> = unchanged.into_iter().map(|(name, _)| name).collect();
            text += &format!("unchanged: {}\n", names.join(", "));
        }
        count => text += &format!("unchanged: {count} outputs\n"),
    }
    text
}

pub(super) fn expectations(count: usize, failed: usize) -> String {
    if count == 0 { String::new() } else { format!("expectations met: {} of {count}\n", count - failed) }
}

pub(super) fn updated(names: &[String]) -> String {
    match names {
        [] => "the expectations are up to date\n".to_owned(),
        _ => format!("updated expectations: {}\n", names.join(", ")),
    }
}

/// `4`, `16x16` or `8x8x4`.
pub(super) fn sizes(sizes: impl Into<Dim3>) -> String {
    match sizes.into() {
        Dim3 { x, y: 1, z: 1 } => x.to_string(),
        Dim3 { x, y, z: 1 } => format!("{x}x{y}"),
        Dim3 { x, y, z } => format!("{x}x{y}x{z}"),
    }
}

fn more(count: usize, shown: usize, indent: &str, how: &str) -> String {
    if count > shown { format!("{indent}and {} more; {how}\n", count - shown) } else { String::new() }
}
