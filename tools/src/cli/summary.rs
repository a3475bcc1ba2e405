//! What a run tells a person.

use std::cmp::Reverse;
use std::time::Duration;

use crate::trace::Dim3;
use crate::trace::analyzers::{Analysis, Value};
use crate::{Launched, Run, demangle};

const MAX_REMARKS: usize = 5;
const MAX_ACCESSES: usize = 20;
const MAX_OUTPUTS: usize = 12;
const MAX_CHILDREN: usize = 20;

/// The sums over a launch's repeats.
#[derive(Default)]
pub(super) struct Totals {
    /// How many children of the latest launch from the host have run.
    children: usize,
    repeats: u64,
    time: Duration,
    warp_instructions: u64,
}

impl Totals {
    pub(super) fn add(&mut self, launched: &Launched) {
        if launched.lineage.parent.is_some() {
            self.children += 1;
            return;
        }
        (self.children, self.repeats) = (0, self.repeats + 1);
        self.time += launched.time;
        self.warp_instructions += launched.warp_instructions;
    }

    /// Whether [`launch`] has anything to say about the one that was added last.
    pub(super) fn is_shown(&self) -> bool {
        self.children <= MAX_CHILDREN + 1
    }
}

/// A launch from the host takes its repeats out of the totals.
pub(super) fn launch(last: &Launched, totals: &mut Totals, analyses: &[Analysis]) -> String {
    let name = demangle(&last.code.kernel().name);
    let (which, count, time) = match last.lineage.parent {
        Some(_) if totals.children > MAX_CHILDREN => {
            return "and more children; --report lists them\n".into();
        }
        Some(parent) => {
            (format!(", id {}, child of {parent}", last.lineage.id), last.warp_instructions, last.time)
        }
        None => {
            let Totals { repeats, warp_instructions, time, .. } = std::mem::take(totals);
            (if repeats > 1 { format!(", {repeats} times") } else { String::new() }, warp_instructions, time)
        }
    };
    let (grid, block, count) = (sizes(last.grid), sizes(last.block), Value::Count(count));
    format!("{name}: grid {grid}, block {block}{which}: {count} warp instructions in {time:.1?}\n")
        + &analysed(analyses)
}

/// The lines below a launch's heading.
pub(super) fn analysed(analyses: &[Analysis]) -> String {
    analyses.iter().map(analysis).collect::<String>() + &findings(analyses)
}

/// The analyzer's totals, and the first accesses that it watched.
fn analysis(analysis: &Analysis) -> String {
    let headline = analysis.headline.clone().unwrap_or_else(|| headline(&analysis.metrics));
    let mut text = format!("  {}: {headline}\n", analysis.name);
    for listing in analysis.listings.iter().filter(|listing| listing.name == "accesses") {
        for entry in listing.entries.iter().take(MAX_ACCESSES) {
            let place = entry.place.as_ref().map(ToString::to_string).unwrap_or_default();
            text += &format!("    {place} {}\n", entry.label);
        }
        text += &more(listing.entries.len(), MAX_ACCESSES, "    ", "--report lists them");
    }
    text
}

/// The costliest remarks of all the analyzers, with what to try.
fn findings(analyses: &[Analysis]) -> String {
    let mut remarks: Vec<_> = analyses.iter().flat_map(|analysis| &analysis.remarks).collect();
    remarks.sort_by_key(|remark| Reverse(remark.cost));
    let (mut text, mut advised) = (String::new(), Vec::new());
    for (rank, remark) in (1..).zip(remarks.iter().take(MAX_REMARKS)) {
        text += &format!("  {rank}. {remark}\n");
        if !advised.contains(&remark.advice) {
            text += &format!("     {}\n", remark.advice);
            advised.push(remark.advice);
        }
    }
    text + &more(remarks.len(), MAX_REMARKS, "  ", "--report lists them")
}

/// The efficiencies if there are any. Otherwise the counts that aren't zero, grouped by their first two words.
pub(super) fn headline(metrics: &[(&str, Value)]) -> String {
    let has_ratios = metrics.iter().any(|(_, value)| matches!(value, Value::Ratio(_)));
    let (mut text, mut previous_group) = (String::new(), "");
    for &(name, value) in metrics {
        if value == Value::Count(0) || has_ratios != matches!(value, Value::Ratio(_)) {
            continue;
        }
        let group_end = name.match_indices('_').nth(1).map_or(0, |(underscore, _)| underscore + 1);
        let (group, rest) = name.split_at(group_end);
        text += &match group == std::mem::replace(&mut previous_group, group) {
            true => format!(", {rest} {value}"),
            false => format!("; {name} {value}"),
        };
    }
    text.get(2..).unwrap_or("nothing to measure").replace('_', " ")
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

pub(super) fn more(count: usize, shown: usize, indent: &str, how: &str) -> String {
    if count > shown { format!("{indent}and {} more; {how}\n", count - shown) } else { String::new() }
}
