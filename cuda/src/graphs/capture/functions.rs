//! Beginning, ending, steering and asking about a capture.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashSet;

use super::rules::{Mode, THREAD_MODE, this_thread};
use super::{CAPTURES, Capture, EVER_BEGUN, Member, find, with_capture};
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::graphs::graph::{Edge, EdgeData, Graph, Node};
use crate::objects::Handle;
use crate::streams::Stream;

const NOT_CAPTURING: u32 = 0;
const ACTIVE: u32 = 1;
const INVALIDATED: u32 = 2;
const REPLACE_DEPENDENCIES: u32 = 1;

pub(crate) fn export(table: &mut Table) {
    table.add("cuStreamBeginCapture", |stream| begin(stream, None, &[], Mode::Global));
    table.add("cuStreamBeginCapture_v2 cudaStreamBeginCapture", |stream, mode| {
        begin(stream, None, &[], Mode::from_code(mode)?)
    });
    table.add(
        "cuStreamBeginCaptureToGraph cudaStreamBeginCaptureToGraph",
        |stream, graph: Handle<Graph>, after, data, count, mode| {
            begin(stream, Some(graph.argument()?), &Edge::list(after, data, count)?, Mode::from_code(mode)?)
        },
    );
    table.add("cuStreamEndCapture cudaStreamEndCapture", end);
    table.add("cuThreadExchangeStreamCaptureMode cudaThreadExchangeStreamCaptureMode", |mode: Out<u32>| {
        mode.set(THREAD_MODE.replace(Mode::from_code(mode.input().get()?)?) as u32)
    });

    table.add("cuStreamIsCapturing cudaStreamIsCapturing", |stream, status| {
        describe(stream, status, Out::NULL, Out::NULL, Out::NULL, Out::NULL, Out::NULL)
    });
    table.add("cuStreamGetCaptureInfo cudaStreamGetCaptureInfo@12", |stream, status, id| {
        describe(stream, status, id, Out::NULL, Out::NULL, Out::NULL, Out::NULL)
    });
    table.add(
        "cuStreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo_v2@12",
        |stream, status, id, graph, nodes, count| {
            describe(stream, status, id, graph, nodes, Out::NULL, count)
        },
    );
    table.add(
        "cuStreamGetCaptureInfo_v3 cudaStreamGetCaptureInfo_v3@12 cudaStreamGetCaptureInfo@13",
        describe,
    );
    table.add(
        "cuStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies@12",
        |stream, nodes, count, flags| redirect(stream, nodes, In::NULL, count, flags),
    );
    table.add(
        "cuStreamUpdateCaptureDependencies_v2 cudaStreamUpdateCaptureDependencies_v2@12 cudaStreamUpdateCaptureDependencies@13",
        redirect,
    );
}

fn check_inside(graph: &Graph, edges: &[Edge]) -> Result<()> {
    edges.iter().try_for_each(|edge| graph.node(edge.node).map(drop))
}

fn begin(stream: Handle<Stream>, graph: Option<Arc<Graph>>, after: &[Edge], mode: Mode) -> Result<()> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let stream = Stream::get(stream)?;
    if stream.is_legacy() {
        return Err(Error::CAPTURE_UNSUPPORTED.because("the legacy stream can't be captured"));
    }
    let mut captures = CAPTURES.lock();
    require_or(find(&mut captures, &stream).is_none(), Error::ILLEGAL_STATE)?;
    if let Some(graph) = &graph {
        check_inside(graph, after)?;
        require_or(captures.iter().all(|other| other.graph.handle != graph.handle), Error::ILLEGAL_STATE)?;
    }
    let mut origin = Member::new(&stream);
    origin.extend(after);
    EVER_BEGUN.store(true, Relaxed);
    captures.push(Capture {
        id: NEXT_ID.fetch_add(1, Relaxed),
        owns_graph: graph.is_none(),
        graph: graph.unwrap_or_else(|| Graph::create(false)),
        mode,
        thread: this_thread(),
        is_spoilt: false,
        members: vec![origin],
        let_go: Vec::new(),
    });
    Ok(())
}

