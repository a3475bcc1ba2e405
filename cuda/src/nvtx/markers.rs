//! Marks and ranges.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use ptxemu_trace::activity::{Annotation, Edge, Style};

use super::attributes::{Character, Event};
use super::domains::{unknown_domain, unknown_string};
use super::state::{DEFAULT, Open, record, stack_key, state};

/// What a push or a pop gives if it fails.
const NO_DEPTH: c_int = -1;

/// Makes an annotation and records its beginning. That comes first, so that no record of work names a range before then.
fn begin(style: Style, domain: usize, event: Event) -> Option<Open> {
    let Event { category, color, payload, message } = event;
    let (names, message) = {
        let state = state();
        let names =
            state.domains.get(&domain).map(|it| (it.name.clone(), it.categories.get(&category).cloned()));
        (names, state.text(message))
    };
    let names = names.or_else(unknown_domain)?;
    let mut annotation = Annotation::new(style, message.unwrap_or_else(unknown_string));
    (annotation.domain, annotation.category_name) = names;
    (annotation.category, annotation.color, annotation.payload) = (category, color, payload);
    let range = Arc::new(annotation);
    record(if style == Style::Mark { Edge::Instant } else { Edge::Start }, Arc::clone(&range));
    Some(Open { domain, depth: 0, range })
}

fn mark_event(domain: usize, event: Event) {
    begin(Style::Mark, domain, event);
}

fn start_event(domain: usize, event: Event) -> u64 {
    let Some(open) = begin(Style::Start, domain, event) else { return 0 };
    let id = open.range.id;
    state().started.insert(id, open);
    id
}

fn push_event(domain: usize, event: Event) -> c_int {
    let Some(open) = begin(Style::Push, domain, event) else { return NO_DEPTH };
    let mut state = state();
    let stack = state.pushed.entry(stack_key()).or_default();
    let depth = stack.iter().rfind(|under| under.domain == domain).map_or(0, |under| under.depth + 1);
    stack.push(Open { depth, ..open });
    depth
}

pub(super) extern "C" fn domain_pop(domain: usize) -> c_int {
    let (mut state, key) = (state(), stack_key());
    let Some(stack) = state.pushed.get_mut(&key) else { return NO_DEPTH };
    let Some(top) = stack.iter().rposition(|open| open.domain == domain) else { return NO_DEPTH };
    let Open { depth, range, .. } = stack.remove(top);
    if stack.is_empty() {
        state.pushed.remove(&key);
    }
    drop(state);
    record(Edge::End, range);
    depth
}

pub(super) extern "C" fn pop() -> c_int {
    domain_pop(DEFAULT)
}

pub(super) extern "C" fn end(id: u64) {
    let open = state().started.remove(&id);
    open.into_iter().for_each(|open| record(Edge::End, open.range));
}

/// Ids are unique among all domains.
pub(super) extern "C" fn domain_end(_domain: usize, id: u64) {
    end(id);
}

/// The three ways to call each: with a domain and attributes, with attributes, and with a string.
macro_rules! forms {
    ($function:ident: $in_domain:ident, $with_attributes:ident, $with_text:ident -> $result:ty) => {
        pub(super) unsafe extern "C" fn $in_domain(domain: usize, attributes: *const c_void) -> $result {
            // SAFETY: see the parent module.
            $function(domain, unsafe { Event::read(attributes) })
        }

        pub(super) unsafe extern "C" fn $with_attributes(attributes: *const c_void) -> $result {
            // SAFETY: see the parent module.
            unsafe { $in_domain(DEFAULT, attributes) }
        }

        pub(super) unsafe extern "C" fn $with_text<C: Character>(text: *const C) -> $result {
            // SAFETY: see the parent module.
            $function(DEFAULT, unsafe { Event::of_text(text) })
        }
    };
}

forms!(mark_event: domain_mark, mark_ex, mark -> ());
forms!(start_event: domain_start, start_ex, start -> u64);
forms!(push_event: domain_push, push_ex, push -> c_int);
