//! Counts for each instruction, and the tables that are made of them.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::place::by_line;
use super::{Analysis, Place, Remark, Table, Value};
use crate::{KernelCode, Site};

/// `N` counts for each PC. The first tells whether the instruction ran, and so whether it gets a row.
#[derive(Clone, Debug, Default)]
pub(super) struct Ledger<const N: usize> {
    code: Option<Arc<KernelCode>>,
    counts: Vec<[u64; N]>,
}

pub(super) fn add<const N: usize>(total: &mut [u64; N], other: &[u64; N]) {
    total.iter_mut().zip(other).for_each(|(total, other)| *total += other);
}

impl<const N: usize> Ledger<N> {
    pub(super) fn new(code: &Arc<KernelCode>) -> Self {
        Self { code: Some(Arc::clone(code)), counts: vec![[0; N]; code.len()] }
    }

    pub(super) fn fork(&self) -> Self {
        self.code.as_ref().map(Self::new).unwrap_or_default()
    }

    pub(super) fn merge(&mut self, fork: &Self) {
        self.counts.iter_mut().zip(&fork.counts).for_each(|(total, other)| add(total, other));
    }

    pub(super) fn place(&self, pc: usize) -> Option<Place> {
        self.code.as_ref()?.site(pc).map(|site| Place::new(&site))
    }

    /// Every instruction, whether it ran or not.
    pub(super) fn sites(&self) -> impl Iterator<Item = (Site<'_>, &[u64; N])> {
        self.code.iter().flat_map(|code| code.sites()).zip(&self.counts)
    }

    /// Other counts, worked out from these.
    pub(super) fn map<const M: usize>(&self, derive: impl Fn(&Site<'_>, &[u64; N]) -> [u64; M]) -> Ledger<M> {
        Ledger {
            code: self.code.clone(),
            counts: self.sites().map(|(site, counts)| derive(&site, counts)).collect(),
        }
    }

    pub(super) fn total(&self) -> [u64; N] {
        let mut total = [0; N];
        self.counts.iter().for_each(|counts| add(&mut total, counts));
        total
    }

    /// The sums of each line that ran.
    pub(super) fn lines(&self) -> impl Iterator<Item = (Place, [u64; N])> + use<N> {
        let counted = self.sites().filter(|(_, counts)| **counts != [0; N]);
        let lines = by_line(counted.map(|(site, counts)| (Place::new(&site), *counts)), add);
        lines.into_iter().filter(|(_, counts)| counts[0] > 0)
    }

    /// An analysis whose metrics, instructions and lines have the same columns.
    pub(super) fn analysis<const M: usize>(
        &self,
        name: &'static str,
        (columns, values): ([&'static str; M], impl Fn(&[u64; N]) -> [Value; M]),
        remarks: Vec<Remark>,
    ) -> Analysis {
        let ran = self.sites().filter(|(_, counts)| counts[0] > 0);
        let instructions = Table::new(columns, ran.map(|(site, counts)| (Place::new(&site), values(counts))));
        let lines = Table::new(columns, self.lines().map(|(place, counts)| (place, values(&counts))));
        Analysis::new(
            name,
            columns.into_iter().zip(values(&self.total())).collect(),
            instructions,
            lines,
            remarks,
        )
    }
}

impl<const N: usize> Index<usize> for Ledger<N> {
    type Output = [u64; N];

    #[inline]
    fn index(&self, pc: usize) -> &[u64; N] {
        &self.counts[pc]
    }
}

impl<const N: usize> IndexMut<usize> for Ledger<N> {
    #[inline]
    fn index_mut(&mut self, pc: usize) -> &mut [u64; N] {
        &mut self.counts[pc]
    }
}
