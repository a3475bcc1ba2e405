//! A graph as it was at one moment, in an order that can be run, and the rules for changing that afterwards.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::graph::{Graph, Node};
use super::operation::Operation;
use super::user_objects::References;
use crate::error::Result;
use crate::objects::Handle;
use crate::streams::Stream;

#[derive(Clone, Default)]
pub(super) struct Plan {
    /// In the order of their nodes' handles.
    steps: Vec<Step>,
    /// Of the steps that could come next, always the oldest. A capture thus runs in the order of its calls.
    order: Vec<usize>,
    references: References,
}

#[derive(Clone)]
pub(super) struct Step {
    node: Handle<Node>,
    pub operation: Operation,
    pub enabled: bool,
    dependencies: Vec<usize>,
    is_last: bool,
    /// Empty unless the node is a child graph.
    child: Plan,
}

/// A node that can never start.
pub(super) struct Cycle(pub Handle<Node>);

/// `CUgraphExecUpdateResultInfo`: why an update was refused, at which of the new nodes, and at which dependency of that.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Refusal {
    pub reason: u32,
    pub node: Handle<Node>,
    dependency: Handle<Node>,
}

impl Refusal {
    pub(super) const OTHER: u32 = 1;
    const TOPOLOGY: u32 = 2;
    const NODE_TYPE: u32 = 3;
    const PARAMETERS: u32 = 5;
    const ATTRIBUTES: u32 = 8;

    pub(super) fn at(node: Handle<Node>, reason: u32) -> Self {
        Self { reason, node, dependency: Handle::NULL }
    }
}

impl Plan {
    pub(super) fn of(graph: &Graph) -> Result<Self, Cycle> {
        let (nodes, mut steps) = (graph.nodes(), Vec::new());
        let position =
            |node: Handle<Node>| nodes.binary_search_by_key(&node.bits(), |it| it.handle.bits()).ok();
        let mut dependents = vec![Vec::new(); nodes.len()];
        for (nth, node) in nodes.iter().enumerate() {
            let dependencies: Vec<_> =
                node.dependencies.lock().iter().filter_map(|it| position(it.node)).collect();
            dependencies.iter().for_each(|&earlier| dependents[earlier].push(nth));
            let (operation, is_last) = (node.operation(), node.dependents.lock().is_empty());
            let child = Self::inside(&operation)?;
            steps.push(Step { node: node.handle, operation, enabled: true, dependencies, is_last, child });
        }

        let mut waiting: Vec<_> = steps.iter().map(|step| step.dependencies.len()).collect();
        let mut ready: BinaryHeap<_> =
            (0..steps.len()).filter(|&nth| waiting[nth] == 0).map(Reverse).collect();
        let mut order = Vec::new();
        while let Some(Reverse(next)) = ready.pop() {
            order.push(next);
            for &later in &dependents[next] {
                waiting[later] -= 1;
                ready.extend((waiting[later] == 0).then_some(Reverse(later)));
            }
        }
        match waiting.iter().position(|&count| count != 0) {
            Some(stuck) => Err(Cycle(steps[stuck].node)),
            None => Ok(Self { steps, order, references: graph.references.lock().clone() }),
        }
    }

    fn inside(operation: &Operation) -> Result<Self, Cycle> {
        let Operation::Child(child) = operation else { return Ok(Self::default()) };
        child.get().map_or_else(|_| Ok(Self::default()), |child| Self::of(&child))
    }

    /// Without those of children.
    pub(super) fn operations(&self) -> impl Iterator<Item = &Operation> + Clone {
        self.steps.iter().map(|step| &step.operation)
    }

    /// The step that was made from a node, which may be in a child.
    pub(super) fn step(&mut self, node: Handle<Node>) -> Option<&mut Step> {
        match self.steps.binary_search_by_key(&node.bits(), |step| step.node.bits()) {
            Ok(nth) => Some(&mut self.steps[nth]),
            Err(_) => self.steps.iter_mut().find_map(|step| step.child.step(node)),
        }
    }

    pub(super) fn submit(&self, stream: &Arc<Stream>) -> Result<()> {
        let mut steps = self.order.iter().map(|&nth| &self.steps[nth]).filter(|step| step.enabled);
        steps.try_for_each(|step| step.operation.submit(stream).and_then(|()| step.child.submit(stream)))
    }

