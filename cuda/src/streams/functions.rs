//! Making, asking about and waiting for streams, and calling the host from them.

use std::ffi::c_int;

use super::{HostCall, Kind, NON_BLOCKING, PRIORITIES, Stream, Work};
use crate::contexts::Context;
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::graphs::capture;
use crate::launches::{AttributeValue, attribute};
use crate::objects::Handle;

pub(super) fn export(table: &mut Table) {
    table.add("cudaStreamCreate", |to: Out<Handle<Stream>>| create(to, 0, 0));
    table.add("cuStreamCreate cudaStreamCreateWithFlags", |to: Out<Handle<Stream>>, flags: u32| {
        create(to, flags, 0)
    });
    table.add("cuStreamCreateWithPriority cudaStreamCreateWithPriority", create);
    table.add("cuStreamDestroy cuStreamDestroy_v2 cudaStreamDestroy", |stream: Handle<Stream>| {
        let doomed = stream.remove()?;
        capture::abandon(|stream| stream.id == doomed.id);
        doomed.context.usable()
    });

    table.add("cuStreamSynchronize cudaStreamSynchronize", |stream: Handle<Stream>| {
        Stream::get(stream)?.synchronise()
    });
    table.add("cuStreamQuery cudaStreamQuery", |stream: Handle<Stream>| {
        let stream = Stream::get(stream)?;
        require_or(stream.unfinished()?.is_empty(), Error::NOT_READY)?;
        stream.context.observe()
    });
    table.add("cuLaunchHostFunc cudaLaunchHostFunc", call_function);
    table.add("cuStreamAddCallback cudaStreamAddCallback", call_back);
    export_properties(table);
}

fn export_properties(table: &mut Table) {
    table.add("cuStreamGetFlags cudaStreamGetFlags", |stream: Handle<Stream>, to: Out<u32>| {
        to.set(if Stream::get(stream)?.kind == Kind::NonBlocking { NON_BLOCKING } else { 0 })
    });
    table.add("cuStreamGetPriority cudaStreamGetPriority", |stream: Handle<Stream>, to: Out<i32>| {
        to.set(Stream::get(stream)?.priority())
    });
    table.add("cuStreamGetId cudaStreamGetId", |stream: Handle<Stream>, to: Out<u64>| {
        to.set(Stream::get(stream)?.id.into())
    });
    table.add("cuStreamGetDevice cudaStreamGetDevice", |stream: Handle<Stream>, to: Out<i32>| {
        Stream::get(stream).and_then(|_| to.set(0))
    });
    table.add("cuStreamGetCtx", get_context);
    table.add("cuStreamGetCtx_v2", |stream: Handle<Stream>, to: Out<Handle<Context>>, green: Out<u64>| {
        green.set_if_given(0);
        get_context(stream, to)
    });
    table.add("cuStreamGetGreenCtx", |stream: Handle<Stream>, to: Out<u64>| {
        Stream::get(stream).and_then(|_| to.set(0))
    });

    table.add(
        "cuStreamGetAttribute cudaStreamGetAttribute",
        |stream: Handle<Stream>, id: u32, to: Out<AttributeValue>| {
            let stream = Stream::get(stream)?;
            require(attribute::OF_STREAMS.contains(&id))?;
            to.set(
                stream.attributes.lock().get(&id).copied().unwrap_or_else(|| AttributeValue::default_of(id)),
            )
        },
    );
    table.add(
        "cuStreamSetAttribute cudaStreamSetAttribute",
        |stream: Handle<Stream>, id: u32, value: In<AttributeValue>| {
            require(attribute::OF_STREAMS.contains(&id))?;
            Stream::get(stream)?.attributes.lock().insert(id, value.get()?);
            Ok(())
        },
    );
    table.add(
        "cuStreamCopyAttributes cudaStreamCopyAttributes",
        |to: Handle<Stream>, from: Handle<Stream>| {
            let attributes = Stream::get(from)?.attributes.lock().clone();
            *Stream::get(to)?.attributes.lock() = attributes;
            Ok(())
        },
    );
}

impl Stream {
    fn priority(&self) -> i32 {
        self.attributes.lock().get(&attribute::PRIORITY).map_or(0, |value| value.words()[0] as i32)
    }
}

fn create(to: Out<Handle<Stream>>, flags: u32, priority: i32) -> Result<()> {
    let context = Context::current()?;
    require(flags <= NON_BLOCKING)?;
    to.fill(|| {
        let stream =
            Stream::create(&context, if flags == NON_BLOCKING { Kind::NonBlocking } else { Kind::Blocking });
        let priority = priority.clamp(*PRIORITIES.start(), *PRIORITIES.end());
        stream.attributes.lock().insert(attribute::PRIORITY, AttributeValue::of(priority as u32));
        Ok(stream.handle)
    })
}

fn get_context(stream: Handle<Stream>, to: Out<Handle<Context>>) -> Result<()> {
    to.set(Stream::get(stream)?.context.handle)
}

fn call_function(stream: Handle<Stream>, function: Option<extern "C" fn(u64)>, argument: u64) -> Result<()> {
    Stream::get(stream)?
        .submit(Work::Host(HostCall::Function(function.ok_or(Error::INVALID_VALUE)?, argument)))
}

fn call_back(
    stream: Handle<Stream>,
    function: Option<extern "C" fn(Handle<Stream>, c_int, u64)>,
    argument: u64,
    flags: u32,
) -> Result<()> {
    let function = function.filter(|_| flags == 0).ok_or(Error::INVALID_VALUE)?;
    Stream::get(stream)?.submit(Work::Host(HostCall::Callback(function, stream, argument)))
}
