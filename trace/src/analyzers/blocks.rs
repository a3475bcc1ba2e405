//! `blocks`: how often basic blocks and their edges run.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use ptxemu_parser::ir::Opcode;

use super::graph::{Edge, Graph, Node};
use super::ledger::add;
use super::place::by_line;
use super::wording::grouped;
use super::{Analysis, Analyzer, Listing, Place, Table, Value};
use crate::{
    Dim3, KernelCode, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator, WARP_SIZE, forked,
};

const COLUMNS: [&str; 3] = ["executions", "thread_executions", "lane_activity"];

/// How many warps came by, and how many lanes.
pub(super) type Passes = [u64; 2];

/// Counts the executions and the lanes of each basic block, and of each edge between them.
///
/// [`Coverage`](super::Coverage) turns them into line coverage.
#[derive(Clone, Debug, Default)]
pub struct Blocks {
    pub(super) code: Option<Arc<KernelCode>>,
    pub(super) graph: Arc<Graph>,
    nodes: Vec<Passes>,
    pub(super) edges: Vec<Passes>,
    /// For a block's warp, the lanes that have left a `brx.idx` and not yet been seen again, with its PC.
    in_flight: HashMap<(Dim3, u32), Vec<(u32, usize)>>,
}

fn pass(passes: &mut Passes, lanes: u32) {
    add(passes, &[u64::from(lanes != 0), lanes.count_ones().into()]);
}

impl Blocks {
    fn of(code: Option<Arc<KernelCode>>, graph: Arc<Graph>) -> Self {
        let (nodes, edges) = (vec![[0; 2]; graph.nodes.len()], vec![[0; 2]; graph.edges.len()]);
        Self { code, graph, nodes, edges, in_flight: HashMap::new() }
    }

    /// Counts the edges by which the event's lanes have come from a `brx.idx`.
    fn land(&mut self, event: &TraceEvent<'_>) {
        let warp = (event.block_id, event.warp);
        let Some(flights) = self.in_flight.get_mut(&warp) else { return };
        flights.retain_mut(|(lanes, from)| {
            let mut edges = self.graph.node(*from).edges.clone();
            if let Some(edge) = edges.find(|&edge| self.graph.edges[edge].to == Some(event.pc)) {
                pass(&mut self.edges[edge], *lanes & event.present.data);
            }
            *lanes &= !event.present.data;
            *lanes != 0
        });
        if flights.is_empty() {
            self.in_flight.remove(&warp);
        }
    }

    /// Those of the basic block that holds this instruction.
    pub(super) fn passes(&self, pc: usize) -> Passes {
        self.nodes[self.graph.node_of[pc] as usize]
    }

    fn place(&self, pc: usize) -> Option<Place> {
        self.code.as_ref()?.site(pc).map(|site| Place::new(&site))
    }

    fn edge_listing(&self) -> Listing {
        let edges = |node: &'_ Node| {
            let from = node.name.clone();
            let last = node.pcs.end - 1;
            node.edges.clone().map(move |edge| {
                let (to, [executions, threads, activity]) =
                    (self.graph.edges[edge].to, values(self.edges[edge]));
                let label = format!("{from} -> {}", to.map_or("(end)", |pc| &self.graph.node(pc).name));
                let to_pc = to.map_or(Value::Missing, |pc| Value::Count(pc as u64));
                (label, self.place(last), [executions, threads, activity, to_pc])
            })
        };
        let [executions, threads, activity] = COLUMNS;
        Listing::new(
            "edges",
            [executions, threads, activity, "to_pc"],
            self.graph.nodes.iter().flat_map(edges),
        )
    }
}