    /// The same plan with another's operations. Its steps keep their nodes, and stay enabled or not.
    pub(super) fn updated(&self, new: &Self) -> Result<Self, Refusal> {
        let pairs = self.steps.iter().zip(self.partners_in(new)?);
        let steps = pairs.map(|(old, partner)| {
            let Step { node, operation, child, .. } = &new.steps[partner];
            old.with(operation.clone(), child, *node)
        });
        Ok(Self {
            steps: steps.collect::<Result<_, _>>()?,
            order: self.order.clone(),
            references: new.references.clone(),
        })
    }

    /// The last steps are paired in their order, and then the dependencies of each pair in theirs.
    fn partners_in(&self, new: &Self) -> Result<Vec<usize>, Refusal> {
        let differs_at = |nth: usize| Refusal::at(new.steps[nth].node, Refusal::TOPOLOGY);
        let ends =
            |plan: &Self| (0..plan.steps.len()).filter(|&nth| plan.steps[nth].is_last).collect::<Vec<_>>();
        let (old_ends, new_ends) = (ends(self), ends(new));
        if self.steps.len() != new.steps.len() || old_ends.len() > new_ends.len() {
            return Err(Refusal::at(Handle::NULL, Refusal::TOPOLOGY));
        }
        if let Some(&extra) = new_ends.get(old_ends.len()) {
            return Err(differs_at(extra));
        }

        let mut pairs: Vec<_> = old_ends.into_iter().zip(new_ends).collect();
        let (mut partners, mut taken) = (vec![None; self.steps.len()], vec![false; self.steps.len()]);
        pairs.iter().for_each(|&(old, partner)| partners[old] = Some(partner));
        while let Some((old, partner)) = pairs.pop() {
            let (olds, news) = (&self.steps[old].dependencies, &new.steps[partner].dependencies);
            if olds.len() != news.len() {
                return Err(differs_at(partner));
            }
            for (&old, &earlier) in olds.iter().zip(news) {
                if partners[old].is_none() && !taken[earlier] {
                    (partners[old], taken[earlier]) = (Some(earlier), true);
                    pairs.push((old, earlier));
                } else if partners[old] != Some(earlier) {
                    return Err(Refusal { dependency: new.steps[earlier].node, ..differs_at(partner) });
                }
            }
        }
        // Every step leads to a last one, so each has a partner by now.
        Ok(partners.into_iter().flatten().collect())
    }
}

impl Step {
    pub(super) fn set(&mut self, operation: Operation) -> Result<(), Refusal> {
        let child = Plan::inside(&operation).map_err(|Cycle(node)| Refusal::at(node, Refusal::OTHER))?;
        self.with(operation, &child, self.node).map(|step| *self = step)
    }

    fn with(&self, operation: Operation, child: &Plan, new_node: Handle<Node>) -> Result<Self, Refusal> {
        if let Some(reason) = obstacle(&self.operation, &operation) {
            return Err(Refusal::at(new_node, reason));
        }
        Ok(Self {
            operation,
            child: self.child.updated(child)?,
            dependencies: self.dependencies.clone(),
            ..*self
        })
    }
}

/// Why a GPU can't put one operation in the place of another.
fn obstacle(old: &Operation, new: &Operation) -> Option<u32> {
    use Operation::{Allocate, Copy, Fill, Free, Kernel};
    let (differs, reason) = match (old, new) {
        (Kernel(old), Kernel(new)) => (old.launch.cooperative != new.launch.cooperative, Refusal::ATTRIBUTES),
        (Copy(old), Copy(new)) => (old.ends_on_host != new.ends_on_host, Refusal::PARAMETERS),
        (Fill(old), Fill(new)) => {
            let rows = |fill: &crate::copies::Fill| {
                (fill.extent.height > 1).then_some((fill.extent, fill.to.row_pitch, fill.element_bytes))
            };
            (rows(old) != rows(new), Refusal::PARAMETERS)
        }
        (Allocate(old), Allocate(new)) | (Free(old), Free(new)) => (!Arc::ptr_eq(old, new), Refusal::OTHER),
        _ => (old.node_type() != new.node_type(), Refusal::NODE_TYPE),
    };
    differs.then_some(reason)
}