fn end(stream: Handle<Stream>, to: Out<Handle<Graph>>) -> Result<()> {
    let stream = Stream::get(stream)?;
    to.set_if_given(Handle::NULL);
    let mut captures = CAPTURES.lock();
    let nth = captures.iter().position(|it| it.place_of(&stream).is_some()).ok_or(Error::ILLEGAL_STATE)?;
    if captures[nth].place_of(&stream) != Some(0) {
        return Err(
            captures[nth].spoil(Error::CAPTURE_UNMATCHED, "an end in another stream than it began in")
        );
    }
    let capture = captures.remove(nth);
    drop(captures);
    let result = capture.check_complete();
    if result.is_err() || to.set(capture.graph.handle).is_err() {
        capture.discard();
    }
    result
}

impl Capture {
    fn check_complete(&self) -> Result<()> {
        require_or(self.mode == Mode::Relaxed || self.thread == this_thread(), Error::CAPTURE_WRONG_THREAD)?;
        require_or(!self.is_spoilt, Error::CAPTURE_INVALIDATED)?;
        let (mut joined, mut unvisited) =
            (FxHashSet::default(), [&self.members[0].nodes[..], &self.let_go].concat());
        while let Some(node) = unvisited.pop() {
            if joined.insert(node.bits())
                && let Ok(node) = node.get()
            {
                unvisited.extend(node.dependencies.lock().iter().map(|edge| edge.node));
            }
        }
        let mut ends = self.members.iter().flat_map(|member| &member.nodes);
        require_or(ends.all(|node| joined.contains(&node.bits())), Error::CAPTURE_UNJOINED)
    }
}

fn describe(
    stream: Handle<Stream>,
    status: Out<u32>,
    id: Out<u64>,
    graph: Out<Handle<Graph>>,
    nodes: Out<*const Handle<Node>>,
    data: Out<*const EdgeData>,
    count: Out<usize>,
) -> Result<()> {
    let (stream, mut captures) = (Stream::get(stream)?, CAPTURES.lock());
    require_or(!captures.iter().any(|capture| capture.holds_up(&stream)), Error::CAPTURE_IMPLICIT)?;
    let (capture, member) = match find(&mut captures, &stream) {
        None => return status.set(NOT_CAPTURING),
        Some((capture, _)) if capture.is_spoilt => return status.set(INVALIDATED),
        Some((capture, member)) => (&*capture, &capture.members[member]),
    };
    require(data.is_null() || !nodes.is_null())?;
    let loses_data =
        !nodes.is_null() && data.is_null() && member.data.iter().any(|&it| it != EdgeData::default());
    require_or(!loses_data, Error::LOSSY_QUERY)?;
    id.set_if_given(capture.id);
    graph.set_if_given(capture.graph.handle);
    nodes.set_if_given(member.nodes.as_ptr());
    data.set_if_given(member.data.as_ptr());
    count.set_if_given(member.nodes.len());
    status.set(ACTIVE)
}

fn redirect(
    stream: Handle<Stream>,
    nodes: In<Handle<Node>>,
    data: In<EdgeData>,
    count: usize,
    flags: u32,
) -> Result<()> {
    require(flags <= REPLACE_DEPENDENCIES)?;
    let (stream, edges) = (Stream::get(stream)?, Edge::list(nodes, data, count)?);
    let redirected = with_capture(&stream, |capture, member| {
        check_inside(&capture.graph, &edges)?;
        let member = &mut capture.members[member];
        if flags == REPLACE_DEPENDENCIES {
            capture.let_go.extend(&member.nodes);
            member.replace(&[]);
        }
        member.extend(&edges);
        Ok(())
    });
    redirected?.ok_or(Error::ILLEGAL_STATE)
}
