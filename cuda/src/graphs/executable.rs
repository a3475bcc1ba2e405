//! Executable graphs: instantiating, changing and launching them.

use std::sync::Arc;

use parking_lot::Mutex;

use super::graph::{Graph, Node};
use super::operation::Operation;
use super::plan::{Cycle, Plan, Refusal, Step};
use super::{capture, memory};
use crate::contexts::Context;
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::Out;
use crate::objects::Handle;
use crate::streams::{Mark, Stream, Work};

const FREE_ON_LAUNCH: u64 = 1;
const UPLOAD: u64 = 2;
const DEVICE_LAUNCH: u64 = 4;
const USE_PRIORITIES: u64 = 8;

pub(super) struct Executable {
    frees_on_launch: bool,
    /// A launch keeps the plan that it began with, and so its memory and user objects.
    plan: Mutex<Arc<Plan>>,
    /// Its launches never overlap, even on different streams.
    end_of_last_launch: Mutex<Option<Mark>>,
}

/// `CUDA_GRAPH_INSTANTIATE_PARAMS`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Instantiation {
    flags: u64,
    upload_stream: Handle<Stream>,
    bad_node: Handle<Node>,
    result: u32,
}

impl Instantiation {
    const FAILED: u32 = 1;
    const HAS_CYCLE: u32 = 2;

    fn perform(&mut self, graph: Handle<Graph>) -> Result<Handle<Executable>> {
        (self.bad_node, self.result) = (Handle::NULL, Self::FAILED);
        let (context, graph) = (Context::current()?, graph.argument()?);
        require(self.flags < 2 * USE_PRIORITIES)?;
        if self.flags & DEVICE_LAUNCH != 0 {
            return Err(Error::unsupported("a graph that kernels launch"));
        }
        capture::check_thread()?;
        require_or(!graph.is_embedded, Error::NOT_SUPPORTED)?;
        if graph.latest_instance.lock().get().is_ok() {
            graph.check_no_memory("have two instances at once")?;
        }
        if self.flags & UPLOAD != 0 {
            upload(self.upload_stream)?;
        }
        let plan = Plan::of(&graph).map_err(|Cycle(node)| {
            (self.bad_node, self.result) = (node, Self::HAS_CYCLE);
            Error::INVALID_VALUE.because("a graph with a cycle can't be instantiated")
        })?;
        let (frees_on_launch, plan) = (self.flags & FREE_ON_LAUNCH != 0, Mutex::new(Arc::new(plan)));
        let make = |_| Executable { frees_on_launch, plan, end_of_last_launch: Mutex::default() };
        let (handle, _) = Handle::create(Some(&context), make);
        (*graph.latest_instance.lock(), self.result) = (handle, 0);
        Ok(handle)
    }
}

pub(super) fn export(table: &mut Table) {
    table.add(
        "cuGraphInstantiateWithFlags cudaGraphInstantiate cudaGraphInstantiateWithFlags",
        |to: Out<Handle<Executable>>, graph, flags: u64| {
            require(flags & UPLOAD == 0)?;
            to.fill(|| Instantiation { flags, ..Default::default() }.perform(graph))
        },
    );
    table.add(
        "cuGraphInstantiateWithParams cudaGraphInstantiateWithParams",
        |to: Out<Handle<Executable>>, graph, parameters: Out<Instantiation>| {
            let mut how = parameters.input().get()?;
            to.fill(|| how.perform(graph)).and(parameters.set(how))
        },
    );
    table.add(
        "cuGraphInstantiate cuGraphInstantiate_v2",
        |to: Out<Handle<Executable>>, graph, bad_node: Out<Handle<Node>>, log: Out<u8>, room: usize| {
            let mut how = Instantiation::default();
            let result = to.fill(|| how.perform(graph));
            bad_node.set_if_given(how.bad_node);
            _ = log.set_text(room, if how.bad_node.is_null() { "" } else { "the graph has a cycle" });
            result
        },
    );
    table.add("cuGraphExecDestroy cudaGraphExecDestroy", |executable: Handle<Executable>| {
        executable.argument().and_then(|_| capture::check_thread())?;
        executable.remove().map(drop)
    });
    table.add("cuGraphExecGetFlags cudaGraphExecGetFlags", |executable: Handle<Executable>, to: Out<u64>| {
        to.set(if executable.argument()?.frees_on_launch { FREE_ON_LAUNCH } else { 0 })
    });
    table.add("cuGraphUpload cudaGraphUpload", |executable: Handle<Executable>, stream| {
        executable.argument().and_then(|_| upload(stream))
    });
    table.add("cuGraphLaunch cudaGraphLaunch", launch);

    table.add("cuGraphExecUpdate_v2 cudaGraphExecUpdate", |executable, graph, to: Out<Refusal>| {
        update(executable, graph, |refusal| to.set_if_given(refusal))
    });
    table.add("cuGraphExecUpdate", |executable, graph, node: Out<Handle<Node>>, reason: Out<u32>| {
        update(executable, graph, |refusal| {
            node.set_if_given(refusal.node);
            reason.set_if_given(refusal.reason);
        })
    });
    table.add("cuGraphNodeSetEnabled cudaGraphNodeSetEnabled", |executable, node, enabled: u32| {
        with_step(executable, node, |step| switch_of(step).map(|switch| *switch = enabled != 0))
    });
    table.add("cuGraphNodeGetEnabled cudaGraphNodeGetEnabled", |executable, node, to: Out<u32>| {
        with_step(executable, node, |step| to.set((*switch_of(step)?).into()))
    });
}

/// There is nothing to move, so this only takes its turn.
fn upload(stream: Handle<Stream>) -> Result<()> {
    Stream::get(stream)?.submit(Work::Nothing)
}

fn launch(executable: Handle<Executable>, stream: Handle<Stream>) -> Result<()> {
    let (executable, stream) = (executable.argument()?, Stream::get(stream)?);
    capture::forbid(&stream)?;
    let (mut end, plan) = (executable.end_of_last_launch.lock(), executable.plan.lock().clone());
    memory::begin_launch(plan.operations(), executable.frees_on_launch)?;
    stream.submit_after(end.take(), Work::Nothing);
    let result = plan.submit(&stream);
    *end = Some(stream.submit_after(None, Work::Keep(plan)));
    result
}

fn update(executable: Handle<Executable>, graph: Handle<Graph>, report: impl Fn(Refusal)) -> Result<()> {
    let (executable, graph) = (executable.argument()?, graph.argument()?);
    let mut plan = executable.plan.lock();
    let new = Plan::of(&graph).map_err(|Cycle(node)| Refusal::at(node, Refusal::OTHER));
    let result = new.and_then(|new| plan.updated(&new)).map(|updated| *plan = Arc::new(updated));
    report(result.err().unwrap_or_default());
    result.map_err(|_| Error::UPDATE_FAILURE)
}

/// Changes only later launches.
pub(super) fn with_step(
    executable: Handle<Executable>,
    node: Handle<Node>,
    change: impl FnOnce(&mut Step) -> Result<()>,
) -> Result<()> {
    let executable = executable.argument()?;
    let mut plan = executable.plan.lock();
    change(Arc::make_mut(&mut plan).step(node).ok_or(Error::INVALID_VALUE)?)
}

fn switch_of(step: &mut Step) -> Result<&mut bool> {
    require(matches!(step.operation, Operation::Kernel(_) | Operation::Copy(_) | Operation::Fill(_)))?;
    Ok(&mut step.enabled)
}
