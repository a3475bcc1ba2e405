//! Which instructions depend on what a strong read has seen.
//!
//! A flag or a counter orders two accesses only in the runs in which it is read late enough. That is every run if the
//! later access waits for the value, is chosen by it or takes its address from it: then it is *steered*. An access that
//! is made whatever the value was could as well have come first. In doubt, an instruction counts as steered.

use std::iter::successors;
use std::ops::Range;

use ptxemu_parser::cfg::Cfg;
use ptxemu_parser::ir::{Opcode, StateSpace};
use smallvec::SmallVec;

use super::plan::Action;
use super::record::Reach;
use crate::checkers::flow::{Cell, Flow, Step};
use crate::checkers::meetings::Meeting;
use crate::{KernelCode, Site};

/// Says by PC whether an instruction is steered, and corrects which strong reads count as observing.
pub(super) fn steered(code: &KernelCode, actions: &mut [Action]) -> Vec<bool> {
    let is_strong_read = |site: &Site<'_>| {
        matches!(actions[site.pc], Action::Access { order, .. } if order.reach != Reach::Thread)
            && matches!(site.instruction.opcode(), Some(Opcode::Ld | Opcode::Atom))
    };
    let reads: Vec<_> = code.sites().filter(is_strong_read).collect();
    if reads.is_empty() {
        return vec![false; actions.len()];
    }
    let flow = Flow::new(code);
    let mut graph = Graph::new(code, &flow, actions, &reads);
    // Reads that share a bit are taken to steer all that any of them does.
    let bit = |nth: usize| 1 << (nth % 64);
    for (nth, read) in reads.iter().enumerate() {
        flow.steps[read.pc].outputs().for_each(|cell| graph.spread(Node::Value(cell), bit(nth)));
    }
    let steerers: Vec<_> = (0..actions.len()).map(|pc| graph.marks(Node::Runs(pc))).collect();
    let deciding = steerers.iter().fold(0, |all, bits| all | bits);
    for (nth, read) in reads.iter().enumerate() {
        if let Action::Access { order, observes } = &mut actions[read.pc] {
            // After a wait with relaxed loads, one that acquires needn't look at its value.
            let follows_wait = steerers[read.pc] != 0 && (*observes || order.acquires);
            *observes = deciding & bit(nth) != 0 || follows_wait;
        }
    }
    steerers.into_iter().map(|bits| bits != 0).collect()
}

/// Something that may depend on a strong read.
#[derive(Clone, Copy)]
enum Node {
    Value(Cell),
    /// Whether an instruction runs, when, or at which address.
    Runs(usize),
    /// When a thread gets as far as an instruction, and so to all that can follow it.
    Reaches(usize),
    /// Whether the basic block that starts here is entered.
    Enters(usize),
    /// What one of the [`memories`] holds.
    Memory(usize),
    /// When some barrier lets its threads go.
    Meetings,
    /// Whether some function is called.
    Calls,
    /// When some function returns.
    Returns,
}

/// Edges lead from a node to those that depend on it.
struct Graph {
    instructions: usize,
    edges: Vec<SmallVec<[u32; 4]>>,
    marks: Vec<u64>,
}

impl Graph {
    /// The nodes that come first: four memories, `Meetings`, `Calls` and `Returns`.
    const SINGLES: usize = 7;

