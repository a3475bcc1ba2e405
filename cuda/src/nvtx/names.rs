//! Names for threads, for CUDA's objects, and for resources. The runtime's handles are the driver's.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use ptxemu_trace::activity::{Name, Named, Object, Record, Resource};

use super::attributes::{self, Character};
use super::domains::{unknown_domain, unknown_string};
use super::state::state;
use crate::activity::this_thread;
use crate::contexts::Context;
use crate::error::Result;
use crate::objects::Handle;
use crate::streams::{Event, Stream};
use crate::thread::{self, Call};
use crate::tool::tool;

/// Tells the tool of a name, and gives its record.
pub(super) fn give(name: Arc<str>, named: Named, object: Object) -> Name {
    let name = Name::new(name, named, object, this_thread().0);
    tool().record(Record::Name(name.clone()));
    name
}

fn give_if_known(name: Arc<str>, found: Option<(Named, Object)>) {
    match found {
        Some((named, object)) => _ = give(name, named, object),
        None => warn_once!("the name {name:?} is ignored, since what it is for doesn't exist"),
    }
}

pub(super) fn process_object() -> Object {
    Object::Process { process: this_thread().0 }
}

/// Programs often name themselves by `pthread_self()`, cut to 32 bits, in place of the system's id.
fn thread_object(id: u32) -> Object {
    let (process, own) = this_thread();
    // SAFETY: it has no preconditions.
    let thread = if id == unsafe { libc::pthread_self() } as u32 { own } else { id };
    Object::Thread { process, thread }
}

fn device_object(device: c_int) -> Option<Object> {
    (device == 0).then_some(Object::Device { device: 0 })
}

/// A process that was forked after CUDA began has none of its objects.
fn look_up<T>(handle: u64, get: impl FnOnce(Handle<T>) -> Result<Arc<T>>) -> Option<Arc<T>> {
    if crate::device::is_forked() { None } else { get(Handle::from_bits(handle)).ok() }
}

fn context_object(handle: u64) -> Option<Object> {
    look_up::<Context>(handle, Handle::get).map(|context| Object::Context { device: 0, context: context.id })
}

/// The runtime has a default stream before its first call, and the driver only once a context is current.
fn stream_object(handle: u64, runtime: bool) -> Option<Object> {
    let find = || look_up(handle, |handle| handle.get().or_else(|_| Stream::get(handle)));
    let stream = thread::during(Call { runtime, per_thread: false }, find);
    stream.map(|stream| Object::Stream { device: 0, context: stream.context.id, stream: stream.id })
}

fn named_event(handle: u64) -> Option<(Named, Object)> {
    let event = look_up::<Event>(handle, Handle::get)?;
    Some((Named::Event(event.id), Object::Context { device: 0, context: event.context.id }))
}

macro_rules! namers {
    ($($function:ident($handle:ident: $type:ty) => $found:expr;)*) => {$(
        pub(super) unsafe extern "C" fn $function<C: Character>($handle: $type, name: *const C) {
            // SAFETY: see the parent module.
            give_if_known(unsafe { C::text(name) }, $found);
        }
    )*};
}

namers! {
    thread(id: u32) => Some((Named::Object, thread_object(id)));
    device(ordinal: c_int) => device_object(ordinal).map(|object| (Named::Object, object));
    context(handle: u64) => context_object(handle).map(|object| (Named::Object, object));
    stream(handle: u64) => stream_object(handle, false).map(|object| (Named::Object, object));
    runtime_stream(handle: u64) => stream_object(handle, true).map(|object| (Named::Object, object));
    event(handle: u64) => named_event(handle);
}

/// What a resource stands for, by the class in the upper half of its type and the index in the lower.
fn resource_object(identifier_type: i32, identifier: u64) -> Option<Object> {
    const GENERIC: i32 = 1;
    const DRIVER: i32 = 4;
    const RUNTIME: i32 = 5;
    // SAFETY: it has no preconditions.
    let is_own_pthread = identifier == unsafe { libc::pthread_self() };
    match (identifier_type >> 16, identifier_type & 0xffff) {
        (GENERIC, 3) => Some(thread_object(identifier as u32)),
        (GENERIC, 4) if is_own_pthread => Some(thread_object(identifier as u32)),
        (DRIVER, 1) | (RUNTIME, 0) => device_object(identifier as c_int),
        (DRIVER, 2) => context_object(identifier),
        (DRIVER, 3) => stream_object(identifier, false),
        (RUNTIME, 1) => stream_object(identifier, true),
        _ => None,
    }
}

pub(super) unsafe extern "C" fn create_resource(domain: usize, attributes: *const c_void) -> usize {
    // SAFETY: see the parent module.
    let (identifier_type, identifier, message) = unsafe { attributes::resource(attributes) };
    let (handle, domain_name, name) = {
        let mut state = state();
        (state.new_handle(), state.domains.get(&domain).map(|it| it.name.clone()), state.text(message))
    };
    let Some(domain_name) = domain_name.or_else(unknown_domain) else { return 0 };
    let mut resource = Resource::default();
    (resource.id, resource.domain) = (handle as u64, domain_name);
    (resource.identifier_type, resource.identifier) = (identifier_type, identifier);
    let object = resource_object(identifier_type, identifier).unwrap_or_else(process_object);
    let name = give(name.unwrap_or_else(unknown_string), Named::Resource(resource), object);
    state().resources.insert(handle, (domain, name));
    handle
}

pub(super) extern "C" fn destroy_resource(handle: usize) {
    let removed = state().resources.remove(&handle);
    if let Some((_, Name { name, named: Named::Resource(resource), object, .. })) = removed {
        give(name, Named::DestroyedResource(resource), object);
    }
}
