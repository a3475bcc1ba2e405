//! Making and destroying contexts, and each thread's stack of them.

use super::{Context, faults, primary, settings};
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::graphs::capture;
use crate::objects::Handle;
use crate::{device, thread};

/// `CUctxCreateParams`.
#[derive(Clone, Copy)]
#[repr(C)]
struct CreateParameters {
    affinities: u64,
    affinity_count: i32,
    graphics: u64,
}

pub(super) fn export(table: &mut Table) {
    table.add("cuCtxCreate cuCtxCreate_v2", create);
    table.add(
        "cuCtxCreate_v3",
        |to: Out<Handle<Context>>, _: u64, affinities: i32, flags: u32, device: i32| {
            plain(affinities == 0).and_then(|()| create(to, flags, device))
        },
    );
    table.add(
        "cuCtxCreate_v4",
        |to: Out<Handle<Context>>, more: In<CreateParameters>, flags: u32, device: i32| {
            plain(more.get().map_or(true, |more| more.affinity_count == 0 && more.graphics == 0))?;
            create(to, flags, device)
        },
    );
    table.add("cuCtxDestroy cuCtxDestroy_v2 cuCtxDetach", destroy);

    table.add("cuCtxGetCurrent", |to: Out<Handle<Context>>| device::ready().and_then(|()| to.set(handle())));
    table.add("cuCtxSetCurrent", |context: Handle<Context>| {
        if context.is_null() {
            device::ready().map(|()| _ = pop())
        } else {
            Context::get(context).map(|_| set(context))
        }
    });
    table.add("cuCtxPushCurrent cuCtxPushCurrent_v2", |context: Handle<Context>| {
        require(!context.is_null())?;
        Context::get(context).map(|_| push(context))
    });
    table.add("cuCtxPopCurrent cuCtxPopCurrent_v2", |to: Out<Handle<Context>>| {
        device::ready()?;
        let popped = pop();
        to.set_if_given(popped.unwrap_or_default());
        require_or(popped.is_some(), Error::INVALID_CONTEXT)
    });

    table.add("cuCtxGetDevice", |to: Out<i32>| Context::get(Handle::NULL).and_then(|_| to.set(0)));
    table.add("cuCtxGetDevice_v2", |to: Out<i32>, context: Handle<Context>| {
        Context::get(context).and_then(|_| to.set(0))
    });
    table
        .add("cuCtxGetId", |context: Handle<Context>, to: Out<u64>| to.set(Context::get(context)?.id.into()));
    table.add("cuCtxGetApiVersion", |context: Handle<Context>, to: Out<u32>| {
        Context::get(context).and_then(|_| to.set(device::FIRST_WITH_64_BIT_SIZES))
    });
    table
        .add("cuCtxSynchronize cudaDeviceSynchronize cudaThreadSynchronize@12", || synchronise(Handle::NULL));
    table.add("cuCtxSynchronize_v2", synchronise);
}

fn synchronise(context: Handle<Context>) -> Result<()> {
    let context = Context::get(context)?;
    capture::forbid_in(&context).and_then(|()| context.synchronise())
}

fn plain(is_plain: bool) -> Result<()> {
    if is_plain {
        Ok(())
    } else {
        Err(Error::unsupported("a context with an execution affinity or for graphics"))
    }
}

fn create(to: Out<Handle<Context>>, flags: u32, device: i32) -> Result<()> {
    device::check(device)?;
    settings::check_flags(flags).and(faults::check())?;
    to.fill(|| {
        let handle = Context::create(flags, true).handle;
        push(handle);
        Ok(handle)
    })
}

fn destroy(doomed: Handle<Context>) -> Result<()> {
    require(!doomed.is_null())?;
    let context = Context::get(doomed)?;
    require_or(!primary::is(&context), Error::INVALID_CONTEXT)?;
    context.reset();
    if handle() == doomed {
        pop();
    }
    doomed.remove().map(drop)
}

/// Null if the thread has no context.
pub(super) fn handle() -> Handle<Context> {
    thread::with(|thread| thread.contexts.borrow().last().copied().unwrap_or_default())
}

pub(super) fn set(context: Handle<Context>) {
    pop();
    push(context);
}

fn push(context: Handle<Context>) {
    thread::with(|thread| thread.contexts.borrow_mut().push(context));
}

fn pop() -> Option<Handle<Context>> {
    thread::with(|thread| thread.contexts.borrow_mut().pop())
}