    fn new(code: &KernelCode, flow: &Flow, actions: &[Action], reads: &[Site<'_>]) -> Self {
        let nodes = Self::SINGLES + 3 * actions.len() + flow.cell_count;
        let mut graph =
            Self { instructions: actions.len(), edges: vec![SmallVec::new(); nodes], marks: vec![0; nodes] };
        for (id, pcs) in code.functions() {
            if let Some(body) = &code.module()[*id].body {
                graph.add_control(&Cfg::new(body), pcs.start, flow);
            }
        }
        code.sites().for_each(|site| graph.add_waits(&site, &flow.steps[site.pc], actions[site.pc]));

        // A load can see what a read has steered only if it follows that read, a call or another thread.
        let starts = reads.iter().map(|read| Node::Reaches(read.pc));
        starts.chain([Node::Meetings, Node::Calls, Node::Returns]).for_each(|node| graph.spread(node, 1));
        let is_late: Vec<_> = (0..actions.len()).map(|pc| graph.marks(Node::Runs(pc)) != 0).collect();
        graph.marks.fill(0);
        code.sites().for_each(|site| graph.add_values(&site, &flow.steps[site.pc], is_late[site.pc]));
        graph
    }

    /// A branch decides whether the blocks before its post-dominator are entered, and a loop when those after it are.
    fn add_control(&mut self, cfg: &Cfg, first_pc: usize, flow: &Flow) {
        let (blocks, post_dominators) = (cfg.blocks(), cfg.immediate_post_dominators());
        let start = |at: usize| {
            (!blocks[at].instructions.is_empty()).then(|| first_pc + blocks[at].instructions.start)
        };
        for (at, block) in blocks.iter().enumerate() {
            let Some(first) = start(at) else { continue };
            let last = first + block.instructions.len() - 1;
            for pc in first..=last {
                self.link([Node::Enters(first), Node::Reaches(pc)], Node::Runs(pc));
                self.link((pc > first).then(|| Node::Reaches(pc - 1)), Node::Reaches(pc));
            }
            if block.successors.len() > 1 {
                self.link(flow.steps[last].source_cells().map(Node::Value), Node::Runs(last));
            }
            for (next, pc) in block.successors.iter().filter_map(|&next| Some((next, start(next)?))) {
                self.link([Node::Reaches(last)], Node::Reaches(pc));
                self.link((next <= at).then_some(Node::Enters(pc)), Node::Reaches(pc));
                successors(Some(next), |&it| post_dominators[it])
                    .take_while(|&it| Some(it) != post_dominators[at])
                    .filter_map(start)
                    .for_each(|pc| self.link([Node::Runs(last)], Node::Enters(pc)));
            }
        }
    }

    /// Threads that wait for a steered thread are steered too, and so are its callers and callees.
    fn add_waits(&mut self, site: &Site<'_>, step: &Step, action: Action) {
        let (runs, reaches) = (Node::Runs(site.pc), Node::Reaches(site.pc));
        if let Action::Meet(..) | Action::Mbarrier(_) | Action::Transfer { .. } | Action::Exit = action {
            self.link([runs], Node::Meetings);
        }
        if let Action::Meet(..) | Action::Mbarrier(_) = action {
            self.link([Node::Meetings], reaches);
        }
        if let Action::Meet(Meeting::Barrier { .. }, _)
        | Action::Mbarrier(_)
        | Action::Transfer { .. }
        | Action::WarpAccess
        | Action::Call
        | Action::Heap = action
        {
            self.link(step.source_cells().map(Node::Value), runs);
        }
        if let Action::Call | Action::Heap = action {
            self.link([runs], Node::Calls);
            self.link([Node::Returns], reaches);
        }
        if !site.function.is_kernel {
            self.link([Node::Calls], runs);
            self.link(step.returns.is_some().then_some(reaches), Node::Returns);
            let ends_thread = matches!(site.instruction.opcode(), Some(Opcode::Exit | Opcode::Trap));
            self.link(ends_thread.then_some(runs), Node::Returns);
        }
    }

    fn add_values(&mut self, site: &Site<'_>, step: &Step, is_late: bool) {
        let runs = Node::Runs(site.pc);
        self.link(step.address_cells().chain(step.guard).map(Node::Value), runs);
        for (from, to) in step.arguments.iter().chain(&step.answers) {
            to.cell().into_iter().for_each(|to| self.link(from.cell().map(Node::Value), Node::Value(to)));
        }
        let inputs = || step.source_cells().map(Node::Value).chain([runs]);
        let memories = if step.addresses.is_empty() { 0..0 } else { memories(site.instruction.space()) };
        for result in step.outputs().map(Node::Value) {
            self.link(inputs().chain(memories.clone().filter(|_| is_late).map(Node::Memory)), result);
        }
        if step.results.is_empty() || site.instruction.opcode() == Some(Opcode::Atom) {
            memories.for_each(|memory| self.link(inputs(), Node::Memory(memory)));
        }
    }

    fn index(&self, node: Node) -> usize {
        match node {
            Node::Memory(nth) => nth,
            Node::Meetings => 4,
            Node::Calls => 5,
            Node::Returns => 6,
            Node::Runs(pc) => Self::SINGLES + 3 * pc,
            Node::Reaches(pc) => Self::SINGLES + 3 * pc + 1,
            Node::Enters(pc) => Self::SINGLES + 3 * pc + 2,
            Node::Value(cell) => Self::SINGLES + 3 * self.instructions + cell,
        }
    }

    fn link(&mut self, from: impl IntoIterator<Item = Node>, to: Node) {
        for from in from {
            let (from, to) = (self.index(from), self.index(to));
            self.edges[from].push(to as u32);
        }
    }

    fn marks(&self, node: Node) -> u64 {
        self.marks[self.index(node)]
    }

    /// Marks a node, and all that depends on it, with a bit.
    fn spread(&mut self, from: Node, bit: u64) {
        let mut work = vec![self.index(from)];
        while let Some(at) = work.pop() {
            if self.marks[at] & bit == 0 {
                self.marks[at] |= bit;
                work.extend(self.edges[at].iter().map(|&next| next as usize));
            }
        }
    }
}

/// Which of global, shared, local and parameter memory an access may reach.
fn memories(space: Option<StateSpace>) -> Range<usize> {
    match space {
        None => 0..3,
        Some(StateSpace::Global) => 0..1,
        Some(StateSpace::Shared | StateSpace::SharedCta | StateSpace::SharedCluster) => 1..2,
        Some(StateSpace::Local) => 2..3,
        Some(_) => 3..4,
    }
}