impl TraceGenerator for Blocks {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        *self = Self::of(Some(Arc::clone(&launch.code)), Arc::new(Graph::new(&launch.code)));
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        let pcs = &self.graph.node(site.pc).pcs;
        Subscription::before_if(site.pc == pcs.start || site.pc + 1 == pcs.end)
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        let (index, present, active) =
            (self.graph.node_of[event.pc] as usize, event.present.data, event.active.data);
        if event.pc == self.graph.nodes[index].pcs.start {
            pass(&mut self.nodes[index], present);
            if !self.in_flight.is_empty() {
                self.land(event);
            }
        }
        let node = &self.graph.nodes[index];
        if event.pc + 1 != node.pcs.end {
            return;
        }
        if event.instruction.opcode() == Some(Opcode::Brx) {
            self.in_flight.entry((event.block_id, event.warp)).or_default().push((present, event.pc));
        }
        for edge in node.edges.clone() {
            let Edge { if_executed, if_skipped, .. } = self.graph.edges[edge];
            let [executing, skipping] =
                [if_executed, if_skipped].map(|takes| if takes { present } else { 0 });
            pass(&mut self.edges[edge], executing & active | skipping & !active);
        }
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        Some(Box::new(Self::of(None, Arc::clone(&self.graph))))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        let Self { nodes, edges, .. } = forked::<Self>(fork);
        let totals = self.nodes.iter_mut().chain(&mut self.edges);
        totals.zip(nodes.iter().chain(&edges)).for_each(|(total, other)| add(total, other));
    }
}

fn values([warps, lanes]: Passes) -> [Value; 3] {
    [Value::Count(warps), Value::Count(lanes), Value::share(lanes, warps * WARP_SIZE as u64)]
}

impl Analyzer for Blocks {
    fn analysis(&self) -> Analysis {
        let sites = self.code.iter().flat_map(|code| code.sites());
        let all: Vec<_> = sites.map(|site| (Place::new(&site), self.passes(site.pc))).collect();
        // Among lines of source, instructions that the compiler gave no line would count as lines of their own.
        let has_source = all.iter().any(|(place, _)| place.source.is_some());
        let on_lines = all.iter().filter(|(place, _)| place.source.is_some() == has_source).cloned();
        let lines = by_line(on_lines, |most, other| *most = *other.max(most));
        let covered = |passes: &mut dyn Iterator<Item = &Passes>| {
            passes.fold([0; 2], |[all, run], [warps, _]| [all + 1, run + u64::from(*warps > 0)])
        };
        let [blocks, blocks_run] = covered(&mut self.nodes.iter());
        let [edges, edges_taken] = covered(&mut self.edges.iter());
        let [all_lines, lines_run] = covered(&mut lines.iter().map(|(_, passes)| passes));
        let metrics = vec![
            ("basic_blocks", Value::Count(blocks)),
            ("basic_block_executions", Value::Count(self.nodes.iter().map(|[warps, _]| warps).sum())),
            ("basic_block_coverage", Value::share(blocks_run, blocks)),
            ("edge_coverage", Value::share(edges_taken, edges)),
            ("line_coverage", Value::share(lines_run, all_lines)),
        ];
        let row = |(place, passes)| (place, values(passes));
        let instructions = Table::new(COLUMNS, all.into_iter().filter(|(_, passes)| passes[0] > 0).map(row));
        let lines = Table::new(COLUMNS, lines.into_iter().map(row));
        let mut analysis = Analysis::new("blocks", metrics, instructions, lines, Vec::new());

        let nodes = self.graph.nodes.iter().zip(&self.nodes);
        let entries =
            nodes.map(|(node, &passes)| (node.name.clone(), self.place(node.pcs.start), values(passes)));
        analysis.listings = vec![Listing::new("blocks", COLUMNS, entries), self.edge_listing()];
        let parts = [
            (blocks_run, blocks, "basic blocks"),
            (edges_taken, edges, "edges"),
            (lines_run, all_lines, "lines"),
        ];
        let parts = parts.map(|(run, all, what)| format!("{} of {} {what}", grouped(run), grouped(all)));
        analysis.headline = Some(format!("ran {}", parts.join(", ")));
        analysis
    }
}
