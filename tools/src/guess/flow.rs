//! Where values go in a kernel and the functions that it calls, without regard to the order of instructions.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::parser::ir::{Register, SpecialRegister, Type, VariableId};
use crate::trace::Access;

/// Something that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Register(Register),
    /// A special register and its component.
    Special(SpecialRegister, u8),
    /// A known offset in a parameter or on the stack.
    Slot(VariableId, i64),
    /// All of shared memory.
    Shared,
}

/// How a value gets from one node to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    /// As it is, or in another width.
    Copy,
    /// With something added, as a pointer is.
    Offset,
    /// As one input of any other operation.
    Derived,
    /// Into or out of shared memory.
    Staged,
}

/// What the instructions do with one node.
#[derive(Debug, Default)]
pub(super) struct Uses {
    targets: Vec<(Node, Link)>,
    sources: Vec<(Node, Link)>,
    /// The types that instructions take it for.
    pub(super) types: Vec<Type>,
    /// The global accesses whose address it is.
    pub(super) accesses: Vec<GlobalAccess>,
    /// It is turned into a global address by `cvta`.
    pub(super) made_global: bool,
    /// It is multiplied by another variable, or divides or is divided.
    pub(super) multiplied: bool,
    /// The greatest constant that it is multiplied by.
    pub(super) factor: u64,
    /// It is the distance of a shift.
    pub(super) shifts: bool,
    pub(super) compared_with: Vec<Node>,
    /// For a slot, the widest load from it, in bytes.
    pub(super) loaded_size: u32,
}

impl Uses {
    /// Whether anything is done with it but moving it and adding to it.
    pub(super) fn is_computed_with(&self) -> bool {
        self.targets.iter().any(|&(_, link)| link == Link::Derived)
    }
}

#[derive(Debug)]
pub(super) struct GlobalAccess {
    pub(super) kind: Access,
    /// `None` for a copy, which names no type.
    pub(super) ty: Option<Type>,
    /// What is loaded into, or stored from.
    pub(super) data: Vec<Node>,
}

#[derive(Debug, Default)]
pub(super) struct Flow {
    nodes: FxHashMap<Node, Uses>,
    /// The `.const` variables that are read.
    pub(super) constants: BTreeSet<VariableId>,
    /// Whether any instruction needs the lanes of a warp together.
    pub(super) synchronises: bool,
}

impl Flow {
    pub(super) fn uses_mut(&mut self, node: Node) -> &mut Uses {
        self.nodes.entry(node).or_default()
    }

    pub(super) fn link(&mut self, sources: &[Node], targets: &[Node], link: Link) {
        for (&source, &target) in sources.iter().flat_map(|source| targets.iter().map(move |to| (source, to)))
        {
            self.uses_mut(source).targets.push((target, link));
            self.uses_mut(target).sources.push((source, link));
        }
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = (Node, &Uses)> {
        self.nodes.iter().map(|(&node, uses)| (node, uses))
    }

    pub(super) fn reads(&self, register: SpecialRegister, component: u8) -> bool {
        self.nodes.contains_key(&Node::Special(register, component))
    }

    /// Wherever the values of `start` can get to by those links, `start` included.
    pub(super) fn after(&self, start: &[Node], links: &[Link]) -> Vec<(Node, &Uses)> {
        self.reach(start, links, |uses| &uses.targets)
    }

    /// Wherever they can have come from.
    pub(super) fn before(&self, start: &[Node], links: &[Link]) -> Vec<(Node, &Uses)> {
        self.reach(start, links, |uses| &uses.sources)
    }

    fn reach(
        &self,
        start: &[Node],
        links: &[Link],
        next: fn(&Uses) -> &[(Node, Link)],
    ) -> Vec<(Node, &Uses)> {
        let (mut pending, mut seen, mut found) = (start.to_vec(), FxHashSet::default(), Vec::new());
        while let Some(node) = pending.pop() {
            if let Some(uses) = self.nodes.get(&node).filter(|_| seen.insert(node)) {
                found.push((node, uses));
                pending.extend(next(uses).iter().filter(|(_, link)| links.contains(link)).map(|&(to, _)| to));
            }
        }
        found
    }
}
