//! Groups the occurrences of a bug into one finding.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rustc_hash::FxHashMap;

use super::{Finding, Involved};

/// A line of source with those that it was inlined through; without `.loc`, a function and a line of PTX.
type Line = Vec<(String, u32)>;

/// Findings, grouped by their kind and the lines of their first two parties.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    groups: Vec<Finding>,
    by_lines: BTreeMap<([Line; 2], &'static str), usize>,
    /// For this launch. It spares all but the first of a million alike from being put into words.
    by_pcs: FxHashMap<(&'static str, [usize; 2]), usize>,
}

impl Findings {
    /// To be called as each launch begins, since PCs mean something else from then on.
    pub fn begin_launch(&mut self) {
        self.by_pcs.clear();
    }

    /// Counts a bug between two instructions, or at one that is given twice. Only if the pair is new is it described.
    pub fn add(
        &mut self,
        kind: &'static str,
        pcs: [usize; 2],
        count: u64,
        describe: impl FnOnce() -> Finding,
    ) {
        match self.by_pcs.get(&(kind, pcs)) {
            Some(&group) => self.groups[group].count += count,
            None => {
                let group = self.insert(Finding { count, ..describe() }, |_, _| false);
                self.by_pcs.insert((kind, pcs), group);
            }
        }
    }

    /// Takes in a fork's. The lowest block gives each example, so it doesn't matter which worker ran which.
    pub fn merge(&mut self, fork: Self) {
        let block =
            |finding: &Finding| finding.involved.first().map(|it| (it.block.z, it.block.y, it.block.x));
        for finding in fork.groups {
            self.insert(finding, |new, old| block(new) < block(old));
        }
    }

    /// One for each group, in the order in which they came.
    pub fn in_order(&self) -> &[Finding] {
        &self.groups
    }

    /// One for each group, by line.
    pub fn to_vec(&self) -> Vec<Finding> {
        self.by_lines.values().map(|&group| self.groups[group].clone()).collect()
    }

    fn insert(&mut self, finding: Finding, is_better: impl Fn(&Finding, &Finding) -> bool) -> usize {
        match self.by_lines.entry((finding.lines(), finding.kind)) {
            Entry::Vacant(entry) => {
                self.groups.push(finding);
                *entry.insert(self.groups.len() - 1)
            }
            Entry::Occupied(entry) => {
                let group = &mut self.groups[*entry.get()];
                let count = group.count + finding.count;
                if is_better(&finding, group) {
                    *group = finding;
                }
                group.count = count;
                *entry.get()
            }
        }
    }
}

impl Finding {
    /// The lines by which findings of one kind are grouped.
    #[doc(hidden)]
    pub fn lines(&self) -> [Line; 2] {
        let mut lines = [0, 1].map(|nth| self.involved.get(nth).map(line).unwrap_or_default());
        lines.sort();
        lines
    }
}

fn line(involved: &Involved) -> Line {
    match involved.stack.first() {
        Some(place) if place.source.is_empty() => vec![(place.function.clone(), place.span.line)],
        Some(place) => place.source.clone(),
        None => Line::new(),
    }
}
