//! Domains, and the categories and registered strings that each has.

use std::sync::Arc;

use ptxemu_trace::activity::{Edge, Named};

use super::attributes::Character;
use super::names;
use super::state::{DEFAULT, Domain, record, state};

/// Warns of a handle that is no domain's.
pub(super) fn unknown_domain<T>() -> Option<T> {
    warn_once!("calls with a domain that was never created, or has been destroyed, are ignored");
    None
}

/// Warns of a handle that is no string's, and gives what stands in for it.
pub(super) fn unknown_string() -> Arc<str> {
    warn_once!("a string that was never registered, or whose domain has been destroyed, counts as empty");
    Arc::default()
}

/// One name is one domain, since libraries have nothing else to share it by.
pub(super) unsafe extern "C" fn create<C: Character>(name: *const C) -> usize {
    // SAFETY: see the parent module.
    let (name, mut state) = (Some(unsafe { C::text(name) }), state());
    let known = state.domains.iter().find(|(_, domain)| domain.name == name).map(|(&handle, _)| handle);
    let handle = known.unwrap_or_else(|| state.new_handle());
    state.domains.entry(handle).or_insert_with(|| Domain { name, ..Domain::default() }).holders += 1;
    handle
}

/// With its last holder go its strings, its resources and its open ranges.
pub(super) extern "C" fn destroy(handle: usize) {
    let mut state = state();
    let Some(domain) = state.domains.get_mut(&handle).filter(|_| handle != DEFAULT) else { return };
    domain.holders -= 1;
    if domain.holders > 0 {
        return;
    }
    state.domains.remove(&handle);
    state.strings.retain(|_, (domain, _)| *domain != handle);
    let resources: Vec<_> =
        state.resources.iter().filter(|(_, it)| it.0 == handle).map(|(&id, _)| id).collect();
    let started: Vec<_> =
        state.started.iter().filter(|(_, it)| it.domain == handle).map(|(&id, _)| id).collect();
    let stacks = state.pushed.values_mut();
    let pushed: Vec<_> =
        stacks.flat_map(|stack| stack.extract_if(.., |open| open.domain == handle)).collect();
    drop(state);
    pushed.into_iter().rev().for_each(|open| record(Edge::End, open.range));
    started.into_iter().for_each(|id| super::markers::end(id));
    resources.into_iter().for_each(|id| names::destroy_resource(id));
}

/// Text that is registered again gets the handle that it has.
pub(super) unsafe extern "C" fn register<C: Character>(domain: usize, text: *const C) -> usize {
    // SAFETY: see the parent module.
    let (text, mut state) = (unsafe { C::text(text) }, state());
    let new = state.new_handle();
    let Some(known) = state.domains.get_mut(&domain) else {
        drop(state);
        return unknown_domain().unwrap_or(0);
    };
    let handle = *known.string_handles.entry(Arc::clone(&text)).or_insert(new);
    state.strings.insert(handle, (domain, text));
    handle
}

pub(super) unsafe extern "C" fn name_category<C: Character>(domain: usize, category: u32, name: *const C) {
    // SAFETY: see the parent module.
    let name = unsafe { C::text(name) };
    let domain = state().domains.get_mut(&domain).map(|domain| {
        domain.categories.insert(category, Arc::clone(&name));
        domain.name.clone()
    });
    if let Some(domain) = domain.or_else(unknown_domain) {
        names::give(name, Named::Category { domain, category }, names::process_object());
    }
}

pub(super) unsafe extern "C" fn name_default_category<C: Character>(category: u32, name: *const C) {
    // SAFETY: see the parent module.
    unsafe { name_category(DEFAULT, category, name) }
}
