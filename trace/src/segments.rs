//! Runs of instructions that a warp executes with the same lanes, so that one event can stand for them all.

use std::collections::HashMap;
use std::ops::Range;

use ptxemu_parser::cfg::Cfg;
use ptxemu_parser::ir::{LabelTarget, Opcode};

use crate::KernelCode;

/// The basic blocks of every function, cut again after each call and barrier, where lanes part and meet too.
#[derive(Debug, Default)]
pub(crate) struct Segments {
    /// Each one's first PC, and then the end of the code.
    starts: Vec<usize>,
    /// For each PC, its segment.
    indices: Vec<u32>,
}

impl Segments {
    pub(crate) fn new(code: &KernelCode) -> Self {
        let mut starts = vec![code.len()];
        for (id, pcs) in code.functions() {
            let Some(body) = &code.module()[*id].body else { continue };
            starts.extend(Cfg::new(body).blocks().iter().map(|block| pcs.start + block.instructions.start));
            for (pc, instruction) in pcs.clone().zip(&body.instructions) {
                if matches!(instruction.opcode(), Some(Opcode::Call | Opcode::Bar | Opcode::Barrier)) {
                    starts.push(pc + 1);
                }
            }
        }
        starts.sort_unstable();
        starts.dedup();
        let indices =
            (0..).zip(starts.windows(2)).flat_map(|(index, pair)| (pair[0]..pair[1]).map(move |_| index));
        Self { indices: indices.collect(), starts }
    }

    /// Each one's PCs, in order. None is empty.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        self.starts.windows(2).map(|pair| pair[0]..pair[1])
    }

    /// The one that holds that PC.
    #[inline]
    pub(crate) fn index(&self, pc: usize) -> usize {
        self.indices[pc] as usize
    }

    /// The PCs of the one that holds that PC.
    #[inline]
    pub(crate) fn around(&self, pc: usize) -> Range<usize> {
        self.starts[self.index(pc)]..self.starts[self.index(pc) + 1]
    }

    pub(crate) fn starts_at(&self, pc: usize) -> bool {
        self.starts.binary_search(&pc).is_ok()
    }

    pub(crate) fn ends_at(&self, pc: usize) -> bool {
        self.starts_at(pc + 1)
    }
}

/// Names runs of instructions, in order. One has its label's name, or its function's if it is the first; the nth after
/// `NAME` is `NAME+n`.
pub(crate) struct Names<'a> {
    by_pc: HashMap<usize, &'a str>,
    latest: &'a str,
    distance: usize,
}

impl<'a> Names<'a> {
    pub(crate) fn new(code: &'a KernelCode) -> Self {
        let mut by_pc = HashMap::new();
        for (id, pcs) in code.functions() {
            let function = &code.module()[*id];
            by_pc.insert(pcs.start, function.name.as_str());
            for label in function.body.iter().flat_map(|body| &body.labels) {
                if let LabelTarget::Instruction(index) = label.target {
                    by_pc.entry(pcs.start + index).or_insert(&label.name);
                }
            }
        }
        Self { by_pc, latest: "", distance: 0 }
    }

    /// The name of the next run, which starts at that PC.
    pub(crate) fn next(&mut self, pc: usize) -> String {
        if let Some(&name) = self.by_pc.get(&pc) {
            (self.latest, self.distance) = (name, 0);
            return name.to_owned();
        }
        self.distance += 1;
        format!("{}+{}", self.latest, self.distance)
    }
}
